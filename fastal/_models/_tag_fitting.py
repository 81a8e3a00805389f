"""Fitting any classifier on a 0/1 matrix of tags."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fastal._models._auto import AutoClassifier
from fastal._models._estimators import copy_of, needs_labels, steps_of
from fastal._models._fitting import fit_as_given, fit_members
from fastal._models._kinds import as_model, fused_bootstrap
from fastal._models._model import Model, unfreeze
from fastal._models._pipeline import PipelineModel
from fastal._models._tag_models import (
    AutoTags,
    JointTags,
    PaddedTags,
    SeparateTags,
    TagCommittee,
)
from fastal._models._torch import ModuleEstimator
from fastal._validation import Floats

_ONE_A_TAG = MultiOutputClassifier, OneVsRestClassifier


class TagClassifier(ClassifierMixin, BaseEstimator):
    """Fits ``estimator`` on the tags that vary: all at once if it can, or one by one.

    Attributes
    ----------
    columns_ : ndarray
        The columns that were fitted. Any other has had one value in every row.
    estimators_ : list
        The multi-output estimator alone, or a classifier for each of ``columns_``.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "TagClassifier":
        """Fit copies of the estimator on a 0/1 matrix."""
        y, base = np.asarray(y), self.estimator
        base = base.estimator if type(base) in _ONE_A_TAG else base
        columns, constants = _varying(y)
        inner: Model | None = None
        self.estimators_ = []
        if len(columns) and base is self.estimator and _is_multi_output(base):
            # A lone column would be taken for a vector of classes.
            columns = columns.repeat(2) if len(columns) == 1 else columns
            joint = fit_as_given(
                _narrowed(base, columns), X, y[:, columns], sample_weight
            )
            self.estimators_, inner = [joint], tag_model(joint, len(columns))
        elif len(columns):
            self.estimators_ = [
                fit_as_given(copy_of(base), X, y[:, j], sample_weight) for j in columns
            ]
            inner = SeparateTags(list(map(as_model, self.estimators_)))
        self.columns_, self.classes_ = columns, np.arange(y.shape[1])
        self._model = PaddedTags(inner, columns, constants)
        return self

    def predict(self, X: Any) -> NDArray[np.int64]:
        """Return a 0/1 matrix."""
        return self._model.predict(X).astype(np.int64)

    def predict_proba(self, X: Any) -> Floats:
        """Return each tag's probability."""
        return self._model.proba(X)


def _varying(y: NDArray[Any]) -> tuple[NDArray[np.intp], Floats]:
    """Return the columns that hold both values, and a value for every column."""
    return np.flatnonzero((y != y[0]).any(axis=0)), y[0].astype(np.float64)


def _is_multi_output(estimator: Any) -> bool:
    last = steps_of(estimator)[-1]
    if isinstance(last, GridSearchCV | RandomizedSearchCV):
        return _is_multi_output(last.estimator)
    if not isinstance(last, BaseEstimator):
        return False
    tags = get_tags(last)
    return bool(
        tags.target_tags.multi_output
        or getattr(tags.classifier_tags, "multi_label", False)
    )


def _narrowed(estimator: Any, columns: NDArray[np.intp]) -> Any:
    """Return a copy whose parameters with an entry for each tag fit these columns."""
    estimator = copy_of(estimator)
    for path, value in estimator.get_params().items():
        name = path.rpartition("__")[2]
        if name == "class_weight" and isinstance(value, list):
            estimator.set_params(**{path: [value[j] for j in columns]})
        elif name == "order" and np.ndim(value) == 1:
            estimator.set_params(**{path: np.argsort(value)[columns].argsort()})
    return estimator


def fit_tags(
    estimator: Any, X: Any, y: NDArray[Any], weights: Floats | None = None
) -> Any:
    """Fit a clone that is ours to fit, or what stands in for it."""
    last = steps_of(estimator)[-1]
    if type(last) is AutoClassifier and y.shape[1] > 1:
        return fit_as_given(estimator, X, y, weights)
    if type(estimator) is AutoClassifier and y.shape[1] == 1:
        return estimator._fit_tags(X, y, weights)
    # Transformers that ignore the labels need only one fit for all tags.
    if type(estimator) is Pipeline and not needs_labels(steps_of(estimator)[:-1]):
        *first, (name, final) = estimator.steps
        estimator.steps = [*first, (name, TagClassifier(final))]
        return fit_as_given(estimator, X, y, weights)
    return TagClassifier(estimator).fit(X, y, weights)


def tag_model(fitted: Any, n_tags: int) -> Model:
    """Return a fitted estimator of tags. With ``n_tags`` 0, it says how many it has."""
    fitted = unfreeze(fitted)
    if type(fitted) is TagClassifier:
        return fitted._model
    if type(fitted) is ModuleEstimator:
        return as_model(fitted)
    if type(fitted) is Pipeline:
        *transformers, last = steps_of(fitted)
        return PipelineModel(transformers, tag_model(last, n_tags))
    n_tags = n_tags or len(fitted.classes_)
    if type(fitted) is AutoClassifier:
        return AutoTags(fitted, n_tags, as_model(fitted))
    return JointTags(fitted, n_tags)


def tag_committee(
    estimator: Any,
    X: Any,
    y: NDArray[Any],
    counts: NDArray[np.int32],
    rng: np.random.Generator,
    n_threads: int,
) -> Model:
    """Return a member for each row of ``counts``, which weighs the rows."""
    columns, constants = _varying(y)
    fused, both = [], np.arange(2)
    for codes in np.ascontiguousarray(y.T[columns], np.intp):
        model = fused_bootstrap(estimator, X, both, codes, counts, n_threads)
        if model is None:
            break
        fused.append(model)
    if fused and len(fused) == len(columns):
        return PaddedTags(SeparateTags(fused), columns, constants)
    strata = np.zeros(len(y), np.intp)
    members = fit_members(fit_tags, estimator, X, y, strata, counts, rng, n_threads)
    return TagCommittee([tag_model(member, y.shape[1]) for member in members])
