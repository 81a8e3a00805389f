"""Measuring the work for the side panel, with a learner that holds nobody up."""

import math
from copy import copy
from time import monotonic
from typing import Any

import numpy as np

from fastal._learner import expected_right, resume
from fastal._project._desk._shared import Shared
from fastal._project._second_looks import probably_wrong
from fastal._project._state import State
from fastal._project._status import Status

# A figure that moved with each answer would show which rows are random draws.
_EVERY = 5
# With fewer labels than these, a figure would be noise.
_FEWEST_AUDITED, _FEWEST = 6, 20
# It rests so many times as long as it has worked.
_REST = 4
# The curve gets a point whenever the labels have grown by this factor.
_SPACING, _POINTS = 1.06, 60


class Gauge:
    """An estimate may scan the pool, so it cannot share the chooser's learner."""

    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._own: State | None = None
        self._measured: State | None = None
        self._reviewed: State | None = None
        self._was_proved, self._due = False, 0.0

    def step(self) -> bool:
        """Bring the figures and the suspects up to date, if that is due."""
        shared, state = self._shared, self._shared.state
        if not shared.has_shown:
            return False
        if shared.wants_suspects and state is not self._reviewed:
            shared.wants_suspects, own = False, self._twin(state)
            shared.suspects = probably_wrong(own) if own.has_model else []
            self._reviewed = state
        is_news = shared.is_proved != self._was_proved
        if is_news or (monotonic() > self._due and self._is_behind(state)):
            start, self._was_proved, self._measured = (
                monotonic(),
                shared.is_proved,
                state,
            )
            self._measure(self._twin(state))
            self._due = monotonic() + _REST * (monotonic() - start)
        return False

    def _is_behind(self, state: State) -> bool:
        if (last := self._measured) is None:
            return True
        n_new = len(state.files.entries) - len(last.files.entries)
        is_done = self._shared.is_dry or self._shared.is_proved
        is_edited = state.files.sheets is not last.files.sheets
        return is_edited or abs(n_new) >= (1 if is_done else _EVERY)

    def _twin(self, state: State) -> State:
        twin = copy(state)
        vars(twin).pop("learner", None)
        twin.n_jobs = 1
        if self._own is not None and self._own.task is state.task:
            twin.learner = self._own.learner
            resume(twin.learner, twin.run)
        self._own = twin
        return twin

    def _measure(self, state: State) -> None:
        shared, n_labels = self._shared, len(state.tally.labels)
        figures = Status(state).goal() | {"labels": n_labels}
        del figures["waiting"]
        if "found" in figures:
            found = state.task.hits(state.run.agreed.labels, state.target).cumsum()
            at = np.unique(np.linspace(0, n_labels, _POINTS).astype(int))
            found = np.append(0, found)[at].tolist()
            figures["curve"] = [
                [n, x, x, x] for n, x in zip(at.tolist(), found, strict=True)
            ]
        else:
            figures["metric"], point = _point(state)
            curve = [old for old in shared.curve if old[0] < n_labels]
            if point and all(map(math.isfinite, point)):
                is_near = len(curve) > 1 and curve[-1][0] < _SPACING * curve[-2][0]
                curve = [*curve[: -1 if is_near else None], [n_labels, *point]]
                figures["estimate"] = point
            figures["curve"] = shared.curve = curve
        shared.figures = figures


def _point(state: State) -> tuple[str, list[Any] | None]:
    """Return what the curve shows, and its present value and limits if it has any."""
    if state.settings.max_error is not None:
        is_early = len(state.tally.labels) < _FEWEST
        return "right", None if is_early else expected_right(state.learner)
    metric, labels = state.task.audit_metrics[0], state.tally.labels
    n_audited = sum(row in labels for row in state.run.audit.rows.tolist())
    if n_audited < _FEWEST_AUDITED or not state.has_model:
        return metric, None
    found = state.learner.estimate(metric)
    return metric, [float(found.value), float(found.low), float(found.high)]
