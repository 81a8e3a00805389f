"""Neither a column's offset nor the scale of shares changes a PET."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier

import fastal
from fastal import PETClassifier, reference
from fastal._forest._ranks import ranks
from tests.data import table
from tests.trees.pets import each_model

CONTAINERS = [
    np.asarray,
    np.asfortranarray,
    sp.csr_array,
    lambda X: pd.DataFrame(X).assign(text="same").rename(columns=str),
    lambda X: pl.DataFrame(X).with_columns(whole=1),
]


def seconds(n_rows=600):
    """Return whole numbers with gaps, and labels that two of the columns decide."""
    rng = np.random.default_rng(0)
    X = rng.integers(1, 500, (n_rows, 4)).astype(float)
    y = (X[:, 1] > 250) ^ (X[:, 3] > 400)
    X[rng.random(X.shape) < 0.03] = np.nan
    return X, y


@each_model
@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1), (-1.7e12, 1), (48, 2**-30)])
def test_an_offset_changes_nothing(model, container, offset, unit):
    X, y = seconds()
    expected = clone(model).fit(X[:300], y[:300]).predict_proba(X)
    X[:, 1::2] = X[:, 1::2] * unit + offset
    model = clone(model).fit(container(X[:300]), y[:300])
    for fitted in model, fastal.compile_trees(model):
        for copy in fitted, pickle.loads(pickle.dumps(fitted)):
            assert_allclose(copy.predict_proba(container(X)), expected, atol=1e-12)


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("share_of_zeros", [0, 0.3, 0.9])
def test_far_clusters_and_zeros_equal_the_twin(container, share_of_zeros):
    rng = np.random.default_rng(1)
    X = rng.integers(0, 90, (900, 2)) + rng.choice([-(10**12), 17 * 10**8], (900, 2))
    X[rng.random(X.shape) < share_of_zeros] = 0
    y, weights = X[:, 0] % 100 > 40, rng.integers(3, size=600)
    expected = reference.PETClassifier().fit(X[:600], y[:600], weights)
    tree = PETClassifier().fit(container(X[:600]), y[:600], weights)
    assert_allclose(tree.predict_proba(container(X)), expected.predict_proba(X))
    assert tree.score(container(X), y) > 0.97


@pytest.mark.parametrize("strategy", [fastal.BootstrapLV(), fastal.QueryByCommittee()])
def test_an_offset_changes_no_committee(strategy):
    X, y = seconds(3000)
    scores = []
    for rows in X, X + 1.7e9:
        learner = fastal.ActiveLearner(rows, strategy, random_state=0)
        learner.teach(range(200), y[:200])
        scores.append(learner.scores())
    assert_array_equal(*scores)


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_infinity_is_refused_among_large_values(container):
    X, y = seconds()
    tree = PETClassifier().fit(X + 1.7e9, y)
    X[5, 1] = 1e39
    for call in tree.predict, lambda rows: tree.fit(rows, y):
        with pytest.raises(ValueError, match="infinity or a value too large"):
            call(container(X + 1.7e9))


@pytest.mark.parametrize("kind", [PETClassifier, reference.PETClassifier])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("choices", [[1], [0, 1], [0, 1, 2, 7]])
def test_shares_act_as_their_counts(kind, dtype, choices):
    X, y = table(200)
    counts = np.random.default_rng(0).choice(choices, 200)
    shares = (counts / counts.sum()).astype(dtype)
    assert_array_equal(
        kind().fit(X, y, shares).predict_proba(X),
        kind().fit(X, y, counts).predict_proba(X),
    )


@pytest.mark.parametrize("kind", [PETClassifier, reference.PETClassifier])
def test_other_shares_count_once_on_average(kind):
    X, y = table(200)
    weights = np.random.default_rng(0).random(200)
    assert_allclose(
        kind().fit(X, y, weights / weights.sum()).predict_proba(X),
        kind().fit(X, y, weights / weights.mean()).predict_proba(X),
    )


def test_it_can_be_boosted():
    X, y = table(200)
    boosted = AdaBoostClassifier(PETClassifier(20), n_estimators=10).fit(X, y)
    assert boosted.score(X, y) > PETClassifier(20).fit(X, y).score(X, y)


@given(
    st.lists(st.floats(-1e30, 1e30), min_size=1, max_size=20),
    st.lists(st.floats(), max_size=20),
)
def test_ranks_equal_a_search(cuts, others):
    cuts = np.unique(cuts)
    values = np.concatenate([cuts, np.nextafter(cuts, np.inf), others])[::-1]
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32)
    places = cuts.searchsorted(values) - cuts.searchsorted(0)
    expected = np.where(np.isfinite(rounded), places, rounded)
    assert_array_equal(ranks(values, cuts), expected)
