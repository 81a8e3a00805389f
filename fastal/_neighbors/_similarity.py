"""Gaussian similarities of rows to fixed centers, with the same bits in any chunk."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._kernels import auto as kernel
from fastal._kernels import isa, neighbors
from fastal._neighbors._features import aligned, round_up
from fastal._neighbors._sparse import typed_parts
from fastal._parallel import spans

Singles: TypeAlias = NDArray[np.float32]

LANES = 16
# A block of similarities is made and used while it is in the second-level cache.
_BLOCK_CELLS = 1 << 17
# A product works on 16 columns at a time, which for so few is mostly waste.
_FEW_VOTES = 6
_STRIP = 512


def squared_lengths(X: Any) -> Singles:
    """Return each row's sum of squares."""
    if sp.issparse(X):
        owners = np.arange(X.shape[0]).repeat(np.diff(X.indptr))
        return np.bincount(owners, np.square(X.data), X.shape[0]).astype(np.float32)
    squares: Singles = np.einsum("ij,ij->i", X, X)
    return squares


def total_variance(X: Any) -> float:
    """Return the mean squared distance of rows from their mean, or 1 if it is 0."""
    if sp.issparse(X):
        mean = np.bincount(X.indices, X.data) / X.shape[0]
        variance = squared_lengths(X).mean(dtype=float) - np.square(mean).sum()
    else:
        variance = X.var(axis=0, dtype=float).sum()
    return float(variance) if variance > 1e-6 else 1.0


class Product:
    """Dot products with the rows of a float32 matrix, by the neighbours' kernels.

    BLAS would round differently for each size of block, and so change a batch.
    """

    def __init__(self, centers: Any) -> None:
        self.size, self.width = centers.shape[0], round_up(centers.shape[0], LANES)
        self._panel: Any
        if sp.issparse(centers):
            self._panel = _parts(centers.tocsc())
            return
        padded = np.zeros((self.width, centers.shape[1]), np.float32)
        padded[: self.size] = centers
        groups = padded.reshape(-1, LANES, centers.shape[1]).transpose(0, 2, 1)
        self._panel = aligned(groups.shape, np.float32)
        self._panel[:] = groups

    def __call__(self, X: Any) -> Singles:
        """Return a row for each of X's, padded with zeros to ``width``."""
        n_rows = X.shape[0]
        if sp.issparse(X):
            dots = np.zeros((n_rows, self.width))
            rows = np.arange(n_rows, dtype=np.int64)
            neighbors.dots_by_row(_parts(X), rows, self._panel, dots, self.size)
            return dots.astype(np.float32)
        out = aligned((n_rows, self.width), np.float32)
        ones = np.ones(max(n_rows, self.width), np.float32)
        X = np.require(X, np.float32, ["C", "A"])
        neighbors.dense_keys(isa(), X, None, ones, self._panel, ones, out, self.width)
        return out


def _parts(X: Any) -> Any:
    return typed_parts(X.indptr, X.indices, X.data)


class Votes:
    """Sums of a block of similarities, by each row of weights."""

    def __init__(self, weights: Singles) -> None:
        self._weights = weights
        self._product = Product(weights) if len(weights) > _FEW_VOTES else None

    def __call__(self, block: Singles, out: NDArray[np.float64]) -> None:
        if self._product:
            out[:] = self._product(block)[:, : self._product.size]
        else:
            kernel.vote(isa(), block, self._weights, out)


class Similarity:
    """``exp(-gamma * squared distance)`` to each center."""

    def __init__(self, centers: Any, gamma: float) -> None:
        self._product, self._rate = Product(centers), np.float32(gamma / np.log(2))
        self.size, self.width = self._product.size, self._product.width
        self._terms = np.full(self.width, -np.inf, np.float32)
        self._terms[: self.size] = -self._rate * squared_lengths(centers)

    def blocks(self, X: Any) -> Iterator[tuple[slice, Singles]]:
        """Yield runs of rows and their similarities, padded with next to nothing."""
        X = X if sp.issparse(X) else np.ascontiguousarray(X)
        row_terms = -self._rate * squared_lengths(X)
        step = round_up(max(96, _BLOCK_CELLS // self.width), 24)
        for span in spans(X.shape[0], step):
            block = self._product(X[span])
            kernel.gaussian(
                isa(), block, float(2 * self._rate), row_terms[span], self._terms
            )
            yield span, block

    def __call__(self, X: Any) -> Singles:
        """Return a column for each center."""
        out = np.empty((X.shape[0], self.size), np.float32)
        for span, block in self.blocks(X):
            out[span] = block[:, : self.size]
        return out


def lower_similarities(X: Any, gamma: float) -> Singles:
    """Return the rows' similarities to one another, at least below the diagonal."""
    n_rows = X.shape[0]
    if sp.issparse(X):  # laying these out by column costs more than it would save
        return Similarity(X, gamma)(X)
    out = np.zeros((n_rows, n_rows), np.float32)
    for span in spans(n_rows, _STRIP):
        out[span.start :, span] = Similarity(X[span], gamma)(X[span.start :])
    return out
