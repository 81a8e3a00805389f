"""Measurements, each on a common scale."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastal._kernels import auto as kernel
from fastal._kernels import isa
from fastal._neighbors._similarity import Singles
from fastal._storage._state import Plain, State
from fastal._validation import Floats


@dataclass(frozen=True)
class Scale:
    """Standardises by the bulk of each column, and marks where it has gaps."""

    center: Floats
    unit: Floats
    gappy: NDArray[np.bool_]

    @classmethod
    def fit(cls, numbers: NDArray[Any]) -> Self:
        """Learn the scales from a sample."""
        values = _known(numbers)
        n_gaps = np.count_nonzero(np.isnan(values), axis=0)
        center, unit = np.zeros((2, values.shape[1]))
        for j, column in enumerate(np.sort(np.ascontiguousarray(values.T))):
            if len(column := column[: len(column) - n_gaps[j]]):
                tail = len(column) // 100
                bulk = column.clip(column[tail], column[-1 - tail])
                center[j] = bulk.mean()
                unit[j] = bulk.std() if np.ptp(bulk) else np.ptp(column) / 2
        unit[unit < 1e-200] = 1
        return cls(center, unit, (n_gaps > 0) & (n_gaps < len(values)))

    @property
    def width(self) -> int:
        return len(self.gappy) + int(self.gappy.sum())

    def __call__(self, numbers: NDArray[Any]) -> Singles:
        z = np.empty(numbers.shape, np.float32)
        if z.size:
            kind = np.float32 if numbers.dtype == np.float32 else np.float64
            values = np.require(numbers, kind, ["C", "A"])
            kernel.standardize(isa(), values, self.center, 1 / self.unit, z)
        if not self.gappy.any():
            return z
        marks = np.isnan(_known(numbers[:, self.gappy])) * np.float32(2**0.5)
        return np.hstack([z, marks])

    def to_state(self) -> Plain:
        return {"center": self.center, "unit": self.unit, "gappy": self.gappy}

    @classmethod
    def from_state(cls, state: State, n_columns: int) -> Self:
        center, unit = (state.array(k, float, n_columns) for k in ("center", "unit"))
        state.require((unit >= 1e-200).all(), "unit")
        return cls(center, unit, state.array("gappy", bool, n_columns))


def _known(numbers: NDArray[Any]) -> Floats:
    values = numbers.astype(np.float64, order="C")
    values[~(abs(values) < 1e100)] = np.nan
    return values
