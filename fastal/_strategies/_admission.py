"""Whether a strategy, a pool, a model and a task go together, before any label."""

from typing import Any

import numpy as np
from sklearn.utils import get_tags

from fastal._data import LocalPool, Pool, Schema
from fastal._labels import Task
from fastal._models import (
    check_probabilities,
    has_members,
    is_frozen,
    transformers_of,
    will_have_members,
)
from fastal._strategies._base import Need, Strategy, no_members


def check_strategy(strategy: Any, name: str = "strategy") -> Strategy:
    """Refuse what is not one of fastal's strategies."""
    if not isinstance(strategy, Strategy):
        advice = " A model goes in estimator=." * hasattr(strategy, "fit")
        raise TypeError(
            f"{name} must be an instance of a fastal strategy, such as fastal.Auto(), "
            f"got {strategy!r}.{advice}"
        )
    return strategy


def default_model(strategy: Strategy, task: Task) -> Any:
    """Return the estimator to use when the user gives none."""
    estimator = strategy._default_model(task)
    return task.default_model() if estimator is None else estimator


def admit(strategy: Strategy, pool: Pool, estimator: Any, task: Task) -> Any:
    """Return the estimator to use, or refuse the combination."""
    strategy._check(pool, estimator)
    needs, name = strategy._needs(), type(strategy._inner()).__name__
    if (Need.CLASSES in needs and task.is_numeric) or (
        Need.ONE_LABEL in needs and task.has_tags
    ):
        wanted = "one class for each row" if Need.ONE_LABEL in needs else "classes"
        raise ValueError(
            f"{name} needs {wanted}, but the task is {task.name}. "
            "Auto, BootstrapLV and QueryByCommittee serve every task."
        )
    if estimator is None:
        estimator = default_model(strategy, task)
        if needs:
            _check_shape(pool, estimator, needs)
    strategy._check_task(task, estimator)
    if Need.PROBABILITIES in needs and not task.is_numeric:
        check_probabilities(estimator, name)
    if Need.RESAMPLES in needs and not _can_vary(estimator, task):
        raise TypeError(
            f"{name} refits its estimator on resamples, so it cannot use a "
            'FrozenEstimator. Pass an unfitted one, or n_estimators="own" for a '
            "fitted forest, or use UncertaintySampling. A torch module needs "
            "torch.nn.Dropout layers to serve as a committee."
        )
    if Need.MEMBERS in needs and not _has_members(estimator, task):
        raise no_members(estimator)
    nested = Need.EVERY_ROW in needs
    if Need.DISTANCES in needs and transformers_of(estimator, nested=nested):
        pool.whole()  # a Dask pool refuses
    return estimator


def _can_vary(estimator: Any, task: Task) -> bool:
    if not is_frozen(estimator):
        return True
    return task.model(estimator).perturbed(2, np.random.default_rng(0)) is not None


def _has_members(estimator: Any, task: Task) -> bool:
    if is_frozen(estimator):
        return has_members(estimator, task.model(estimator))
    return will_have_members(estimator, tags=task.has_tags)


def _check_shape(pool: Pool, estimator: Any, needs: Need) -> None:
    """Refuse a pool that a default model could not read."""
    if len(pool.shape) == 2 or (isinstance(pool, LocalPool) and pool.holds_vectors):
        return
    if len(pool.shape) == 1 and pool.may_hold_objects:
        has_distances = Need.DISTANCES in needs
        reads_text = not has_distances and get_tags(estimator).input_tags.string
        if reads_text or Schema.of(pool).kinds_used == {"vector"}:
            return
    raise ValueError(
        f"X has shape {pool.shape}, not (rows, features). For documents, use "
        "Auto(), or pass a Pipeline that starts with a vectorizer as estimator; "
        "for a single feature, use X.reshape(-1, 1)."
    )
