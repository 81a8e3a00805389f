"""Which measures a simulation takes: by default, by name, or the user's own."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from inspect import signature
from typing import Any

from fastal._labels import Task
from fastal._measure import METRICS, Metric, Phase
from fastal._validation import check_choice

_NAMES = tuple(name for name, metric in METRICS.items() if metric.measure)


def check_metrics(
    metrics: Any, task: Task, has_test: bool, with_bmae: bool
) -> dict[str, Metric]:
    """Return the measures asked for, or by default those that suit the simulation."""
    if metrics is None:
        metrics = task.default_metrics
        if not has_test and not task.is_numeric:
            metrics = ["labeling_accuracy"]
        metrics = [name for name in metrics if with_bmae or name != "bmae"]
    if isinstance(metrics, str) or not isinstance(metrics, Iterable):
        metrics = [metrics]
    if not isinstance(metrics, Mapping):
        metrics = _named(metrics)
    if not metrics:
        raise ValueError(f"metrics is empty: name any of {_NAMES}.")
    checked = {name: _as_metric(name, entry, task) for name, entry in metrics.items()}
    for name, metric in checked.items():
        if metric.needs_test and not has_test:
            raise ValueError(f"{name!r} is measured on a test set, but test_size is 0.")
    return checked


def _named(metrics: Iterable[Any]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for entry in metrics:
        if callable(entry):
            function = entry.func if isinstance(entry, partial) else entry
            name = getattr(function, "__name__", type(function).__name__)
        else:
            name = check_choice(entry, "Each of metrics", _NAMES)
        if named.setdefault(name, entry) != entry:
            raise ValueError(
                f"Two metrics are called {name!r}. Pass a dict from names to functions."
            )
    return named


def _as_metric(name: str, entry: Any, task: Task) -> Metric:
    if not callable(entry):
        metric = METRICS[check_choice(entry, "Each of metrics", _NAMES)]
        if entry != name:
            raise ValueError(
                f"Only a function can be renamed, but {entry!r} is not one."
            )
        if name not in task.metrics:
            others = tuple(key for key in _NAMES if key in task.metrics)
            raise ValueError(
                f"{name!r} is no measure of a {task.name} task; use {others}."
            )
        return metric
    try:
        second = list(signature(entry).bind("truth", "answers").arguments)[-1]
    except TypeError:
        raise TypeError(
            f"The metric {name!r} must be a function of (y_true, y_pred) or of "
            "(y_true, y_proba)."
        ) from None
    by_proba = not task.is_numeric and ("prob" in second or "score" in second)
    return Metric(name, partial(_call, entry, by_proba))


def _call(function: Callable[[Any, Any], Any], by_proba: bool, phase: Phase) -> float:
    truth = phase.split.y_test
    answers = phase.proba if by_proba else phase.predicted
    # As scikit-learn's metrics expect, two classes have only the second's column.
    if by_proba and truth.ndim == 1 and answers.shape[1] == 2:
        answers = answers[:, 1]
    return float(function(truth.copy(), answers.copy()))
