"""After the freeze: rows to label outright, random draws, and when to start again."""

import math
from dataclasses import replace

import numpy as np

from fastal._cached import cached_property
from fastal._learner._goal._shared import (
    aim_of,
    calibration_of,
    can_train,
    later_rows,
    rng_for,
)
from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._positions import among, union, without
from fastal._proof import (
    NEW,
    Attempt,
    Goal,
    Learning,
    Outlook,
    Plan,
    Trail,
    Wealth,
    best_plan,
    cheapest_training,
    draw,
    most_doubtful,
    rates_of,
)
from fastal._selection import Query
from fastal._strategies._survey import USUAL_SPEED
from fastal._validation import Positions

# Each attempt scans the pool. Only a small one, or one that has grown, may have more.
_MOST_ATTEMPTS, _SMALL_POOL = 3, 100_000
# An attempt is given up if it will cost so much more than forecast, and a new one
# this share of what is left.
_SURPRISE, _WORTH = 1.1, 0.9
# The bets are shy, and more so as the errors expected, over those allowed, rise.
_ERRORS, _BOLDNESS = (0.15, 0.6), (0.95, 0.65)
# They act as if at least this share of the draws were still ahead.
_LEAST_AHEAD = 0.03
_LEAST_BATCH = 0.2


class Testing:
    """A run whose answers are frozen. It hopes the best of rows that are still out."""

    def __init__(
        self, work: Workspace, state: RunState, goal: Goal, query: Query
    ) -> None:
        self._work, self._state, self._goal, self._query = work, state, goal, query
        standing = state.standing(goal, work.pool.n_rows)
        evidence = standing.evidence
        assert evidence is not None
        self._attempt = attempt = evidence.attempt
        self._calibration = calibration_of(work, state, goal.tolerance, attempt)
        self._counts = attempt.guesses.counts_without(query.blocked)
        self._allowed = standing.allowed - len(state.stuck)
        bets = evidence.bets_without(without(evidence.waiting, state.stuck))
        least = len(evidence.mended) + standing.allowed + 1
        self._wealth = Wealth.of(bets, least, standing.n_unlabeled)
        # The draws that are still to come back.
        self._n_out = len(attempt.places) - len(bets.losses)
        self._outlook = self._outlook_at(0)

    def cost(self, sigmas: float = 0.0) -> float:
        """Return the further labels that answers so much worse should take."""
        plan = best_plan(self._outlook_at(sigmas)) if sigmas else self._plan
        return float(self._counts[NEW] + max(0, plan.cost - self._n_out))

    def errors(self, sigmas: float = 0.0) -> float:
        """Return for how many free rows answers that are so much worse are wrong."""
        doubts = np.append(self._calibration.doubts(sigmas), 1)
        return float(self._counts @ doubts)

    def cost_afresh(self, sigmas: float = 0.0) -> float:
        """Return the labels that more training and another attempt should take."""
        work, state, outlook = self._work, self._state, self._outlook_at(sigmas)
        usual = self._attempt.guesses.counts[:NEW]
        outlook = outlook._replace(
            counts=outlook.counts + self._counts[NEW] * usual / max(1, usual.sum()),
            wealth=Wealth.at_first(
                self._goal.risk(state.proof.given_up(None).n_before)
            ),
        )
        counts = len(self._attempt.fitted), len(state.training.rows)
        speed, aim = USUAL_SPEED * can_train(work, state), aim_of(work, state, outlook)
        return cheapest_training(outlook, Learning(*counts, speed, aim))

    def should_give_up(self) -> bool:
        """Say whether the answers are so far below forecast that new ones would pay."""
        state = self._state
        is_small = self._work.pool.n_rows <= _SMALL_POOL
        has_turns = is_small or state.proof.n_given_up + 1 < _MOST_ATTEMPTS
        if not (self._counts[NEW] or (has_turns and can_train(self._work, state))):
            return False
        if len(state.agreed.rows) + self.cost() < _SURPRISE * self._attempt.forecast:
            return False
        return self.cost_afresh() < _WORTH * self.cost()

    def given_up(self) -> RunState:
        """Return the state without the attempt, which has shown how the model errs."""
        rows = later_rows(self._state, self._attempt)
        trail = Trail.after(
            self._state.proof.trail, rows, self._attempt.guesses.take(rows)
        )
        return replace(self._state, proof=self._state.proof.given_up(trail))

    def batch(self) -> tuple[Positions, RunState]:
        """Return no more rows than are needed, but not a trickle, and the new state."""
        query, plan, guesses = self._query, self._plan, self._attempt.guesses
        size = min(query.size, math.ceil(max(self.cost(), _LEAST_BATCH * query.size)))
        n_outright = self._counts[NEW] + round(plan.n_outright)
        n_outright = min(n_outright, size) if plan.n_draws else size
        # A row that has joined since the freeze counts as wrong.
        doubts = np.append(self._outlook.doubts, 2)
        rows = most_doubtful(guesses, doubts, query.blocked, n_outright)
        state, audit = self._state, self._state.audit
        if len(audit.rows) and len(rows):
            # See `beside_audit`: these audit rows would have been in the batch.
            least = doubts[guesses.levels[rows[-1]]]
            is_due = doubts[guesses.levels[audit.rows]] > least
            is_due &= ~among(audit.stand_ins, query.blocked)
            stand_ins = np.where(is_due, rows[-1], audit.stand_ins)
            state = replace(state, audit=replace(audit, stand_ins=stand_ins))
        if len(rows) == size:
            return rows, state
        new, attempt = self._drawn(rows, size - len(rows))
        proof = replace(state.proof, attempt=attempt)
        return np.append(rows, new), replace(state, proof=proof)

    def _drawn(self, outright: Positions, size: int) -> tuple[Positions, Attempt]:
        """Return draws from all other free rows, and the attempt that lists them."""
        attempt, plan, doubts = self._attempt, self._plan, self._outlook.doubts
        guesses, blocked = attempt.guesses, union(self._query.blocked, outright)
        counts = guesses.counts_without(blocked)[:NEW]
        rates = rates_of(doubts, plan.floor)
        rates = (rates / rates[counts > 0].min()).clip(1)
        key = self._state.proof.n_given_up, len(attempt.rows), len(blocked)
        new = draw(
            guesses, np.append(rates, 0), blocked, size, rng_for(self._work, *key)
        )
        usual_loss = np.average(1 / rates, weights=counts * doubts + 1e-300)
        least = max(
            1, _LEAST_AHEAD * (len(attempt.places) - self._n_out + plan.n_draws)
        )
        ahead = (plan.n_draws - self._n_out - np.arange(size)).clip(least)
        boldness = np.interp(
            counts @ doubts / max(self._allowed, 1), _ERRORS, _BOLDNESS
        )
        paces = boldness / np.sqrt(usual_loss * ahead)
        passed = np.append(self._query.blocked, outright)
        own = rates[guesses.levels[new]]
        return new, attempt.extended(passed, new, own, float(counts @ rates), paces)

    @cached_property
    def _plan(self) -> Plan:
        return best_plan(self._outlook)

    def _outlook_at(self, sigmas: float) -> Outlook:
        counts, doubts = self._counts[:NEW], self._calibration.doubts(sigmas)
        return Outlook(counts.astype(float), doubts, self._allowed, self._wealth)
