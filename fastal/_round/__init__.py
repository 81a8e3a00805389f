"""The labels as they stand, and everything that is fitted on them."""

from collections.abc import Callable
from typing import Any

from fastal._models import is_regression
from fastal._round._classification import Classification
from fastal._round._ledger import Ledger, among, union
from fastal._round._regression import Regression
from fastal._round._round import Round, outgrown
from fastal._round._tags import Tags
from fastal._round._task import Reading, Task
from fastal._round._watch import ClassWatch, warn_if_misaligned
from fastal._validation import check_choice

TASKS: dict[str, Callable[[Any], Task]] = {
    task.name: task for task in [Classification, Regression, Tags]
}


def as_task(name: str | None, classes: Any, estimator: Any) -> Task:
    """Return the task of this name; with None, the one that the estimator is for."""
    if name is None:
        name = "regression" if is_regression(estimator) else "classification"
    return TASKS[check_choice(name, "task", TASKS)](classes)
