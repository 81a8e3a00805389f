"""Kinds of label, the record of who answered what, and what the answers come to."""

from typing import Any

from fastal._labels._advice import Advice, Source, advice, hinted_classes
from fastal._labels._alignment import aligned, are_paired, refuse_index_labels
from fastal._labels._ballots import Beliefs
from fastal._labels._cells import SKIP, CellReader
from fastal._labels._checks import LabelChecks
from fastal._labels._classification import Classification
from fastal._labels._consensus import Consensus, consensus
from fastal._labels._hints import Hints
from fastal._labels._record import Answers, Record, check_labeler
from fastal._labels._regression import Regression
from fastal._labels._reports import Labeler, Suspects
from fastal._labels._review import Review, agreement
from fastal._labels._tags import Tags
from fastal._labels._task import Task
from fastal._models import is_regression
from fastal._validation import check_choice

TASKS: dict[str, type[Task]] = {
    task.name: task for task in (Classification, Regression, Tags)
}


def task_type(name: str | None, estimator: Any = None) -> type[Task]:
    """Return the task of this name; with None, the one that the estimator is for."""
    if name is None:
        return Regression if is_regression(estimator) else Classification
    return TASKS[check_choice(name, "task", TASKS)]


def as_task(name: str | None, classes: Any, estimator: Any) -> Task:
    """Return that task, allowing only these classes if there are any."""
    return task_type(name, estimator)(classes)
