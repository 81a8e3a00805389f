"""How good a model is, by each measure."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._learner import ActiveLearner
from fastal._models import widen
from fastal._validation import Floats, check_choice


@dataclass(frozen=True)
class Split:
    """One repeat's pool and test set. ``classes`` holds every label, sorted."""

    X: Any
    y: NDArray[Any]
    X_test: Any
    y_test: NDArray[Any]
    classes: NDArray[Any]

    @cached_property
    def truth(self) -> NDArray[np.bool_]:
        """The test labels, a column for each class."""
        return self.y_test[:, None] == self.classes

    def aligned(self, proba: Floats, known: Any) -> Floats:
        """Give probability 0 to the classes that a model has not met."""
        return widen(proba, known, self.classes)


@dataclass
class Phase:
    """A learner's present model, with the best estimator's test probabilities."""

    learner: ActiveLearner
    split: Split
    best: Floats | None

    @cached_property
    def proba(self) -> Floats:
        """The model's test probabilities."""
        proba = self.learner.predict_proba(self.split.X_test)
        return self.split.aligned(proba, self.learner.model.classes_)


# The tests hold these to scikit-learn's, whose checks of input take 0.6 to 2.4 ms a
# call: together, longer than a whole phase with the default model.
# Halved sums over the classes equal the usual two-class definitions.
def _bmae(phase: Phase) -> float:
    assert phase.best is not None
    return np.abs(phase.proba - phase.best).sum() / (2 * len(phase.proba))


def _brier(phase: Phase) -> float:
    return np.square(phase.proba - phase.split.truth).sum() / (2 * len(phase.proba))


def _log_loss(phase: Phase) -> float:
    return -np.log(phase.proba[phase.split.truth].clip(np.finfo(float).eps)).mean()


def _auc(phase: Phase) -> float:
    truth = phase.split.truth
    # With two classes one column serves, and its ties are not split by rounding.
    columns = [1] if truth.shape[1] == 2 else np.flatnonzero(truth.any(axis=0)).tolist()
    return float(np.mean([_ordered(phase.proba[:, c], truth[:, c]) for c in columns]))


def _ordered(scores: Floats, positive: NDArray[np.bool_]) -> float:
    """Return the share of (positive, negative) pairs in order; a tie counts half."""
    hits, others = scores[positive], np.sort(scores[~positive])
    below = others.searchsorted(hits, "left") + others.searchsorted(hits, "right")
    return float(below.mean()) / (2 * len(others))


def _accuracy(phase: Phase) -> float:
    return np.mean(phase.learner.predict(phase.split.X_test) == phase.split.y_test)


def _labeling_accuracy(phase: Phase) -> float:
    right = phase.learner.predict(phase.split.X) == phase.split.y
    right[phase.learner.labeled_rows] = True
    return right.mean()


@dataclass(frozen=True)
class Metric:
    """A measure, its name on a plot, and whether it rises to 1 or falls to 0."""

    measure: Callable[[Phase], float]
    title: str
    rises: bool = False
    needs_test: bool = True


METRICS = {
    "bmae": Metric(_bmae, "BMAE"),
    "brier": Metric(_brier, "Brier score"),
    "auc": Metric(_auc, "AUC", rises=True),
    "log_loss": Metric(_log_loss, "Log loss"),
    "accuracy": Metric(_accuracy, "Accuracy", rises=True),
    "labeling_accuracy": Metric(
        _labeling_accuracy, "Labelling accuracy", rises=True, needs_test=False
    ),
}


def check_metrics(metrics: Any, has_test: bool) -> tuple[str, ...]:
    """Return the names asked for, or by default those that suit the split."""
    if metrics is None:
        return tuple(name for name, m in METRICS.items() if m.needs_test == has_test)
    if isinstance(metrics, str) or not isinstance(metrics, Iterable):
        metrics = [metrics]
    names = [check_choice(name, "Each of metrics", METRICS) for name in metrics]
    if not names:
        raise ValueError(f"metrics is empty: name any of {tuple(METRICS)}.")
    for name in names:
        if METRICS[name].needs_test and not has_test:
            raise ValueError(f"{name!r} is measured on a test set, but test_size is 0.")
    return tuple(dict.fromkeys(names))
