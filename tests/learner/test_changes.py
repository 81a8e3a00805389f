"""A learner whose pool grows, or whose strategy is replaced."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import fastal
from fastal import ActiveLearner
from tests.strategies.all import ALL, name

X = np.random.default_rng(0).normal(size=(300, 4))
y = (X[:, 0] > 0).astype(int) + (X[:, 1] > 1)
every_strategy = pytest.mark.parametrize("strategy", ALL, ids=name)


def started(pool, strategy=None):
    learner = ActiveLearner(pool, strategy, random_state=0)
    learner.teach(range(40), y[:40])
    learner.skip([50, 51])
    return learner


@every_strategy
def test_a_grown_learner_is_one_made_on_the_longer_pool(strategy, tmp_path):
    learner, expected = started(X[:100], strategy), started(X, strategy)
    learner.query(5)
    learner.save(path := tmp_path / "run.json")
    learner.grow(X[:200])
    learner.grow(X)
    loaded = ActiveLearner.load(path, X, strategy=strategy, appended=True)
    for _ in range(2):
        rows = expected.query(8)
        for each in learner, loaded:
            assert_array_equal(each.query(8), rows)
        for each in learner, loaded, expected:
            each.teach(rows, y[rows])
    learner.run(y.__getitem__, budget=1, save_to=path)
    assert len(ActiveLearner.load(path, X, strategy=strategy).labels) == 57


@pytest.mark.parametrize(
    "hold", [pd.DataFrame, sp.csr_array, da.from_array, np.float32]
)
def test_the_longer_pool_may_be_in_another_container(hold):
    learner = started(X[:100])
    learner.grow(hold(X))
    assert_allclose(learner.scores(), started(hold(X)).scores())


def edited(row):
    pool = X.copy()
    pool[row, 2] += 1
    return pool


@pytest.mark.parametrize(
    "pool", [X[:99], X[100:], X[::-1], X[:, :3], edited(7), edited(51), edited(77)]
)
def test_another_pool_is_refused_and_changes_nothing(pool):
    learner = started(X[:100])
    with pytest.raises(ValueError, match="old pool with any new rows after it"):
        learner.grow(pool)
    assert_array_equal(learner.query(5), started(X[:100]).query(5))


def test_a_longer_pool_loads_only_if_it_is_declared_and_appended(tmp_path):
    started(X[:100]).save(path := tmp_path / "run.json")
    with pytest.raises(ValueError, match="appended=True"):
        ActiveLearner.load(path, X)
    for pool in X[::-1], edited(7), X[:99]:
        with pytest.raises(ValueError, match="is not the pool"):
            ActiveLearner.load(path, pool, appended=True)


@every_strategy
def test_a_new_strategy_takes_over_the_labels(strategy):
    learner = started(X, fastal.ACMS(metric="euclidean"))
    learner.query(5)
    learner.strategy = strategy
    assert_array_equal(learner.query(8), started(X, strategy).query(8))


@pytest.mark.parametrize(
    "strategy", ["margin", fastal.CoreSet, fastal.DiverseBatch("margin")]
)
def test_a_strategy_that_cannot_serve_changes_nothing(strategy):
    learner = started(da.from_array(X))
    with pytest.raises(TypeError, match="strategy"):
        learner.strategy = strategy
    assert_array_equal(learner.query(5), started(X).query(5))
