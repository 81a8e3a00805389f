"""Any estimator, called through its own methods."""

import copy
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble as sk
from sklearn import multiclass, multioutput

from fastal._data import Pool, call_on
from fastal._data._diagnosis import refuse_times
from fastal._models._model import ROUNDING, Model, classes_of
from fastal._validation import Floats

#: The ensembles that predict the mean of members which they fit alike.
ENSEMBLES = (
    sk.RandomForestClassifier,
    sk.ExtraTreesClassifier,
    sk.BaggingClassifier,
    sk.RandomForestRegressor,
    sk.ExtraTreesRegressor,
    sk.BaggingRegressor,
)
# Their ``estimators_`` each answer a part of the question.
_NO_COMMITTEES = (
    multiclass.OneVsRestClassifier,
    multiclass.OneVsOneClassifier,
    multiclass.OutputCodeClassifier,
    multioutput.MultiOutputClassifier,
    multioutput.ClassifierChain,
)
ADD_PROBABILITIES = "CalibratedClassifierCV can add it."


class GenericModel(Model):
    """The last resort, and the oracle that every other kind is tested against."""

    def __init__(self, estimator: Any, reason: str = "") -> None:
        self.estimator, self.classes = estimator, classes_of(estimator)
        self.has_proba = hasattr(estimator, "predict_proba")
        self._name = type(estimator).__name__
        self.route = f"not native, calls {self._name}" + (reason and f": {reason}")

    def proba(self, X: Any) -> Floats:
        if not self.has_proba:
            raise TypeError(f"{self._name} has no predict_proba. {ADD_PROBABILITIES}")
        proba = np.asarray(call_on(self.estimator.predict_proba, X), dtype=np.float64)
        if proba.ndim == 2 and self._has_spare_outputs(proba.shape[1]):
            known = proba[:, self.classes] + np.finfo(float).tiny
            proba = known / known.sum(axis=1, keepdims=True)
        return check_proba(proba, len(self.classes), f"{self._name}.predict_proba")

    def affinity(self, X: Any) -> Floats:
        if self.has_proba:
            return self.proba(X)
        scores = np.asarray(call_on(self.estimator.decision_function, X), np.float64)
        scores = np.outer(scores, [-0.5, 0.5]) if scores.ndim == 1 else scores
        if scores.shape[1] != len(self.classes):
            raise ValueError(
                f"{self._name}.decision_function must give one column for each of "
                f"{len(self.classes)} classes, got shape {scores.shape}."
            )
        return scores

    def predict(self, X: Any) -> NDArray[Any]:
        # A model's own predict may use a threshold, or a rule for ties.
        if not hasattr(self.estimator, "predict"):
            return super().predict(X)
        predicted = np.asarray(call_on(self.estimator.predict, X))
        predicted = predicted[:, 0] if predicted.shape[1:] == (1,) else predicted
        if not len(self.classes):
            return predicted.astype(np.float64)
        if predicted.ndim > 1:  # XGBoost's, when num_class counts an untaught class
            return super().predict(X)
        if (
            self._has_spare_outputs(np.inf)
            and not np.isin(predicted, self.classes).all()
        ):
            return super().predict(X)
        return predicted

    @property
    def has_spread(self) -> bool:
        return "return_std" in signature(self.estimator.predict).parameters

    def reduce(self, X: Any, measure: str, **options: int) -> Floats:
        if measure != "variance":
            return super().reduce(X, measure)
        spread = call_on(partial(self.estimator.predict, return_std=True), X)[1]
        return np.square(np.ravel(spread), dtype=np.float64)

    def _has_spare_outputs(self, width: float) -> bool:
        """Say whether the labels number the outputs of a network that has more."""
        classes = self.classes
        if classes.dtype.kind not in "iu" or width <= len(classes):
            return False
        return bool(classes.min() >= 0 and classes.max() < width)


def check_plain_columns(estimator: Any, pool: Pool) -> None:
    """Speak up if one of scikit-learn's own models would misread a column."""
    library, *path = type(estimator).__module__.split(".")
    # One that wraps other estimators may have a step that reads times.
    if library == "sklearn" and path[0] not in ("dummy", "frozen", "pipeline"):
        parts = estimator.get_params().values()
        if not any(hasattr(part, "fit") for part in parts):
            refuse_times(pool, type(estimator).__name__)


def check_proba(proba: Floats, n_classes: int, name: str) -> Floats:
    """Return probabilities that are in order, but for rounding, or refuse them."""
    if proba.ndim != 2 or proba.shape[1] != n_classes:
        raise ValueError(
            f"{name} must give one column for each of {n_classes} classes, got shape "
            f"{proba.shape}."
        )
    lowest, highest = proba.min(initial=0), proba.max(initial=0)
    if lowest >= 0 and highest <= 1:
        return proba
    if lowest >= -ROUNDING and highest <= 1 + ROUNDING:
        return proba.clip(0, 1)
    raise ValueError(
        f"Probabilities must lie in [0, 1], but {name} gave "
        f"{highest if lowest >= -ROUNDING else lowest}."
    )


def members_of(ensemble: Any) -> list[Any]:
    """Return estimators that take the ensemble's rows and give its labels, or none."""
    members = list(getattr(ensemble, "estimators_", ()))
    if isinstance(ensemble, ENSEMBLES):
        return [_alone(ensemble, index) for index in range(len(members))]
    if isinstance(ensemble, sk.VotingRegressor):
        return members
    if isinstance(ensemble, _NO_COMMITTEES) or not all(
        hasattr(member, "classes_") and hasattr(member, "predict_proba")
        for member in members
    ):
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
