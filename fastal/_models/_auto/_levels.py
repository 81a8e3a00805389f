"""What each level of a category adds to a kernel's vote, however many levels it has."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from fastal._storage._state import Plain, State
from fastal._validation import Floats

# A level's mean is drawn towards 0 as if by so many more rows. The last is "wholly".
_PULLS = 0.03, 0.3, 1.0, 3.0, 10.0, 30.0, np.inf
# A column is tried on so many mixtures of the classes, if there are more of those.
_MIXTURES = 8


class LevelEffects:
    """For each column in turn, the mean by level of what is still unexplained."""

    def __init__(self, levels: NDArray[np.int64], gaps: Floats, mass: Floats) -> None:
        self._columns: list[tuple[NDArray[np.int64], NDArray[np.float32]]] = []
        self.held_out = np.zeros(gaps.shape)
        for column in levels.T:
            keys, codes = np.unique(column, return_inverse=True)
            left, sums = gaps - self.held_out, np.zeros((len(keys), gaps.shape[1]))
            np.add.at(sums, codes, own := mass[:, None] * left)
            totals = np.bincount(codes, mass)[:, None]
            rest, n_rest = sums[codes] - own, totals[codes] - mass[:, None]
            errors = [mass @ np.square(left - rest / (n_rest + p)) for p in _PULLS]
            pull = _PULLS[::-1][np.sum(errors, axis=1)[::-1].argmin()]
            self.held_out += rest / (n_rest + pull)
            self._columns.append((keys, (sums / (totals + pull)).astype(np.float32)))

    def __call__(self, levels: NDArray[np.int64]) -> Floats:
        """Return the sum of each row's effects. A new level has none."""
        total = np.zeros((len(levels), self._columns[0][1].shape[1]))
        for column, (keys, effects) in zip(levels.T, self._columns, strict=True):
            at = keys.searchsorted(column).clip(max=len(keys) - 1)
            total += effects[at] * (keys[at] == column)[:, None]
        return total

    def to_state(self) -> Plain:
        return {"columns": [{"keys": k, "effects": e} for k, e in self._columns]}

    @classmethod
    def from_state(cls, state: State, n_columns: int, n_outputs: int) -> Self:
        """Return effects that answer as before, but have no held-out values."""
        self, parts = cls.__new__(cls), state.parts("columns")
        state.require(0 < len(parts) == n_columns, "columns")
        self._columns = []
        for part in parts:
            keys = part.array("keys", np.int64, None)
            part.require(len(keys) and (keys[:-1] < keys[1:]).all(), "keys")
            effects = part.array("effects", np.float32, len(keys), n_outputs)
            self._columns.append((keys, effects))
        return self


def errors_left(
    codes: NDArray[np.int64],
    gaps: Floats,
    mass: Floats,
    levels: NDArray[np.int64] | None = None,
) -> Floats:
    """Return the share of the squared gaps that each column's effects would leave.

    With ``levels``, it is the share of what their effects would leave by themselves.
    """
    if gaps.shape[1] > _MIXTURES:
        gaps = gaps @ np.random.default_rng(0).normal(size=(gaps.shape[1], _MIXTURES))
    gaps = gaps - mass @ gaps / mass.sum()
    levels = codes[:, :0] if levels is None else levels

    def error(keys: NDArray[np.int64]) -> float:
        effects = LevelEffects(keys, gaps, mass).held_out
        return float((mass @ np.square(gaps - effects)).sum())

    errors = np.array([error(np.column_stack([column, levels])) for column in codes.T])
    return errors / without if (without := error(levels)) else errors + 1
