"""A classifier that keeps its classes in an order of its own, shown in sorted order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from fastal._models._estimators import copy_of
from fastal._models._generic import GenericModel
from fastal._models._model import classes_of


class ReorderedClassifier(ClassifierMixin, BaseEstimator):
    """Fits ``estimator`` on the labels as they are, and sorts its columns.

    Attributes that it lacks, such as ``feature_importances_``, are the fitted
    ``estimator_``'s.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> "ReorderedClassifier":
        """Fit a copy of the estimator."""
        fitted = copy_of(self.estimator)
        fitted.fit(X, y)
        return self.holding(fitted)

    def holding(self, fitted: Any) -> "ReorderedClassifier":
        """Take a copy of the estimator that is fitted already."""
        self.estimator_ = fitted
        self.classes_ = np.array(sorted(classes_of(fitted).tolist()))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return labels from ``classes_``."""
        return GenericModel(self.estimator_).predict(X)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Return a column for each of ``classes_``."""
        inner = GenericModel(self.estimator_)
        return inner.proba(X)[:, inner.classes.argsort()]

    def __getattr__(self, name: str) -> Any:
        # Its decisions would be in the inner order.
        is_hidden = name.startswith(("_", "predict", "decision"))
        if is_hidden or "estimator_" not in vars(self):
            raise AttributeError(name)
        return getattr(self.estimator_, name)
