"""The experts for regression, blended into a prediction and its spread."""

from typing import Self, TypeAlias

import numpy as np
from scipy.optimize import nnls

from fastal._features._encoder import Views
from fastal._models._auto._blend import blend
from fastal._models._auto._experts import Experts
from fastal._models._auto._ridge import Start
from fastal._models._auto._trees import RandomTrees
from fastal._neighbors._similarity import Singles
from fastal._storage._state import Plain, State
from fastal._validation import Floats

Moments: TypeAlias = tuple[Floats, Floats]

STARTS = {
    "table": Start(0.3, 0.05, 1.0),
    "vectors": Start(1.0, 0.2),
    "terms": Start(0.5, 0.1),
}
_NORMAL_90 = 1.645
# The blend is pulled towards equal weights as if by this many labels.
_PULL = 5.0
# Every row's variance gets this share of the mean one, so that none is near 0.
_SHARED_NOISE = 0.5


class Straightener:
    """Brings targets to a scale where skew and outliers do not rule the fit."""

    def __init__(self, y: Floats) -> None:
        self._sign = -1.0 if y.mean() < np.median(y) else 1.0
        y = self._sign * y
        low, high = np.quantile(y, [0.05, 0.95], method="nearest")
        self._floor, self._offset = max(y.min(), low - 3 * (high - low)), np.inf
        if high > low:
            # A logarithm, from as far below the least target as leaves least skew.
            offsets = (high - low) * 2.0 ** np.arange(-7, 5)
            logs = np.log1p((y.clip(low, high) - self._floor) / offsets[:, None])
            logs -= logs.mean(axis=1, keepdims=True)
            best = abs((logs**3).mean(axis=1) / logs.std(axis=1) ** 3).argmin()
            self._offset = offsets[best] if best < len(offsets) - 1 else np.inf
        else:
            self._floor = y.min()
        bent = self._bend(y)
        low, high = np.quantile(bent, [0.05, 0.95], method="nearest")
        self._top = min(bent.max(), high + (3 * (high - low) or np.inf))
        bent = np.minimum(bent, self._top)
        self._center, self._unit = bent.mean(), bent.std() or 1.0

    def __call__(self, y: Floats) -> Floats:
        bent = np.minimum(self._bend(self._sign * y), self._top)
        return (bent - self._center) / self._unit

    def invert(self, z: Floats) -> Floats:
        """Return the targets of these values, at most a little past those seen."""
        bent = (z * self._unit + self._center).clip(-0.1 * self._top, 1.1 * self._top)
        y = bent if self._offset == np.inf else np.expm1(bent) * self._offset
        return self._sign * (y + self._floor)

    def to_state(self) -> Plain:
        names = "sign", "floor", "top", "center", "unit"
        state = {name: float(getattr(self, f"_{name}")) for name in names}
        return state | (
            {"offset": float(self._offset)} if self._offset < np.inf else {}
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        self = cls.__new__(cls)
        self._sign, self._floor = state.number("sign"), state.number("floor")
        self._top = state.number("top")
        self._center, self._unit = state.number("center"), state.number("unit")
        self._offset = state.number("offset") if state.has("offset") else np.inf
        return self

    def _bend(self, y: Floats) -> Floats:
        y = (y - self._floor).clip(0)
        return y if self._offset == np.inf else np.log1p(y / self._offset)


class NumberExperts(Experts):
    """A kernel on each view; trees on the table, and more on what the kernels miss."""

    task = "numbers"

    def __init__(
        self, views: Views, y: Floats, rng: np.random.Generator, n_threads: int
    ) -> None:
        self._scale = Straightener(y)
        z = self._scale(y)
        tamed = self._scale.invert(z)
        self._center, self._unit = tamed.mean(), tamed.std() or 1.0
        plain = (tamed - self._center) / self._unit
        super().__init__(views, np.column_stack([z, plain]), STARTS, rng)
        votes = self._held_out()
        guide = _guide(views, votes)
        self._trees = RandomTrees(guide, plain, rng, n_threads)
        self._mender = RandomTrees(guide, z - votes[self._best][:, 0], rng, n_threads)
        answers, variance = self._each(
            votes, self._trees.held_out, self._mender.held_out
        )

        # Least squares with no negative weight.
        equal = np.full(len(answers), 1 / len(answers))
        pull = np.sqrt(_PULL * np.square(blend(answers, equal) - plain).mean() + 1e-12)
        system = np.vstack([answers.T, pull * np.eye(len(equal))])
        self._weights = nnls(system, np.append(plain, pull * equal))[0]
        errors = (y - self._center) / self._unit - blend(answers, self._weights)
        self._noise = _SHARED_NOISE * variance.mean() + 1e-12
        ratios = abs(errors) / np.sqrt(variance + self._noise)
        self._stretch = np.quantile(ratios, min(1, 0.9 + 0.9 / len(y))) / _NORMAL_90

    def others(self, views: Views, votes: list[Floats]) -> list[Floats]:
        guide = _guide(views, votes)
        return [*self._trees(guide), *self._mender(guide)]

    def targets(self, labels: Floats) -> Floats:
        z = self._scale(labels)
        return np.column_stack([z, (self._scale.invert(z) - self._center) / self._unit])

    def blended(self, votes: list[Floats], others: list[Floats]) -> Floats:
        by_trees, by_mender = (others[0], others[1]), (others[2], others[3])
        answers, variance = self._each(votes, by_trees, by_mender)
        spread = self._unit * self._stretch * np.sqrt(variance + self._noise)
        mean = self._center + self._unit * blend(answers, self._weights)
        return np.column_stack([mean, spread])

    def to_state(self) -> Plain:
        state: Plain = super().to_state() | {"scale": self._scale.to_state()}
        state["experts"]["random trees"] = self._trees.to_state()
        state["experts"]["residual trees"] = self._mender.to_state()
        names = "center", "unit", "noise", "stretch"
        return state | {name: float(getattr(self, f"_{name}")) for name in names}

    def _restore(self, state: State, table_width: int, n_outputs: int) -> int:
        self._scale = Straightener.from_state(state.part("scale"))
        self._center, self._unit = state.number("center"), state.number("unit")
        self._noise, self._stretch = state.number("noise"), state.number("stretch")
        state.require(self._unit > 0, "unit")
        state.require(self._noise > 0, "noise")
        experts, width = state.part("experts"), table_width + len(self._kernels)
        self._trees = RandomTrees.from_state(experts.part("random trees"), width)
        self._mender = RandomTrees.from_state(experts.part("residual trees"), width)
        return 2 * len(self._kernels) + 2

    def _each(
        self, votes: list[Floats], by_trees: Moments, by_mender: Moments
    ) -> Moments:
        """Return each expert's answers, standardised, and a measure of their doubt."""
        bent = [vote[:, 0] for vote in votes] + [votes[self._best][:, 0] + by_mender[0]]
        answers = [(self._scale.invert(z) - self._center) / self._unit for z in bent]
        table = np.array([*answers, *(vote[:, 1] for vote in votes), by_trees[0]])
        return table, by_trees[1] + table.var(axis=0)


def _guide(views: Views, votes: list[Floats]) -> Singles:
    """Return what the trees see: the table, and the kernels' answers."""
    parts = [views["table"]] if "table" in views else []
    return np.hstack(parts + [vote[:, :1] for vote in votes], dtype=np.float32)
