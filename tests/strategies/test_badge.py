"""BADGE against k-means++ on gradients that are formed in full."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fastal
from fastal._strategies import _badge
from tests.data import documents, mixed_frame, table, taught

X, y = table(n_classes=3)
MODEL = LogisticRegression().fit(X[:60], y[:60])


def gradients(proba, features, predicted=None):
    if predicted is None:
        predicted = np.eye(proba.shape[1])[proba.argmax(axis=1)]
    return np.einsum("nc,nd->ncd", proba - predicted, features).reshape(len(proba), -1)


def frozen(pool, model=MODEL, seed=0):
    estimator = FrozenEstimator(model)
    return fastal.ActiveLearner(
        pool, fastal.BADGE(), estimator=estimator, random_state=seed
    )


@pytest.mark.parametrize("proposals", [1, 512], ids=["tightened", "in bulk"])
def test_draws_follow_k_means_plus_plus(proposals, monkeypatch):
    monkeypatch.setattr(_badge, "_FIRST_PROPOSALS", proposals)
    pool = X[np.argsort(MODEL.predict_proba(X).max(axis=1))[:60:10]]
    full = gradients(MODEL.predict_proba(pool), pool)
    squares = np.square(full[:, None] - full).sum(axis=2)
    first = np.square(full).sum(axis=1).argmax()
    third = np.minimum(squares, squares[first])
    chances = squares[first, :, None] / squares[first].sum() * third
    chances /= third.sum(axis=1, keepdims=True)
    counts = np.zeros_like(chances)
    for seed in range(500):
        batch = frozen(pool, seed=seed).query(3)
        assert batch[0] == first
        counts[batch[1], batch[2]] += 1
    assert not counts[chances == 0].any()
    possible = chances > 0
    assert stats.chisquare(counts[possible], 500 * chances[possible]).pvalue > 1e-3


def test_scores_are_the_lengths_of_gradients_after_the_transformers():
    pipeline = make_pipeline(StandardScaler(), GaussianNB())
    learner = taught(X, y, fastal.BADGE(), estimator=pipeline)
    full = gradients(learner.model.predict_proba(X), learner.model[0].transform(X))
    assert np.allclose(learner.scores()[40:], np.linalg.norm(full, axis=1)[40:])


def test_each_tag_has_its_own_error():
    options = {"estimator": LogisticRegression(), "task": "multilabel"}
    learner = taught(X, 1 * (X[:, :3] > 0), fastal.BADGE(), **options)
    proba = learner.predict_proba(X)
    lengths = np.linalg.norm(gradients(proba, X, proba > 0.5), axis=1)
    assert np.allclose(learner.scores()[40:], lengths[40:])
    assert len(set(learner.query(20))) == 20


def test_copies_of_picks_come_last():
    batch = frozen(np.tile(X[:12], (300, 1))).query(20)
    assert sorted(batch[:12] % 12) == list(range(12))
    assert len(set(batch)) == 20


def test_a_model_that_is_sure_of_everything_gives_random_rows():
    sure = DecisionTreeClassifier().fit(X, y)
    first, second = (frozen(X, sure, seed).query(10) for seed in range(2))
    assert len(set(first)) == 10
    assert set(first) != set(second)


@pytest.mark.parametrize("form", [sp.csr_array, np.float16, np.asfortranarray])
def test_every_form_gives_one_batch(form):
    assert np.array_equal(frozen(form(X)).query(200), frozen(X).query(200))


def test_dask_gives_the_same_batch_through_a_pipeline():
    chunked = pytest.importorskip("dask.array").from_array(X, (130, -1))
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    first, second = (
        taught(p, y, fastal.BADGE(), estimator=pipeline) for p in (X, chunked)
    )
    assert np.array_equal(first.query(150), second.query(150))


@pytest.mark.parametrize(
    ("data", "estimator"),
    [
        (documents, make_pipeline(TfidfVectorizer(), LogisticRegression())),
        (documents, None),
        (mixed_frame, None),
    ],
)
def test_it_takes_documents_and_frames(data, estimator):
    learner = taught(*data(), fastal.BADGE(), estimator=estimator)
    batch = learner.query(30)
    assert len(set(batch)) == 30
    assert batch[0] == np.nanargmax(learner.scores())


def test_a_gap_that_the_model_accepts_is_named_until_skipped():
    pool = X.copy()
    pool[321, 2] = np.nan
    learner = frozen(pool, fastal.PETClassifier().fit(X, y))
    with pytest.raises(ValueError, match="NaN at row 321, column 2"):
        learner.query(5)
    learner.skip([321])
    assert len(learner.query(5)) == 5
