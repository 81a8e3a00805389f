"""Telling whether an estimator is, or once fitted will be, a committee by itself."""

from inspect import signature
from typing import Any

from sklearn.ensemble import AdaBoostClassifier, VotingClassifier, VotingRegressor
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier

from fastal._models._estimators import is_regression, steps_of
from fastal._models._generic import ENSEMBLES
from fastal._models._model import Model, unfreeze
from fastal._pet import BaggedPETClassifier


def member_committee(model: Model) -> Model | None:
    """Return a model's members or, in regression, a model that knows its spread."""
    if not len(model.classes) and model.has_spread:
        return model
    members = model.members()
    return members if members and members.n_members > 1 else None


def has_members(fitted: Any, model: Model) -> bool:
    """Say whether a fitted estimator, given also as a model, is a committee."""
    # AdaBoost's trees each give probabilities, but are meant to contradict one another.
    is_boosted = isinstance(steps_of(unfreeze(fitted))[-1], AdaBoostClassifier)
    return not is_boosted and member_committee(model) is not None


def will_have_members(estimator: Any, *, tags: bool) -> bool:
    """Say whether ``member_committee`` will find one once the estimator is fitted."""
    last = steps_of(estimator)[-1]
    if type(last) in (GridSearchCV, RandomizedSearchCV) and not tags:
        return will_have_members(last.estimator, tags=False)
    if type(last) in (MultiOutputClassifier, OneVsRestClassifier) and tags:
        return will_have_members(last.estimator, tags=False)
    if isinstance(last, (*ENSEMBLES, BaggedPETClassifier)):
        return last.n_estimators not in (0, 1)
    if isinstance(last, VotingClassifier | VotingRegressor):
        return sum(member != "drop" for _, member in last.estimators) > 1
    return is_regression(last) and "return_std" in signature(last.predict).parameters
