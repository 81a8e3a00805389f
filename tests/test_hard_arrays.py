"""Every public entry, on arrays as awkward as users may hold them."""

import re
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from sklearn.ensemble import RandomForestClassifier

import fastal
from tests.arrays import LAYOUTS, SPARSE
from tests.strategies.all import ALL, BY_BATCH, BY_DISTANCE, name


def labels_for(X):
    return np.arange(X.shape[0]) % 3


def pet(X, clean):
    return fastal.PETClassifier().fit(X, labels_for(X)).predict_proba(X)


def bagged(X, clean):
    model = fastal.BaggedPETClassifier(3, random_state=0)
    return model.fit(X, labels_for(X)).local_variance(X)


def compiled(X, clean):
    forest = RandomForestClassifier(2, random_state=0).fit(clean, labels_for(clean))
    proba = fastal.compile_trees(forest).predict_proba(X)
    assert_array_equal(proba, forest.predict_proba(clean))
    return proba


def cache(X, clean):
    neighbors = fastal.NeighborCache(X, metric="euclidean")
    neighbors.add(range(0, len(clean), 2), labels_for(X)[::2])
    return np.column_stack([neighbors.confidence(2), neighbors.predict()])


def furthest(X, clean):
    return fastal.furthest_first(X, len(clean[1:]), selected=[0])


def learn(strategy, X, clean):
    learner = fastal.ActiveLearner(X, strategy, random_state=0)
    known = len(clean) // 2
    learner.teach(range(known), labels_for(X)[:known])
    rows = learner.query(len(clean))
    assert sorted(rows) == list(range(known, len(clean)))
    return np.sort(rows) if has_ties(clean, strategy) else rows


def has_ties(clean, strategy):
    """Distances that are equal on paper may differ by rounding, and rank either way."""
    if not hasattr(strategy, "metric"):
        return False
    distances = np.sort(np.append(pdist(clean, strategy.metric), 0))
    return not (np.diff(distances) > 1e-6 * max(1, distances[-1])).all()


ENTRIES = {entry.__name__: entry for entry in (pet, bagged, compiled, cache, furthest)}
ENTRIES |= {name(strategy): partial(learn, strategy) for strategy in ALL}
every_entry = pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)


@st.composite
def pools(draw):
    """Draw a clean array, and the same values held in another way."""
    shape = draw(st.sampled_from([1, 2, 3, 17, 70])), draw(st.integers(1, 4))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    # A spread of 1 makes a constant pool.
    clean = rng.integers(draw(st.sampled_from([1, 2, 100])), size=shape).astype(float)
    hold = draw(st.sampled_from(LAYOUTS + SPARSE))
    narrow = [] if hold in SPARSE else ["f2", "i1", "u8", "g"]
    dtype = draw(st.sampled_from(["f4", "f8", *narrow]))
    if dtype == "f8":
        clean += draw(st.sampled_from([0, -1e9, 1e15]))
    return clean, hold(clean.astype(dtype))


@every_entry
@settings(max_examples=settings().max_examples // 2)
@given(pools())
def test_any_array_gives_the_clean_result(entry, pool):
    clean, held = pool
    assert_allclose(entry(held, clean), entry(clean, clean), rtol=1e-5)


@pytest.mark.parametrize("strategy", BY_DISTANCE + BY_BATCH, ids=name)
@pytest.mark.parametrize("hold", LAYOUTS + SPARSE)
def test_distances_without_ties_give_the_clean_order(strategy, hold):
    clean = np.random.default_rng(0).normal(size=(30, 4)).astype("f4").astype(float)
    assert not has_ties(clean, strategy)
    expected = learn(strategy, clean, clean)
    assert_array_equal(learn(strategy, hold(clean.astype("f4")), clean), expected)
    assert (learn(strategy, clean * [1, 9, 1, 1], clean) != expected).any()


def outcome(entry, X, clean):
    try:
        return entry(X, clean)
    except ValueError as error:
        return str(error).lower()


@every_entry
@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan, 1e300])
def test_extreme_values_give_an_answer_or_their_cause(entry, value):
    clean = np.random.default_rng(0).random((40, 2))
    X = clean.copy()
    X[::3] = value
    if entry is compiled and np.isnan(value):
        clean = X
    result = outcome(entry, X, clean)
    if isinstance(result, str):
        assert re.search("inf|nan|too large|too extreme", result)
    else:
        assert np.isfinite(result).all()


@every_entry
@pytest.mark.parametrize("shape", [(0, 3), (5, 0)])
def test_no_rows_or_columns_give_an_answer_or_their_cause(entry, shape):
    X = np.empty(shape)
    result = outcome(entry, X, X)
    if isinstance(result, str):
        assert re.search("0 (sample|feature|row)|no row|one column", result)
    else:
        assert len(result) <= len(X)
