"""The batches of a run that labels the whole pool: train, freeze, and test."""

from dataclasses import replace

import numpy as np

from fastal._learner._auditing import beside_audit
from fastal._learner._outlook import Testing, Training
from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._positions import NO_ROWS, among, union, without
from fastal._proof import NEW, Attempt, Goal, Guesses, Proof, Trail, guess_all, rates_of
from fastal._proof._draws import draw, most_doubtful
from fastal._selection import Query
from fastal._strategies._survey import guesser_of, guesses_at
from fastal._validation import Floats, Positions

# Keeps these random numbers apart from those of every other query, and of the audit.
_PROBES, _DRAWS = (1 << 20) + 1, (1 << 20) + 2
#: One training row in so many is drawn from all levels of doubt, to check the model.
PROBE_EVERY = 8
_BOLDNESS, _LEAST_AHEAD = 0.8, 0.3
_LEAST_BATCH = 0.2


def next_step(
    work: Workspace, state: RunState, goal: Goal, query: Query
) -> tuple[Positions, RunState]:
    """Return the batch, which is empty once the goal is proved, and the new state."""
    proof = state.proof
    if proof.attempt is not None and proof.attempt.goal != goal:
        proof = replace(proof, attempt=replace(proof.attempt, goal=goal))
        state = replace(state, proof=proof)
    standing = state.standing(goal, work.pool.n_rows)
    if standing.is_proved and state.has_answers(work.estimator):
        return NO_ROWS.copy(), state
    if proof.attempt is not None:
        # What has been drawn stays drawn, and is asked again until it is answered.
        if len(rows := without(standing.waiting, query.blocked)[: query.size]):
            return rows, state
        testing = Testing(work, state, standing, query)
        if not testing.should_give_up():
            return _test(testing, query)
        state = replace(state, proof=_given_up(testing))
    if not state.has_answers(work.estimator):
        return work.strategy._select(work.round(state), query), state
    training = Training(work, state, goal, query)
    if training.should_go_on():
        return _train(training, query)
    state = replace(state, proof=_frozen(training, query))
    return _test(
        Testing(work, state, state.standing(goal, work.pool.n_rows), query), query
    )


def _train(training: Training, query: Query) -> tuple[Positions, RunState]:
    work, state, survey = training.work, training.state, training.survey
    count, free = len(state.training.rows), survey.free(query.blocked)
    n_probes = min(len(free), (count % PROBE_EVERY + query.size) // PROBE_EVERY)
    rates = rates_of(training.outlook.doubts, training.goal.max_error / 2 + 1e-9)
    keys = _rng(work, _PROBES, count).standard_exponential(len(free))
    keys /= rates[survey.guesses.levels[free]]
    rows = survey.rows[free[keys.argsort()[:n_probes]]]
    if size := query.size - n_probes:
        rest = replace(
            query, size=size, blocked=union(query.blocked, rows), progress=False
        )
        chosen, audit = beside_audit(work.strategy, work.round(state), state, rest)
        rows, state = np.append(chosen, rows), replace(state, audit=audit)
    guesses = guesses_at(survey.guesser, survey.fit, rows)[0]
    trail = Trail.after(state.proof.trail, rows, guesses)
    return rows, replace(state, proof=replace(state.proof, trail=trail))


def _frozen(training: Training, query: Query) -> Proof:
    work, state, goal = training.work, training.state, training.goal
    current = work.round(state)
    guesser = guesser_of(current, goal.tolerance)
    skipped = state.record.skipped
    guesses = guess_all(guesser, work.pool, skipped, query.n_threads, query.progress)
    forecast = len(state.agreed.rows) + round(training.plan.cost)
    return replace(state.proof, attempt=Attempt(guesses, goal, current.rows, forecast))


def _given_up(testing: Testing) -> Proof:
    """Return the record without its attempt, whose answers have shown how it errs."""
    proof, rows = testing.state.proof, testing.later_rows
    trail = Trail.after(None, rows, testing.attempt.guesses.take(rows))
    return Proof(trail, None, proof.n_before + 1)


def _test(testing: Testing, query: Query) -> tuple[Positions, RunState]:
    state, attempt, plan = testing.state, testing.attempt, testing.plan
    guesses, doubts = attempt.guesses, testing.outlook.doubts
    n_outright = testing.n_new + round(plan.n_outright)
    wanted = n_outright + plan.n_draws - testing.n_drawn_out
    size = int(np.clip(np.ceil(wanted), np.ceil(_LEAST_BATCH * query.size), query.size))
    n_outright = min(n_outright, size) if plan.n_draws else size
    # A new row has no answer that could be right.
    rows = most_doubtful(guesses, np.append(doubts, 2), query.blocked, n_outright)
    state = _with_turns(state, np.append(doubts, 2), guesses, rows)
    if len(rows) == size:
        return rows, state
    blocked = union(query.blocked, rows)
    rates = np.append(rates_of(doubts, plan.floor), 0)
    counts = guesses.counts - np.bincount(guesses.levels[blocked], minlength=NEW + 1)
    rates[:NEW] = (rates[:NEW] / rates[:NEW][counts[:NEW] > 0].min()).clip(1)
    rng = _rng(
        testing.work, _DRAWS, state.proof.n_before, len(attempt.rows), len(blocked)
    )
    new = draw(guesses, rates, blocked, size - len(rows), rng)
    errors = counts[:NEW] * doubts + 1e-300
    usual_loss = (errors / rates[:NEW]).sum() / errors.sum()
    ahead = plan.n_draws - testing.n_drawn_out - np.arange(len(new))
    ahead = ahead.clip(max(1, _LEAST_AHEAD * (len(attempt.places) + plan.n_draws)))
    paces = _BOLDNESS / np.sqrt(usual_loss * ahead)
    attempt = attempt.extended(
        blocked, new, rates[guesses.levels[new]], float(counts @ rates), paces
    )
    return np.append(rows, new), replace(
        state, proof=replace(state.proof, attempt=attempt)
    )


def _with_turns(
    state: RunState, doubts: Floats, guesses: Guesses, rows: Positions
) -> RunState:
    """Note which audit rows would have been labelled outright with these rows."""
    if not len(audit := state.audit.rows) or not len(rows):
        return state
    is_due = doubts[guesses.levels[audit]] > doubts[guesses.levels[rows[-1]]]
    is_due &= ~among(state.audit.stand_ins, state.taken())
    stand_ins = np.where(is_due, rows[-1], state.audit.stand_ins)
    return replace(state, audit=replace(state.audit, stand_ins=stand_ins))


def _rng(work: Workspace, *key: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(work.seed, spawn_key=key))
