"""With an embedder, the few rows that a sampling strategy looks at."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastal._selection import Query
from fastal._strategies._round import Round
from fastal._validation import Floats, Positions

_OVERSAMPLE, _STREAM = 4, 18


def candidates(state: Round, query: Query, size: int) -> Positions | None:
    """Return up to ``size`` sorted rows to choose from; None if no row is embedded."""
    if not (reach := state.reading.reach(len(state.rows))):
        return None
    count = max(reach - len(state.rows), _OVERSAMPLE * query.size)
    rows = state.reading.first_rows(count, query.blocked)
    if len(rows) > size:
        rows = state.rng(_STREAM).choice(rows, size, replace=False)
    readable = rows[~state.reading.unreadable(rows)]
    return np.sort(readable if len(readable) >= query.size else rows)


class Strata(NamedTuple):
    """A sample from which rows are taken, and one that shows the rest of the pool.

    Labelling takes the doubtful rows out of the first, which then flatters the pool.
    """

    rows: Positions
    is_offered: NDArray[np.bool_]
    #: How many of the pool's rows each one stands for.
    weights: Floats


def strata(state: Round, size: int) -> Strata | None:
    """Return up to ``size`` unlabelled rows in random order, if rows are embedded."""
    if not (reach := state.reading.reach(len(state.rows))):
        return None
    n_left = state.pool.n_rows - len(state.rows)
    rows = state.reading.first_rows(2 * reach - len(state.rows), np.sort(state.rows))
    n_offered = n_left if len(rows) == n_left else len(rows) - reach // 2
    at = np.sort(state.rng(_STREAM).permutation(len(rows))[:size])
    is_offered = at < n_offered
    n_taken = np.bincount(is_offered, minlength=2).clip(1)
    weights = np.array([n_left - n_offered, n_offered]) / n_taken
    return Strata(rows[at], is_offered, weights[is_offered.astype(int)])
