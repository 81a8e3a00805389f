"""What the experts for classes, tags and numbers share: a kernel on each view."""

from abc import ABC, abstractmethod
from collections.abc import Container
from typing import Any, ClassVar, Self

import numpy as np

from fastal._features._encoder import Views, is_optional, view_kind
from fastal._models._auto._ridge import KernelRidge, Start
from fastal._storage._state import Plain, State
from fastal._validation import Floats

# Text columns are read as one document, and alone too if that cuts the error this far.
_CLEARLY = 0.85


class Experts(ABC):
    """Models of the same labels, and their blend.

    A state lists its experts by name, and a fit may lack any but the kernels. So a new
    expert is one more name: states without it still load, and a release that does not
    know it refuses the state, and never answers without it.
    """

    #: The name of these experts in a state.
    task: ClassVar[str]
    _weights: Floats

    def __init__(
        self,
        views: Views,
        targets: Floats,
        starts: dict[str, Start],
        rng: np.random.Generator,
    ) -> None:
        self._kernels = {
            name: KernelRidge(X, targets, starts[view_kind(name)], rng)
            for name, X in views.items()
        }
        errors = {
            name: np.square(kernel.held_out - targets).sum()
            for name, kernel in self._kernels.items()
        }
        for name in filter(is_optional, views):
            if not errors[name] < _CLEARLY * errors[view_kind(name)]:
                del self._kernels[name], errors[name]
        #: The place, among the views, of the one that tells the labels best.
        self._best = int(np.argmin(list(errors.values())))

    @property
    def views(self) -> Container[str]:
        """The names of the views that are used."""
        return self._kernels

    def __call__(self, views: Views) -> Floats:
        """Return probabilities, or a column of predictions and one of their spread."""
        votes = self._votes(views)
        return self.blended(votes, self.others(views, votes))

    def others(self, views: Views, votes: list[Floats]) -> list[Floats]:
        """Return all that the blend needs but the kernels' votes, a row for each row.

        Between two fits, the strategy keeps these and updates only the votes.
        """
        return []

    @abstractmethod
    def blended(self, votes: list[Floats], others: list[Floats]) -> Floats:
        """Return the answers for rows with these votes, and change no argument."""

    def targets(self, labels: Any) -> Floats:
        """Return what the kernels would be fitted to, for codes, tags or numbers."""
        return np.asarray(labels, np.float64)

    def geometry(self, views: Views) -> Any:
        """Return rows in the space where those with like labels lie close together."""
        name = list(self._kernels)[self._best]
        return self._kernels[name].scaled(views[name])

    def to_state(self) -> Plain:
        experts = {f"kernel on {v}": k.to_state() for v, k in self._kernels.items()}
        best = list(self._kernels)[self._best]
        return {
            "task": self.task,
            "experts": experts,
            "best": best,
            "weights": self._weights,
        }

    @classmethod
    def from_state(cls, state: State, widths: dict[str, int], n_outputs: int) -> Self:
        """Return experts on views of these widths, with so many answers a row."""
        self, experts = cls.__new__(cls), state.part("experts")
        self._kernels = {
            view: KernelRidge.from_state(
                experts.part(f"kernel on {view}"),
                width,
                n_outputs,
                is_sparse=view_kind(view) == "terms",
            )
            for view, width in widths.items()
            if not is_optional(view) or experts.has(f"kernel on {view}")
        }
        state.require(state.value("best", str) in self._kernels, "best")
        self._best = list(self._kernels).index(state.value("best", str))
        self._weights = state.array("weights", float, None)
        n_signals = self._restore(state, widths.get("table", 0), n_outputs)
        known = self.to_state()
        unknown = state.values.keys() - known
        for name in unknown | (experts.values.keys() - known["experts"]):
            raise ValueError(f"this release does not know its {name!r}. Upgrade fastal")
        state.require(len(self._weights) == n_signals, "weights")
        return self

    @abstractmethod
    def _restore(self, state: State, table_width: int, n_outputs: int) -> int:
        """Take all but the kernels from a state. Return the number of weights."""

    def _held_out(self) -> list[Floats]:
        return [kernel.held_out for kernel in self._kernels.values()]

    def _votes(self, views: Views) -> list[Floats]:
        return [kernel(views[name]) for name, kernel in self._kernels.items()]
