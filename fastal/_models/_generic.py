"""Any estimator, called through its own methods."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import (
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
)

from fastal._models._model import ROUNDING, Model, as_committee
from fastal._validation import Floats

ENSEMBLES = (RandomForestClassifier, ExtraTreesClassifier, BaggingClassifier)


class GenericModel(Model):
    """The last resort, and the oracle that every other kind is tested against."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.classes = np.asarray(_first_output(estimator.classes_))
        self.route = f"not native, calls {type(estimator).__name__}"

    @classmethod
    def adopt(cls, estimator: Any) -> Model:
        return cls(estimator)

    def proba(self, X: Any) -> Floats:
        proba = np.asarray(self.estimator.predict_proba(X), dtype=np.float64)
        name = type(self.estimator).__name__
        if proba.ndim != 2 or proba.shape[1] != len(self.classes):
            raise ValueError(
                f"{name}.predict_proba must give one column for each of "
                f"{len(self.classes)} classes, got shape {proba.shape}."
            )
        lowest, highest = proba.min(initial=0), proba.max(initial=0)
        if lowest >= 0 and highest <= 1:
            return proba
        if lowest >= -ROUNDING and highest <= 1 + ROUNDING:
            return proba.clip(0, 1)
        raise ValueError(
            f"Probabilities must lie in [0, 1], but {name}.predict_proba gave "
            f"{highest if lowest >= -ROUNDING else lowest}."
        )

    def predict(self, X: Any) -> NDArray[Any]:
        # A model's own predict may use a threshold, or a rule for ties.
        if not hasattr(self.estimator, "predict"):
            return super().predict(X)
        return np.asarray(self.estimator.predict(X))

    def members(self) -> Model | None:
        members = members_of(self.estimator)
        return as_committee(members, self.classes) if members else None


def _first_output(classes: Any) -> Any:
    return classes[0] if isinstance(classes, list) and np.ndim(classes[0]) else classes


def members_of(ensemble: Any) -> list[Any]:
    """Return estimators that take the ensemble's rows and give its labels, or none."""
    members = list(getattr(ensemble, "estimators_", ()))
    if isinstance(ensemble, ENSEMBLES):
        return [_alone(ensemble, index) for index in range(len(members))]
    if not all(hasattr(member, "classes_") for member in members):
        return []
    # Some ensembles, such as voting, fit their members on the positions of the classes.
    if all(len(member.classes_) == len(ensemble.classes_) for member in members):
        return [Probabilities(ensemble.classes_, m.predict_proba) for m in members]
    return members


def _alone(ensemble: Any, index: int) -> Any:
    """Return an ensemble of one: only it knows how to encode rows for a member."""
    alone = copy.copy(ensemble)
    alone.n_estimators, alone.n_jobs = 1, None
    for name in {"estimators_", "estimators_features_"} & set(vars(ensemble)):
        setattr(alone, name, [getattr(ensemble, name)[index]])
    return alone


class Probabilities:
    """Any function that gives probabilities, in the form of a fitted classifier."""

    def __init__(self, classes: NDArray[Any], function: Any) -> None:
        self.classes_, self.predict_proba = classes, function
