"""The next batch, and the random draws that it leaves on record."""

from dataclasses import replace

import numpy as np

from fastal._learner._auditing import beside_audit
from fastal._learner._goal import next_step
from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._measure import Draws, should_draw
from fastal._positions import among, union, without
from fastal._selection import Query
from fastal._strategies import Round, Search
from fastal._strategies._base import at_random
from fastal._validation import Positions


def search_of(work: Workspace, state: RunState) -> Search | None:
    """Return what the strategy looks for, if that has a recall."""
    return None if state.task.is_numeric else work.strategy._target()


def is_drawing(work: Workspace, state: RunState, recall: float | None) -> bool:
    """Say whether a search has run dry, so that rows are drawn at random."""
    if (search := search_of(work, state)) is None:
        return False
    labels, draws, goal = state.training, state.draws, recall or search.recall
    hits = state.task.hits(labels.labels, search.target)
    drawn = among(labels.rows, draws.rows[draws.drawn])
    # The order of the labels that a learner starts with tells nothing of the yield.
    start = 0 if goal else labels.n_first
    return should_draw(hits, drawn, start, work.pool.n_rows - len(state.taken()), goal)


def next_batch(
    work: Workspace, state: RunState, query: Query, recall: float | None
) -> tuple[Positions, RunState]:
    """Return the batch, and the state with its draws on record."""
    if (goal := work.strategy._goal()) is not None:
        return next_step(work, state, goal, query)
    current = work.round(state)
    if is_drawing(work, state, recall):
        search = work.strategy._target()
        aim = recall or (search and search.recall) or state.draws.aim
        rows, draws = _draw(current, state.draws, query, aim)
        return rows, replace(state, draws=draws)
    rows, audit = beside_audit(work.strategy, current, state, query)
    return rows, state if audit is state.audit else replace(state, audit=audit)


def _draw(
    current: Round, draws: Draws, query: Query, aim: float
) -> tuple[Positions, Draws]:
    """Return the draws that wait for a label, and then new ones."""
    # Rows that earlier draws passed over can only be read, and come first too.
    rows = without(draws.rows, query.blocked)[: query.size]
    if not (size := query.size - len(rows)):
        return rows, draws
    blocked = union(query.blocked, draws.rows)
    query = replace(query, size=size, blocked=blocked)
    new = at_random(current, query)
    return np.concatenate([rows, new]), draws.extended(blocked, new, aim)
