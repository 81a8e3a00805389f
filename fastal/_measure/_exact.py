"""How good a model is by each metric, where every label is known."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, f1_score

from fastal._cached import cached_property
from fastal._models import widen
from fastal._validation import Floats


@dataclass(frozen=True)
class Split:
    """One repeat's pool and test set. Labels are classes, numbers or a 0/1 matrix.

    ``classes`` holds every class, sorted, or the tag of each column.
    """

    X: Any
    y: NDArray[Any]
    X_test: Any
    y_test: NDArray[Any]
    classes: NDArray[Any]

    @cached_property
    def truth(self) -> NDArray[np.bool_]:
        """The test labels, a column for each class."""
        if self.y_test.ndim == 2:
            return self.y_test == 1
        return self.y_test[:, None] == self.classes

    def aligned(self, proba: Floats, known: Any) -> Floats:
        """Give probability 0 to the classes that a model has not met."""
        return widen(proba, known, self.classes)


@dataclass
class Phase:
    """A learner's present model, with the best estimator's test probabilities."""

    #: An ``ActiveLearner`` that was told all of the split's classes.
    learner: Any
    split: Split
    best: Floats | None
    #: Which rows of the pool "found" looks for.
    wanted: NDArray[np.bool_] | None = None

    @cached_property
    def predicted(self) -> NDArray[Any]:
        """The model's test predictions."""
        return np.asarray(self.learner.predict(self.split.X_test))

    @cached_property
    def proba(self) -> Floats:
        """The model's test probabilities."""
        return np.asarray(self.learner.predict_proba(self.split.X_test))


# The tests hold these to scikit-learn's, whose checks of input take 0.6 to 2.4 ms a
# call: together, longer than a whole phase with the default model.
# Halved sums over the classes equal the usual two-class definitions.
def bmae(phase: Phase) -> float:
    assert phase.best is not None
    return np.abs(phase.proba - phase.best).sum() / (2 * len(phase.proba))


def brier(phase: Phase) -> float:
    squares = np.square(phase.proba - phase.split.truth)
    return squares.sum() / (
        squares.size if phase.split.y.ndim == 2 else 2 * len(squares)
    )


def log_loss(phase: Phase) -> float:
    return -np.log(phase.proba[phase.split.truth].clip(np.finfo(float).eps)).mean()


def auc(phase: Phase) -> float:
    truth, columns = phase.split.truth, _ranked_columns(phase.split)
    return float(np.mean([_ordered(phase.proba[:, c], truth[:, c]) for c in columns]))


def _ranked_columns(split: Split) -> list[int]:
    # With two classes one column serves, and its ties are not split by rounding.
    if split.y.ndim == 1 and len(split.classes) == 2:
        return [1]
    return np.flatnonzero(split.truth.any(axis=0) & ~split.truth.all(axis=0)).tolist()


def _ordered(scores: Floats, positive: NDArray[np.bool_]) -> float:
    """Return the share of (positive, negative) pairs in order; a tie counts half."""
    hits, others = scores[positive], np.sort(scores[~positive])
    below = others.searchsorted(hits, "left") + others.searchsorted(hits, "right")
    return float(below.mean()) / (2 * len(others))


def accuracy(phase: Phase) -> float:
    return _are_right(phase.predicted, phase.split.y_test).mean()


def _are_right(predicted: NDArray[Any], y: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray((predicted == y).reshape(len(y), -1).all(axis=1))


def labeling_accuracy(phase: Phase) -> float:
    right = _are_right(phase.learner.predict(phase.split.X), phase.split.y)
    right[phase.learner.labeled_rows] = True
    return right.mean()


def average_precision(phase: Phase) -> float:
    truth, proba = phase.split.truth, phase.proba
    if phase.split.y.ndim == 2:
        return float(average_precision_score(truth.ravel(), proba.ravel()))
    columns = _ranked_columns(phase.split)
    each = [average_precision_score(truth[:, c], proba[:, c]) for c in columns]
    return float(np.mean(each))


def f1_macro(phase: Phase) -> float:
    truth = phase.split.y_test
    return float(f1_score(truth, phase.predicted, average="macro", zero_division=0))


def rmse(phase: Phase) -> float:
    return float(np.sqrt(np.square(phase.predicted - phase.split.y_test).mean()))


def found(phase: Phase) -> float:
    assert phase.wanted is not None
    total = phase.wanted.sum()
    return phase.wanted[phase.learner.labeled_rows].sum() / total if total else 1.0


def mae(phase: Phase) -> float:
    return float(np.abs(phase.predicted - phase.split.y_test).mean())
