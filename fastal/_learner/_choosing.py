"""The next batch or audit, and the random draws that they leave on record."""

from dataclasses import replace
from functools import partial

import numpy as np

from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._measure import Audit, Draws, audit_bound, audit_weights, should_draw
from fastal._positions import among, places_of, union, without
from fastal._selection import Query, select, sum_scores
from fastal._strategies import Round, Search, Strategy
from fastal._strategies._base import UNIFORM, RowwiseStrategy, equal_weights
from fastal._validation import Floats, Positions

# Keeps the audit's random numbers apart from those of every query and fit.
_AUDIT_STREAM = 1 << 20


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
) -> tuple[Positions, Audit, Draws]:
    """Return the batch, with the audit and the search's draws as it leaves them."""
    current = work.round(state)
    if is_drawing(work, state, recall):
        search = work.strategy._target()
        aim = recall or (search and search.recall) or state.draws.aim
        rows, draws = _draw(current, state.draws, query, aim)
        return rows, state.audit, draws
    return *_beside_audit(work.strategy, current, state, query), state.draws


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
    new = select(equal_weights(current), UNIFORM, query)
    return np.concatenate([rows, new]), draws.extended(blocked, new, aim)


def _beside_audit(
    strategy: Strategy, current: Round, state: RunState, query: Query
) -> tuple[Positions, Audit]:
    """Return the strategy's batch, and note which audit rows it would have held.

    Queries take the hard rows out of the pool, but not out of the audit. So an audit
    row is a sample of the unlabelled rows only until its turn in a query has come.
    """
    audit = state.audit
    if not len(audit.rows) or not strategy._needs():
        return strategy._select(current, query), audit
    is_live = ~among(audit.stand_ins, query.blocked)
    is_live &= ~among(audit.rows, state.record.skipped)
    if not len(live := audit.rows[is_live]):
        return strategy._select(current, query), audit
    blocked, spare = without(query.blocked, live), 2 + query.size // 16
    while True:
        spare = min(4 * spare, len(live))
        wider = replace(query, size=query.size + spare, blocked=blocked)
        order = strategy._select(current, wider)
        if np.count_nonzero(is_audit := among(order, live)) <= spare:
            break
    # A rowwise strategy puts the other rows in the same order either way.
    if isinstance(strategy, RowwiseStrategy):
        batch = order[~is_audit][: query.size]
    else:
        batch = strategy._select(current, query)
    turns = (~is_audit).cumsum()[is_audit].clip(max=len(batch))
    stand_ins = np.where(is_live, -1, audit.stand_ins)
    stand_ins[places_of(order[is_audit], audit.rows)] = np.append(batch, -1)[turns]
    return batch, replace(audit, stand_ins=stand_ins)


def next_audit(
    work: Workspace, state: RunState, query: Query
) -> tuple[Positions, Floats]:
    """Return further audit rows, and one over each one's chance in a single draw."""
    stream = np.random.SeedSequence(work.seed, spawn_key=[_AUDIT_STREAM])
    seed, n_drawn = int(stream.generate_state(1, np.uint64)[0]), len(state.audit.rows)
    query = replace(query, seed=seed, round_number=n_drawn)
    current, pool = work.round(state), work.pool
    is_even = (
        state.task.is_numeric or state.task.has_tags or not work.has_model(current)
    )
    if is_even or not (model := current.predictor()).has_proba:
        rows = select(equal_weights(current), UNIFORM, query)
        return rows, np.full(len(rows), pool.n_rows - len(query.blocked), float)
    size = n_drawn + query.size
    scorer = model.by_blocks(partial(audit_weights, model, size))
    scorer = replace(scorer, sampled=True, bound=audit_bound(size))
    rows = select(pool, scorer, query)
    total = sum_scores(pool, scorer, query, np.sum)
    return rows, total / scorer.score(pool.take(rows))
