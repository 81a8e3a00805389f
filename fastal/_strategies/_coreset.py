"""Furthest-first selection."""

from typing import Any

import numpy as np

from fastal._data import Pool
from fastal._neighbors import METRICS, NO_LISTS, Layout, Traversal, parts_of
from fastal._selection import Query
from fastal._strategies._base import Need, Strategy
from fastal._strategies._round import Round
from fastal._validation import Floats, Positions, check_choice


class CoreSet(Strategy):
    """Choose the row furthest from every labelled row, then the next furthest.

    It fits no model and ignores what the labels are. If no row has a label yet, it
    starts at the row nearest the pool's mean. A tie goes to the lowest position, so the
    seed plays no part. A row's score is its distance to the nearest labelled row.

    If the learner's estimator is a Pipeline, distances are measured after its
    transformers, which are fitted once on the whole pool without labels. With a torch
    module, they are measured at the input of its last ``Linear`` layer.

    Parameters
    ----------
    metric : {"euclidean", "cosine"}, default="euclidean"
        Under cosine, all-zero rows are offered last.

    References
    ----------
    O. Sener and S. Savarese, "Active Learning for Convolutional Neural Networks: A
    Core-Set Approach", ICLR 2018.
    """

    def __init__(self, metric: str = "euclidean") -> None:
        self.metric = metric

    def _needs(self) -> Need:
        return Need.DISTANCES | Need.EVERY_ROW

    def _check(self, pool: Pool, estimator: Any) -> None:
        check_choice(self.metric, "metric", METRICS)

    def _select(self, state: Round, query: Query) -> Positions:
        traversal = self._traversal(state)
        return traversal.pick(state.rows, query.size, query.blocked, query.n_threads)

    def _scores(self, state: Round, query: Query) -> Floats:
        scores = self._traversal(state).scores(state.rows, query.n_threads)
        scores[query.blocked] = np.nan
        return scores

    def _traversal(self, state: Round, layout: Layout = NO_LISTS) -> Traversal:
        def start() -> Traversal:
            pool = state.space or state.pool
            X = state.features() if pool.is_local or state.transformers else pool
            return Traversal(parts_of(X, self.metric, state.n_threads, layout))

        return state.per_pool((Traversal, self.metric), start)
