"""modAL's uncertainty measures and query functions."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from fastal._data import LocalPool, local_pool
from fastal._models import Probabilities, as_model
from fastal._positions import NO_ROWS
from fastal._selection import Scorer
from fastal._strategies._base import UNIFORM
from fastal._validation import Floats, Positions, check_count
from fastal.compat._call import Call, seed_of

# The learners whose probabilities are their estimator's. A subclass may have its own.
_DELEGATES = {
    ("modAL.models.base", "BaseLearner.predict_proba"),
    ("fastal.compat.modal", "ActiveLearner.predict_proba"),
}


def classifier_uncertainty(classifier: Any, X: Any, **kwargs: Any) -> Floats:
    """Return one less each row's highest probability; 1 before any fit.

    Parameters
    ----------
    classifier : learner or classifier
    X : array, sparse matrix, data frame or list of documents
    **kwargs
        For ``predict_proba``.

    Returns
    -------
    ndarray of shape (n_rows,)
    """
    return _measure("least_confident", classifier, X, kwargs)


def classifier_margin(classifier: Any, X: Any, **kwargs: Any) -> Floats:
    """Return the gap between each row's two highest probabilities; 0 before any fit.

    The parameters are those of ``classifier_uncertainty``.
    """
    return _measure("margin", classifier, X, kwargs)


def classifier_entropy(classifier: Any, X: Any, **kwargs: Any) -> Floats:
    """Return the entropy of each row's probabilities, in nats; 0 before any fit.

    The parameters are those of ``classifier_uncertainty``.
    """
    return _measure("entropy", classifier, X, kwargs)


def uncertainty_sampling(
    classifier: Any,
    X: Any,
    n_instances: int = 1,
    random_tie_break: bool = False,
    **kwargs: Any,
) -> tuple[Positions, Floats]:
    """Choose the rows whose highest probability is lowest.

    Parameters
    ----------
    classifier : learner or classifier
    X : array, sparse matrix, data frame or list of documents
    n_instances : int, default=1
        How many rows, at most all.
    random_tie_break : bool, default=False
        Break ties by NumPy's global random state. Otherwise they fall in a shuffled
        order that is the same whenever ``X`` is.
    **kwargs
        For ``predict_proba``.

    Returns
    -------
    positions : ndarray of int64
        The best first.
    metrics : ndarray
        Those rows' ``classifier_uncertainty``.
    """
    return _top("least_confident", classifier, X, n_instances, random_tie_break, kwargs)


def margin_sampling(
    classifier: Any,
    X: Any,
    n_instances: int = 1,
    random_tie_break: bool = False,
    **kwargs: Any,
) -> tuple[Positions, Floats]:
    """Choose the rows with the smallest ``classifier_margin``.

    The parameters and results are those of ``uncertainty_sampling``.
    """
    return _top("margin", classifier, X, n_instances, random_tie_break, kwargs)


def entropy_sampling(
    classifier: Any,
    X: Any,
    n_instances: int = 1,
    random_tie_break: bool = False,
    **kwargs: Any,
) -> tuple[Positions, Floats]:
    """Choose the rows with the largest ``classifier_entropy``.

    The parameters and results are those of ``uncertainty_sampling``.
    """
    return _top("entropy", classifier, X, n_instances, random_tie_break, kwargs)


def model_of(learner: Any) -> Any:
    """Return the estimator that a learner predicts with, or a classifier as it is."""
    method = getattr(type(learner), "predict_proba", None)
    name = getattr(method, "__module__", None), getattr(method, "__qualname__", None)
    if name not in _DELEGATES:
        return learner
    stand_in = vars(learner).get("_stand_in")
    return learner.estimator if stand_in is None else stand_in


def as_fitted(model: Any, pool: LocalPool, kwargs: dict[str, Any]) -> Any:
    """Return a model that has ``classes_``, or None if it is not fitted."""
    if not hasattr(model, "predict_proba"):
        raise TypeError(f"{model!r} has no predict_proba, which this strategy needs.")
    if hasattr(model, "classes_") and not kwargs:
        return model
    # Models of other frameworks tell their classes only by predicting.
    proba = partial(model.predict_proba, **kwargs)
    try:
        return Probabilities(np.arange(np.shape(proba(pool.take(slice(1))))[-1]), proba)
    except NotFittedError:
        return None


def check_size(n_instances: Any, pool: LocalPool) -> int:
    """Return ``n_instances`` if the pool has that many rows."""
    if (size := check_count(n_instances, "n_instances", minimum=1)) > pool.n_rows:
        raise ValueError(f"n_instances is {size}, but X has only {pool.n_rows} rows.")
    return size


def _scorer(
    measure: str, classifier: Any, pool: LocalPool, kwargs: dict[str, Any]
) -> tuple[Scorer, float, float]:
    """Return the score, and the offset and factor that make modAL's metric of it."""
    model = as_fitted(model_of(classifier), pool, kwargs)
    if model is None or len(model.classes_) < 2:
        return UNIFORM, float(model is None and measure == "least_confident"), 0.0
    scorer = as_model(model).scorer(measure, sampled=False)
    return (scorer, 1.0, -1.0) if measure == "margin" else (scorer, 0.0, 1.0)


def _measure(measure: str, classifier: Any, X: Any, kwargs: dict[str, Any]) -> Floats:
    pool = local_pool(X)
    if not pool.n_rows:
        return np.empty(0)
    scorer, offset, factor = _scorer(measure, classifier, pool, kwargs)
    metrics = Call(pool, NO_ROWS, (), pool, NO_ROWS, 0, -1).scores(scorer)
    metrics *= factor
    metrics += offset
    return metrics


def _top(
    measure: str,
    classifier: Any,
    X: Any,
    n_instances: int,
    random_tie_break: bool,
    kwargs: dict[str, Any],
) -> tuple[Positions, Floats]:
    pool = local_pool(X)
    size = check_size(n_instances, pool)
    scorer, offset, factor = _scorer(measure, classifier, pool, kwargs)
    seed = seed_of(None) if random_tie_break else 0
    call = Call(local_pool(NO_ROWS), NO_ROWS, (), pool, NO_ROWS, seed, -1)
    picks = call.select(scorer, size)
    return picks, offset + factor * call.scores_of(scorer, picks)
