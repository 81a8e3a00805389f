"""Numbers on a common scale: measurements one by one, and an embedding as a whole."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from fastal._kernels import auto as kernel
from fastal._kernels import isa
from fastal._neighbors._similarity import Product, Singles
from fastal._validation import Floats

_FEWEST_DIMENSIONS, _AXES = 96, 256


def find_embedding(numbers: NDArray[Any]) -> NDArray[np.bool_]:
    """Return the columns, if there are many, of like spread that move together."""
    none = np.zeros(numbers.shape[1], bool)
    if numbers.shape[1] < _FEWEST_DIMENSIONS or len(numbers) < 2:
        return none
    values = _finite(numbers[:: -(-len(numbers) // 1024)].astype(np.float64))
    spreads = values.std(axis=0)
    usual = np.median(spreads)
    ordered = np.sort(values, axis=0)
    is_coarse = np.count_nonzero(np.diff(ordered, axis=0), axis=0) < min(
        8, len(values) / 4
    )
    alike = (spreads <= 8 * usual) & (~is_coarse | (spreads < usual / 8))
    moving = np.flatnonzero(alike & (spreads > usual / 8))
    if len(moving) < _FEWEST_DIMENSIONS * 0.9:
        return none
    lengths = np.linalg.norm(values[:, alike], axis=1)
    # Unrelated measurements correlate only by chance, with a mean square of 1 / n.
    some = moving[:: -(-len(moving) // 128)]
    squares = (
        np.atleast_2d(np.corrcoef(values[:, some].T))[np.triu_indices(len(some), 1)]
        ** 2
    )
    is_unit = lengths.std() < 0.01 * lengths.mean()
    return alike if is_unit or squares.mean() > 1 / (len(values) - 1) + 0.003 else none


def _finite(values: Floats) -> Floats:
    return np.where(abs(values) < 1e100, values, 0)


class Scale:
    """Standardises by the bulk of each column, and marks where it has gaps."""

    def __init__(self, numbers: NDArray[Any]) -> None:
        values = self._known(numbers)
        n_gaps = np.count_nonzero(np.isnan(values), axis=0)
        self._gappy = (n_gaps > 0) & (n_gaps < len(values))
        self._center, self._unit = np.zeros((2, values.shape[1]))
        for j, column in enumerate(np.sort(np.ascontiguousarray(values.T))):
            if len(column := column[: len(column) - n_gaps[j]]):
                tail = len(column) // 100
                bulk = column.clip(column[tail], column[-1 - tail])
                self._center[j] = bulk.mean()
                self._unit[j] = bulk.std() if np.ptp(bulk) else np.ptp(column) / 2
        self._unit[self._unit < 1e-200] = 1

    def __call__(self, numbers: NDArray[Any]) -> Singles:
        z = np.empty(numbers.shape, np.float32)
        if z.size:
            kind = np.float32 if numbers.dtype == np.float32 else np.float64
            values = np.require(numbers, kind, ["C", "A"])
            kernel.standardize(isa(), values, self._center, 1 / self._unit, z)
        if not self._gappy.any():
            return z
        marks = np.isnan(self._known(numbers[:, self._gappy])) * np.float32(2**0.5)
        return np.hstack([z, marks])

    @staticmethod
    def _known(numbers: NDArray[Any]) -> Floats:
        values = numbers.astype(np.float64, order="C")
        values[~(abs(values) < 1e100)] = np.nan
        return values


class Direction:
    """Gives embeddings length 1, with their weaker directions damped or dropped.

    Few labels cannot tell what those mean, so they only add noise to a distance.
    """

    def __init__(self, vectors: NDArray[Any]) -> None:
        self._mean: Any = 0
        self._axes: Singles | None = None
        if not vectors.size:
            return
        sample = self(vectors)
        self._mean = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        if len(sample) >= 2 * _AXES and np.ptp(sample, axis=0).any():
            sample -= self._mean
            count = min(_AXES, sample.shape[1])
            _, lengths, axes = randomized_svd(sample, count, n_iter=1, random_state=0)
            usual = np.square(sample).sum() / sample.shape[1]
            self._axes = axes * (lengths / np.sqrt(lengths**2 + usual))[:, None]

    def __call__(self, vectors: NDArray[Any]) -> Singles:
        values = self._unit(vectors)
        values -= self._mean
        if self._axes is None or not len(values):
            return values
        return self._unit(Product(self._axes)(values)[:, : len(self._axes)])

    @staticmethod
    def _unit(vectors: NDArray[Any]) -> Singles:
        with np.errstate(over="ignore"):
            values = vectors.astype(np.float32, order="C")
            squares = np.einsum("ij,ij->i", values, values)
        if len(odd := np.flatnonzero(~((squares < 1e30) & (squares > 1e-30)))):
            mended = _finite(vectors[odd].astype(np.float64))
            largest = abs(mended).max(axis=1, keepdims=True)
            values[odd] = mended / np.where(largest, largest, 1)
            squares[odd] = np.square(values[odd]).sum(axis=1).clip(1)
        values /= np.sqrt(squares)[:, None]
        return values
