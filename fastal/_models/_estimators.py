"""Checking, cloning and seeding the user's estimator."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import RegressorMixin, clone, is_regressor
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from fastal._data import call_on
from fastal._models._generic import ADD_PROBABILITIES
from fastal._models._model import unfreeze
from fastal._models._torch import ModuleEstimator


def check_estimator(estimator: Any) -> None:
    """Refuse what cannot be fitted and asked."""
    if isinstance(estimator, type):
        raise TypeError(f"estimator must be an instance: use {estimator.__name__}().")
    answers = "predict_proba", "decision_function", "predict"
    if not hasattr(estimator, "fit") or not any(hasattr(estimator, a) for a in answers):
        raise TypeError(
            "estimator must be a classifier with fit and predict_proba, or a regressor "
            f"with fit and predict, and {estimator!r} is not."
        )
    if isinstance(estimator, FrozenEstimator) and not is_fitted(estimator.estimator):
        raise NotFittedError(
            f"A FrozenEstimator is used as it is, but {estimator.estimator!r} has no "
            "classes_ or is not fitted. Fit it first, or pass it unfrozen."
        )


def check_probabilities(estimator: Any, user: str = "This strategy") -> None:
    """Refuse what is not a classifier that gives probabilities."""
    check_estimator(estimator)
    if not hasattr(estimator, "predict_proba"):
        raise TypeError(
            f"{user} needs a classifier with predict_proba, and {estimator!r} has "
            f"none. {ADD_PROBABILITIES}"
        )


def is_regression(estimator: Any) -> bool:
    """Say whether an estimator declares that it predicts numbers."""
    last = steps_of(unfreeze(estimator))[-1]
    if hasattr(last, "__sklearn_tags__"):
        with suppress(AttributeError):  # it has only the mixin's half of the tags
            return bool(is_regressor(last))
    return isinstance(last, RegressorMixin) or (
        getattr(last, "_estimator_type", None) == "regressor"
    )


def is_fitted(estimator: Any) -> bool:
    """Say whether an estimator shows signs of having been fitted."""
    if not is_regression(estimator):
        return getattr(estimator, "classes_", None) is not None
    try:
        check_is_fitted(estimator)
    except (AttributeError, NotFittedError):
        return False
    return True


def copy_of(estimator: Any) -> Any:
    """Return a clone or, if its constructor changes a parameter, a deep copy."""
    try:
        return clone(estimator)
    except RuntimeError:
        return copy.deepcopy(estimator)


def steps_of(estimator: Any) -> list[Any]:
    """Return the transformers that rows go through, and last the classifier."""
    if not isinstance(estimator, Pipeline):
        return [estimator]
    *first, last = [step for _, step in estimator.steps]
    used = [step for step in first if step not in (None, "passthrough")]
    return used + steps_of(last)


def transformers_of(estimator: Any, *, nested: bool = True) -> list[Any]:
    """Return the transformers alone; those of a frozen Pipeline are frozen too.

    With ``nested``, a Pipeline inside a search or a like wrapper counts as well, up to
    its first step that needs labels.
    """
    if type(module := unfreeze(estimator)) is ModuleEstimator:
        return [estimator] * module.network.has_features
    if isinstance(estimator, FrozenEstimator):
        inner = (
            getattr(estimator.estimator, "best_estimator_", None) if nested else None
        )
        steps = steps_of(estimator.estimator if inner is None else inner)
        return list(map(FrozenEstimator, steps[:-1]))
    *steps, last = steps_of(estimator)
    if steps or not nested or isinstance(last, BaggingClassifier | BaggingRegressor):
        return steps
    inside = getattr(last, "estimator", None)
    steps = [] if inside is None else transformers_of(inside)
    return list(takewhile(lambda step: not needs_labels([step]), steps))


def is_frozen(estimator: Any) -> bool:
    """Say whether fitting would change nothing."""
    return all(isinstance(step, FrozenEstimator) for step in steps_of(estimator))


def seeded_clone(estimator: Any, rng: np.random.Generator) -> Any:
    """Clone an estimator, seeding what is unseeded and ruling out work in place."""
    estimator = copy_of(estimator)
    changes: dict[str, Any] = {}
    for path, value in sorted(estimator.get_params().items()):
        name = path.rpartition("__")[2]
        if name == "random_state" and value is None:
            changes[path] = int(rng.integers(2**31))
        elif name == "copy" and value is False:
            changes[path] = True
        elif name == "cv" and getattr(value, "random_state", 0) is None:
            # Splitters have no set_params; clone has copied this one.
            value.random_state = int(rng.integers(2**31))
    if changes:
        estimator.set_params(**changes)
    return estimator


def transform_unlabeled(steps: list[Any], X: Any, rng: np.random.Generator) -> Any:
    """Fit transformers on ``X`` without labels, and return the result."""
    for part in _supervised_parts(steps):
        raise ValueError(
            f"{type(part).__name__} needs labels, but this strategy measures distances "
            "between rows after transformers fitted once on the unlabelled pool."
        )
    for step in steps:
        if isinstance(step, FrozenEstimator):
            X = call_on(step.transform, X)
            continue
        try:
            X = call_on(Pipeline([("step", seeded_clone(step, rng))]).fit_transform, X)
        except (TypeError, ValueError) as error:
            # Not every transformer that needs labels says so in its tags.
            error.add_note(
                f"{type(step).__name__} was being fitted on the whole pool without "
                "labels, since this strategy measures distances between rows."
            )
            raise
    return X


def needs_labels(steps: list[Any]) -> bool:
    """Say whether any of these transformers is fitted with the labels."""
    return bool(list(_supervised_parts(steps)))


def _supervised_parts(steps: list[Any]) -> Iterator[Any]:
    for step in steps:
        # Only steps and named parts count: an imputer's regressor makes its own y.
        named = getattr(step, "transformers", None) or getattr(
            step, "transformer_list", getattr(step, "steps", [])
        )
        if isinstance(step, FrozenEstimator) or not hasattr(step, "__sklearn_tags__"):
            continue
        yield from _supervised_parts([entry[1] for entry in named])
        if get_tags(step).target_tags.required:
            yield step


def weight_arguments(estimator: Any, weights: Any) -> dict[str, Any]:
    """Return the arguments of ``fit`` that weigh the rows, if it has any."""
    if weights is None or not has_fit_parameter(
        steps_of(estimator)[-1], "sample_weight"
    ):
        return {}
    path = ""
    while isinstance(estimator, Pipeline):
        if get_config()["enable_metadata_routing"]:
            return {}
        name, estimator = estimator.steps[-1]
        path += f"{name}__"
    return {f"{path}sample_weight": weights}
