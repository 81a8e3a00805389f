"""The one description of a learner, which its file and its pickle both hold."""

from collections.abc import Mapping
from typing import Any

from fastal._labels._classification import check_classes
from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._storage._run_file import State

# The keys that are the constructor's arguments.
_ARGUMENTS = "strategy estimator random_state task classes columns embedder"


def describe(work: Workspace, state: RunState, is_task_declared: bool) -> State:
    """Return all that decides the next batch, but for the pool."""
    return {
        "random_state": work.seed,
        "strategy": work.strategy,
        "estimator": work.estimator,
        "columns": work.columns and list(map(list, work.columns.items())),
        "embedder": work.embedder,
        "embedded_by": work.embedded_by or None,
        "descriptions": list(map(list, work.descriptions.items())) or None,
        "task_is_guessed": not is_task_declared,
        **state.describe(work.pool.n_rows),
    }


def arguments_in(stored: State) -> State:
    """Return the part of a description that the constructor takes."""
    arguments = {name: stored.get(name) for name in _ARGUMENTS.split()}
    # JSON's keys are all text, and its lists stand for a frame's tuples too.
    pairs = arguments["columns"] or ()
    columns = {(*key,) if isinstance(key, list) else key: kind for key, kind in pairs}
    classes = described(arguments["classes"], stored)
    return arguments | {"columns": columns or None, "classes": classes}


def described(classes: Any, stored: State) -> Any:
    """Return a list of classes with their stored descriptions, if there are any."""
    texts = dict(stored.get("descriptions") or ())
    if not texts or classes is None or isinstance(classes, Mapping):
        return classes
    return {label: texts.get(label) for label in check_classes(classes).tolist()}
