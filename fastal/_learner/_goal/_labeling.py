"""A label for every row, and its proved bound."""

from typing import Any

import numpy as np

from fastal._learner._goal._shared import calibration_of
from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._measure import AllLabels
from fastal._parallel import spans
from fastal._positions import among
from fastal._proof import NEW, Goal, Guesses, Standing, guess_all
from fastal._strategies._survey import guesser_of, guesses_at

_BLOCK = 1 << 18


def standing_of(work: Workspace, state: RunState) -> Standing:
    """Return what is proved of the labels that ``all_labels`` would give."""
    n_rows, attempt = work.pool.n_rows, state.proof.attempt
    if (goal := work.strategy._goal()) is not None:
        return state.standing(goal, n_rows)
    # Under another strategy, frozen answers are worth keeping only for their proof.
    if attempt and (standing := state.standing(attempt.goal, n_rows)).is_proved:
        return standing
    return state.unproved().standing(Goal(0, 0.95, None), n_rows)


def is_proved(work: Workspace, state: RunState) -> bool:
    """Say whether the strategy has a goal for the whole pool, and has met it."""
    return work.strategy._goal() is not None and standing_of(work, state).is_proved


class Labeling:
    """People's labels, and the model's answers for all other rows."""

    def __init__(self, work: Workspace, state: RunState, progress: bool | None) -> None:
        standing = standing_of(work, state)
        tolerance, attempt = standing.goal.tolerance, standing.proof.attempt
        self.error_bound = standing.error_bound
        order = state.agreed.rows.argsort()
        self._rows, self._labels = state.agreed.rows[order], state.agreed.labels[order]
        self._guesses = self._late = None
        if not standing.n_unlabeled:
            return
        if attempt is None:
            current, skipped = work.round(state), state.record.skipped
            guesser = guesser_of(current, tolerance)
            self._guesses = guess_all(
                guesser, work.pool, skipped, current.n_threads, progress
            )
        else:
            self._guesses = attempt.guesses
            if standing.evidence and standing.evidence.n_new:
                late = np.flatnonzero(attempt.guesses.levels == NEW)
                late, current = late[~among(late, self._rows)], work.round(state)
                found = guesses_at(guesser_of(current, tolerance), current, late)[0]
                self._late = late, found
        sure = 1 - calibration_of(work, state, tolerance, attempt).likeliest
        if state.task.is_numeric and tolerance is None:
            sure[:] = np.nan
        self._sure = np.append(sure, np.nan).astype(np.float32)

    def rows(self, start: int, stop: int) -> AllLabels:
        """Return the result for a span of the pool, with labels in a record's form."""
        first, last = self._rows.searchsorted([start, stop])
        given, at = self._labels[first:last], self._rows[first:last] - start
        by_model = np.ones(stop - start, bool)
        confidence = np.ones(stop - start, np.float32)
        by_model[at] = False
        if self._guesses is None:
            return AllLabels(given.copy(), by_model, confidence, self.error_bound)
        parts: list[tuple[Any, Guesses]] = [
            (span, self._guesses.take(slice(start + span.start, start + span.stop)))
            for span in spans(stop - start, _BLOCK)
        ]
        if self._late is not None:
            late, guesses = self._late
            is_here = (late >= start) & (late < stop)
            parts.append((late[is_here] - start, guesses.take(is_here)))
        kinds = [guesses.at(slice(0)) for _, guesses in parts]
        kinds += [given] if len(self._rows) else []
        labels = np.empty(stop - start, np.result_type(*kinds or [given]))
        for where, guesses in parts:
            labels[where] = guesses.at(slice(None))
            confidence[where] = self._sure[guesses.levels]
        labels[at], confidence[at] = given, 1
        return AllLabels(labels, by_model, confidence, self.error_bound)
