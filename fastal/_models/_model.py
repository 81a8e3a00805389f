"""One interface for a fitted model, whatever library it is from."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.frozen import FrozenEstimator

from fastal._forest import UNCERTAINTIES, uncertainty
from fastal._selection import Scorer
from fastal._validation import Floats, Positions

# Rounding may leave a probability this far outside [0, 1].
ROUNDING = 1e-6


class Model:
    """Turns blocks of the pool into probabilities and scores. It may go to workers.

    A kind of model overrides ``proba``, and whatever it can do faster.
    """

    #: The label of each column of probabilities; empty for a regressor.
    classes: NDArray[Any]
    #: Which way rows take and why, for users to read.
    route: str
    #: Safe on several threads, and gives the same bits however rows are chunked.
    concurrent = False
    #: How many models vote in it.
    n_members = 1
    #: False for a classifier that has only a decision function.
    has_proba = True
    #: Takes blocks as they are stored, such as tensors on their device.
    reads_stored = False
    #: Its columns are tags, each with a probability of its own.
    has_tags = False
    #: Its ``features`` are float32 rows, weighted so that distances make sense.
    has_geometry = False

    def proba(self, X: Any) -> Floats:
        """Return checked probabilities, one column for each of ``classes``."""
        raise NotImplementedError

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's label, or its number."""
        return self.likeliest(self.affinity(X))

    def moments(self, X: Any) -> Floats:
        """Return a regressor's predictions, beside a multiple of their spread."""
        means = np.asarray(self.predict(X), np.float64)
        return np.column_stack([means, np.ones(len(means))])

    def at(self, rows: Positions | slice) -> "Model":
        """Return the model for these rows of the pool. Only hints depend on which."""
        return self

    def likeliest(self, affinity: Floats) -> NDArray[Any]:
        """Return the label of each row's highest column."""
        return self.classes[affinity.argmax(axis=1)]

    def affinity(self, X: Any) -> Floats:
        """Return a column for each class, higher where a row is likelier to be one."""
        return self.proba(X)

    @property
    def has_spread(self) -> bool:
        """Whether, as a regressor, it can tell the "variance" of its predictions."""
        return self.n_members > 1

    def features(self, X: Any) -> Any:
        """Return rows as the model's last step sees them."""
        return X

    def proba_and_features(self, X: Any) -> tuple[Any, Any]:
        """Return both in one go. Rows on a device may give tensors there."""
        return self.proba(X), self.features(X)

    def perturbed(self, size: int, rng: np.random.Generator) -> "Model | None":
        """Return a committee of random variants that need no fit, if it has any."""
        return None

    def members(self) -> "Model | None":
        """Return the model's own members as a committee, if it has any."""
        return None

    def relabeled(self, classes: NDArray[Any]) -> "Model":
        """Return this native model with other names for its classes."""
        twin = copy.copy(self)
        twin.classes = classes
        return twin

    def mapped(self, function: Callable[[Floats], Floats]) -> "Model":
        """Return this committee with each member's probabilities changed."""
        raise NotImplementedError

    def reduce(
        self, X: Any, measure: str, *, majority: int = 0, n_threads: int = 1
    ) -> Floats:
        """Return "proba", an uncertainty or, of a committee, a disagreement.

        ``majority`` is the column that "local_variance" leaves out. A regressor's
        measures are "mean" and "variance".
        """
        if measure == "mean":
            return self.predict(X)
        if measure == "margin" and not self.has_proba:
            return margins(self.affinity(X), has_proba=False)
        proba = self.proba(X)
        return proba if measure == "proba" else uncertainty(proba, measure)

    @property
    def row_bytes(self) -> int:
        """Working memory for a row's probabilities."""
        return 32 * max(1, len(self.classes))

    def bound(self, measure: str) -> float | None:
        """Return a value that no row's ``measure`` exceeds, if one is known."""
        k, n_classes = self.n_members, len(self.classes)
        if not n_classes:
            return None
        if measure == "local_variance":
            return float((k - 1) * min(n_classes - 1, k))
        bounds: dict[str, float] = {
            "least_confident": 1 - 1 / n_classes,
            "margin": 1,
            "entropy": float(np.log(n_classes)),
        }
        return bounds.get(measure, float(np.log(min(k, n_classes)))) + ROUNDING

    def scorer(self, measure: str, *, sampled: bool, majority: int = 0) -> Scorer:
        """Return a scorer for one of ``reduce``'s measures."""
        return Scorer(
            partial(self._score, measure, majority),
            sampled,
            self.bound(measure) if sampled or measure not in UNCERTAINTIES else None,
            concurrent=self.concurrent,
            row_bytes=16 if self.concurrent else self.row_bytes,
            stored=self.reads_stored,
        )

    def by_blocks(
        self, function: Callable[..., Any], *, positional: bool = False
    ) -> Scorer:
        """Return what applies one of this model's methods to a pool of any size."""
        return Scorer(
            function,
            False,
            concurrent=self.concurrent,
            row_bytes=self.row_bytes,
            positional=positional,
            stored=self.reads_stored,
        )

    def _score(self, measure: str, majority: int, X: Any) -> Floats:
        scores = self.reduce(X, measure, majority=majority)
        if measure == "vote_entropy" and len(self.classes) > 2:
            # Equal splits of the votes must tie, in whatever order they were summed.
            scores.round(12, out=scores)
        return scores


def margins(affinity: Floats, has_proba: bool) -> Floats:
    """Return 1 where the two likeliest classes tie, and less as they part."""
    if affinity.shape[1] < 2:
        return np.zeros(len(affinity))
    best = np.partition(affinity, -2, axis=1)
    gaps = best[:, -1] - best[:, -2]
    return 1 - gaps if has_proba else 1 / (1 + gaps)


def unfreeze(estimator: Any) -> Any:
    """Return the estimator inside any ``FrozenEstimator``."""
    while type(estimator) is FrozenEstimator:
        estimator = estimator.estimator
    return estimator


def classes_of(estimator: Any) -> NDArray[Any]:
    """Return an estimator's classes, or its first output's; none in regression."""
    classes = getattr(estimator, "classes_", None)
    if isinstance(classes, list) and classes and np.ndim(classes[0]):
        classes = classes[0]
    return np.asarray([] if classes is None else classes)
