"""A cold start from typical rows."""

import heapq
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from fastal._data import Pool
from fastal._neighbors import METRICS, HostSpace
from fastal._selection import Query
from fastal._strategies._base import Need, Strategy, at_random
from fastal._strategies._reach import candidates
from fastal._strategies._round import Round
from fastal._validation import Floats, Positions, check_choice

_SAMPLE = 2048
# Beyond this many, a sample has too few rows around each pick to tell what is typical.
_PICKS_PER_SAMPLE = 256
_NEIGHBORS = 20
# Distances count up to a multiple of their median, so that outliers cannot rule, or up
# to a high quantile, so that one tight group of most rows cannot either.
_REACH, _FAR = 4, 0.95


class TypicalSampling(Strategy):
    """Choose typical rows of the regions that have no label yet.

    It fits no model and ignores what the labels are, so it suits the first batches of
    a run. A row's score is how much nearer to a labelled row it would bring the other
    rows, times how densely its 20 nearest neighbours lie. Each pick counts as labelled
    for the next.

    It works on a random sample of 2,048 candidates, new in each round, so its cost
    does not grow with the pool. Rows outside the sample score 0. Distances need finite
    numbers: the pool's own, or the output of a Pipeline's transformers, fitted once on
    the whole pool.

    Parameters
    ----------
    metric : {"euclidean", "cosine"}, default="euclidean"
        How distance is measured. Use "cosine" for documents.

    Notes
    -----
    Two rules keep outliers from winning. Distances are capped at four times their
    median, or at their 95th percentile if that is more. And a row's gain is multiplied
    by ``s / (s + d)``, where ``d`` is its mean distance to its 20 nearest neighbours
    and ``s`` is the median of ``d``. In a sample of under 200 rows, a tenth of them
    count as neighbours. After 256 picks, a new sample is drawn.
    """

    def __init__(self, metric: str = "euclidean") -> None:
        self.metric = metric

    def _needs(self) -> Need:
        return Need.DISTANCES

    def _check(self, pool: Pool, estimator: Any) -> None:
        check_choice(self.metric, "metric", METRICS)

    def _select(self, state: Round, query: Query) -> Positions:
        picks = np.empty(0, np.int64)
        while left := query.size - len(picks):
            sample, coverage = self._survey(state, query, picks)
            found = list(islice(coverage.picks(), min(left, _PICKS_PER_SAMPLE)))
            picks = np.concatenate([picks, sample[found]])
        return picks

    def _scores(self, state: Round, query: Query) -> Floats:
        sample, coverage = self._survey(state, query, np.empty(0, np.int64))
        scores = np.zeros(state.pool.n_rows)
        scores[sample] = [coverage.score(row) for row in range(len(sample))]
        scores[query.blocked] = np.nan
        return scores

    def _survey(
        self, state: Round, query: Query, picks: Positions
    ) -> tuple[Positions, "_Coverage"]:
        blocked = np.sort(np.concatenate([query.blocked, picks]), kind="stable")
        size = min(_SAMPLE, state.pool.n_rows - len(blocked))
        number = query.round_number + len(picks)
        draw = replace(
            query, size=size, round_number=number, blocked=blocked, progress=False
        )
        wanted = replace(draw, size=min(query.size, size))
        if (sample := candidates(state, wanted, size)) is None:
            sample = at_random(state, draw)
        rows = np.concatenate([sample, state.rows, picks])
        features = state.features_of(rows, self.metric)
        return sample, _Coverage(features, len(sample), query.n_threads)


class _Coverage:
    """How far the first ``size`` rows are from the others, which have labels."""

    def __init__(self, features: HostSpace, size: int, n_threads: int) -> None:
        sample, labeled = np.arange(size), np.arange(size, len(features))
        self._distances = np.empty((size, size))
        spreads = np.empty(size)
        k = max(1, min(_NEIGHBORS, size // 10))

        # The cosine of a row with its own copy may round to just under 1.
        noise = 0 if features.euclidean else 16 * np.finfo(features.dtype).eps

        def distances(keys: Any) -> Floats:
            block = features.distances(keys)
            block[block < noise] = 0
            return block

        def keep(span: slice, keys: Any, _: Any) -> None:
            block = distances(keys)
            # A row is no evidence of its own typicality.
            np.fill_diagonal(block[:, span], np.inf)
            self._distances[span] = block
            nearest = np.sort(np.partition(block, k - 1)[:, :k])
            spreads[span] = nearest.mean(axis=1)

        features.scan(sample, features.panel(sample), keep, n_threads)
        (usual,) = _quantiles(spreads, 0.5)
        self._densities = usual / (usual + spreads)
        self._blank = set(features.blank.tolist())
        median, far = _quantiles(self._distances[:64], 0.5, _FAR)
        self._gaps = np.full(size, max(_REACH * median, far))
        if len(labeled):
            keys = features.best_keys(sample, features.panel(labeled), n_threads)
            np.minimum(self._gaps, distances(keys), out=self._gaps)

    def score(self, row: int) -> float:
        """Return what labelling this row would gain; all-zero rows come last."""
        if row in self._blank:
            return -1.0
        gain = np.maximum(self._gaps - self._distances[row], 0).sum()
        return float(gain * self._densities[row])

    def picks(self) -> Iterator[int]:
        """Yield the best row, count it as labelled, and go on."""
        # Scores only fall, so one that still leads when brought up to date is the best.
        heap = list(map(self._key, range(len(self._gaps))))
        heapq.heapify(heap)
        while heap:
            row = heap[0][-1]
            current = self._key(row)
            heapq.heapreplace(heap, current)
            if heap[0] == current:
                yield heapq.heappop(heap)[-1]
                np.minimum(self._gaps, self._distances[row], out=self._gaps)
                self._gaps[row] = 0

    def _key(self, row: int) -> tuple[float, bool, int]:
        # Of rows that gain nothing, a new one is better than a copy of a labelled one.
        return -self.score(row), self._gaps[row] == 0, row


def _quantiles(distances: Floats, *shares: float) -> Floats:
    """Return quantiles of the distances between rows that differ."""
    telling = distances[(distances > 0) & (distances < np.inf)]
    return np.quantile(telling, shares) if len(telling) else np.ones(len(shares))
