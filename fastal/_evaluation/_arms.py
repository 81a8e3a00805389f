"""The arms of a simulation: each is a strategy with its model."""

from collections.abc import Mapping
from typing import Any

from fastal._labels import Task
from fastal._models import check_estimator, is_frozen
from fastal._strategies import ACMS, Auto, Need, Strategy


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
        if strategies[name]._goal():
            raise ValueError(
                f"strategies[{name!r}] stops when it has a proof, so it has no "
                "learning curve. To see what it costs, run a learner with the labels "
                "as its oracle."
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


def has_auto(strategies: dict[str, Strategy]) -> bool:
    """Say whether ``Auto`` is among the strategies."""
    return any(isinstance(s._inner(), Auto) for s in strategies.values())


def default_models(strategies: dict[str, Strategy], task: Task) -> dict[str, Any]:
    """Give arms that name no model the same one, so that only their rows differ.

    It is Auto's beside ``Auto``. Otherwise it is the vote of ``ACMS``, or the trees of
    a committee, if one of the strategies brings those.
    """
    brought = {name: s._default_model(task) for name, s in strategies.items()}
    votes = [brought[n] for n, s in strategies.items() if isinstance(s._inner(), ACMS)]
    offered = [*votes, *(model for model in brought.values() if model is not None)]
    is_auto = has_auto(strategies)
    shared = task.default_model() if is_auto or not offered else offered[0]

    def model_of(name: str) -> Any:
        # A committee of a model's own members needs them, and ACMS's parameters are
        # those of its vote.
        needs_its_own = Need.MEMBERS in strategies[name]._needs() or (
            not is_auto and any(brought[name] is vote for vote in votes)
        )
        is_other = brought[name] is not None and repr(brought[name]) != repr(shared)
        return brought[name] if needs_its_own and is_other else shared

    return {name: model_of(name) for name in strategies}
