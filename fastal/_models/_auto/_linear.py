"""Logistic regression on the table, with or without each column's square."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from fastal._neighbors._similarity import Product, Singles
from fastal._storage._state import Plain, State
from fastal._validation import Floats

_FOLDS, _STEPS, _MEMORY = 5, 20, 5
# The penalties that are tried in turn, for as long as the held-out loss falls.
_PENALTIES = 20.0, 3.0, 0.4, 0.04, 0.002
# Few weights need few rows. These are the most, and the most rows times classes.
_ROWS, _CELLS = 1000, 24_000


class Logistic:
    """The mean of models that each leave out a fold of the rows."""

    def __init__(
        self, X: Singles, targets: Floats, mass: Floats, rng: np.random.Generator
    ) -> None:
        n_classes = targets.shape[1]
        rows = rng.permutation(len(X))[: min(_ROWS, _CELLS // n_classes + _FOLDS)]
        # Dealt by class, so that each fold has its share of each.
        rows = rows[targets[rows].argmax(axis=1).argsort(kind="stable")]
        folds = np.arange(len(rows)) % _FOLDS
        # A column of two values is a straight function of its square.
        bent = np.flatnonzero(((X.min(axis=0) < X) & (X.max(axis=0) > X)).any(axis=0))
        least = np.inf
        for squared in [bent[:0], bent][: 1 + bool(len(bent))]:
            terms = _terms(X[rows], squared)
            loss, weights, logits = _best_fit(terms, targets[rows], mass[rows], folds)
            if loss < least:
                least, own = loss, logits
                self._squared, self._weights = squared, weights
        self.held_out = self(X)
        self.held_out[rows] = softmax(own, axis=1)

    def __call__(self, X: Singles) -> Floats:
        """Return the classes' probabilities."""
        logits = Product(self._weights)(_terms(X, self._squared))
        proba: Floats = softmax(logits[:, : len(self._weights)].astype(float), axis=1)
        return proba

    def to_state(self) -> Plain:
        return {"squared": self._squared.astype(np.int64), "weights": self._weights}

    @classmethod
    def from_state(cls, state: State, width: int, n_classes: int) -> Self:
        """Return a model that answers as before, but has no held-out values."""
        self = cls.__new__(cls)
        self._squared = squared = state.array("squared", np.int64, None)
        state.require(((squared >= 0) & (squared < width)).all(), "squared")
        n_terms = width + len(squared) + 1
        self._weights = state.array("weights", np.float32, n_classes, n_terms)
        return self


def _terms(X: Singles, squared: NDArray[np.int64]) -> Singles:
    return np.hstack([X, np.square(X[:, squared]), np.ones((len(X), 1), np.float32)])


def _best_fit(
    terms: Singles, targets: Floats, mass: Floats, folds: NDArray[np.intp]
) -> tuple[float, Singles, Singles]:
    """Return the held-out loss, weights and held-out logits of the best penalty."""
    center = np.append(terms[:, :-1].mean(axis=0), np.float32(0))
    terms = terms - center
    # Along the principal axes, the loss's curvature is nearly a number for each.
    lengths, axes = np.linalg.eigh(terms.T @ terms)
    turned = np.ascontiguousarray((terms @ axes).T)
    # The constant term is all but free.
    charged = np.eye(len(axes), dtype=np.float32) - 0.98 * np.outer(axes[-1], axes[-1])
    marks, everyone = targets.T.astype(np.float32), np.arange(len(terms))
    counted = ((folds != np.arange(_FOLDS)[:, None]) * mass).astype(np.float32)[:, None]

    def logits_of(weights: Singles) -> Singles:
        logits: Singles = (weights @ turned).reshape(_FOLDS, *marks.shape)
        logits -= logits.max(axis=1, keepdims=True)
        return np.maximum(logits, -40, out=logits)  # subnormal numbers are slow

    def slope_of(weights: Singles) -> tuple[float, Singles]:
        logits, pull = logits_of(weights), penalty * (weights @ charged)
        proba = np.exp(logits)
        totals = proba.sum(axis=1, keepdims=True)
        loss = np.vdot(counted, np.log(totals)) - np.vdot(logits, wanted)
        proba *= counted / totals
        proba -= wanted
        slope = proba.reshape(len(weights), -1) @ turned.T + pull
        return float(loss + np.vdot(weights, pull) / 2), slope

    wanted = counted * marks
    weights = np.zeros((_FOLDS * len(marks), len(axes)), np.float32)
    best = np.inf, weights, marks.T
    for penalty in _PENALTIES:
        curvature = lengths.clip(0) * (0.3 / len(marks)) + penalty
        weights = _descend(slope_of, weights, 1 / curvature)
        own = logits_of(weights)[folds, :, everyone]
        loss = float(mass @ np.square(softmax(own, axis=1) - marks.T).sum(axis=1))
        if loss > best[0]:
            break
        best = loss, weights, own
    mean = best[1].reshape(_FOLDS, len(marks), -1).mean(axis=0) @ axes.T
    mean[:, -1] -= mean @ center
    return best[0], mean, best[2]


def _descend(
    slope_of: Callable[[Singles], tuple[float, Singles]], at: Singles, scale: Singles
) -> Singles:
    """Return a point near the least loss, by L-BFGS from this inverse curvature."""
    (loss, slope), stretch = slope_of(at), 1.0
    past: list[tuple[Singles, Singles, float]] = []
    for _ in range(_STEPS):
        move, shares = slope.copy(), []
        for step, change, dot in past[::-1]:
            shares.append(float(np.vdot(step, move)) / dot)
            move -= shares[-1] * change
        move *= stretch * scale
        for (step, change, dot), share in zip(past, shares[::-1], strict=True):
            move += (share - float(np.vdot(change, move)) / dot) * step
        while True:
            if not np.vdot(move, slope) > 0.02 + 2e-4 * loss:
                return at
            new_loss, new_slope = slope_of(at - move)
            if new_loss < loss:
                break
            move /= 3
        change = slope - new_slope
        if (dot := float(np.vdot(move, change))) > 0:
            past = [*past, (move, change, dot)][-_MEMORY:]
            stretch = dot / float(np.vdot(change, change * scale))
        at, loss, slope = at - move, new_loss, new_slope
    return at
