"""Fitting the user's estimator: on all labels, and on resamples of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier

from fastal._data import local_pool
from fastal._models._estimators import seeded_clone
from fastal._models._forest import is_tree
from fastal._models._model import Model, as_committee, first_kind
from fastal._parallel import map_threads
from fastal._pet import bootstrap_counts

_FEW_LABELS = 100


def fit_classifier(estimator: Any, X: Any, labels: NDArray[Any]) -> Any:
    """Fit a clone that is ours to fit; with one class, stand in a constant model."""
    # Most classifiers refuse a single class. Trees take it, and so stay on the kernel.
    if (labels == labels[0]).all() and not is_tree(estimator):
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


def fit_committee(
    estimator: Any,
    X: Any,
    classes: NDArray[Any],
    codes: NDArray[np.intp],
    size: int,
    rng: np.random.Generator,
    n_threads: int,
) -> Model:
    """Fit ``size`` clones on resamples of ``X``, labelled ``classes[codes]``."""
    counts = bootstrap_counts(rng, size, len(codes))
    if fused := first_kind(
        "bootstrap", estimator, X, classes, codes, counts, n_threads
    ):
        return fused
    labeled = local_pool(X)
    members = [seeded_clone(estimator, rng) for _ in counts]

    def fit(index: int) -> Any:
        rows = np.repeat(np.arange(len(codes)), counts[index])
        return fit_classifier(members[index], labeled.take(rows), classes[codes[rows]])

    # Other estimators may share state between fits: liblinear shares a generator.
    n_threads = n_threads if is_tree(estimator) else 1
    return as_committee(map_threads(fit, range(size), n_threads), classes)
