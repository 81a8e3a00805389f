"""What is left to do for a proof, before the answers are frozen and after."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._models import is_frozen
from fastal._models._auto import AutoClassifier, AutoRegressor
from fastal._positions import among, places_of, without
from fastal._proof import (
    NEW,
    Attempt,
    Calibration,
    Goal,
    Outlook,
    Plan,
    Standing,
    best_plan,
    calibrate,
    with_training,
)
from fastal._selection import Query
from fastal._strategies._survey import USUAL_SPEED, speed_of, survey_of
from fastal._validation import Floats, Positions

#: With this many labels the answers are frozen, since a fit would take too long.
MOST_LABELS = 20_000
_LEAST_LABELS, _MANY_LABELS, _SMALL_GAIN = 40, 2000, 0.02
#: Each attempt scans the pool.
MOST_ATTEMPTS = 3
_MEMORY = 0.4
_CAUTION = 0.5
_SURPRISE, _WORTH = 1.1, 0.9
_TRUST = 0.6


def can_train(work: Workspace, state: RunState) -> bool:
    """Say whether more labels may still change the model."""
    return not is_frozen(work.estimator) and len(state.training.rows) < MOST_LABELS


def calibration_of(
    work: Workspace, state: RunState, tolerance: float | None, later: Positions | None
) -> Calibration:
    """Return what the trail and the rows labelled since a freeze show of the model."""
    levels, wrong, weights = np.empty(0, np.uint8), np.empty(0, bool), np.empty(0)
    count = len(state.training.rows)
    if trail := state.proof.trail:
        at = np.flatnonzero(among(trail.rows, state.agreed.rows))
        labels = state.agreed.labels[places_of(trail.rows[at], state.agreed.rows)]
        levels = trail.guesses.levels[at]
        wrong = trail.guesses.are_wrong(at, labels, tolerance)
        # An earlier model's guesses say less of this one's.
        weights = np.exp(-np.arange(len(at))[::-1] / (_MEMORY * count + 1))
    if later is not None and (attempt := state.proof.attempt):
        labels = state.agreed.labels[places_of(later, state.agreed.rows)]
        levels = np.append(levels, attempt.guesses.levels[later])
        wrong = np.append(wrong, attempt.guesses.are_wrong(later, labels, tolerance))
        weights = np.append(weights, np.ones(len(later)))
    is_own = type(work.model) in (AutoClassifier, AutoRegressor)
    return calibrate(levels, wrong, weights, is_own)


def later_rows(state: RunState, attempt: Attempt) -> Positions:
    """Return the labelled rows whose frozen answers were given without their labels."""
    rows = without(state.agreed.rows, attempt.fitted)
    return rows[attempt.guesses.levels[rows] != NEW]


def cheapest_training(
    outlook: Outlook, n_fitted: int, n_labels: int, speed: float
) -> float:
    """Return the fewest labels that further training and a test should take."""
    best = best_plan(with_training(outlook, n_fitted, n_labels, 0, speed)).cost
    more = max(20.0, best / 16)
    while more < best and speed > 0 and n_labels + more / 1.5 < MOST_LABELS:
        trained = with_training(outlook, n_fitted, n_labels, more, speed)
        best = min(best, more + best_plan(trained).cost)
        more *= 1.5
    return best


def _fresh(risk: float) -> Callable[[Floats], Floats]:
    return lambda mended: np.full(np.shape(mended), risk)


class Training:
    """A run that has labels, and no frozen answers."""

    def __init__(
        self, work: Workspace, state: RunState, goal: Goal, query: Query
    ) -> None:
        self.work, self.state, self.goal, self._query = work, state, goal, query
        self.survey = survey_of(work.round(state), goal, query)
        self.calibration = calibration_of(work, state, goal.tolerance, None)
        self.outlook = self.outlook_at(0)

    def outlook_at(self, sigmas: float) -> Outlook:
        """Return the outlook for a model that is so much worse than it seems."""
        allowed = self.goal.allowed(self.work.pool.n_rows) - len(self.state.stuck)
        return Outlook(
            self.survey.counts(self._query.blocked),
            self.calibration.doubts(sigmas),
            allowed,
            _fresh(self.goal.risk(self.state.proof.n_before)),
        )

    @cached_property
    def plan(self) -> Plan:
        """What a proof would take, if the answers were frozen now."""
        return best_plan(self.outlook)

    @cached_property
    def speed(self) -> float:
        """The power of the labels by which the errors should go on falling."""
        if not can_train(self.work, self.state):
            return 0.0
        measured = speed_of(self.survey, self._query.blocked)
        return float(
            np.clip(_TRUST * measured + (1 - _TRUST) * USUAL_SPEED * 0.6, 0.02, 1.2)
        )

    def cost(self, sigmas: float = 0.0, speed: float | None = None) -> float:
        """Return the labels that training and a proof should still take."""
        counts = len(self.survey.fit.rows), len(self.state.training.rows)
        speed = self.speed if speed is None else speed
        return cheapest_training(self.outlook_at(sigmas), *counts, speed)

    def should_go_on(self) -> bool:
        """Say whether another batch should lower the forecast by more than its size."""
        count, size = len(self.state.training.rows), self._query.size
        if not can_train(self.work, self.state) or not self.outlook.counts.any():
            return False
        if count < _LEAST_LABELS:
            return True
        outlook = self.outlook_at(_CAUTION)
        plan = best_plan(outlook)
        if count >= _MANY_LABELS and plan.n_outright >= count / 4:
            gain = self.plan.cost - self.cost()
            return gain > _SMALL_GAIN * (count + self.plan.cost)
        # Rows that need a label anyway might as well train.
        if plan.n_outright >= (step := max(size, 20)):
            return True
        trained = with_training(outlook, count, count, step, self.speed)
        return step + best_plan(trained).cost < plan.cost


class Testing:
    """A run whose answers are frozen."""

    def __init__(
        self, work: Workspace, state: RunState, standing: Standing, query: Query
    ) -> None:
        assert standing.evidence is not None
        self._evidence = evidence = standing.evidence
        self.work, self.state, self.standing = work, state, standing
        self.attempt = attempt = evidence.attempt
        self.later_rows = later_rows(state, attempt)
        tolerance = standing.goal.tolerance
        self.calibration = calibration_of(work, state, tolerance, self.later_rows)
        blocked = np.bincount(attempt.guesses.levels[query.blocked], minlength=NEW + 1)
        self._counts: NDArray[np.int64] = attempt.guesses.counts - blocked
        #: The free rows that have joined since the freeze.
        self.n_new = int(self._counts[NEW])
        self._hoped = evidence.bets_without(without(evidence.waiting, state.stuck))
        #: The draws that are still to come back.
        self.n_drawn_out = len(attempt.places) - len(self._hoped.losses)
        self.outlook = self.outlook_at(0)

    def outlook_at(self, sigmas: float) -> Outlook:
        """Return the outlook for a model that is so much worse than it seems."""
        return Outlook(
            self._counts[:NEW].astype(float),
            self.calibration.doubts(sigmas),
            self.standing.allowed - len(self.state.stuck),
            self._wealth,
        )

    @cached_property
    def plan(self) -> Plan:
        """What the proof should still take, besides the new rows."""
        return best_plan(self.outlook)

    def cost(self, sigmas: float = 0.0) -> float:
        """Return the labels that this attempt should still take."""
        plan = best_plan(self.outlook_at(sigmas)) if sigmas else self.plan
        return self.n_new + max(0, plan.cost - self.n_drawn_out)

    def cost_afresh(self, sigmas: float = 0.0) -> float:
        """Return the labels that more training and another attempt should take."""
        outlook, state = self.outlook_at(sigmas), self.state
        counts = outlook.counts + self.attempt.guesses.counts[:NEW] * (
            self.n_new / max(1, self.attempt.guesses.counts[:NEW].sum())
        )
        risk = self.standing.goal.risk(state.proof.n_before + 1)
        outlook = outlook._replace(counts=counts, wealth=_fresh(risk))
        sizes = len(self.attempt.fitted), len(state.training.rows)
        return cheapest_training(
            outlook, *sizes, USUAL_SPEED * can_train(self.work, state)
        )

    def should_give_up(self) -> bool:
        """Say whether the answers are so far below forecast that new ones would pay."""
        may_train = can_train(self.work, self.state)
        may_train &= self.state.proof.n_before + 1 < MOST_ATTEMPTS
        if not (self.n_new or may_train):
            return False
        total = len(self.state.agreed.rows) + self.cost()
        if total < _SURPRISE * self.attempt.forecast:
            return False
        return self.cost_afresh() < _WORTH * self.cost()

    @cached_property
    def _curve(self) -> tuple[Floats, Floats]:
        """The log of the bets' wealth against the goal, as more errors are mended."""
        bets = self._hoped
        least = len(self._evidence.mended) + self.standing.allowed + 1
        top = bets.most_errors(least - 1, least + self.standing.n_unlabeled) + 1 - least
        mended = top * np.array([0, 0.2, 0.4, 0.55, 0.7, 0.8, 0.9, 0.96, 1])
        mended = np.unique(np.append(mended, np.geomspace(1, top + 1, 6) - 1))
        return mended, np.log([bets.wealth(least + x) + 1e-300 for x in mended])

    def _wealth(self, mended: Floats) -> Floats:
        wealth: Floats = np.exp(np.interp(mended, *self._curve))
        return wealth
