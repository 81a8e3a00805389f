"""Telling rows from copies of those that have a label."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._data import local_pool, row_checksums
from fastal._parallel import spans
from fastal._positions import NO_ROWS
from fastal._selection import Query, Scorer, select
from fastal._strategies._round import Round
from fastal._validation import Positions

_BLOCK = 2048


def checksums_of(state: Round, rows: Positions) -> NDArray[np.uint64]:
    """Return a word for each row, which is equal for copies."""
    pool = state.space or state.pool
    blocks = spans(len(rows), _BLOCK if pool.is_local else max(1, len(rows)))
    words = [row_checksums(pool.take(rows[at]), len(rows[at])) for at in blocks]
    return np.concatenate([np.empty(0, np.uint64), *words])


class _LabeledChecksums:
    """Follows the labelled rows, and reads only those that are new."""

    def __init__(self) -> None:
        self._known = NO_ROWS, np.empty(0, np.uint64)

    def of(self, state: Round) -> NDArray[np.uint64]:
        rows, words = self._known
        if not np.array_equal(rows, state.rows[: len(rows)]):
            words = words[:0]
        words = np.concatenate([words, checksums_of(state, state.rows[len(words) :])])
        self._known = state.rows, words
        return words


def labeled_checksums(state: Round) -> NDArray[np.uint64]:
    """Return those of the labelled rows."""
    return state.per_pool(_LabeledChecksums, _LabeledChecksums).of(state)


def are_fresh(state: Round, rows: Positions) -> NDArray[np.bool_]:
    """Say of each row whether it differs from the labelled rows and those before it."""
    known = labeled_checksums(state)
    words = np.concatenate([known, checksums_of(state, rows)])
    fresh = np.zeros(len(words), bool)
    fresh[np.unique(words, return_index=True)[1]] = True
    return fresh[len(known) :]


def first_fresh(state: Round, rows: Positions, count: int) -> Positions:
    """Return the places of the first ``count`` fresh rows, reading few others."""
    length = count + count // 8
    while (found := np.flatnonzero(are_fresh(state, rows[:length]))).size < count:
        if length >= len(rows):
            break
        length *= 4
    return found[:count]


def more_fresh(state: Round, query: Query, picks: Positions) -> Positions:
    """Return fresh ``picks`` and others from the whole pool, up to a batch."""
    pool = state.space or state.pool
    while len(picks) < query.size:
        seen = np.concatenate([labeled_checksums(state), checksums_of(state, picks)])
        scorer = Scorer(partial(_is_unseen, seen), True, 1.0, max_rows=_BLOCK)
        size = min(_BLOCK + query.size, pool.n_rows - len(query.blocked))
        rows = np.append(picks, select(pool, scorer, replace(query, size=size)))
        if len(found := rows[are_fresh(state, rows)]) == len(picks):
            break
        picks = found
    return picks[: query.size]


def _is_unseen(seen: NDArray[np.uint64], X: Any) -> NDArray[np.bool_]:
    return ~np.isin(row_checksums(X, local_pool(X).n_rows), seen)
