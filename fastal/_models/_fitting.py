"""Fitting the user's estimator: on all labels, and on resamples of them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier

from fastal._data import call_on, local_pool
from fastal._models._estimators import copy_of, seeded_clone, weight_arguments
from fastal._models._forest import is_tree
from fastal._models._model import classes_of
from fastal._models._recoded import RecodedClassifier
from fastal._models._reordered import ReorderedClassifier
from fastal._parallel import map_threads
from fastal._validation import Floats

_FEW_LABELS = 100


def fit_as_given(
    estimator: Any, X: Any, labels: Any, weights: Floats | None = None
) -> Any:
    """Fit a clone that is ours to fit, with the weights if it takes any."""
    options = weight_arguments(estimator, weights)
    try:
        call_on(lambda rows: estimator.fit(rows, labels, **options), X)
    except ValueError as error:
        if len(labels) < _FEW_LABELS:
            error.add_note(
                f"The estimator was given only {len(labels)} labelled rows. If it "
                "needs more, start with a larger first batch."
            )
        raise
    return estimator


def fit_classifier(
    estimator: Any, X: Any, labels: NDArray[Any], weights: Floats | None = None
) -> Any:
    """Fit it on the labels or, if it cannot take those, on their positions."""
    classes = np.unique(labels)
    # Most classifiers refuse a single class. Trees take it, and so stay on the kernel.
    if len(classes) == 1 and not is_tree(estimator):
        return DummyClassifier(strategy="prior").fit(X, labels)
    _drop_unused_weights(estimator, classes)
    are_codes = classes.dtype.kind == "i" and (classes == range(len(classes))).all()
    if is_tree(estimator):
        return fit_as_given(estimator, X, labels, weights)
    if are_codes or _class_weights(estimator):
        return _in_order(fit_as_given(estimator, X, labels, weights))
    recoded = RecodedClassifier(copy_of(estimator))
    try:
        fit_as_given(estimator, X, labels, weights)
    except Exception as error:
        with suppress(Exception):
            return fit_as_given(recoded, X, labels, weights)
        raise error
    # Some libraries turn booleans into integers, or anything into text.
    known = classes_of(estimator).tolist()
    is_kept = set(classes.tolist()) <= set(known)
    is_kept = is_kept and isinstance(known[0], bool) == (classes.dtype.kind == "b")
    if is_kept and (known == sorted(known) or hasattr(estimator, "predict_proba")):
        return _in_order(estimator)
    return fit_as_given(recoded, X, labels, weights)


def _in_order(fitted: Any) -> Any:
    """Return it with sorted classes. It may have been told their order, or have one."""
    known = classes_of(fitted).tolist()
    if known == sorted(known):
        return fitted
    return ReorderedClassifier(copy_of(fitted)).holding(fitted)


def _class_weights(estimator: Any) -> dict[str, Mapping[Any, float]]:
    """Return the parameters that are keyed by label, which codes would confuse."""
    return {
        name: value
        for name, value in estimator.get_params().items()
        if "class_weight" in name and isinstance(value, Mapping)
    }


def _drop_unused_weights(estimator: Any, classes: NDArray[Any]) -> None:
    """Remove the weights of classes that have no label yet, which most fits refuse."""
    known = classes.tolist()
    for name, weights in _class_weights(estimator).items():
        # A key of another type is a mistake, and is left for the estimator to report.
        alike = all(
            isinstance(key, str) == isinstance(known[0], str) for key in weights
        )
        if alike and not weights.keys() <= set(known):
            used = {label: weights[label] for label in known if label in weights}
            estimator.set_params(**{name: used or None})


def fit_members(
    fit: Callable[[Any, Any, NDArray[Any]], Any],
    estimator: Any,
    X: Any,
    labels: NDArray[Any],
    strata: NDArray[np.intp],
    counts: NDArray[np.int32],
    rng: np.random.Generator,
    n_threads: int,
) -> list[Any]:
    """Return a clone fitted on each resample, or on the next best that it takes."""
    labeled = local_pool(X)
    members = [seeded_clone(estimator, rng) for _ in counts]
    spare_seeds = rng.integers(2**63, size=len(counts))

    def fit_member(index: int) -> Any:
        for rows in _resamples(counts[index], strata, int(spare_seeds[index])):
            with suppress(Exception):
                return fit(copy_of(members[index]), labeled.take(rows), labels[rows])
        return fit(members[index], X, labels)

    # Other estimators may share state between fits: liblinear shares a generator.
    n_threads = n_threads if is_tree(estimator) else 1
    return map_threads(fit_member, range(len(counts)), n_threads)


def _resamples(
    counts: NDArray[np.int32], strata: NDArray[np.intp], seed: int
) -> Iterator[NDArray[np.intp]]:
    """Yield the bootstrap sample, then ones that are ever more like all the rows."""
    every = np.arange(len(counts))
    yield every.repeat(counts)
    order, sizes = strata.argsort(kind="stable"), np.bincount(strata)
    draws = np.random.default_rng(seed).integers(sizes[strata])
    yield np.sort(order[(sizes.cumsum() - sizes)[strata] + draws])
    yield every.repeat(counts + 1)
