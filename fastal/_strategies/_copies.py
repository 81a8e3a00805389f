"""Telling rows from copies of those that have a label."""

import numpy as np
from numpy.typing import NDArray

from fastal._data import row_checksums
from fastal._parallel import spans
from fastal._round import Round
from fastal._validation import Positions

_BLOCK = 2048


def checksums_of(state: Round, rows: Positions) -> NDArray[np.uint64]:
    """Return a word for each row, which is equal for copies."""
    pool = state.pool
    blocks = spans(len(rows), _BLOCK if pool.is_local else max(1, len(rows)))
    words = [row_checksums(pool.take(rows[at]), len(rows[at])) for at in blocks]
    return np.concatenate([np.empty(0, np.uint64), *words])


def labeled_checksums(state: Round) -> NDArray[np.uint64]:
    """Return those of the labelled rows. Only the newly labelled are read."""
    rows, words = state.lasting.get(
        "checksums", (state.rows[:0], np.empty(0, np.uint64))
    )
    if not np.array_equal(rows, state.rows[: len(rows)]):
        words = words[:0]
    words = np.concatenate([words, checksums_of(state, state.rows[len(words) :])])
    state.lasting["checksums"] = state.rows, words
    return words


def are_fresh(state: Round, rows: Positions) -> NDArray[np.bool_]:
    """Say of each row whether it differs from the labelled rows and those before it."""
    known = labeled_checksums(state)
    words = np.concatenate([known, checksums_of(state, rows)])
    fresh = np.zeros(len(words), bool)
    fresh[np.unique(words, return_index=True)[1]] = True
    return fresh[len(known) :]
