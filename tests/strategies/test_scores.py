"""The row-by-row strategies compute what their papers say."""

from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fastal
from fastal import ActiveLearner, reference
from fastal._selection import Query, select_by
from tests.data import table, taught

X, y = table(n_classes=3)


class Kept(GaussianNB):
    members: ClassVar = []

    def fit(self, X, y):
        self.members.append(self)
        return super().fit(X, y)


def members_probas(learner, n_classes):
    Kept.members.clear()
    scores = learner.scores()
    probas = np.zeros((len(Kept.members), len(X), n_classes))
    for member, aligned in zip(Kept.members, probas, strict=True):
        aligned[:, member.classes_] = member.predict_proba(X)
    return scores[40:], probas[:, 40:]


def rare_class():
    labels = y.copy()
    labels[labels > 0] += 1
    labels[0] = 1
    return labels


def test_local_variance_of_members_aligned_by_label():
    labels = rare_class()
    scores, probas = members_probas(taught(X, labels, estimator=Kept()), 4)
    assert {len(member.classes_) for member in Kept.members} == {3, 4}
    majority = np.bincount(labels[:40]).argmax()
    assert_allclose(scores, reference.local_variance(probas, majority=majority), 1e-9)


@pytest.mark.parametrize("measure", ["kl", "vote_entropy"])
def test_committee_measures(measure):
    strategy = fastal.QueryByCommittee(7, measure)
    scores, probas = members_probas(
        taught(X, rare_class(), strategy, estimator=Kept()), 4
    )
    if measure == "kl":
        mean = np.broadcast_to(probas.mean(axis=0) + 1e-300, probas.shape)
        expected = stats.entropy(probas, mean, axis=2).mean(axis=0)
    else:
        expected = stats.entropy(np.eye(4)[probas.argmax(axis=2)].sum(axis=0), axis=1)
    assert_allclose(scores, expected, atol=1e-12)


@pytest.mark.parametrize(
    "strategy",
    [
        fastal.BootstrapLV(),
        fastal.QueryByCommittee(),
        fastal.QueryByCommittee(measure="vote_entropy"),
    ],
)
@pytest.mark.parametrize(
    "tree",
    [fastal.PETClassifier(), DecisionTreeClassifier(max_depth=3, random_state=0)],
)
@pytest.mark.parametrize("n", [3, 40])
def test_fused_committees_equal_members_scored_one_by_one(strategy, tree, n):
    fused, plain = (
        taught(X, rare_class(), strategy, n, estimator=estimator).scores()
        for estimator in (tree, make_pipeline("passthrough", tree))
    )
    assert_allclose(fused, plain, atol=1e-12)


@pytest.mark.parametrize(
    ("batches", "majority"),
    [
        ([["b"] * 16 + ["a"] * 14, ["a"] * 50], "b"),
        ([["b"] * 9, ["a"] * 21, ["b"] * 50], "a"),
        ([["b"] * 30 + ["a"] * 31, ["b"] * 19], "a"),
        ([["b"] * 15 + ["a"] * 15, ["b"] * 50], "a"),
    ],
)
def test_the_majority_comes_from_the_first_labels(batches, majority):
    def scores(majority_class):
        strategy = fastal.BootstrapLV(majority_class=majority_class)
        learner = ActiveLearner(X, strategy, random_state=0)
        for labels in batches:
            learner.teach(len(learner.labels) + np.arange(len(labels)), labels)
        return learner.scores()[80:]

    assert_array_equal(scores(None), scores(majority))
    assert (scores("a") != scores("b")).any()


def test_an_unknown_majority_is_named():
    with pytest.raises(ValueError, match="majority_class='0' is not among"):
        taught(X, y, fastal.BootstrapLV(majority_class="0")).query()


class Stubborn(ClassifierMixin, BaseEstimator):
    """Each member is certain of a class of its own, which reaches the bound."""

    def __init__(self, random_state=None, certainty=1.0):
        self.random_state, self.certainty = random_state, certainty

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        picks = (X[:, :2] @ [32, 32_000]).astype(int) * self.random_state % 1_000_003
        return self.certainty * np.eye(len(self.classes_))[picks % len(self.classes_)]


@pytest.mark.parametrize(("k", "n_classes"), [(2, 2), (5, 2), (3, 12), (10, 3)])
def test_early_stop_on_committees_that_reach_the_bound(k, n_classes):
    pool, labels = table(50_000, n_classes)
    learner = taught(pool, labels, fastal.BootstrapLV(k), 300, estimator=Stubborn())
    scores = learner.scores()
    assert np.nanmax(scores) == pytest.approx((k - 1) * min(n_classes - 1, k))
    expected = select_by(scores, Query(50, 0, 300, np.arange(300)), sampled=True)
    assert_array_equal(learner.query(50), expected)


@pytest.mark.parametrize("certainty", [1.01, -0.1, np.nan])
@pytest.mark.parametrize(
    "strategy", [fastal.BootstrapLV(), fastal.UncertaintySampling()]
)
def test_improper_probabilities_are_named(strategy, certainty):
    learner = taught(X, y, strategy, estimator=Stubborn(certainty=certainty))
    with pytest.raises(ValueError, match=rf"\[0, 1\], but Stubborn.* gave {certainty}"):
        learner.query()


MEASURES = {
    "margin": lambda p: 1 - np.diff(np.sort(p)[:, -2:])[:, 0],
    "least_confident": lambda p: 1 - p.max(axis=1),
    "entropy": lambda p: stats.entropy(p, axis=1),
}


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(
    "estimator",
    [
        None,
        LogisticRegression(),
        RandomForestClassifier(5),
        make_pipeline(StandardScaler(), RandomForestClassifier(5)),
    ],
)
def test_uncertainty(measure, estimator):
    for selection, power in ("top", 1), ("sample", 2.5):
        strategy = fastal.UncertaintySampling(measure, selection, power)
        learner = taught(X, y, strategy, estimator=estimator)
        expected = MEASURES[measure](learner.model.predict_proba(X[40:])) ** power
        assert_allclose(learner.scores()[40:], expected, atol=1e-12)


def test_weighted_uncertainty_is_the_papers_weight():
    learner = taught(X, y == 1, fastal.WeightedUncertaintySampling())
    p = learner.predict_proba(X[40:])[:, 1]
    assert_allclose(learner.scores()[40:], 0.5 - abs(0.5 - p), atol=1e-15)


def test_a_frozen_model_is_used_from_zero_labels_on():
    model = LogisticRegression().fit(X, y)
    strategy, frozen = fastal.UncertaintySampling(), FrozenEstimator(model)
    order = np.argsort(-MEASURES["margin"](model.predict_proba(X)))
    learner = ActiveLearner(X, strategy, estimator=frozen)
    assert_array_equal(learner.query(5), order[:5])
    learner.teach(order[:5], [0, 1, 0, 1, 0])
    assert_array_equal(learner.query(5), order[5:10])
    assert_array_equal(learner.predict(X), model.predict(X))


def test_a_users_bounded_score_gets_the_early_stop():
    seen = []

    def score(proba):
        seen.append(len(proba))
        return proba[:, 0]

    pool = np.tile(X, (200, 1))
    rows = taught(pool, y, fastal.ScoreSampling(score, "sample", 1)).query(10)
    assert sum(seen) < 500
    assert_array_equal(
        taught(pool, y, fastal.ScoreSampling(score, "sample")).query(10), rows
    )
    assert sum(seen) > len(pool)


@pytest.mark.parametrize(
    ("score", "options", "message"),
    [
        (lambda p: p, (), "one score for each"),
        (lambda p: 0.5, (), "one score for each"),
        (lambda p: p[:, 0].astype(str), (), "real number"),
        (lambda p: p[:, 0] * np.nan, (), "is NaN"),
        (lambda p: -p[:, 0], ("sample",), "is negative"),
        (lambda p: p[:, 0] + np.inf, ("sample",), "is infinite"),
        (lambda p: p[:, 0] + 1, ("sample", 1), "upper bound"),
    ],
)
def test_a_users_bad_score_is_named(score, options, message):
    learner = taught(X, y, fastal.ScoreSampling(score, *options))
    for call in learner.query, learner.scores:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_picks_are_in_proportion_to_the_scores():
    strategy = fastal.WeightedUncertaintySampling()
    frozen = FrozenEstimator(LogisticRegression(C=0.01).fit(X, y))
    learners = [
        ActiveLearner(X[:5], strategy, estimator=frozen, random_state=seed)
        for seed in range(1000)
    ]
    scores = learners[0].scores()
    counts = np.bincount([learner.query()[0] for learner in learners])
    assert stats.chisquare(counts, 1000 * scores / scores.sum()).pvalue > 1e-4


@pytest.mark.parametrize("estimator", [None, GaussianNB()])
def test_equal_splits_of_the_votes_tie(estimator):
    rng = np.random.default_rng(0)
    pool, labels = rng.normal(size=(3000, 4)), rng.integers(6, size=3000)
    strategy = fastal.QueryByCommittee(measure="vote_entropy")
    scores = taught(pool, labels, strategy, estimator=estimator).scores()
    assert np.diff(np.unique(scores[~np.isnan(scores)])).min() > 1e-6
