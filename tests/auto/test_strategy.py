import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from benchmarks.labels.curves.runs import stage
from benchmarks.labels.lab import Lab
from fastal import ActiveLearner, Auto
from tests.data import documents, table, taught


def labelled(X, y, n_rounds, size, **options):
    learner = ActiveLearner(X, Auto(), random_state=0, **options)
    learner.run(lambda rows: y[rows], budget=n_rounds * size, batch_size=size)
    return learner


def blobs(n_classes, n_rows, width):
    rng, y = np.random.default_rng(0), np.arange(n_rows) % n_classes
    return rng.normal(size=(n_classes, width))[y] + rng.normal(
        0, 0.2, (n_rows, width)
    ), y


def test_the_first_batch_has_a_row_of_every_cluster():
    X, y = blobs(10, 2000, 8)
    assert len(set(y[ActiveLearner(X, Auto(), random_state=0).query(10)])) == 10


def test_it_finds_150_classes_sooner_than_random_rows_would():
    X, y = blobs(150, 3000, 128)
    # 200 random rows would show about 110.
    learner = labelled(X, y, 5, 40)
    assert len(set(learner.labels)) > 140
    assert np.mean(learner.predict(X) == y) > 0.93


def test_it_learns_a_class_at_one_percent_from_a_start_of_one_class():
    X = np.random.default_rng(0).normal(size=(5000, 3))
    y = X[:, 0] > 2.33
    learner = ActiveLearner(X, Auto(), random_state=0)
    learner.teach(rows := np.flatnonzero(~y)[:20], y[rows])
    learner.run(lambda rows: y[rows], budget=200, batch_size=20)
    assert np.count_nonzero(learner.predict(X) != y) <= 2


@settings(max_examples=settings().max_examples // 3)
@given(st.integers(1, 30), st.integers(1, 5), st.integers(1, 12), st.booleans())
def test_no_copy_is_offered_while_another_row_is_left(n, copies, size, as_frame):
    records = np.random.default_rng(n).permutation(n * copies) % n
    X, y = table(30)
    X = (
        pd.DataFrame({"a": X[records, 0], "b": records.astype(str)})
        if as_frame
        else X[records]
    )
    order = records[labelled(X, y[records], -(-n // size), size).labeled_rows]
    assert sorted(order[:n]) == list(range(n))


def test_the_last_distinct_rows_of_a_large_pool_are_found():
    X = np.zeros((100_000, 2))
    X[[5, 77_777, 99_999], 0] = 1, 2, 3
    learner = ActiveLearner(X, Auto(), random_state=0)
    learner.teach(0, "a")
    assert set(learner.query(5)[:3]) == {5, 77_777, 99_999}


def test_one_seed_gives_one_batch_on_any_threads_map_or_partitions(tmp_path):
    X, y = table(30_000)
    np.save(tmp_path / "X.npy", X)
    expected = taught(X, y, Auto(), n_jobs=1).query(20)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    for pool in mapped, da.from_array(X, (7001, 4)):
        assert_array_equal(taught(pool, y, Auto(), n_jobs=2).query(20), expected)


def test_a_round_reads_only_a_sample_of_a_large_pool():
    (X, y), seen = table(3000), []

    def count(rows):
        seen.append(len(rows))
        return rows

    pool = np.lib.stride_tricks.sliding_window_view(np.resize(X, 10**6), 6)
    model = make_pipeline(FunctionTransformer(count), LogisticRegression())
    assert len(set(taught(pool, y, Auto(), estimator=model).query(50))) == 50
    assert 12_288 < sum(seen) < 14_000


def test_a_large_batch_is_full_and_distinct():
    X, y = table(3000)
    assert len(set(taught(X, y, Auto()).query(2000)) - set(range(40))) == 2000


def flatten(images):
    return images.reshape(len(images), -1)


@pytest.mark.parametrize("kind", ["plain", "margins", "text", "images", "records"])
def test_it_takes_the_users_estimator(kind):
    X, y = table(400)
    steps = [LinearSVC() if kind == "margins" else LogisticRegression()]
    if kind == "text":
        (X, y), steps = documents(), [TfidfVectorizer(), *steps]
    elif kind == "images":
        X, steps = X.reshape(-1, 2, 3), [FunctionTransformer(flatten), *steps]
    elif kind == "records":
        X, steps = [dict(enumerate(row)) for row in X], [DictVectorizer(), *steps]
    learner = labelled(X, y, 4, 15, estimator=make_pipeline(*steps))
    assert type(learner.model[-1]) is type(steps[-1])
    assert np.mean(learner.predict(X) == y) > 0.8


@pytest.mark.parametrize("estimator", [None, Ridge(0.01)])
def test_regression_gets_past_a_constant_start(estimator):
    X = np.random.default_rng(0).random((2000, 2))
    y = (X[:, 0] - 0.1).clip(0)
    learner = ActiveLearner(
        X, Auto(), estimator=estimator, task="regression", random_state=0
    )
    learner.teach(rows := np.flatnonzero(y == 0)[:10], y[rows])
    learner.run(lambda rows: y[rows], budget=40, batch_size=10)
    assert np.abs(learner.predict(X) - y).mean() < 0.02


def test_it_beats_its_own_model_on_random_rows(data_dir, tmp_path):
    lab = Lab(data_dir, tmp_path)
    ours, random = (
        stage(lab, "yeast", arm, 0, 0)["curves"]["Brier"][2:].mean()
        for arm in ("auto", "auto-random")
    )
    assert ours < random


@pytest.mark.parametrize("size", [1, 10])
def test_tags_are_not_spent_on_one_kind_of_row_in_a_small_pool(size):
    kinds = "a crash", "a refund", "a crash and refund"
    X = [f"ticket {i} is about {kinds[i % 3]}" for i in range(300)]
    y = np.resize([[1, 0], [0, 1], [1, 1]], (300, 2))
    learner = labelled(X, y, 30 // size, size, task="multilabel")
    assert np.bincount(learner.labeled_rows % 3).max() <= 20
    assert_array_equal(learner.predict(X), y)


def test_the_draw_favours_rows_near_a_rare_class_share_as_well_as_near_a_half():
    X = np.random.default_rng(0).normal(size=(4000, 1))
    y = X[:, 0] + np.random.default_rng(1).logistic(size=4000) / 2 > 2
    learner = ActiveLearner(X, Auto(), estimator=LogisticRegression(), random_state=0)
    learner.teach(range(1000), y[:1000])
    proba, weights = learner.predict_proba(X[1000:])[:, 1], learner.scores()[1000:]
    surest, usual, even = (abs(proba - p).argmin() for p in (0, proba.mean(), 0.5))
    by_margin_alone = (2 * proba[usual]) ** 2
    assert 2 * by_margin_alone < weights[usual] < weights[even] <= 1
    assert weights[surest] < 0.1 * weights[usual]
