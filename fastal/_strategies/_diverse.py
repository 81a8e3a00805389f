"""A batch spread over another strategy's shortlist."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastal._data import Pool
from fastal._neighbors import METRICS, LocalParts, Traversal
from fastal._positions import NO_ROWS
from fastal._selection import Query
from fastal._strategies._admission import check_strategy
from fastal._strategies._base import Need, Strategy, Wrapper
from fastal._strategies._copies import are_fresh
from fastal._strategies._round import Round
from fastal._validation import Positions, check_choice, check_count

# The time to spread a batch grows with its square, so larger ones are dealt in groups.
_GROUP = 2048


class DiverseBatch(Wrapper):
    """Spread a batch over another strategy's shortlist, to avoid near-duplicates.

    The first row is that strategy's own first. Each later one is the row of the
    shortlist that is furthest from those before it. No copy of a labelled or picked row
    is offered while other rows are left. A batch of over 2,048 rows is spread in groups
    of that size, each over its own share of the shortlist.

    Distances need finite numbers: the pool's own, of which only the shortlist is read,
    or the output of a Pipeline's transformers, fitted once on the whole pool.

    Parameters
    ----------
    strategy : strategy
        Makes the shortlist, and gives the scores.
    oversample : int, default=10
        The shortlist's length in batches. With 1, the batch holds that strategy's own
        rows; more gives up score for spread.
    metric : {"euclidean", "cosine"}, default="euclidean"
        How distance is measured.

    Examples
    --------
    >>> import fastal
    >>> strategy = fastal.DiverseBatch(fastal.UncertaintySampling(), oversample=5)
    """

    def __init__(
        self, strategy: Strategy, oversample: int = 10, metric: str = "euclidean"
    ) -> None:
        self.strategy = strategy
        self.oversample = oversample
        self.metric = metric

    @property
    def _wrapped(self) -> Strategy:
        return self.strategy

    def _needs(self) -> Need:
        return Need.DISTANCES | self.strategy._needs()

    def _check(self, pool: Pool, estimator: Any) -> None:
        check_strategy(self.strategy)._check(pool, estimator)
        check_count(self.oversample, "oversample", minimum=1)
        check_choice(self.metric, "metric", METRICS)

    def _select(self, state: Round, query: Query) -> Positions:
        shortlist = self._shortlist(state, query)
        n_groups = -(-query.size // _GROUP)
        picks = np.empty(query.size, np.int64)
        for group in range(n_groups):
            rows, batch = shortlist[group::n_groups], picks[group::n_groups]
            traversal = Traversal(LocalParts(state.features_of(rows, self.metric)))
            first = np.zeros(1, np.int64)
            others = traversal.pick(first, len(batch) - 1, NO_ROWS, query.n_threads)
            batch[:] = rows[np.concatenate([first, others])]
        return picks

    def _shortlist(self, state: Round, query: Query) -> Positions:
        """Return the other strategy's best rows; copies only if there are no others."""
        n_candidates = state.pool.n_rows - len(query.blocked)
        length = min(query.size * int(self.oversample), n_candidates)
        while True:
            rows = self.strategy._select(state, replace(query, size=length))
            fresh = are_fresh(state, rows)
            if fresh.sum() >= query.size or length == n_candidates:
                break
            length = min(4 * length, n_candidates)
        short = max(0, query.size - int(fresh.sum()))
        return np.concatenate([rows[fresh], rows[~fresh][:short]])
