"""Variants of Bootstrap-LV, for PETs on two classes of which 1 is the rarer."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.neighbors import NearestNeighbors

import fastal
from benchmarks.reproduce._data import embed
from fastal._round import Round
from fastal._selection import Query
from fastal._strategies import Need, Strategy
from fastal._validation import Floats, Positions


class Evidence:
    """What a round knows of each row of the pool."""

    def __init__(self, state: Round) -> None:
        self._state, self._X = state, state.pool.whole()
        options = state.estimator.get_params() | {"n_jobs": 1}
        self._bag = fastal.BaggedPETClassifier(10, state.rng(), **options)
        self._bag.fit(self._X[state.rows], state.labels)

    @cached_property
    def variance(self) -> Floats:
        """Bootstrap-LV's score."""
        return self._bag.local_variance(self._X, majority=self._state.majority())

    @cached_property
    def mean(self) -> Floats:
        """The committee's mean probability of class 1."""
        return self._bag.predict_proba(self._X)[:, -1]

    @property
    def uncertainty(self) -> Floats:
        """WUS's weight, from the committee's mean."""
        return np.minimum(self.mean, 1 - self.mean)

    @property
    def gap(self) -> Floats:
        """How far the tree is from the committee: an estimate of its BMAE."""
        return np.abs(self._state.fitted().predict_proba(self._X)[:, -1] - self.mean)

    @property
    def density(self) -> Floats:
        """The rank, from 0 to 1, of the nearness to the 10th nearest of 500 rows."""
        lasting = self._state.lasting
        if "density" not in lasting:
            points = _points(self._state)
            search = NearestNeighbors(n_neighbors=10, algorithm="brute")
            distances, _ = search.fit(points[:500]).kneighbors(points)
            lasting["density"] = rankdata(-distances[:, -1]) / len(points)
        return lasting["density"]


class Reweighted(Strategy):
    """Sample by any weight; with ``oversample``, spread a longer draw."""

    def __init__(
        self, weight: Callable[[Evidence], Floats], oversample: int = 1
    ) -> None:
        self.weight = weight
        self.oversample = oversample

    def _scores(self, state: Round, query: Query) -> Floats:
        scores = self.weight(Evidence(state))
        scores[query.blocked] = np.nan
        return scores

    def _needs(self) -> Need:
        return Need.LABELS

    def _select(self, state: Round, query: Query) -> Positions:
        scores = self._scores(state, query)
        free = np.flatnonzero(~np.isnan(scores))
        size = min(self.oversample * query.size, len(free))
        # The floor lets rows of weight 0 fill the last batches.
        drawn = free[
            fastal.weighted_sample(
                scores[free] + 1e-100, size, random_state=state.rng(4), n_jobs=1
            )
        ]
        if size == query.size:
            return drawn
        return drawn[fastal.furthest_first(_points(state)[drawn], query.size, n_jobs=1)]


class TypicalStart(Strategy):
    """``TypicalSampling`` on a table of codes, by way of its one-hot form."""

    def _scores(self, state: Round, query: Query) -> Floats:
        return self._learner(state).scores()

    def _needs(self) -> Need:
        return Need.LABELS

    def _select(self, state: Round, query: Query) -> Positions:
        return self._learner(state).query(query.size)

    def _learner(self, state: Round) -> fastal.ActiveLearner:
        options = {"random_state": state.seed, "n_jobs": 1}
        return fastal.ActiveLearner(_points(state), fastal.TypicalSampling(), **options)


def _points(state: Round) -> Any:
    if "points" not in state.lasting:
        categorical = state.estimator.categorical_features
        state.lasting["points"] = embed(state.pool.whole(), categorical)
    return state.lasting["points"]


IDEAS = {
    "30 members": fastal.BootstrapLV(30),
    "square root of the variance": Reweighted(lambda row: row.variance**0.5),
    "square of the variance": Reweighted(lambda row: row.variance**2),
    "variance times uncertainty": Reweighted(
        lambda row: row.variance * row.uncertainty
    ),
    "variance times density": Reweighted(lambda row: row.variance * row.density),
    "diverse batch": Reweighted(lambda row: row.variance, oversample=2),
    "gap between tree and committee": Reweighted(lambda row: row.gap),
    "probability of the rare class": Reweighted(lambda row: row.mean),
}
