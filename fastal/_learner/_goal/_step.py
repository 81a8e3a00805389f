"""The next batch on the way to a proof."""

from dataclasses import replace

import numpy as np

from fastal._learner._goal._testing import Testing
from fastal._learner._goal._training import Training
from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._positions import NO_ROWS, union, without
from fastal._proof import Goal, Standing
from fastal._selection import Query
from fastal._validation import Positions, warn


def next_step(
    work: Workspace, state: RunState, goal: Goal, query: Query
) -> tuple[Positions, RunState]:
    """Return the batch, which is empty once the goal is proved, and the new state."""
    if (attempt := state.proof.attempt) and attempt.goal != goal:
        attempt = replace(attempt, goal=goal)
        state = replace(state, proof=replace(state.proof, attempt=attempt))
    if not state.has_answers(work.estimator):
        return work.strategy._select(work.round(state), query), state
    if (standing := state.standing(goal, work.pool.n_rows)).is_proved:
        return NO_ROWS.copy(), state
    if len(state.stuck) > standing.allowed:
        warn(
            f"At most {standing.allowed:,} labels may be wrong, but more rows than "
            "that are skipped or disputed, and each counts as wrong. Nothing can prove "
            "the goal until some of them are taught, or max_error is raised."
        )
    _warn_of_open_audit(state, standing)
    if attempt:
        # What has been drawn stays drawn, and is asked again until it is answered.
        again = without(attempt.rows[attempt.rows >= 0], query.blocked)[: query.size]
        if len(again):
            return _topped_up(work, state, goal, query, again)
        if not (testing := Testing(work, state, goal, query)).should_give_up():
            return testing.batch()
        state = testing.given_up()
    if (training := Training(work, state, goal, query)).should_go_on():
        return training.batch()
    return Testing(work, training.frozen(), goal, query).batch()


def _warn_of_open_audit(state: RunState, standing: Standing) -> None:
    """Say so if only an audit holds the proof up, since no query offers its rows."""
    rows = without(state.audit.rows, np.append(state.agreed.rows, state.stuck))
    if len(rows) and standing.is_proved_without(rows):
        warn(
            "The proof waits for the audit, whose rows count as wrong until they have "
            f"labels. Label those that are open ({len(rows):,}) before any others."
        )


def _topped_up(
    work: Workspace, state: RunState, goal: Goal, query: Query, rows: Positions
) -> tuple[Positions, RunState]:
    """Return rows that are asked again, and more if there is room and need."""
    if not (room := query.size - len(rows)):
        return rows, state
    rest = replace(query, size=room, blocked=union(query.blocked, rows))
    if (testing := Testing(work, state, goal, rest)).cost() < query.size / 2:
        return rows, state
    more, state = testing.batch()
    return np.append(rows, more), state
