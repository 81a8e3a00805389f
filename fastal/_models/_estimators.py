"""Checking, cloning and seeding the user's estimator."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags


def check_estimator(estimator: Any) -> None:
    """Refuse what cannot give class probabilities."""
    if isinstance(estimator, type):
        raise TypeError(f"estimator must be an instance: use {estimator.__name__}().")
    if not (hasattr(estimator, "predict_proba") and hasattr(estimator, "fit")):
        raise TypeError(
            f"estimator must be a classifier with fit and predict_proba, and "
            f"{estimator!r} is not. CalibratedClassifierCV can add predict_proba."
        )
    if isinstance(estimator, FrozenEstimator) and not hasattr(estimator, "classes_"):
        raise NotFittedError(
            f"A FrozenEstimator is used as it is, but {estimator.estimator!r} has no "
            "classes_. Fit it first, or pass it unfrozen."
        )


def steps_of(estimator: Any) -> list[Any]:
    """Return the transformers that rows go through, and last the classifier."""
    if not isinstance(estimator, Pipeline):
        return [estimator]
    *first, last = [step for _, step in estimator.steps]
    used = [step for step in first if step not in (None, "passthrough")]
    return used + steps_of(last)


def transformers_of(estimator: Any) -> list[Any]:
    """Return the transformers alone; those of a frozen Pipeline are frozen too."""
    if isinstance(estimator, FrozenEstimator):
        return list(map(FrozenEstimator, steps_of(estimator.estimator)[:-1]))
    return steps_of(estimator)[:-1]


def is_frozen(estimator: Any) -> bool:
    """Say whether fitting would change nothing."""
    return all(isinstance(step, FrozenEstimator) for step in steps_of(estimator))


def seeded_clone(estimator: Any, rng: np.random.Generator) -> Any:
    """Clone an estimator, seeding what is unseeded and ruling out work in place."""
    estimator = clone(estimator)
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


def transform_unlabeled(estimator: Any, X: Any, rng: np.random.Generator) -> Any:
    """Fit a Pipeline's transformers on ``X`` without labels, and return the result."""
    steps = transformers_of(estimator)
    for part in _supervised_parts(steps):
        raise ValueError(
            f"{type(part).__name__} needs labels, but this strategy measures distances "
            "between rows after transformers fitted once on the unlabelled pool."
        )
    for step in steps:
        if isinstance(step, FrozenEstimator):
            X = step.transform(X)
            continue
        try:
            X = Pipeline([("step", seeded_clone(step, rng))]).fit_transform(X)
        except (TypeError, ValueError) as error:
            # Not every transformer that needs labels says so in its tags.
            error.add_note(
                f"{type(step).__name__} was being fitted on the whole pool without "
                "labels, since this strategy measures distances between rows."
            )
            raise
    return X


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
