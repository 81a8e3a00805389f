import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastal import NeighborCache
from fastal._neighbors import NeighborVote, _vote
from tests.neighbors.oracle import FORMS, tied_pool


@parametrize_with_checks([NeighborVote(metric="euclidean")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("train", FORMS)
@pytest.mark.parametrize("test", FORMS)
@pytest.mark.parametrize(
    ("metric", "weights"),
    [("cosine", lambda d: 1 - d), ("euclidean", lambda d: 1 / (1 + d))],
)
def test_shares_agree_with_scikit_learn(train, test, metric, weights, monkeypatch):
    monkeypatch.setattr(_vote, "_CHUNK_BYTES", 1)
    rng = np.random.default_rng(0)
    X, y = rng.random((200, 6)), rng.choice(list("cab"), 60)
    model = NeighborVote(metric=metric).fit(FORMS[train](X[:60]), y)
    rival = KNeighborsClassifier(metric=metric, weights=weights).fit(X[:60], y)
    found = model.predict_proba(FORMS[test](X))
    assert_allclose(found, rival.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("n_labeled", [1, 3, 40])
def test_ties_fall_as_in_the_cache(metric, n_labeled):
    rng = np.random.default_rng(0)
    X, y = tied_pool(rng, 400, 3, metric), rng.integers(4, size=n_labeled)
    cache = NeighborCache(X, metric=metric)
    cache.add(range(n_labeled), y)
    model = NeighborVote(metric=metric).fit(X[:n_labeled], y)
    assert_array_equal(model.predict(X[n_labeled:]), cache.predict()[n_labeled:])


def test_a_row_similar_to_nothing_is_undecided():
    model = NeighborVote().fit([[1, 0], [0, 1]], ["b", "a"])
    assert_allclose(model.predict_proba([[0, 0], [-1, -2]]), 0.5)
    assert model.predict([[0, 0], [-1, -2], [-2, -1]]).tolist() == ["b", "b", "a"]


def test_nan_is_located_among_the_new_rows():
    model = NeighborVote().fit(np.eye(3), [0, 1, 1])
    with pytest.raises(ValueError, match="NaN at row 1, column 2"):
        model.predict([[0, 0, 0], [1, 1, np.nan]])


@pytest.mark.filterwarnings("error")
def test_a_label_for_each_class_is_no_cause_for_a_warning():
    model = NeighborVote().fit(np.eye(40), np.arange(40))
    assert_array_equal(model.predict(np.eye(40)), np.arange(40))
