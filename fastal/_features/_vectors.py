"""Embeddings, which are scaled as a whole and not column by column."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from fastal._neighbors._similarity import Product, Singles
from fastal._storage._state import Plain, State
from fastal._validation import Floats

_FEWEST_DIMENSIONS, _AXES = 96, 256


def find_embedding(numbers: NDArray[Any]) -> NDArray[np.bool_]:
    """Return the columns, if there are many, of like spread that move together."""
    none = np.zeros(numbers.shape[1], bool)
    if numbers.shape[1] < _FEWEST_DIMENSIONS or len(numbers) < 2:
        return none
    values = numbers[:: -(-len(numbers) // 1024)].astype(np.float64)
    # Rows that have no vector tell nothing about those that do.
    has_most = np.isnan(values).mean(axis=1) < 0.5
    values = _finite(values[has_most] if 1 < has_most.sum() < len(values) else values)
    spreads = values.std(axis=0)
    usual = np.median(spreads)
    ordered = np.sort(values, axis=0)
    n_steps = np.count_nonzero(np.diff(ordered, axis=0), axis=0)
    is_coarse = n_steps < min(8, len(values) / 4)
    alike = (spreads <= 8 * usual) & (~is_coarse | (spreads < usual / 8))
    moving = np.flatnonzero(alike & (spreads > usual / 8))
    if len(moving) < _FEWEST_DIMENSIONS * 0.9:
        return none
    # Unrelated measurements correlate only by chance, with a mean square of 1 / n.
    some = moving[:: -(-len(moving) // 128)]
    correlations = np.atleast_2d(np.corrcoef(values[:, some].T))
    squares = correlations[np.triu_indices(len(some), 1)] ** 2
    is_unit = have_one_length(values[:, alike])
    return alike if is_unit or squares.mean() > 1 / (len(values) - 1) + 0.003 else none


def have_one_length(vectors: NDArray[Any]) -> bool:
    """Tell if rows were scaled to one length, as measurements never are."""
    lengths = np.linalg.norm(_finite(vectors.astype(np.float64)), axis=1)
    lengths = lengths[lengths > 0]
    return bool(not len(lengths) or lengths.std() < 0.01 * lengths.mean())


def _finite(values: Floats) -> Floats:
    return np.where(abs(values) < 1e100, values, 0)


@dataclass(frozen=True)
class Direction:
    """Gives embeddings length 1, with their weaker directions damped or dropped.

    Few labels cannot tell what those mean, so they only add noise to a distance.
    """

    mean: Singles
    axes: Singles | None = None

    @classmethod
    def fit(cls, vectors: NDArray[Any]) -> Self:
        """Learn the mean and the axes from a sample."""
        if not vectors.size:
            return cls(np.zeros(vectors.shape[1], np.float32))
        sample = unit_length(vectors)
        mean = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        if len(sample) < 2 * _AXES or not np.ptp(sample, axis=0).any():
            return cls(mean)
        sample -= mean
        count = min(_AXES, sample.shape[1])
        _, lengths, axes = randomized_svd(sample, count, n_iter=1, random_state=0)
        usual = np.square(sample).sum() / sample.shape[1]
        return cls(mean, axes * (lengths / np.sqrt(lengths**2 + usual))[:, None])

    @property
    def width(self) -> int:
        return len(self.mean if self.axes is None else self.axes)

    def __call__(self, vectors: NDArray[Any]) -> Singles:
        values = unit_length(vectors)
        values -= self.mean
        if self.axes is None or not len(values):
            return values[:, : self.width]
        return unit_length(Product(self.axes)(values)[:, : len(self.axes)])

    def to_state(self) -> Plain:
        return {"mean": self.mean, "axes": self.axes} if self.width else {}

    @classmethod
    def from_state(cls, state: State, n_columns: int) -> Self:
        if not n_columns:
            return cls(np.zeros(0, np.float32))
        mean = state.array("mean", np.float32, n_columns)
        if not state.has("axes"):
            return cls(mean)
        axes = state.array("axes", np.float32, None, n_columns)
        state.require(0 < len(axes) <= n_columns, "axes")
        return cls(mean, axes)


def unit_length(vectors: NDArray[Any]) -> Singles:
    """Return rows scaled to length 1, in which what is not finite counts as 0."""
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
