"""Numbers on a common scale: measurements one by one, and an embedding as a whole."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastal._validation import Floats

Singles: TypeAlias = NDArray[np.float32]

_FEWEST_DIMENSIONS = 96
_CLIP = 3.0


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
    squares = np.corrcoef(values[:, some].T)[np.triu_indices(len(some), 1)] ** 2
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
        self._unit[self._unit == 0] = 1

    def __call__(self, numbers: NDArray[Any]) -> Singles:
        z = ((self._known(numbers) - self._center) / self._unit).clip(-1e6, 1e6)
        z = z.astype(np.float32)
        gaps = np.isnan(z)
        z[gaps] = 0
        # This bends outliers in, but keeps their order for the trees.
        z /= np.sqrt(1 + np.square(z) / np.float32(_CLIP**2))
        marks = gaps[:, self._gappy] * np.float32(2**0.5)
        return np.hstack([z, marks]) if marks.shape[1] else z

    @staticmethod
    def _known(numbers: NDArray[Any]) -> Floats:
        values = numbers.astype(np.float64, order="C")
        values[~(abs(values) < 1e100)] = np.nan
        return values


class Direction:
    """Scales embeddings to length 1, and takes off the mean of those."""

    def __init__(self, vectors: NDArray[Any]) -> None:
        self._mean: Any = 0
        if vectors.size:
            self._mean = self(vectors).mean(axis=0, dtype=np.float64).astype(np.float32)

    def __call__(self, vectors: NDArray[Any]) -> Singles:
        with np.errstate(over="ignore"):
            values = vectors.astype(np.float32, order="C")
            squares = np.einsum("ij,ij->i", values, values)
        if len(odd := np.flatnonzero(~((squares < 1e30) & (squares > 1e-30)))):
            mended = _finite(vectors[odd].astype(np.float64))
            largest = abs(mended).max(axis=1, keepdims=True)
            values[odd] = mended / np.where(largest, largest, 1)
            squares[odd] = np.square(values[odd]).sum(axis=1).clip(1)
        values /= np.sqrt(squares)[:, None]
        values -= self._mean
        return values
