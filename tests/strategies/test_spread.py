"""DiverseBatch and TypicalSampling."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fastal
import fastal.reference
from fastal import ActiveLearner, DiverseBatch, TypicalSampling, UncertaintySampling
from tests.data import table, taught
from tests.strategies.all import BY_BATCH, name

X, y = table()


def test_two_tight_uncertain_groups_give_one_row_each():
    noise = np.random.default_rng(0).normal(0, 1e-3, (16, 2))
    groups = np.repeat([[0.0, 5], [0.01, -5]], 8, axis=0) + noise
    pool = np.vstack([[[-3, 0], [3, 0]], groups])

    def sides(strategy):
        learner = taught(pool, [0, 1], strategy, 2, estimator=LogisticRegression())
        return set(np.sign(pool[learner.query(2), 1]))

    assert sides(UncertaintySampling()) == {1}
    assert sides(DiverseBatch(UncertaintySampling())) == {-1, 1}


@given(size=st.integers(1, 30), oversample=st.integers(1, 25))
def test_a_diverse_batch_is_furthest_first_on_the_shortlist(size, oversample):
    shortlist = taught(X, y).query(size * oversample)
    others = fastal.reference.furthest_first(X[shortlist], size - 1, selected=[0])
    strategy = DiverseBatch(fastal.BootstrapLV(), oversample)
    assert_array_equal(taught(X, y, strategy).query(size), shortlist[[0, *others]])


def test_a_diverse_batch_checks_its_strategy_at_once():
    with pytest.raises(ValueError, match="measure"):
        ActiveLearner(X, DiverseBatch(UncertaintySampling("wrong")))


@pytest.mark.parametrize(
    "strategy", [DiverseBatch(fastal.RandomSampling()), TypicalSampling()], ids=name
)
def test_distances_are_taken_after_the_transformers(strategy):
    first_two = FunctionTransformer(lambda rows: rows[:, :2])
    estimator = make_pipeline(first_two, LogisticRegression())
    rows = taught(X, y, strategy, estimator=estimator).query(9)
    assert_array_equal(rows, taught(X[:, :2], y, strategy).query(9))


@pytest.mark.parametrize("strategy", BY_BATCH, ids=name)
def test_dask_gives_the_same_batch(strategy):
    rows = taught(da.from_array(X, 170), y, strategy).query(9)
    assert_array_equal(rows, taught(X, y, strategy).query(9))


def blobs_and_outliers(sizes, n_features, seed):
    centers = 12 * np.eye(len(sizes), max(n_features, len(sizes)))
    pool, blob = make_blobs(sizes, centers=centers, random_state=seed)
    far = np.random.default_rng(seed).normal(0, 300, (12, pool.shape[1]))
    between = centers.mean(axis=0)
    return np.vstack([pool, far, between]), np.r_[blob, [-1] * 13], centers


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_features", [2, 16])
@pytest.mark.parametrize("sizes", [[450, 50], [200, 120, 80], [60] * 5, [900] * 3])
def test_one_central_row_of_each_blob_and_no_outlier(sizes, n_features, seed):
    pool, blob, centers = blobs_and_outliers(sizes, n_features, seed)
    rows = ActiveLearner(pool, TypicalSampling(), random_state=seed).query(30)
    first = rows[: len(sizes)]
    assert sorted(blob[first]) == list(range(len(sizes)))
    assert (blob[rows] >= 0).all()
    offsets = np.linalg.norm(pool - centers[blob], axis=1)
    assert (offsets[first] < np.median(offsets)).all()


def test_regions_with_a_label_wait():
    pool, blob, _ = blobs_and_outliers([300, 200, 60, 60], 4, 0)
    learner = ActiveLearner(pool, TypicalSampling(), random_state=0)
    learner.teach([np.argmax(blob == 0), np.argmax(blob == 1)], ["a", "a"])
    assert sorted(blob[learner.query(2)]) == [2, 3]


def test_typical_scores_are_gain_times_density():
    distances = cdist(X[40:], X[40:])
    np.fill_diagonal(distances, np.inf)
    spreads = np.sort(distances)[:, :20].mean(axis=1)
    density = np.median(spreads) / (np.median(spreads) + spreads)
    gains = np.maximum(cdist(X[40:], X[:40]).min(axis=1) - distances, 0).sum(axis=1)
    learner = taught(X, y, TypicalSampling())
    assert_allclose(learner.scores()[40:], gains * density, atol=1e-9)


def test_a_batch_larger_than_the_sample_is_full():
    pool = table(2_300)[0]
    rows = ActiveLearner(pool, TypicalSampling(), random_state=0).query(2_200)
    assert len(set(rows)) == 2_200


def test_empty_documents_are_not_typical():
    pool = np.vstack([np.zeros((50, 6)), X[:20]])
    rows = ActiveLearner(pool, TypicalSampling("cosine"), random_state=0).query(70)
    assert (rows[:20] >= 50).all()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("metric", "width"), [("euclidean", 0.1), ("cosine", 0)])
def test_a_tight_majority_does_not_hide_the_other_groups(metric, width, seed):
    rng = np.random.default_rng(seed)
    idle = rng.normal(size=10) + width * rng.normal(size=(1500, 10))
    busy, groups = make_blobs(500, 10, centers=5, random_state=seed)
    pool, groups = np.vstack([idle, busy]), np.r_[[-1] * 1500, groups]
    picks = ActiveLearner(pool, TypicalSampling(metric), random_state=seed).query(10)
    assert set(groups[picks]) == {-1, 0, 1, 2, 3, 4}


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_typical_takes_no_copy_while_new_rows_are_left(metric):
    distinct = np.random.default_rng(0).normal(size=(40, 10))
    pool = np.repeat(distinct, [40] * 5 + [1] * 35, axis=0)
    picks = ActiveLearner(pool, TypicalSampling(metric), random_state=0).query(40)
    assert len(np.unique(pool[picks], axis=0)) == 40


def test_a_transformer_that_misses_its_labels_is_named():
    model = make_pipeline(SelectKBest(k=2), LogisticRegression())
    with pytest.raises((TypeError, ValueError), match=r"SelectKBest.* labels"):
        ActiveLearner(X, TypicalSampling(), estimator=model).query()
