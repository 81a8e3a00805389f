import pickle
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, make_classification, make_friedman1
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.metrics import r2_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastal import AutoClassifier, AutoRegressor
from tests.data import documents, mixed_frame, table

rng = np.random.default_rng(0)
SIGNAL = rng.normal(size=400)


@parametrize_with_checks([AutoClassifier(), AutoRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def accuracy(X, y, n=200):
    rows = getattr(X, "iloc", X)
    model = AutoClassifier(random_state=0).fit(rows[:n], y[:n])
    return np.mean(model.predict(rows[n:]) == y[n:])


@pytest.mark.parametrize(
    "column",
    [
        pytest.param(1e12 + SIGNAL, id="a large offset"),
        pytest.param(1e-30 * SIGNAL, id="tiny numbers"),
        pytest.param(np.where(SIGNAL > 0, np.nan, rng.random(400)), id="gaps"),
        pytest.param(np.where(np.arange(400) % 50, SIGNAL, np.inf), id="infinity"),
        pytest.param(["?", " ", *SIGNAL[2:].round(3).astype(str)], id="numerals"),
        pytest.param(
            pd.to_datetime(1e9 + 1e7 * SIGNAL, unit="s", utc=True), id="times"
        ),
        pytest.param(
            [date(2020, 1, 1) + timedelta(99 * s) for s in SIGNAL], id="dates"
        ),
        pytest.param(pd.to_timedelta(SIGNAL, unit="D"), id="spans"),
        pytest.param(pd.Categorical(SIGNAL // 1), id="categories"),
        pytest.param(pd.array(np.where(SIGNAL > 0, True, None), "boolean"), id="flags"),
        pytest.param(
            [f"case {i} is {'good' if s > 0 else 'bad'}" for i, s in enumerate(SIGNAL)],
            id="text",
        ),
        pytest.param(list(np.outer(SIGNAL, np.ones(4))), id="vectors"),
    ],
)
def test_it_learns_from_any_column_beside_useless_ones(column):
    words = np.random.default_rng(1).integers(300, size=(400, 6)).astype(str)
    frame = pd.DataFrame(
        {
            "id": [f"{i:06d}-x" for i in range(400)],
            "note": list(map(" ".join, words)),
            "constant": 1,
            "empty": None,
            "signal": column,
        }
    )
    assert accuracy(frame, SIGNAL > 0) > 0.93


@pytest.mark.parametrize("form", [pl.from_pandas, pa.Table.from_pandas])
def test_other_frames_give_the_same_probabilities(form):
    frame, y = mixed_frame(200)
    frame["day"] = pd.date_range("2020-01-01", periods=200, tz="Europe/Paris")
    expected = AutoClassifier(random_state=0).fit(frame, y).predict_proba(frame)
    model = AutoClassifier(random_state=0).fit(form(frame), y)
    assert_array_equal(model.predict_proba(form(frame)), expected)


def test_documents_may_be_missing_huge_or_vectorised():
    texts, y = documents(300)
    assert accuracy(HashingVectorizer(n_features=2**24).transform(texts), y) > 0.95
    texts[:3] = None, np.nan, texts[2] * 10**5
    assert accuracy(texts, y) > 0.95


def test_wide_noise_is_not_taken_for_an_embedding():
    X = np.random.default_rng(0).normal(size=(500, 150))
    assert accuracy(X, X[:, 7] > 0.3) > 0.95


def test_embeddings_are_read_by_direction():
    rng, y = np.random.default_rng(0), np.arange(300) % 5
    X = rng.normal(size=(5, 128))[y] + rng.normal(size=(300, 128))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    model = AutoClassifier().fit(X[:20], y[:20])
    assert np.mean(model.predict(X) == y) == 1
    assert_allclose(model.predict_proba(1e-40 * X), model.predict_proba(X), atol=1e-4)
    assert np.isfinite(model.predict_proba(np.full((1, 128), np.nan))).all()


def test_probabilities_are_calibrated():
    noisy = make_classification(3000, 10, n_informative=4, flip_y=0.2, random_state=0)
    for X, y in noisy, load_digits(return_X_y=True):
        order = np.random.default_rng(0).permutation(len(y))
        train, test = order[:300], order[300:]
        proba = AutoClassifier(random_state=0).fit(X[train], y[train]).predict_proba(X)
        right = proba[test].argmax(axis=1) == y[test]
        assert abs(proba[test].max(axis=1).mean() - right.mean()) < 0.04


def test_threads_chunks_and_pickling_change_no_bit():
    X, y = table(20_000, 3)
    one, two = (AutoClassifier(random_state=0, n_jobs=n) for n in (1, 2))
    expected = one.fit(X[:100], y[:100]).predict_proba(X)
    stored = pickle.loads(pickle.dumps(two.fit(X[:100], y[:100])))
    assert_array_equal(stored.predict_proba(X), expected)
    assert_array_equal(one.predict_proba(sp.csr_array(X[77:78])), expected[77:78])


@pytest.mark.parametrize(
    "bend", [lambda y: y, lambda y: np.exp(y / 5), lambda y: -1e9 * np.exp(y / 5)]
)
def test_the_regressors_interval_holds_nine_in_ten(bend):
    X, y = make_friedman1(2400, noise=1, random_state=0)
    y = bend(y)
    model = AutoRegressor(random_state=0).fit(X[:400], y[:400])
    mean, std = model.predict(X[400:], return_std=True)
    assert r2_score(y[400:], mean) > 0.8
    assert 0.85 < np.mean(abs(y[400:] - mean) < 1.645 * std) < 0.95


@pytest.mark.parametrize("wild", [1e12, -1e12])
def test_a_wild_target_does_not_spoil_the_others(wild):
    X, y = make_friedman1(700, noise=1, random_state=0)
    model = AutoRegressor(random_state=0).fit(X[:300], [wild, *y[1:300]])
    assert r2_score(y[300:], model.predict(X[300:])) > 0.6


@pytest.mark.parametrize("n", [1, 2, 30])
def test_labels_that_are_all_alike_are_predicted(n):
    X = table()[0]
    assert_allclose(AutoRegressor().fit(X[:n], [2.5] * n).predict(X), 2.5)
    assert set(AutoClassifier().fit(X[:n], ["a"] * n).predict(X)) == {"a"}
