"""Before the freeze: whether to go on training, and on which rows."""

import math
from dataclasses import replace

import numpy as np

from fastal._cached import cached_property
from fastal._learner._auditing import beside_audit
from fastal._learner._goal._shared import aim_of, calibration_of, can_train, rng_for
from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._positions import union
from fastal._proof import (
    Attempt,
    Goal,
    Learning,
    Outlook,
    Trail,
    Wealth,
    best_plan,
    cheapest_training,
    guess_all,
    rates_of,
    with_training,
)
from fastal._selection import Query
from fastal._strategies._reach import with_first_bar
from fastal._strategies._survey import guesser_of, guesses_at, speed_of, survey_of
from fastal._validation import Positions

# One training row in so many is drawn from all levels of doubt, to check the model.
_PROBE_EVERY = 12
_LEAST_LABELS, _LEAST_STEP = 60, 20
# A freeze is hard to undo, so it assumes a model this many standard errors worse.
_CAUTION = 0.5
# Beyond so many labels, that falls for each doubling, unless learning has this speed.
_LONG_RUN, _LEAN, _EVEN_SPEED = 500, 0.7, 0.8
# The measured speed of learning is noisy, so it is pulled towards a usual one.
_TRUST, _PRIOR_SPEED = 0.6, 0.3
_GOOD_AIM = 0.6


class Training:
    """A run that has labels or a frozen estimator, and no frozen answers."""

    def __init__(
        self, work: Workspace, state: RunState, goal: Goal, query: Query
    ) -> None:
        self._work, self._state, self._goal, self._query = work, state, goal, query
        self._survey = survey_of(work.round(state), goal, query)
        self._calibration = calibration_of(work, state, goal.tolerance, None)
        self._outlook = self._outlook_at(0)

    @cached_property
    def learning(self) -> Learning:
        """What more training should do."""
        work, state, speed = self._work, self._state, 0.0
        if can_train(work, state):
            measured = speed_of(self._survey, self._query.blocked)
            speed = _TRUST * measured + (1 - _TRUST) * _PRIOR_SPEED
            speed = float(np.clip(speed, 0.02, 1.2))
        counts = len(self._survey.fit.rows), len(state.training.rows)
        return Learning(*counts, speed, aim_of(work, state, self._outlook))

    def cost(self, sigmas: float = 0.0) -> float:
        """Return the labels still needed by a model that is so much worse."""
        return cheapest_training(self._outlook_at(sigmas), self.learning)

    def errors(self, sigmas: float = 0.0) -> float:
        """Return how many free rows a model that is so much worse gets wrong."""
        return float(self._outlook.counts @ self._calibration.doubts(sigmas))

    def should_go_on(self) -> bool:
        """Say whether another batch should lower the forecast by more than its size."""
        count, step = len(self._state.training.rows), max(self._query.size, _LEAST_STEP)
        if not can_train(self._work, self._state) or not self._outlook.counts.any():
            return False
        if count < _LEAST_LABELS:
            return True
        plan = best_plan(outlook := self._outlook_at(self._caution()))
        # Rows that need a label anyway might as well train.
        if (
            plan.n_outright >= step
            and aim_of(self._work, self._state, outlook) > _GOOD_AIM
        ):
            return True
        trained = with_training(outlook, self.learning, step)
        return step + best_plan(trained).cost < plan.cost

    def batch(self) -> tuple[Positions, RunState]:
        """Return rows to train on, and the state with the model's guesses for them."""
        work, state, query, survey = self._work, self._state, self._query, self._survey
        rows = self._probes()
        if size := query.size - len(rows):
            blocked = union(query.blocked, rows)
            rest = replace(query, size=size, blocked=blocked, progress=False)
            chosen, audit = beside_audit(work.strategy, work.round(state), state, rest)
            rows, state = np.append(chosen, rows), replace(state, audit=audit)
        guesses = guesses_at(survey.guesser, survey.fit, rows)[0]
        trail = Trail.after(state.proof.trail, rows, guesses)
        return rows, replace(state, proof=replace(state.proof, trail=trail))

    def frozen(self) -> RunState:
        """Return the state with the model's answers for the whole pool."""
        state, query, current = self._state, self._query, self._work.round(self._state)
        guesser = guesser_of(current, self._goal.tolerance)
        skipped = state.record.skipped
        progress = with_first_bar(current, query).progress
        guesses = guess_all(guesser, current.pool, skipped, query.n_threads, progress)
        forecast = len(state.agreed.rows) + round(best_plan(self._outlook).cost)
        guesses = guesses.with_answers(current.rows, current.labels)
        attempt = Attempt(
            guesses, self._goal, current.rows, current.weights(), forecast
        )
        return replace(state, proof=replace(state.proof, attempt=attempt))

    def _caution(self) -> float:
        """Return by how many standard errors a freeze assumes a worse model.

        If the model still learns fast, a freeze that comes too soon is the dearer
        mistake. If not, it costs little, and the test's draws show what else is needed.
        """
        _, n_labels, speed, _ = self.learning
        doublings = math.log2(max(1, n_labels / _LONG_RUN))
        return _CAUTION - _LEAN * doublings * (1 - speed / _EVEN_SPEED)

    def _outlook_at(self, sigmas: float) -> Outlook:
        return Outlook(
            self._survey.counts(self._query.blocked),
            self._calibration.doubts(sigmas),
            self._goal.allowed(self._work.pool.n_rows) - len(self._state.stuck),
            Wealth.at_first(self._goal.risk(self._state.proof.n_before)),
        )

    def _probes(self) -> Positions:
        survey, count = self._survey, len(self._state.training.rows)
        free = survey.free(self._query.blocked)
        rates = rates_of(self._outlook.doubts, self._goal.max_error / 2 + 1e-9)
        keys = rng_for(self._work, count).standard_exponential(len(free))
        keys /= rates[survey.guesses.levels[free]]
        size = (count % _PROBE_EVERY + self._query.size) // _PROBE_EVERY
        return survey.rows[free[keys.argsort()[:size]]]
