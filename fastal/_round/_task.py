"""What differs between kinds of label. The learner and the round ask only this."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._data._labels import split_missing
from fastal._models import fit_classifier
from fastal._pet import PETClassifier


class Task:
    """Classification: each row has one label from a set."""

    def read(self, labels: Any, name: str) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Return the labels that are present, checked, and a mask of where they are."""
        return split_missing(labels, name)

    def default_model(self) -> Any:
        """Return the estimator to use when neither user nor strategy names one."""
        return PETClassifier()

    def can_fit(self, labels: NDArray[Any]) -> bool:
        """Say whether a model of these labels could tell rows apart."""
        return bool((labels[1:] != labels[:1]).any())

    def fit(self, estimator: Any, X: Any, labels: NDArray[Any]) -> Any:
        """Return ``estimator``, or what stands in for it, fitted."""
        return fit_classifier(estimator, X, labels)
