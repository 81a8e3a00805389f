"""Measurements, each on a common scale."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from fastal._kernels import auto as kernel
from fastal._kernels import isa
from fastal._neighbors._similarity import Singles
from fastal._storage._state import Plain, State
from fastal._validation import Floats

# The normal scores at which a crowded column's quantiles are taken.
_SCORES = np.linspace(-2.5, 2.5, 21)
# Ranks count for nothing in a column that is at least this even, where a normal one
# is 1, and never for more than this share, so that what is far off stays far off.
_EVEN, _MOST_BY_RANK = 0.6, 0.7


@dataclass(frozen=True)
class Ranks:
    """Spreads out a column whose values crowd together beside a few far ones.

    Skew does that, and so does a code such as -9999.
    """

    column: int
    share: float
    quantiles: Floats

    @classmethod
    def fit(cls, column: int, ordered: Floats, unit: float) -> Self | None:
        """Return the ranks of a column's sorted values, if they would help."""
        distinct = ordered[np.append(True, ordered[1:] > ordered[:-1])]
        if len(distinct) < len(_SCORES) // 2:
            return None
        places = ndtr(_SCORES) * (len(distinct) - 1)
        quantiles = np.interp(places, np.arange(len(distinct)), distinct)
        steps = np.sort(np.diff(quantiles[4:-4])) / (_SCORES[1] - _SCORES[0])
        share = min(_MOST_BY_RANK, 1 - steps[len(steps) // 2] / unit / _EVEN)
        return cls(column, float(share), quantiles) if share > 0 else None

    def spread(self, numbers: NDArray[Any], z: Singles) -> None:
        """Mix the column's normal scores into its standardised values."""
        scores = np.interp(_known(numbers[:, self.column]), self.quantiles, _SCORES)
        z[:, self.column] *= 1 - self.share
        z[:, self.column] += self.share * np.nan_to_num(scores)

    @classmethod
    def from_state(cls, state: State, n_columns: int) -> Self:
        state.require(0 <= (column := state.value("column", int)) < n_columns, "column")
        state.require(0 <= (share := state.number("share")) <= 1, "share")
        return cls(column, share, state.array("quantiles", float, len(_SCORES)))


@dataclass(frozen=True)
class Scale:
    """Standardises by the bulk of each column, and marks where it has gaps."""

    center: Floats
    unit: Floats
    gappy: NDArray[np.bool_]
    ranks: tuple[Ranks, ...] = ()

    @classmethod
    def fit(cls, numbers: NDArray[Any]) -> Self:
        """Learn the scales from a sample."""
        values = _known(numbers)
        n_gaps = np.count_nonzero(np.isnan(values), axis=0)
        center, unit = np.zeros((2, values.shape[1]))
        ranks = []
        for j, column in enumerate(np.sort(np.ascontiguousarray(values.T))):
            if len(column := column[: len(column) - n_gaps[j]]):
                tail = len(column) // 100
                bulk = column.clip(column[tail], column[-1 - tail])
                center[j] = bulk.mean()
                unit[j] = bulk.std() if np.ptp(bulk) else np.ptp(column) / 2
                ranks.append(Ranks.fit(j, column, max(unit[j], 1e-200)))
        unit[unit < 1e-200] = 1
        gappy = (n_gaps > 0) & (n_gaps < len(values))
        return cls(center, unit, gappy, tuple(filter(None, ranks)))

    @property
    def width(self) -> int:
        return len(self.gappy) + int(self.gappy.sum())

    def __call__(self, numbers: NDArray[Any]) -> Singles:
        z = np.empty(numbers.shape, np.float32)
        if z.size:
            kind = np.float32 if numbers.dtype == np.float32 else np.float64
            values = np.require(numbers, kind, ["C", "A"])
            kernel.standardize(isa(), values, self.center, 1 / self.unit, z)
        for ranks in self.ranks:
            ranks.spread(numbers, z)
        if not self.gappy.any():
            return z
        marks = np.isnan(_known(numbers[:, self.gappy])) * np.float32(2**0.5)
        return np.hstack([z, marks])

    def to_state(self) -> Plain:
        state = {"center": self.center, "unit": self.unit, "gappy": self.gappy}
        return state | {"ranks": [dict(vars(ranks)) for ranks in self.ranks]}

    @classmethod
    def from_state(cls, state: State, n_columns: int) -> Self:
        center, unit = (state.array(k, float, n_columns) for k in ("center", "unit"))
        state.require((unit >= 1e-200).all(), "unit")
        parts = state.parts("ranks") if state.has("ranks") else []
        ranks = tuple(Ranks.from_state(part, n_columns) for part in parts)
        return cls(center, unit, state.array("gappy", bool, n_columns), ranks)


def _known(numbers: NDArray[Any]) -> Floats:
    values = numbers.astype(np.float64, order="C")
    values[~(abs(values) < 1e100)] = np.nan
    return values
