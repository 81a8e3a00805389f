"""Cases from other libraries' public bug reports, through each adapter."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import fastal
from fastal._data import local_pool
from fastal.compat import modal
from tests.arrays import read_only
from tests.data import table

X, y = table(100)


def through_modal(strategy, pool, labels, size, estimator, seed):
    n, rows = len(labels), local_pool(pool)
    learner = modal.ActiveLearner(
        estimator, modal.QueryStrategy(strategy, random_state=seed)
    )
    if n:
        learner.teach(rows.take(slice(n)), labels)
    return n + learner.query(rows.take(slice(n, None)), size)[0]


def through_small_text(strategy, pool, labels, size, estimator, seed):
    small_text = pytest.importorskip("small_text")
    from fastal.compat.small_text import QueryStrategy

    n, rows = len(labels), local_pool(pool)
    if len(set(labels)) > 1:
        estimator.fit(rows.take(slice(n)), labels)
    clf = small_text.SklearnClassifier(estimator, 2)
    return QueryStrategy(strategy, random_state=seed).query(
        clf, pool, np.arange(n, rows.n_rows), np.arange(n), labels, size
    )


def through_skactiveml(strategy, pool, labels, size, estimator, seed):
    utils = pytest.importorskip("skactiveml.utils")
    from fastal.compat import skactiveml

    adapter = getattr(skactiveml, type(strategy).__name__, None)
    if adapter is None:
        pytest.skip("not in this protocol")
    adapter = adapter(random_state=seed)
    shared = adapter.get_params().keys() & strategy.get_params().keys()
    adapter.set_params(**{name: getattr(strategy, name) for name in shared})
    targets = np.r_[labels, np.full(local_pool(pool).n_rows - len(labels), np.nan)]
    return utils.call_func(
        adapter.query,
        X=pool,
        y=read_only(targets),
        clf=estimator,
        ensemble=[estimator] * 2,
        batch_size=size,
    )


@pytest.fixture(params=[through_modal, through_small_text, through_skactiveml])
def ask(request):
    """Query a pool whose first rows have these labels."""

    def query(strategy, pool, labels, size, estimator=None, seed=0):
        model = DecisionTreeClassifier() if estimator is None else clone(estimator)
        return request.param(strategy, pool, labels, size, model, seed).tolist()

    query.protocol = request.param
    return query


def each(*strategies):
    return pytest.mark.parametrize(
        "strategy", strategies, ids=lambda strategy: type(strategy).__name__
    )


SAMPLED = fastal.BootstrapLV(3), fastal.WeightedUncertaintySampling()
BY_MODEL = *SAMPLED, fastal.UncertaintySampling(), fastal.QueryByCommittee(3)
BY_DISTANCE = fastal.CoreSet(), fastal.ACMS(n_initial=2)
every = each(*BY_MODEL, *BY_DISTANCE, fastal.RandomSampling())


@pytest.mark.parametrize("labels", [[0, 0, 0, 1], [0, 0, 1, 2, 2]])
def test_resamples_that_miss_a_class(ask, labels):
    # A score that is not finite would be an error.
    picks = ask(fastal.BootstrapLV(50), X[:9], labels, 4, LogisticRegression())
    assert len(set(picks) - set(range(len(labels)))) == 4


@pytest.mark.parametrize("member", [GaussianNB(), DecisionTreeClassifier()])
def test_given_members_are_aligned_by_label(member):
    pytest.importorskip("skactiveml")
    from fastal.compat.skactiveml import QueryByCommittee

    pool = np.array([[0.0], [1], [10], [11], [20], [21]])
    members = [
        clone(member).fit(pool[:4], [0, 0, 1, 1]),
        clone(member).fit(pool[2:], [1, 1, 2, 2]),
    ]
    for method in ("KL_divergence", "vote_entropy"):
        _, utilities = QueryByCommittee(method).query(
            pool, [np.nan] * 6, members, False, return_utilities=True
        )
        expected = np.log(2) * np.array([1, 1, 0, 0, 1, 1])
        assert_allclose(utilities[0], expected, atol=1e-5)


@every
@pytest.mark.parametrize("n", [0, 5])
def test_fewer_than_two_classes_explore(ask, strategy, n):
    picks = ask(strategy, X, [1] * n, 30, LogisticRegression())
    assert len(set(picks) - set(range(n))) == 30


@every
def test_positions_ignore_a_frames_index(ask, strategy):
    frame = pd.DataFrame(X[:3, :2], index=[30, 10, 10])
    assert ask(strategy, frame, [0, 1], 1) == [2]


@every
def test_a_wide_sparse_pool_with_an_empty_row(ask, strategy):
    class NeverDense(sp.csr_matrix):
        def toarray(self, *args, **kwargs):
            assert self.shape[1] < 1000
            return super().toarray(*args, **kwargs)

    parts = [1.0, 2, 3, 4, 5], [0, 999_999, 0, 999_999, 7], [0, 1, 2, 3, 3, 4, 5]
    pool = NeverDense(parts, (6, 10**6))
    assert sorted(ask(strategy, pool, [0, 1], 4, fastal.PETClassifier())) == [
        2,
        3,
        4,
        5,
    ]


@every
def test_raw_text(ask, strategy):
    texts = ["good film", "bad film", "good good", "bad plot", "fine plot", "so bad"]
    estimator = make_pipeline(TfidfVectorizer(), LogisticRegression())
    if ask.protocol is through_skactiveml and strategy in BY_DISTANCE:
        with pytest.raises(ValueError, match=r"not \(rows, features\)"):
            ask(strategy, texts, [0, 1], 4, estimator)
    else:
        assert sorted(ask(strategy, texts, [0, 1], 4, estimator)) == [2, 3, 4, 5]


@each(*BY_MODEL, *BY_DISTANCE)
def test_nan(ask, strategy):
    pool = X.copy()
    pool[77, 2] = np.nan
    if strategy in BY_MODEL:
        assert 77 in ask(strategy, pool, y[:20], 80)
    else:
        row = 57 if ask.protocol is through_modal else 77
        with pytest.raises(ValueError, match=f"row {row}, column 2"):
            ask(strategy, pool, y[:20], 80)


@every
def test_duplicates_are_offered_once_each(ask, strategy):
    pool = np.array([[0], [10], [5], [5], [5], [5]])
    assert sorted(ask(strategy, pool, [0, 1], 4)) == [2, 3, 4, 5]


@every
def test_read_only_input_and_repeated_calls(ask, strategy):
    picks = ask(strategy, read_only(X), read_only(y[:20]), 9, GaussianNB())
    assert picks == ask(strategy, X, y[:20], 9, GaussianNB())


class Echo(GaussianNB):
    """Takes a row's first feature for its probability."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.column_stack([X[:, 0], 1 - X[:, 0]])


def draw(ask, weights, size, seed):
    pool = np.r_[0, 1, weights][:, None]
    strategy = fastal.WeightedUncertaintySampling()
    return [row - 2 for row in ask(strategy, pool, [0, 1], size, Echo(), seed)]


def test_zero_weights_fill_the_batch(ask):
    batches = [draw(ask, [0.5, 0.5, 0, 0], 3, seed) for seed in range(12)]
    assert {frozenset(batch[:2]) for batch in batches} == {frozenset([0, 1])}
    assert {batch[2] for batch in batches} == {2, 3}


def test_draws_are_successive(ask):
    batches = np.array([draw(ask, [0.4, 0.05, 0.05], 2, seed) for seed in range(200)])
    assert np.mean(batches[:, 0] == 0) == pytest.approx(0.8, abs=0.09)
    assert np.mean((batches == 0).any(axis=1)) == pytest.approx(0.978, abs=0.035)


def test_equal_scores_fall_by_the_seed(ask):
    def pick(seed):
        pool = np.full((8, 1), 0.5)
        return ask(fastal.UncertaintySampling(), pool, [0, 1], 1, Echo(), seed)[0]

    picks = list(map(pick, range(90)))
    assert picks[:9] == list(map(pick, range(9)))
    assert np.bincount(picks, minlength=8)[2:].min() >= 4


@each(fastal.RandomSampling(), fastal.WeightedUncertaintySampling())
def test_each_round_draws_afresh(ask, strategy):
    pool = np.full((2000, 1), 0.5)
    first, second = (
        np.array(ask(strategy, pool, [0, 1] * n, 40, Echo())) for n in (1, 2)
    )
    # Deleting the taught rows shifts the others' positions.
    for shift in (0, 2):
        assert len(np.intersect1d(first + shift, second)) < 8


def test_a_shrinking_pool_draws_afresh_without_new_labels():
    learner, pool = (
        modal.ActiveLearner(Echo(), fastal.RandomSampling()),
        np.ones((2000, 1)),
    )
    first, second = (learner.query(pool[n:], 40)[0] for n in (0, 40))
    assert len(np.intersect1d(first, second)) < 8


class Recording(GaussianNB):
    fitted: ClassVar = []
    scored: ClassVar = []

    def fit(self, X, y):
        self.fitted.append(len(X))
        return super().fit(X, y)

    def predict_proba(self, X):
        self.scored.append(len(X))
        return super().predict_proba(X)


def test_three_teaches_cost_one_committee():
    Recording.fitted.clear()
    learner = modal.ActiveLearner(Recording(), fastal.BootstrapLV(4))
    for rows in np.arange(60).reshape(3, 20):
        learner.teach(X[rows], y[rows])
    learner.query(X[60:])
    assert Recording.fitted == [20, 40, 60, *[60] * 4]


def test_a_large_pool_is_scored_in_chunks(ask):
    Recording.scored.clear()
    pool = np.random.default_rng(0).normal(size=(70_000, 2))
    picks = ask(fastal.UncertaintySampling(), pool, y[:20], 5, Recording())
    assert max(Recording.scored) < 40_000
    highest = GaussianNB().fit(pool[:20], y[:20]).predict_proba(pool[20:]).max(axis=1)
    assert_array_equal(picks, 20 + highest.argsort()[:5])


@each(*SAMPLED)
def test_sampling_scores_few_rows(ask, strategy):
    Recording.scored.clear()
    ask(strategy, np.tile(X, (1000, 1)), y[:12], 3, Recording())
    assert sum(Recording.scored) < 10_000


def test_distances_far_from_the_origin():
    pool = 1e9 + np.array([[0.0], [2], [3]])
    strategy = modal.QueryStrategy(fastal.CoreSet())
    for n, distance in ((1, 3), (2, 1)):
        learner = modal.ActiveLearner(Echo(), strategy, pool[:n], [0, 1][:n])
        assert strategy(learner, pool[2:])[1] == [distance]


def test_equal_rows_with_different_labels(ask):
    pool, labels = np.r_[X[:10], X], np.r_[y[:10], 1 - y[:10], y[10:20]]
    learner = fastal.ActiveLearner(pool, fastal.ACMS(), random_state=0)
    learner.teach(range(30), labels)
    scores = learner.scores()
    picks = ask(fastal.ACMS(spread=False), pool, labels, 5)
    assert_allclose(scores[picks], np.sort(scores[30:])[::-1][:5])


def test_a_diverse_batch_takes_one_of_each_group(ask):
    pool = np.c_[[0, 1, 0.5, 0.5, 0.5, 0.5], [0, 0, 9, 9.01, -9, -9.01]]
    strategy = fastal.DiverseBatch(fastal.UncertaintySampling())
    for seed in range(5):
        assert pool[ask(strategy, pool, [0, 1], 2, Echo(), seed), 1].prod() < 0
