"""Drawing an audit, and keeping it fair while queries go on."""

from dataclasses import replace
from functools import partial

import numpy as np

from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._measure import Audit, audit_bound, audit_weights
from fastal._positions import among, places_of, without
from fastal._selection import Query, select, sum_scores
from fastal._strategies import Round, Strategy
from fastal._strategies._base import RowwiseStrategy, at_random
from fastal._strategies._reach import draw_among
from fastal._strategies._streams import Stream
from fastal._validation import Floats, Positions

_SAMPLED_PER_ROW = 5


def beside_audit(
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
        wider = replace(query, size=query.size + spare, spare=spare, blocked=blocked)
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


def sample_for(
    work: Workspace, current: Round, blocked: Positions, n_audited: int, number: int
) -> Positions | None:
    """Return random rows that stand for all others, if that spares embedding most.

    Those that queries have embedded will not do, since they have lost their hard rows.
    """
    if not (first := current.reading.reach(0)):
        return None
    size = max(first, _SAMPLED_PER_ROW * n_audited)
    if 2 * size > work.pool.n_rows - len(blocked):
        return None
    query = Query(size, _seed(work, Stream.AUDIT_SAMPLE), number, blocked)
    return np.sort(at_random(current, query))


def _seed(work: Workspace, stream: Stream) -> int:
    seeds = np.random.SeedSequence(work.seed, spawn_key=[stream])
    return int(seeds.generate_state(1, np.uint64)[0])


def next_audit(
    work: Workspace, state: RunState, query: Query, is_even: bool
) -> tuple[Positions, Floats]:
    """Return further audit rows, and one over each one's chance in a single draw."""
    seed, n_drawn = _seed(work, Stream.AUDIT), len(state.audit.rows)
    query = replace(query, seed=seed, round_number=n_drawn)
    current, pool = work.round(state), work.pool
    is_even |= state.task.is_numeric or state.task.has_tags
    is_even = is_even or not work.can_answer(current)
    if is_even or not (model := current.predictor()).has_proba:
        rows = at_random(current, query)
        return rows, np.full(len(rows), pool.n_rows - len(query.blocked), float)
    size = n_drawn + query.size
    scorer = model.by_blocks(partial(audit_weights, model, size))
    scorer = replace(scorer, sampled=True, bound=audit_bound(size))
    some = sample_for(work, current, query.blocked, query.size, n_drawn + 1)
    if some is not None:
        rows, weights = draw_among(current, scorer, some, query)
        n_free = pool.n_rows - len(query.blocked)
        return rows, n_free * weights[some].mean() / weights[rows]
    rows = select(pool, scorer, query)
    total = sum_scores(pool, scorer, query, np.sum)
    return rows, total / scorer.score(pool.take(rows))
