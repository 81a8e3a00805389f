"""What the experts for classes, tags and numbers share: a kernel on each view."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from fastal._features._encoder import Views
from fastal._models._auto._ridge import KernelRidge, Start
from fastal._validation import Floats


class Experts(ABC):
    """Models of the same labels, and their blend."""

    def __init__(
        self,
        views: Views,
        targets: Floats,
        starts: dict[str, Start],
        rng: np.random.Generator,
    ) -> None:
        self._kernels = {
            name: KernelRidge(X, targets, starts[name], rng)
            for name, X in views.items()
        }
        errors = [np.square(held - targets).sum() for held in self._held_out()]
        #: The place, among the views, of the one that tells the labels best.
        self._best = int(np.argmin(errors))

    @abstractmethod
    def __call__(self, views: Views) -> Floats:
        """Return probabilities, or a column of predictions and one of their spread."""

    def geometry(self, views: Views) -> Any:
        """Return rows in the space where those with like labels lie close together."""
        name = list(self._kernels)[self._best]
        return self._kernels[name].scaled(views[name])

    def _held_out(self) -> list[Floats]:
        return [kernel.held_out for kernel in self._kernels.values()]

    def _votes(self, views: Views) -> list[Floats]:
        return [kernel(views[name]) for name, kernel in self._kernels.items()]
