"""What the experts for classes, tags and numbers share: a kernel on each view."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastal._features._embedded import MEANING
from fastal._features._encoder import (
    CODES,
    FAMILIES,
    LEVELS,
    WHOLE,
    Views,
    is_optional,
    view_kind,
)
from fastal._features._names import Names
from fastal._models._auto._levels import LevelEffects, errors_left
from fastal._models._auto._named import named_ridge
from fastal._models._auto._ridge import TUNING_ROWS, KernelRidge, Start
from fastal._parallel import map_threads
from fastal._storage._state import Plain, State
from fastal._validation import Floats

# A second reading of some columns is kept if it cuts the error this far.
_CLEARLY = 0.85


class Lesson(NamedTuple):
    """All that a fit is given, but the labels."""

    views: Views
    #: How much each row counts. The mean is 1.
    mass: Floats
    rng: np.random.Generator
    n_threads: int
    #: Whether the rows are a learner's, in the order in which they were taught.
    in_order: bool
    names: Names | None = None


class Experts(ABC):
    """Models of the same labels, and their blend.

    A state lists its experts by name, and a fit may lack any but the kernels. So a new
    expert is one more name: states without it still load, and a release that does not
    know it refuses the state, and never answers without it.
    """

    #: The name of these experts in a state.
    task: ClassVar[str]
    _weights: Floats
    #: The experts' answers for the rows of the fit, held out. A state has none.
    _held: tuple[list[Floats], list[Floats]]

    #: Whether they were fitted to the classes' names, which have only one view.
    of_names = False
    _levels: LevelEffects | None = None
    #: The columns of ``CODES`` that the labels show to be categories.
    _code_at = np.empty(0, np.int64)
    #: The columns of ``FAMILIES`` whose groups have like labels.
    _family_at = np.empty(0, np.int64)

    def _fit(
        self,
        lesson: Lesson,
        targets: Floats,
        starts: dict[str, Start],
        on_table: dict[str, Callable[..., Any]],
        order: NDArray[np.intp] | None = None,
    ) -> tuple[list[Floats], dict[str, Any]]:
        """Fit the kernels, and beside them any experts that need only the table.

        Return the held-out votes, and those experts.
        """
        views, mass, rng, n_threads, _, names = lesson
        fits: dict[str, Callable[..., KernelRidge]] = {
            name: partial(
                KernelRidge,
                X,
                targets,
                mass,
                starts[view_kind(name)],
                n_threads=n_threads,
                order=order,
            )
            for name, X in views.items()
            if view_kind(name) != "levels"
        }
        if names is not None:
            given = names, views[MEANING], targets, mass, starts["vectors"]
            fits[MEANING] = partial(named_ridge, *given, n_threads=n_threads)
        if WHOLE in fits:
            # Vectors may predict better as columns of the table than as directions.
            dense = {v: views[v] for v in ("table", "vectors", WHOLE) if v in views}
            rivals = dense if len(dense) > 1 else views  # a sparse matrix's terms
            tried = trial_errors(rivals, targets, mass, starts, rng)
            if not tried.pop(WHOLE) < _CLEARLY * min(tried.values()):
                del fits[WHOLE]
        jobs: dict[str, Callable[..., Any]] = dict(fits)
        if (table := _table_among(fits)) in views:
            for name, fit in on_table.items():
                jobs[name] = partial(fit, views[table], targets, mass)
        # Each has a generator of its own, so the order in which they run is no matter.
        seeded = list(zip(jobs.values(), rng.spawn(len(jobs)), strict=True))
        done = map_threads(lambda job: job[0](job[1]), seeded, n_threads)
        others = dict(zip(jobs, done, strict=True))
        self._kernels: dict[str, KernelRidge] = {v: others.pop(v) for v in fits}
        errors = {
            name: (mass @ np.square(kernel.held_out - targets)).sum()
            for name, kernel in self._kernels.items()
        }
        for name in filter(is_optional, fits):
            if name != WHOLE and not errors[name] < _CLEARLY * errors[view_kind(name)]:
                del self._kernels[name], errors[name]
        #: The place, among the views, of the one that tells the labels best.
        self._best = int(np.argmin(list(errors.values())))
        votes = [kernel.held_out for kernel in self._kernels.values()]
        gaps = targets - votes[self._best]
        if CODES in views:
            is_code = errors_left(views[CODES], gaps, mass) < _CLEARLY
            self._code_at = np.flatnonzero(is_code).astype(np.int64)
        if FAMILIES in views:
            left = errors_left(views[FAMILIES], gaps, mass, views[LEVELS])
            self._family_at = np.flatnonzero(left < _CLEARLY).astype(np.int64)
        if LEVELS in views or len(self._code_at):
            self._levels = LevelEffects(self._keys(views), gaps, mass)
            votes = self._mended(votes, self._levels.held_out)
        return votes, others

    @property
    def views(self) -> list[str]:
        """The names of the views that are used."""
        return [
            *self._kernels,
            *[LEVELS] * bool(self._levels),
            *[CODES] * bool(len(self._code_at)),
            *[FAMILIES] * bool(len(self._family_at)),
        ]

    def __call__(self, views: Views, at: Views | None = None) -> Floats:
        """Return probabilities, or a column of predictions and one of their spread.

        A view that only a kernel reads may hold each row once, if ``at`` repeats them.
        """
        votes = self._votes(views)
        if at:
            pairs = zip(self._kernels, votes, strict=True)
            votes = [vote[at[name]] if name in at else vote for name, vote in pairs]
        return self.blended(votes, self.others(views, votes))

    def held_out(self) -> Floats:
        """Return the answers for the rows of the fit, each by the other rows."""
        return self._blended(*self._held)

    def others(self, views: Views, votes: list[Floats]) -> list[Floats]:
        """Return all that the blend needs but the kernels' votes, a row for each row.

        Between two fits, the strategy keeps these and updates only the votes.
        """
        if not self._levels:
            return self._others(views, votes)
        effects = self._levels(self._keys(views))
        return [*self._others(views, self._mended(votes, effects)), effects]

    def blended(self, votes: list[Floats], others: list[Floats]) -> Floats:
        """Return the answers for rows with these votes, and change no argument."""
        if not self._levels:
            return self._blended(votes, others)
        return self._blended(self._mended(votes, others[-1]), others[:-1])

    @abstractmethod
    def _others(self, views: Views, votes: list[Floats]) -> list[Floats]:
        """Return the answers of this task's own experts."""

    @abstractmethod
    def _blended(self, votes: list[Floats], others: list[Floats]) -> Floats:
        """Return the blend of the votes and those answers."""

    def targets(self, labels: Any) -> Floats:
        """Return what the kernels would be fitted to, for codes, tags or numbers."""
        return np.asarray(labels, np.float64)

    def geometry(self, views: Views) -> Any:
        """Return rows in the space where those with like labels lie close together."""
        name = list(self._kernels)[self._best]
        return self._kernels[name].scaled(views[name])

    @property
    def gamma(self) -> float:
        """The factor of a squared distance in ``geometry``."""
        return list(self._kernels.values())[self._best]._gamma

    def to_state(self) -> Plain:
        experts = {f"kernel on {v}": k.to_state() for v, k in self._kernels.items()}
        if self._levels:
            experts["level effects"] = self._levels.to_state()
        chosen = {"codes": self._code_at, "families": self._family_at}
        best = list(self._kernels)[self._best]
        optional: Plain = {name: at for name, at in chosen.items() if len(at)}
        return (
            optional
            | ({"of_names": True} if self.of_names else {})
            | {
                "task": self.task,
                "experts": experts,
                "best": best,
                "weights": self._weights,
            }
        )

    @classmethod
    def from_state(cls, state: State, widths: dict[str, int], n_outputs: int) -> Self:
        """Return experts on views of these widths, with so many answers a row."""
        self, experts = cls.__new__(cls), state.part("experts")
        if state.has("of_names"):
            state.require(MEANING in widths, "of_names")
            self.of_names, widths = True, {MEANING: widths[MEANING]}
        self._kernels = {
            view: KernelRidge.from_state(
                experts.part(f"kernel on {view}"),
                width,
                n_outputs,
                is_sparse=view_kind(view) == "terms",
            )
            for view, width in widths.items()
            if view_kind(view) != "levels"
            and (not is_optional(view) or experts.has(f"kernel on {view}"))
        }
        if experts.has("level effects"):
            self._code_at = _columns_of(state, "codes", widths.get(CODES, 0))
            self._family_at = _columns_of(state, "families", widths.get(FAMILIES, 0))
            n_columns = (
                widths.get(LEVELS, 0) + len(self._code_at) + len(self._family_at)
            )
            self._levels = LevelEffects.from_state(
                experts.part("level effects"), n_columns, n_outputs
            )
        state.require(state.value("best", str) in self._kernels, "best")
        self._best = list(self._kernels).index(state.value("best", str))
        self._weights = state.array("weights", float, None)
        n_signals = self._restore(state, widths.get(self._table, 0), n_outputs)
        known = self.to_state()
        unknown = state.values.keys() - known
        for name in unknown | (experts.values.keys() - known["experts"]):
            raise ValueError(f"this release does not know its {name!r}. Upgrade fastal")
        state.require(len(self._weights) == n_signals, "weights")
        return self

    @abstractmethod
    def _restore(self, state: State, table_width: int, n_outputs: int) -> int:
        """Take all but the kernels from a state. Return the number of weights."""

    @property
    def _table(self) -> str:
        """The name of the view that trees read, if there is one."""
        return _table_among(self._kernels)

    def _keys(self, views: Views) -> NDArray[np.int64]:
        # Families come first, so that a new level gets the whole of theirs.
        parts = [views[FAMILIES][:, self._family_at]] if len(self._family_at) else []
        parts += [views[LEVELS]] if LEVELS in views else []
        parts += [views[CODES][:, self._code_at]] if len(self._code_at) else []
        return np.hstack(parts)

    def _mended(self, votes: list[Floats], effects: Floats) -> list[Floats]:
        return [v + effects if i == self._best else v for i, v in enumerate(votes)]

    def _votes(self, views: Views) -> list[Floats]:
        return [kernel(views[name]) for name, kernel in self._kernels.items()]


def _columns_of(state: State, name: str, width: int) -> NDArray[np.int64]:
    at = state.array(name, np.int64, None) if state.has(name) else np.empty(0, np.int64)
    state.require(((at >= 0) & (at < width)).all(), name)
    return at


def _table_among(names: Container[str]) -> str:
    return WHOLE if WHOLE in names else "table"


def trial_errors(
    views: Views,
    targets: Floats,
    mass: Floats,
    starts: dict[str, Start],
    rng: np.random.Generator,
) -> dict[str, float]:
    """Return the held-out error of a kernel on each view, from a few of the rows."""
    rows, errors = rng.permutation(len(mass))[:TUNING_ROWS], {}
    targets, mass = targets[rows], mass[rows]
    for name, X in views.items():
        kernel = KernelRidge(X[rows], targets, mass, starts[view_kind(name)], rng)
        errors[name] = float((mass @ np.square(kernel.held_out - targets)).sum())
    return errors
