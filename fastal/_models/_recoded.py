"""A classifier that takes only the labels 0, 1, 2, ..., made to speak the user's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from fastal._models._estimators import copy_of, weight_arguments
from fastal._models._generic import GenericModel


class RecodedClassifier(ClassifierMixin, BaseEstimator):
    """Fits ``estimator`` on each label's position in ``classes_``.

    Attributes that it lacks, such as ``feature_importances_``, are the fitted
    ``estimator_``'s.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "RecodedClassifier":
        """Fit a copy of the estimator."""
        classes, codes = np.unique(y, return_inverse=True)
        self.estimator_ = copy_of(self.estimator)
        options = weight_arguments(self.estimator_, sample_weight)
        self.estimator_.fit(X, codes.astype(np.int64), **options)
        self.classes_ = classes
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return labels from ``classes_``."""
        return self.classes_[GenericModel(self.estimator_).predict(X).astype(np.intp)]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Return a column for each of ``classes_``."""
        return GenericModel(self.estimator_).proba(X)[:, : len(self.classes_)]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "estimator_" not in vars(self):
            raise AttributeError(name)
        return getattr(self.estimator_, name)
