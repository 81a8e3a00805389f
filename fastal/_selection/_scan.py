"""A result for every row of a pool, computed in chunks."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from fastal._data import LocalPool, Pool
from fastal._parallel import map_threads, spans
from fastal._progress import Advance
from fastal._selection._query import Query, Scorer
from fastal._validation import Floats, Positions

# Up to this share of a chunk, scoring blocked rows for nothing is cheaper than
# gathering the others: through a kernel, and through any other model.
_KERNEL_WASTE, _WASTE = 7 / 8, 1 / 2


def score_all(pool: Pool, scorer: Scorer, query: Query) -> Floats:
    """Return every row's score, and NaN where it is blocked."""
    scan = partial(_score_part, scorer, query)
    found = pool.map_parts(scan, scorer.threads(query.n_threads), query.progress)
    return found[0] if len(found) == 1 else np.concatenate(found)


def map_rows(pool: Pool, scorer: Scorer, width: int, n_threads: int) -> Floats:
    """Return ``width`` numbers for every row, from a scorer that gives that many."""
    scan = partial(_map_part, scorer, width)
    found = pool.map_parts(scan, scorer.threads(n_threads), False)
    return found[0] if len(found) == 1 else np.vstack([np.empty((0, width)), *found])


def map_blocks(
    pool: Pool, scorer: Scorer, n_threads: int, progress: bool | None = False
) -> list[Any]:
    """Return whatever the scorer gives for each block of rows, in order."""
    scan = partial(_blocks, scorer)
    found = pool.map_parts(scan, scorer.threads(n_threads), progress)
    return [block for blocks in found for block in blocks]


def sum_scores(
    pool: Pool, scorer: Scorer, query: Query, tally: Callable[[Floats], Any]
) -> Any:
    """Return the sum of ``tally(scores)`` over the blocks, without the blocked rows."""
    scan = partial(_sum_part, scorer, query, tally)
    return sum(pool.map_parts(scan, scorer.threads(query.n_threads), query.progress))


def score_span(
    scorer: Scorer, part: LocalPool, start: int, span: slice, blocked: Positions
) -> Floats:
    """Return a span's scores. Those at the ``blocked`` offsets may be anything."""
    n_rows = span.stop - span.start
    if not len(blocked):
        return scorer(part, span, start)
    if len(blocked) <= n_rows * (_KERNEL_WASTE if scorer.concurrent else _WASTE):
        # A row may be blocked because the model refuses it. If the fault lies
        # elsewhere, it comes again below.
        with suppress(Exception):
            return scorer(part, span, start)
    # The selection passes over the lowest scores fastest.
    scores = np.full(n_rows, scorer.limits[0])
    if len(rows := np.delete(np.arange(n_rows), blocked)):
        scores[rows] = scorer(part, rows + span.start, start)
    return scores


def _blocks(
    scorer: Scorer, part: LocalPool, start: int, n_threads: int, advance: Advance
) -> list[Any]:
    def block(span: slice) -> Any:
        found = scorer.apply(part, span, start)
        advance(span.stop - span.start)
        return found

    return map_threads(block, _chunks(part, scorer, n_threads), n_threads)


def _chunks(part: LocalPool, scorer: Scorer, n_threads: int) -> Sequence[slice]:
    return spans(part.n_rows, scorer.chunk_rows(part, part.n_rows, n_threads))


def _score_part(
    scorer: Scorer,
    query: Query,
    part: LocalPool,
    start: int,
    n_threads: int,
    advance: Advance,
) -> Floats:
    scores = np.empty(part.n_rows)
    lowest, highest = scorer.limits

    def fill(span: slice) -> None:
        block, blocked = scores[span], query.blocked_offsets(start, span)
        block[:] = score_span(scorer, part, start, span, blocked)
        allowed = (block >= lowest) & (block <= highest)
        allowed[blocked], block[blocked] = True, np.nan
        if not allowed.all():
            index = int(allowed.argmin())
            raise scorer.refusal(start + span.start + index, block[index])
        advance(len(block))

    map_threads(fill, _chunks(part, scorer, n_threads), n_threads)
    return scores


def _sum_part(
    scorer: Scorer,
    query: Query,
    tally: Callable[[Floats], Any],
    part: LocalPool,
    start: int,
    n_threads: int,
    advance: Advance,
) -> Any:
    def add(span: slice) -> Any:
        blocked = query.blocked_offsets(start, span)
        scores = score_span(scorer, part, start, span, blocked)
        advance(len(scores))
        return tally(np.delete(scores, blocked))

    return sum(map_threads(add, _chunks(part, scorer, n_threads), n_threads))


def _map_part(
    scorer: Scorer,
    width: int,
    part: LocalPool,
    start: int,
    n_threads: int,
    advance: Advance,
) -> Floats:
    results = np.empty((part.n_rows, width))

    def fill(span: slice) -> None:
        results[span] = scorer.apply(part, span, start)

    map_threads(fill, _chunks(part, scorer, n_threads), n_threads)
    return results
