"""The experts for regression, blended into a prediction and its spread."""

from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from fastal._features._encoder import Views
from fastal._models._auto._blend import blend
from fastal._models._auto._experts import Experts, Lesson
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
# Past this many times the median error, an error counts by its size, not its square.
_LARGE = 3.0
# A kernel on plain targets is kept within so many errors of one on straightened ones.
_LEEWAY = 1.0
_OPTIONAL = "leeway", "floor", "ceiling"


class Straightener:
    """Brings targets to a scale where skew and outliers do not rule the fit."""

    def __init__(self, y: Floats) -> None:
        self._sign = -1.0 if y.mean() < np.median(y) else 1.0
        y = self._sign * y
        low, high = np.quantile(y, [0.05, 0.95], method="nearest")
        self._floor: float = max(y.min(), low - 3 * (high - low))
        self._offset = np.inf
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
        self._top: float = min(bent.max(), high + (3 * (high - low) or np.inf))
        bent = np.minimum(bent, self._top)
        self._center: float = bent.mean()
        self._unit: float = bent.std() or 1.0

    def __call__(self, y: Floats) -> Floats:
        bent = np.minimum(self._bend(self._sign * y), self._top)
        return (bent - self._center) / self._unit

    def invert(self, z: Floats) -> Floats:
        """Return the targets of these values, at most a little past those seen."""
        bent = (z * self._unit + self._center).clip(-0.1 * self._top, 1.1 * self._top)
        y = bent if self._offset == np.inf else np.expm1(bent) * self._offset
        return self._sign * (y + self._floor)

    @property
    def origin(self) -> tuple[float, float] | None:
        """The target from which a logarithm is taken, and the side that it goes to."""
        return (self._sign * self._floor, self._sign) if self._offset < np.inf else None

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


@dataclass(frozen=True)
class Lift:
    """Adds to each expert's answers what their held-out sum lacks of the labels'.

    A fit to logarithms, like a blend that plays large errors down, aims at the typical
    target. Where the noise is skewed, that lies far from the mean.
    """

    origin: float
    sign: float
    #: For each expert: what it gains by its distance from the origin, up to its reach.
    gains: Floats
    reaches: Floats

    @classmethod
    def fit(
        cls, answers: Floats, y: Floats, mass: Floats, origin: float, sign: float
    ) -> Self:
        """Return the lift of these held-out answers."""
        sizes = (sign * (answers - origin)).clip(0)
        # A labelled row's own answer is far larger, and needs no lift in proportion.
        reaches = np.quantile(sizes, 0.95, axis=1)
        # The few largest rows would otherwise settle the gain of all.
        counted = mass / np.sqrt(sizes + abs(y - origin).mean() + 1e-12)
        lacking = (counted * (y - answers)).sum(axis=1)
        totals = (counted * np.minimum(sizes, reaches[:, None])).sum(axis=1)
        gains = np.divide(lacking, totals, np.zeros(len(totals)), where=totals > 1e-9)
        return cls(origin, sign, gains, reaches)

    def __call__(self, answers: Floats) -> Floats:
        sizes = (self.sign * (answers - self.origin)).clip(0, self.reaches[:, None])
        lifted: Floats = answers + self.gains[:, None] * sizes
        return lifted

    @classmethod
    def from_state(cls, state: State, n_experts: int) -> Self:
        arrays = (state.array(k, float, n_experts) for k in ("gains", "reaches"))
        return cls(state.number("origin"), state.number("sign"), *arrays)


class NumberExperts(Experts):
    """A kernel on each view; trees on the table, and more on what the kernels miss."""

    task = "numbers"

    #: Stored models may lack these.
    _sharp: RandomTrees | None = None
    _lift: Lift | None = None
    _leeway = np.inf
    _floor, _ceiling = -np.inf, np.inf

    def __init__(self, lesson: Lesson, y: Floats) -> None:
        views, mass, rng, n_threads, *_ = lesson
        self._scale = Straightener(y)
        tamed = self._scale.invert(self._scale(y))
        self._center: float = tamed.mean()
        self._unit: float = tamed.std() or 1.0
        targets, raw = self.targets(y), (y - self._center) / self._unit

        # Far targets may be real, so one expert sees them as they are.
        def sharp(X: Singles, _: Floats, *rest: Any) -> RandomTrees:
            return RandomTrees(X, raw, *rest, sharp=True)

        votes, on_table = self._fit(lesson, targets, STARTS, {"sharp trees": sharp})
        self._sharp = on_table.get("sharp trees")
        missed = targets[:, 0] - votes[self._best][:, 0]
        self._leeway = _LEEWAY * float(np.sqrt(np.square(missed).mean()))
        guide = self._guide(views, votes)
        self._trees = RandomTrees(guide, targets[:, 1], mass, rng, n_threads)
        self._mender = RandomTrees(guide, missed, mass, rng, n_threads)
        others = [*self._trees.held_out, *self._mender.held_out]
        others += [self._sharp.held_out[0]] if self._sharp else []
        self._held = votes, others
        if self._scale.origin:
            origin, sign = self._scale.origin
            # A wild label says nothing of the others' mean.
            is_sane = np.isclose(raw, targets[:, 1]) & _is_near(missed)
            self._lift = Lift.fit(
                self._tamed_answers(votes, others),
                targets[:, 1],
                mass * is_sane,
                (origin - self._center) / self._unit,
                sign,
            )
        answers, variance = self._each(votes, others)

        self._weights = _mean_weights(answers, raw, mass, bool(self._sharp))
        # Where no label has crossed 0, no prediction does.
        if y.min() >= 0:
            self._floor = 0.0
        if y.max() <= 0:
            self._ceiling = 0.0
        errors = raw - blend(answers, self._weights)
        self._noise: float = _SHARED_NOISE * variance.mean() + 1e-12
        ratios = abs(errors) / np.sqrt(variance + self._noise)
        order = ratios.argsort()
        at = mass[order].cumsum().searchsorted(0.9 * (mass.sum() + 1))
        self._stretch: float = ratios[order[min(int(at), len(y) - 1)]] / _NORMAL_90

    def _others(self, views: Views, votes: list[Floats]) -> list[Floats]:
        guide = self._guide(views, votes)
        sharp = [self._sharp(views[self._table])[0]] if self._sharp else []
        return [*self._trees(guide), *self._mender(guide), *sharp]

    def targets(self, labels: Floats) -> Floats:
        z = self._scale(labels)
        return np.column_stack([z, (self._scale.invert(z) - self._center) / self._unit])

    def _blended(self, votes: list[Floats], others: list[Floats]) -> Floats:
        answers, variance = self._each(votes, others)
        spread = self._unit * self._stretch * np.sqrt(variance + self._noise)
        mean = self._center + self._unit * blend(answers, self._weights)
        return np.column_stack([mean.clip(self._floor, self._ceiling), spread])

    def to_state(self) -> Plain:
        state: Plain = super().to_state() | {"scale": self._scale.to_state()}
        state["experts"]["random trees"] = self._trees.to_state()
        state["experts"]["residual trees"] = self._mender.to_state()
        if self._sharp:
            state["experts"]["sharp trees"] = self._sharp.to_state()
        if self._lift:
            state["lift"] = dict(vars(self._lift))
        names = "center", "unit", "noise", "stretch", *_OPTIONAL
        numbers = {name: float(getattr(self, f"_{name}")) for name in names}
        return state | {name: x for name, x in numbers.items() if np.isfinite(x)}

    def _restore(self, state: State, table_width: int, n_outputs: int) -> int:
        self._scale = Straightener.from_state(state.part("scale"))
        self._center, self._unit = state.number("center"), state.number("unit")
        self._noise, self._stretch = state.number("noise"), state.number("stretch")
        state.require(self._unit > 0, "unit")
        state.require(self._noise > 0, "noise")
        experts, width = state.part("experts"), table_width + len(self._kernels)
        self._trees = RandomTrees.from_state(experts.part("random trees"), width)
        self._mender = RandomTrees.from_state(experts.part("residual trees"), width)
        if table_width and experts.has("sharp trees"):
            stored = experts.part("sharp trees")
            self._sharp = RandomTrees.from_state(stored, table_width)
        for name in filter(state.has, _OPTIONAL):
            setattr(self, f"_{name}", state.number(name))
        n_tamed = 2 * len(self._kernels) + 2
        if state.has("lift"):
            self._lift = Lift.from_state(state.part("lift"), n_tamed)
        return n_tamed + bool(self._sharp)

    def _each(self, votes: list[Floats], others: list[Floats]) -> Moments:
        """Return each expert's answers, standardised, and a measure of their doubt."""
        table = self._tamed_answers(votes, others)
        _, variance, _, _, *by_sharp = others
        lifted = self._lift(table) if self._lift else table
        return np.vstack([lifted, *by_sharp]), variance + table.var(axis=0)

    def _tamed_answers(self, votes: list[Floats], others: list[Floats]) -> Floats:
        """Return the answers of the experts for which far targets are drawn in."""
        by_trees, _, by_mender, *_ = others

        def plain(z: Floats) -> Floats:
            return (self._scale.invert(z) - self._center) / self._unit

        mended = votes[self._best][:, 0] + by_mender
        direct = [vote[:, 1] for vote in votes]
        if self._leeway < np.inf:
            # A few large targets would otherwise shake every small prediction.
            bounds = plain(mended - self._leeway), plain(mended + self._leeway)
            direct = [x.clip(np.minimum(*bounds), np.maximum(*bounds)) for x in direct]
        bent = [plain(z) for z in (*(vote[:, 0] for vote in votes), mended)]
        return np.array([*bent, *direct, by_trees])

    def _guide(self, views: Views, votes: list[Floats]) -> Singles:
        """Return what the trees see: the table, and the kernels' answers."""
        parts = [views[self._table]] if self._table in views else []
        return np.hstack(parts + [vote[:, :1] for vote in votes], dtype=np.float32)


def _is_near(values: Floats) -> NDArray[np.bool_]:
    """Tell which values a ``Straightener`` would not draw in."""
    low, high = np.quantile(values, [0.05, 0.95])
    return (values >= low - 3 * (high - low)) & (values <= high + 3 * (high - low))


def _mean_weights(
    answers: Floats, y: Floats, mass: Floats, last_is_raw: bool
) -> Floats:
    """Return weights that sum to 1, with none negative, and least Huber loss."""
    usual = np.ones(len(answers))
    # One wild label can ruin an expert on raw targets, so it must earn its weight.
    usual[-1] = not last_is_raw
    weights = usual = usual / usual.sum()
    misses = (answers - y).T
    for _ in range(8):
        sizes = abs(misses @ weights) + 1e-9
        large = _LARGE * np.median(sizes)
        counted = np.minimum(1, large / sizes)
        pull = np.sqrt(_PULL) * min(large, np.sqrt((counted * sizes**2).mean()))
        system = np.vstack(
            [
                misses * np.sqrt(mass * counted)[:, None],
                pull * (np.eye(len(usual)) - usual[:, None]),
            ]
        )
        # The loss is homogeneous, so asking for a sum near 1 settles only the scale.
        system /= np.linalg.norm(system @ weights) + pull
        aim = np.append(np.zeros(len(system)), 1)
        weights = nnls(np.vstack([system, np.ones(len(usual))]), aim, maxiter=1000)[0]
        weights /= weights.sum()
    return weights
