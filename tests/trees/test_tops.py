"""Ceilings on a forest's variance, and the queries that they shorten."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

import fastal
from fastal._data import local_pool
from fastal._forest._tops import Tops
from fastal._models import as_model
from fastal._selection import Query, select, select_by

RNG = np.random.default_rng(0)
X = RNG.normal(size=(12_000, 5))
GAPS = np.where(RNG.random(X.shape) < 0.1, np.nan, X)
TARGETS = {
    "skewed": np.exp(2 * X[:, 0]) + X[:, 1],
    "noise": RNG.normal(size=len(X)),
    "two values": 1.0 * (RNG.random(len(X)) < 0.5),
    "far from 0": 1e9 + X[:, 0],
}
CONTAINERS = {"array": np.asarray, "frame": pd.DataFrame, "csr": sp.csr_array}


def fitted(target, n_trees=4, kind=ExtraTreesRegressor, rows=X):
    return kind(n_trees, random_state=0).fit(rows[:500], TARGETS[target][:500])


@settings(max_examples=15)
@given(
    st.sampled_from(list(TARGETS)),
    st.sampled_from([ExtraTreesRegressor, RandomForestRegressor]),
    st.integers(2, 6),
    st.sampled_from([1e-170, 1.0, 1e140]),
    st.integers(0, 400),
)
def test_no_variance_passes_its_ceiling(target, kind, n_trees, scale, size):
    forest = as_model(fitted(target, n_trees, kind, GAPS)).forest
    forest = forest.with_values(lambda values: values * scale)
    ceilings = Tops(forest).ceilings(min(size, forest.n_splits), GAPS)
    assert (forest.reduce(GAPS, "variance") <= ceilings).all()


def test_a_small_top_rules_out_most_rows():
    forest = as_model(fitted("skewed")).forest
    tops, bar = Tops(forest), np.sort(forest.reduce(X, "variance"))[-20]
    assert tops.sizes[0] <= forest.n_splits / 10
    assert (tops.ceilings(tops.sizes[0], X) >= bar).mean() < 0.05


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("target", TARGETS)
def test_the_batch_is_that_of_a_full_scan(target, container, isa):
    scorer = as_model(fitted(target)).scorer("variance", sampled=False)
    scorer = pickle.loads(pickle.dumps(replace(scorer, max_rows=3_000)))
    query = Query(30, 0, blocked=np.arange(0, len(X), 9), n_threads=2)
    for rows in X, np.tile(X[-50:], (240, 1)), np.tile(X[-1], (len(X), 1)):
        pool = local_pool(CONTAINERS[container](rows))
        expected = select_by(scorer.score(rows), query)
        assert np.array_equal(select(pool, scorer, query), expected)


def test_the_default_committee_gives_the_top_of_its_scores():
    strategy = fastal.QueryByCommittee()
    learner = fastal.ActiveLearner(GAPS, strategy, task="regression", random_state=0)
    learner.teach(np.arange(600), TARGETS["skewed"][:600])
    scores = learner.scores()
    assert np.array_equal(scores[learner.query(25)], -np.sort(-scores)[:25])


def test_a_bad_cell_is_named_until_its_row_is_skipped():
    rows, forest = X.copy(), ExtraTreesRegressor(4, random_state=0)
    rows[7_000, 4] = np.inf
    strategy = fastal.QueryByCommittee("own")
    learner = fastal.ActiveLearner(rows, strategy, estimator=forest, task="regression")
    learner.teach(np.arange(500), TARGETS["skewed"][:500])
    with pytest.raises(ValueError, match="Row 7000 of X has inf in column 4"):
        learner.query(5)
    learner.skip([7_000])
    assert len(learner.query(5)) == 5
