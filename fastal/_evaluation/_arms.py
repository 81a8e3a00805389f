"""The arms of a simulation: each is a strategy with its model."""

from collections.abc import Mapping
from typing import Any

from fastal._data import Pool
from fastal._models import check_estimator, is_frozen
from fastal._round import Task
from fastal._strategies import BootstrapLV, Need, Strategy


def check_arms(arms: Any) -> tuple[dict[str, Strategy], dict[str, Any]]:
    """Return each arm's strategy, and the estimators of those that name one."""
    if not isinstance(arms, Mapping):
        raise TypeError(
            "strategies must map names to strategies, as in "
            f'{{"lv": BootstrapLV(), "random": RandomSampling()}}, got {arms!r}.'
        )
    if not arms:
        raise ValueError("strategies is empty.")
    strategies, estimators = {}, {}
    for name, arm in arms.items():
        if not isinstance(name, str):
            raise TypeError(f"The names in strategies must be strings, got {name!r}.")
        is_pair = isinstance(arm, tuple | list) and len(arm) == 2
        strategies[name], estimator = arm if is_pair else (arm, None)
        if not isinstance(strategies[name], Strategy):
            raise TypeError(
                f"strategies[{name!r}] must be an instance of a fastal strategy, such "
                f"as BootstrapLV(), or a pair of one and an estimator, got {arm!r}."
            )
        if estimator is not None:
            estimators[name] = check_learnable(estimator)
    return strategies, estimators


def check_learnable(estimator: Any) -> Any:
    """Return an estimator that labels would change."""
    check_estimator(estimator)
    if is_frozen(estimator):
        raise TypeError("estimator is frozen, so no label would change it.")
    return estimator


def own_models(strategies: dict[str, Strategy], task: Task) -> dict[str, Any]:
    """Return the default models that strategies choose by, as ``Auto`` does."""
    return {
        name: model
        for name, strategy in strategies.items()
        if (model := strategy._default_model(task)) is not None
        and Need.MODEL in strategy._needs()
    }


def shared_models(
    strategies: dict[str, Strategy], task: Task, pool: Pool
) -> dict[str, Any]:
    """Share a model where possible, so that curves differ only by the rows chosen."""
    if not strategies:
        return {}
    plain = BootstrapLV()._admit(pool, None, task)  # the defaults need a table
    own = {name: s._default_model(task) for name, s in strategies.items()}
    votes = {repr(model): model for model in own.values() if model is not None}
    shared = next(iter(votes.values()), plain)
    return {name: votes.get(repr(model), shared) for name, model in own.items()}
