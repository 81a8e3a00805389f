"""scikit-activeml's classifiers and bare estimators: fitting them, and their scores."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skactiveml.base import SkactivemlClassifier
from skactiveml.classifier import SklearnClassifier
from skactiveml.regressor import SklearnRegressor
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from fastal._data import local_pool
from fastal._labels import as_task
from fastal._models import (
    Model,
    Probabilities,
    as_committee,
    as_model,
    check_estimator,
    check_probabilities,
    fit_classifier,
    fit_members,
    is_frozen,
    is_regression,
    members_of,
    seeded_clone,
    unfreeze,
    widen,
)
from fastal._pet import bootstrap_counts
from fastal._selection import Scorer
from fastal._strategies import BootstrapLV, Need
from fastal._strategies._base import UNIFORM, is_sampled
from fastal._validation import Floats
from fastal.compat._call import Call
from fastal.compat._skactiveml_base import THEIR_MODELS, check_weights, unsupported


def fitted(
    call: Call,
    y: Any,
    clf: Any,
    fit: bool,
    sample_weight: Any,
    number: int = 0,
    *,
    regressors: bool = False,
) -> Any:
    """Return ``clf`` or a fitted clone; None for a bare one short of two classes."""
    if isinstance(clf, type) or not hasattr(clf, "fit"):
        check_probabilities(clf)
    if is_regression(clf) and not regressors:
        raise unsupported(f"The regressor {clf!r}", "Pass a classifier.")
    if not fit or is_frozen(clf):
        check_is_fitted(clf)
        return clf
    weights = check_weights(sample_weight, call.known.n_rows, "sample_weight")
    key = len(call.rows), number
    rng = np.random.default_rng(np.random.SeedSequence(call.seed, spawn_key=key))
    rows: Any = call.rows
    if not isinstance(clf, THEIR_MODELS):
        labels = as_task(None, None, clf).read(call.labels, "y").labels
        if not (labels[1:] != labels[:-1]).any():
            return None
        if weights is not None and not has_fit_parameter(clf, "sample_weight"):
            raise TypeError(f"{type(clf).__name__}.fit takes no sample_weight.")
        clf = seeded_clone(clf, rng)
    else:
        if not _is_wrapper(clf) or clf.include_unlabeled_samples:
            rows = slice(None)
        elif not len(rows):
            rows = slice(1)
        labels = np.asarray(y).ravel()[rows]
        clf = seeded_clone(clf, rng) if _is_wrapper(clf) else clone(clf)
    options = {} if weights is None else {"sample_weight": weights[rows]}
    clf.fit(call.known.take(rows), labels, **options)
    return clf


def auto_estimator(
    call: Call, y: Any, clf: Any, fit: bool, sample_weight: Any, task: str | None
) -> Any:
    """Return what ``Auto`` is to use: None, an estimator to fit, or a frozen one."""
    if clf is not None:
        check_estimator(bare := unwrapped(clf))
        as_task(task, None, bare).check_estimator(bare)
    if fit and sample_weight is None and not isinstance(unwrapped(clf), THEIR_MODELS):
        return unwrapped(clf)
    if clf is None:
        what = "sample_weight" if fit else "fit_clf=False"
        raise unsupported(f"{what} without clf", "Pass the model to use.")
    model = fitted(call, y, clf, fit, sample_weight, regressors=True)
    if model is None or (_is_wrapper(model) and not model.is_fitted_):
        return unwrapped(clf)
    return FrozenEstimator(model.estimator_ if _is_wrapper(model) else model)


def variance_scorer(call: Call, strategy: BootstrapLV, clf: Any) -> Scorer:
    """Return the local variance of clones of ``clf``, or of what it wraps."""
    if (clf := unwrapped(clf)) is not None and not is_regression(clf):
        check_probabilities(clf)
    state = call.state(strategy, clf)
    declared = clf.classes if isinstance(clf, SkactivemlClassifier) else None
    if declared is None or not state.has_model or Need.MEMBERS in strategy._needs():
        return strategy._source(state)[1]
    # Its clones give a column for each class declared, seen or not.
    classes = np.unique(declared)
    if len(unknown := np.setdiff1d(state.classes, classes)):
        raise ValueError(f"y holds {unknown.tolist()}, not among clf's classes.")
    columns = classes.searchsorted(state.classes)
    X, rng = call.known.take(call.rows), state.rng()
    counts = bootstrap_counts(rng, int(strategy.n_estimators), len(call.rows))
    labels = classes[columns[state.codes]]
    members = fit_members(fit_classifier, clf, X, labels, state.codes, counts, rng, 1)
    return as_committee(members, classes).scorer(
        "local_variance",
        sampled=is_sampled(strategy.selection),
        majority=int(columns[strategy._majority(state)]),
    )


def uncertainty_scorer(
    model: Any, measure: str, costs: Any = None, *, sampled: bool = False
) -> Scorer:
    """Return the scorer of a model that ``fitted`` gave."""
    if model is None:
        return UNIFORM if sampled else _constant(1.0)
    check_probabilities(model)
    inner = _inner(model)
    predictor = as_model(inner)
    if inner is not model and not predictor.concurrent:
        predictor = as_model(Probabilities(model.classes_, partial(_proba, model)))
    scorer = predictor.scorer(measure, sampled=sampled)
    if costs is None:
        return scorer
    costs, n_classes = np.asarray(costs, np.float64), len(model.classes_)
    if costs.shape != (n_classes, n_classes) or not np.isfinite(costs).all():
        raise ValueError(
            f"cost_matrix must be {n_classes} by {n_classes}, one finite cost for each "
            f"pair of the classifier's classes, got {costs.tolist()}."
        )
    if inner is not model:
        costs = costs[np.searchsorted(model.classes_, predictor.classes)]
    score = partial(_by_cost, predictor, costs, measure)
    return replace(scorer, score=score, row_bytes=32 * n_classes)


def deviation_scorer(ensemble: Any) -> Scorer:
    """Return the standard deviation in a fitted ensemble, or a list of regressors."""
    listed = isinstance(ensemble, list)
    parts = ensemble if listed else [ensemble]
    if any(m is None or (_is_wrapper(m) and not m.is_fitted_) for m in parts):
        return _constant(0.0)
    bare = [m.estimator_ if _is_wrapper(m) else m for m in parts]
    committee = as_committee(bare, np.empty(0)) if listed else as_model(*bare).members()
    if committee is None:
        raise TypeError(
            "ensemble must be a list of regressors or have such members in "
            f"estimators_, and {type(bare[0]).__name__} does not."
        )
    return committee.by_blocks(lambda X: np.sqrt(committee.reduce(X, "variance")))


def unwrapped(model: Any) -> Any:
    """Return the scikit-learn estimator inside one of the library's wrappers."""
    return model.estimator if _is_wrapper(model) else model


def committee_scorer(ensemble: Any, method: str, eps: float) -> Scorer:
    """Return the disagreement within a fitted ensemble, or a list of classifiers."""
    listed = isinstance(ensemble, list)
    if listed:
        if any(member is None for member in ensemble):
            return _constant(0.0)
        classes = np.unique(np.concatenate([m.classes_ for m in ensemble]))
        # A wrapper with costs does not vote for its likeliest class.
        plain = all(getattr(m, "cost_matrix", None) is None for m in ensemble)
        bare: Any = list(map(_inner, ensemble)) if plain else ensemble
    elif ensemble is None or (_is_wrapper(ensemble) and not ensemble.is_fitted_):
        return _constant(0.0)
    else:
        classes, bare = np.asarray(ensemble.classes_), unfreeze(_inner(ensemble))

    committee = as_committee(bare) if listed else as_model(bare).members()
    if committee is None or not (
        listed
        or hasattr(bare, "estimators_")
        or (committee.n_members > 1 and method != "variation_ratios")
    ):
        raise TypeError(
            f"For method={method!r}, ensemble must be a list of classifiers or have "
            f"such members in estimators_, and {type(bare).__name__} does not."
        )
    if listed and not committee.concurrent:
        committee = as_committee(ensemble, classes)
    known, measure = committee.classes, "least_confident"
    if method == "KL_divergence":
        committee = committee.mapped(lambda p: _smooth(widen(p, known, classes), eps))
        measure = "kl"
    elif not committee.concurrent:
        voters = ensemble if listed else members_of(bare)
        ballots = [Probabilities(classes, partial(_vote, m, classes)) for m in voters]
        committee = as_committee(ballots, classes)
        measure = "entropy" if method == "vote_entropy" else measure
    elif method == "variation_ratios":
        committee = committee.mapped(lambda p: np.eye(len(known))[p.argmax(axis=1)])
    else:
        measure = "vote_entropy"
    return committee.by_blocks(partial(committee.reduce, measure=measure))


def _vote(member: Any, classes: NDArray[Any], X: Any) -> NDArray[np.bool_]:
    return as_model(member).predict(X)[:, None] == classes


def _constant(value: float) -> Scorer:
    """Return the scorer for want of a model: all rows tie, and fall at random."""
    return Scorer(lambda X: np.full(local_pool(X).n_rows, value), False)


def _is_wrapper(clf: Any) -> bool:
    # Not a subclass, which may predict in its own way.
    return type(clf) in (SklearnClassifier, SklearnRegressor)


def _inner(model: Any) -> Any:
    """Return the estimator that a fitted wrapper predicts with, if there is one."""
    if _is_wrapper(model) and model.is_fitted_:
        return model.estimator_ if hasattr(model.estimator_, "classes_") else model
    return model


def _proba(wrapper: Any, X: Any) -> Any:
    """Return a wrapper's probabilities, without its second check of every row."""
    proba = wrapper.estimator_.predict_proba(X)
    if proba.shape[1] == len(wrapper.classes_) and not np.isnan(proba.sum()):
        return proba
    return wrapper.predict_proba(X)


def _by_cost(predictor: Model, costs: Floats, measure: str, X: Any) -> Floats:
    # Not a matrix product, whose rounding depends on how the rows are chunked.
    columns = predictor.proba(X).T.copy()
    least = second = np.full(columns.shape[1], np.inf)
    for prices in costs.T:
        risk = (prices[:, None] * columns).sum(axis=0)
        second = np.minimum(second, np.maximum(least, risk))
        least = np.minimum(least, risk)
    return least - second if measure == "margin" and costs.shape[1] > 1 else least


def _smooth(proba: Floats, eps: float) -> Floats:
    raised = proba.clip(eps, 1)
    return raised / raised.sum(axis=1, keepdims=True)
