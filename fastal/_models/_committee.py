"""Clones of an estimator fitted on bootstrap samples, and how much they disagree."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from fastal._data import local_pool
from fastal._forest import Forest, uncertainty
from fastal._models._convert import native_forest
from fastal._models._estimators import seeded_clone
from fastal._models._predictor import ROUNDING, Predictor
from fastal._models._variance import local_variance
from fastal._parallel import map_threads
from fastal._pet import PETClassifier, bootstrap_counts, fit_pet_committee
from fastal._selection import Scorer
from fastal._validation import Floats

_TREES = DecisionTreeClassifier, ExtraTreeClassifier
_FEW_LABELS = 100


class Committee:
    """Members whose probabilities are aligned with ``classes``, which are sorted."""

    def __init__(self, members: Forest | Sequence[Any], classes: NDArray[Any]) -> None:
        self.classes = classes
        forest = (
            members if isinstance(members, Forest) else native_forest(list(members))
        )
        fused = forest is not None and forest.n_classes == len(classes)
        self._forest = forest if fused else None
        self._members = []
        if isinstance(members, Forest):
            self.size = members.n_trees
        else:
            self.size = len(members)
            self._members = [] if fused else list(map(Predictor, members))

    @classmethod
    def fit(
        cls,
        estimator: Any,
        X: Any,
        classes: NDArray[Any],
        codes: NDArray[np.intp],
        size: int,
        rng: np.random.Generator,
        n_threads: int,
    ) -> "Committee":
        """Fit ``size`` members on resamples of ``X``, labelled ``classes[codes]``."""
        counts = bootstrap_counts(rng, size, len(codes))
        if type(estimator) is PETClassifier:
            n_classes = len(classes)
            trees = fit_pet_committee(estimator, X, codes, n_classes, counts, n_threads)
            return cls(trees, classes)

        labeled = local_pool(X)
        members = [seeded_clone(estimator, rng) for _ in counts]

        def fit(index: int) -> Any:
            rows = np.repeat(np.arange(len(codes)), counts[index])
            return fit_model(members[index], labeled.take(rows), classes[codes[rows]])

        # Other estimators may share state between fits: liblinear shares a generator.
        n_threads = n_threads if type(estimator) in _TREES else 1
        return cls(map_threads(fit, range(size), n_threads), classes)

    def scorer(self, measure: str, *, sampled: bool, majority: int = 0) -> Scorer:
        """Return a scorer for "local_variance", "kl" or "vote_entropy"."""
        k, n_classes = self.size, len(self.classes)
        if measure == "local_variance":
            bound = float((k - 1) * min(n_classes - 1, k))
        else:
            bound = float(np.log(min(k, n_classes))) + ROUNDING
        score = partial(self._score, measure, majority)
        if self._forest is not None:
            return Scorer(score, sampled, bound, native=True, row_bytes=16)
        return Scorer(score, sampled, bound, row_bytes=(17 * k + 32) * n_classes)

    def _score(self, measure: str, majority: int, X: Any) -> Floats:
        if self._forest is None:
            scores = self._disagreement(measure, majority, X)
        else:
            scores = self._forest.reduce(X, measure, majority=majority)
        if measure == "vote_entropy" and len(self.classes) > 2:
            # Equal splits of the votes must tie, in whatever order they were summed.
            scores.round(12, out=scores)
        return scores

    def _disagreement(self, measure: str, majority: int, X: Any) -> Floats:
        n_classes = len(self.classes)
        probas = np.zeros((self.size, local_pool(X).n_rows, n_classes))
        for member, aligned in zip(self._members, probas, strict=True):
            if np.array_equal(member.classes, self.classes):
                aligned[:] = member.proba(X)
            else:
                aligned[:, self.classes.searchsorted(member.classes)] = member.proba(X)
        if measure == "local_variance":
            return local_variance(probas, majority=majority, n_jobs=1)
        if measure == "vote_entropy":
            votes = probas.argmax(axis=2)[:, :, None] == np.arange(n_classes)
            return uncertainty(votes.sum(axis=0) / self.size, "entropy")
        # A mean that underflows would make its members' terms infinite.
        mean = np.maximum(probas.mean(axis=0), np.finfo(float).tiny)
        kl = rel_entr(probas, mean).sum(axis=0).sum(axis=1) / self.size
        return np.where((probas == probas[0]).all(axis=0).all(axis=1), 0, kl.clip(0))


def fit_model(estimator: Any, X: Any, labels: NDArray[Any]) -> Any:
    """Fit a clone that is ours to fit; with one class, stand in a constant model."""
    # Most classifiers refuse a single class. Trees take it, and so stay on the kernel.
    if (labels == labels[0]).all() and type(estimator) not in (*_TREES, PETClassifier):
        estimator = DummyClassifier(strategy="prior")
    try:
        estimator.fit(X, labels)
    except ValueError as error:
        if len(labels) < _FEW_LABELS:
            error.add_note(
                f"The estimator was given only {len(labels)} labelled rows. If it "
                "needs more, start with a larger first batch."
            )
        raise
    return estimator
