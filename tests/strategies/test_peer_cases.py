"""Cases from other libraries' public bug reports, for each strategy that they touch."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import fastal
from fastal import ActiveLearner
from tests.arrays import read_only
from tests.data import table, taught
from tests.strategies.all import ALL, BY_BATCH, BY_DISTANCE, ROWWISE, name

X, y = table()
every = pytest.mark.parametrize("strategy", ALL, ids=name)
rowwise = pytest.mark.parametrize("strategy", ROWWISE, ids=name)
by_distance = pytest.mark.parametrize("strategy", BY_DISTANCE + BY_BATCH, ids=name)


class Recording(GaussianNB):
    fitted: ClassVar = []
    scored: ClassVar = []

    def fit(self, X, y):
        self.fitted.append(len(X))
        return super().fit(X, y)

    def predict_proba(self, X):
        self.scored.append(len(X))
        return super().predict_proba(X)


@every
@pytest.mark.parametrize("labels", [[0, 0, 0, 1], [0, 0, 1, 2, 2]])
def test_resamples_that_miss_a_class(strategy, labels):
    if "n_estimators" in strategy.get_params():
        strategy = clone(strategy).set_params(n_estimators=50)
    learner = taught(X, labels, strategy, len(labels), estimator=LogisticRegression())
    assert np.isfinite(learner.scores()[len(labels) :]).all()


@every
@pytest.mark.parametrize("n", [0, 1, 20])
def test_fewer_than_two_classes_explore(strategy, n):
    learner = taught(X, ["a"] * n, strategy, n, estimator=LogisticRegression())
    assert len(set(learner.query(30)) - set(range(n))) == 30


@every
def test_positions_ignore_a_frames_index(strategy):
    frame = pd.DataFrame(X[:3, :2], index=[30, 10, 10])
    assert ActiveLearner(frame, strategy, y=[0, None, 1]).query(3).tolist() == [1]


@every
@pytest.mark.parametrize("estimator", [None, LogisticRegression(solver="liblinear")])
def test_a_wide_sparse_pool_with_an_empty_row(strategy, estimator):
    class NeverDense(sp.csr_matrix):
        def toarray(self, *args, **kwargs):
            assert self.shape[1] < 1000
            return super().toarray(*args, **kwargs)

    parts = [1.0, 2, 3, 4, 5], [0, 999_999, 0, 999_999, 7], [0, 1, 2, 3, 3, 4, 5]
    learner = taught(
        NeverDense(parts, (6, 10**6)), [0, 1], strategy, 2, estimator=estimator
    )
    assert not np.isnan(learner.scores()[2:]).any()
    assert sorted(learner.query(4)) == [2, 3, 4, 5]


@every
def test_raw_text(strategy):
    texts = ["good film", "bad film", "good good", "bad plot", "fine plot", "so bad"]
    estimator = make_pipeline(TfidfVectorizer(), LogisticRegression())
    learner = taught(texts, ["yes", "no"], strategy, 2, estimator=estimator)
    assert sorted(learner.query(4)) == [2, 3, 4, 5]
    assert learner.predict(["good"]).tolist() == ["yes"]


def with_nan():
    pool = X.copy()
    pool[77, 2] = np.nan
    return pool


@rowwise
@pytest.mark.parametrize(
    "estimator", [None, HistGradientBoostingClassifier(max_iter=2)]
)
def test_nan_for_an_estimator_that_takes_it(strategy, estimator):
    assert np.isfinite(
        taught(with_nan(), y, strategy, estimator=estimator).scores()[77]
    )


@by_distance
def test_nan_for_distances_is_located(strategy):
    with pytest.raises(ValueError, match=r"row 77.*column 2"):
        taught(with_nan(), y, strategy).query(100)


@every
def test_duplicates_are_offered_once_each(strategy):
    pool = np.array([[0], [10], [5], [5], [5], [5]])
    assert sorted(taught(pool, [0, 1], strategy, 2).query(4)) == [2, 3, 4, 5]


@every
def test_read_only_input(strategy):
    learner = ActiveLearner(read_only(X), strategy, random_state=0)
    learner.teach(read_only(np.arange(40)), read_only(y[:40]))
    rows = learner.query(5, exclude=read_only(np.array([99, 50])))
    assert_array_equal(rows, taught(X, y, strategy).query(5, exclude=[50, 99]))


@rowwise
def test_equal_scores_fall_by_the_seed(strategy):
    def pick(seed):
        return taught(np.ones((8, 1)), [0, 1], strategy, 2, random_state=seed).query()[
            0
        ]

    picks = list(map(pick, range(90)))
    assert picks[:9] == list(map(pick, range(9)))
    assert np.bincount(picks, minlength=8)[2:].min() >= 4


@every
def test_three_teaches_cost_one_round_of_fitting(strategy):
    def fits(*batches):
        Recording.fitted.clear()
        learner = ActiveLearner(X, strategy, estimator=Recording(), random_state=0)
        for rows in batches:
            learner.teach(rows, y[rows])
        learner.query(2)
        return list(Recording.fitted)

    assert fits(*np.arange(60).reshape(3, 20)) == fits(np.arange(60))


@every
def test_saving_keeps_the_next_batch(strategy, tmp_path):
    learner = taught(X, y, strategy, random_state=None)
    learner.run(y.__getitem__, budget=6, batch_size=2, save_to=tmp_path / "run")
    again = strategy if isinstance(strategy, fastal.ScoreSampling) else None
    loaded = ActiveLearner.load(tmp_path / "run", X, strategy=again)
    assert repr(loaded) == repr(learner)
    assert_array_equal(loaded.query(9), learner.query(9))


@pytest.mark.parametrize("strategy", ROWWISE[1:], ids=name)
def test_a_large_pool_is_scored_in_chunks(strategy):
    Recording.scored.clear()
    scores = taught(np.tile(X, (150, 1)), y, strategy, estimator=Recording()).scores()
    assert max(Recording.scored) < 40_000
    expected = taught(X, y, strategy, estimator=Recording()).scores()
    assert_allclose(scores[-560:], expected[40:], atol=1e-12)
