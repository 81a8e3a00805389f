"""A fitted model's answers for fixed candidates, as labels are added one by one."""

from typing import Any

import numpy as np
import scipy.linalg as la
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._kernels import isa, update
from fastal._models._auto._base import AutoEstimator
from fastal._models._auto._classes import ClassExperts
from fastal._models._auto._ridge import KernelRidge
from fastal._neighbors._features import aligned, round_up
from fastal._neighbors._similarity import LANES, Similarity, Singles, squared_lengths
from fastal._validation import Floats

# Below this ridge for each row, a factor in single precision is mostly rounding.
_LEAST_RIDGE = 2e-6


class RunningAnswers:
    """The kernels learn from each new label. All else stays as it was fitted.

    The answers depend on the labels added and their order, and not on how they were
    grouped into calls.
    """

    def __init__(self, model: AutoEstimator, X: Any, n_fitted: int, room: int) -> None:
        """Start from a fit on ``n_fitted`` labels, with room for so many more."""
        self._encoder, self._experts = model._encoder, model._experts
        self._classes = getattr(model, "classes_", None)
        views = model._views(X)
        self._votes = {
            name: RunningVotes(kernel, views[name], n_fitted, room)
            for name, kernel in self._experts._kernels.items()
        }
        self._others = self._experts.others(views, self._now())
        #: The candidates, in the space of ``Experts.geometry``.
        self.points = self._experts.geometry(views)

    def restart(self) -> None:
        """Forget every label that was added."""
        for votes in self._votes.values():
            votes.restart()

    def add(self, X: Any, y: NDArray[Any]) -> Any:
        """Learn labels of the classes that were fitted, and return the rows' points."""
        if isinstance(self._experts, ClassExperts):
            assert self._classes is not None
            # A lone tag is fitted as two classes.
            y = y[:, 0] if y.ndim == 2 else self._classes.searchsorted(y)
        views, targets = self._encoder(X, self._experts.views), self._experts.targets(y)
        for name, votes in self._votes.items():
            votes.add(views[name], targets)
        return self._experts.geometry(views)

    def answers(self) -> Floats:
        """Return what the experts would, for the candidates."""
        answers = self._experts.blended(self._now(), self._others)
        return answers if self._classes is None else answers[:, -len(self._classes) :]

    def _now(self) -> list[Floats]:
        return [votes.now for votes in self._votes.values()]


class RunningVotes:
    """One kernel's votes, as a fit with the same settings and mean would give them.

    Where only landmarks vote, they are near that: each landmark then counts as a label
    that is as sure as all those that it stands for.
    """

    def __init__(self, kernel: KernelRidge, X: Any, n_fitted: int, room: int) -> None:
        centers, self._kernel, self._first = kernel._centers, kernel, kernel(X)
        self._to_centers = Similarity(centers, kernel._gamma)
        self._to_candidates = Similarity(kernel.scaled(X), kernel._gamma)
        n = self._n_centers = centers.shape[0]
        root, ridge = _factor(self._to_centers(centers), kernel.ridge * n / n_fitted)
        self._ridge = max(ridge, kernel.ridge)
        self._factor = _zeros(n + room, round_up(n + room, LANES))
        self._factor[:n, :n] = root
        self._similar = _zeros(n + room, self._to_candidates.width)
        for span, block in self._to_candidates.blocks(centers):
            self._similar[span] = block
        self._surprises = np.empty((room, self._first.shape[1]))
        self._scratch = [
            _zeros(1, a.shape[1])[0] for a in (self._factor, self._similar)
        ]
        self.restart()

    def restart(self) -> None:
        """Go back to the votes of the fit."""
        self.now, self._added = self._first.copy(), self._kernel._centers[:0]

    def add(self, X: Any, targets: Floats) -> None:
        """Learn these rows' targets, in their order."""
        gaps, X = targets - self._kernel(X), self._kernel.scaled(X)
        to_centers, to_candidates = self._to_centers(X), self._to_candidates(X)
        for at, gap in enumerate(gaps):
            row, n_added = X[at : at + 1], self._added.shape[0]
            n = self._n_centers + n_added
            self._factor[n, : self._n_centers] = to_centers[at]
            if n_added:
                to_added = _similarities(self._added, row, self._kernel._gamma)
                self._factor[n, self._n_centers : n] = to_added
            self._similar[n, : len(self.now)] = to_candidates[at]
            self._surprises[n_added] = gap
            known = self._factor, n, self._ridge, self._similar
            moved = self._surprises[: n_added + 1], self.now
            update.add_label(isa(), *known, *moved, *self._scratch)
            stack = sp.vstack if sp.issparse(row) else np.vstack
            self._added = stack([self._added, row])


def _zeros(n_rows: int, width: int) -> Singles:
    out: Singles = aligned((n_rows, width), np.float32)
    out.fill(0)
    return out


def _factor(gram: Singles, ridge: float) -> tuple[Singles, float]:
    """Return the lower Cholesky factor of ``gram`` plus a ridge, and that ridge."""
    ridge = max(ridge, _LEAST_RIDGE * len(gram))
    while True:
        np.fill_diagonal(gram, 1 + ridge)
        # To LAPACK, the transpose's upper factor is this one, laid out by rows.
        root, failed = la.lapack.spotrf(gram.T, lower=0)
        if not failed:
            return root.T, ridge
        ridge *= 4


def _similarities(X: Any, row: Any, gamma: float) -> Any:
    """Return one row's similarity to each of a few."""
    if not sp.issparse(X):
        return Similarity(row, gamma)(X)[:, 0]
    # Laying sparse rows out by column would cost more than all the rest of a step.
    squares = squared_lengths(X) + squared_lengths(row) - 2 * (X @ row.toarray()[0])
    return np.exp(-gamma * squares.clip(0)).clip(2.0**-24)
