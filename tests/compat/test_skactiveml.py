"""The adapters against the installed scikit-activeml."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

pytest.importorskip("skactiveml")
from skactiveml import pool as theirs
from skactiveml.classifier import ParzenWindowClassifier, SklearnClassifier

import fastal
from fastal.compat import skactiveml as ours
from tests.data import table

X, truth = table(240, n_classes=3)
X = X + np.random.default_rng(0).normal(scale=0.01, size=X.shape)
y = np.where(np.arange(240) % 6, np.nan, truth)
UNLABELED = np.flatnonzero(np.isnan(y))
COSTS = [[0, 1, 4], [2, 0, 1], [7, 3, 0]]
CANDIDATES = {
    "none": None,
    "few": [200, 7, 8, 7, 101, 55, 31, 32, 33],
    "labelled-too": np.arange(5, 235),
    "rows": X[:50] + 0.1,
}
candidate_kinds = pytest.mark.parametrize(
    "candidates", CANDIDATES.values(), ids=CANDIDATES
)


def forest():
    return RandomForestClassifier(5, min_samples_leaf=3, random_state=0)


def wrap(estimator, **options):
    return SklearnClassifier(estimator, random_state=0, **options)


def agree(name, options, *args, rows=X, labels=y, atol=1e-12, **kwargs):
    """Check utilities, and picks up to the first tie, against the library's."""
    kwargs |= {"batch_size": 5}
    peer, mine = (getattr(m, name)(random_state=0, **options) for m in (theirs, ours))
    expected, wanted = peer.query(rows, labels, *args, return_utilities=True, **kwargs)
    picks, utilities = mine.query(rows, labels, *args, return_utilities=True, **kwargs)
    assert_array_equal(mine.query(rows, labels, *args, **kwargs), picks)
    assert_array_equal(utilities[range(5), picks], np.nanmax(utilities, axis=1))
    assert utilities.shape == wanted.shape
    assert len(set(picks)) == 5
    for step in range(5):
        assert_allclose(utilities[step], wanted[step], rtol=0, atol=atol)
        if (wanted[step] >= np.nanmax(wanted[step]) - 2 * atol).sum() > 1:
            break
        assert picks[step] == expected[step]


@candidate_kinds
@pytest.mark.parametrize("method", ["least_confident", "margin_sampling", "entropy"])
@pytest.mark.parametrize(
    "clf", [wrap(forest()), wrap(GaussianNB()), ParzenWindowClassifier()], ids=repr
)
def test_uncertainty(clf, method, candidates):
    agree("UncertaintySampling", {"method": method}, clf, candidates=candidates)


@pytest.mark.parametrize("method", ["least_confident", "margin_sampling"])
@pytest.mark.parametrize("estimator", [forest(), GaussianNB()], ids=repr)
@pytest.mark.parametrize("unseen", [None, 0])
def test_costs(estimator, method, unseen):
    options = {"method": method, "cost_matrix": COSTS}
    labels = np.where(y == unseen, np.nan, y)
    clf = wrap(estimator, classes=[2, 0, 1])
    agree("UncertaintySampling", options, clf, labels=labels)


@candidate_kinds
def test_weights(candidates):
    rng = np.random.default_rng(0)
    agree(
        "UncertaintySampling",
        {},
        wrap(forest()),
        sample_weight=rng.random(len(X)),
        utility_weight=rng.normal(size=50 if np.ndim(candidates) == 2 else len(X)),
        candidates=candidates,
    )


@pytest.mark.parametrize(
    ("marker", "names"),
    [
        (-1, np.array([0, 1, 2])),
        (0, np.array([3.0, 1, 2])),
        ("nan", np.array(["b", "a", "c"])),
        ("unlabelled", np.array(["b", "a", "c"])),
        (None, np.array(["b", "a", "c"], object)),
    ],
)
def test_missing_labels(marker, names):
    labels = np.where(np.isnan(y), marker, names[truth])
    options, clf = {"missing_label": marker}, wrap(forest(), missing_label=marker)
    agree("UncertaintySampling", options, clf, labels=labels)
    agree("QueryByCommittee", options, clf, labels=labels.tolist())
    agree("CoreSet", options, labels=labels, atol=1e-7)


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series(y).astype("Int64"),
        pd.Series(y).map({0: "a", 1: "b", 2: "c"}).astype("string"),
        pd.Series(y).map({0: "a", 1: "b", 2: "c"}).astype("category"),
        np.ma.array(truth, mask=np.isnan(y)),
        y[:, None],
    ],
)
def test_labels_as_users_hold_them(labels):
    strategy = ours.UncertaintySampling(random_state=0)
    assert_array_equal(
        strategy.query(X, labels, GaussianNB(), batch_size=9),
        strategy.query(X, y, GaussianNB(), batch_size=9),
    )


@pytest.mark.filterwarnings("ignore:.*base_estimator")
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("n_labels", [0, 1])
@pytest.mark.parametrize("estimator", [forest(), LogisticRegression(), GaussianNB()])
def test_wrappers_that_could_hardly_be_fitted(estimator, n_labels):
    labels = np.where(np.arange(len(y)) < n_labels, 1, np.nan)
    clf = wrap(estimator, classes=[0, 1, 2])
    agree("UncertaintySampling", {"method": "margin_sampling"}, clf, labels=labels)
    if hasattr(estimator, "n_estimators"):
        agree("QueryByCommittee", {}, clf, labels=labels)


def test_fitted_classifiers_are_used_as_they_are():
    bare = forest().fit(X, truth)
    for clf in (wrap(bare), wrap(GaussianNB()).fit(X, truth)):
        agree("UncertaintySampling", {}, clf, False)
    with pytest.raises(NotFittedError):
        ours.UncertaintySampling().query(X, y, wrap(forest()), fit_clf=False)


def test_a_frozen_estimator_needs_no_labels():
    bare, nothing = forest().fit(X, truth), np.full(len(X), np.nan)
    _, utilities = ours.UncertaintySampling().query(
        X, nothing, FrozenEstimator(bare), return_utilities=True
    )
    assert_allclose(utilities[0], 1 - bare.predict_proba(X).max(axis=1))


def test_semi_supervised_wrappers_see_every_row():
    labels = np.nan_to_num(y, nan=-1).astype(int)
    clf = wrap(
        LabelSpreading(gamma=0.5), include_unlabeled_samples=True, missing_label=-1
    )
    agree("UncertaintySampling", {"missing_label": -1}, clf, labels=labels)


@pytest.mark.filterwarnings("error")
def test_frames_reach_wrappers_as_arrays():
    frame = pd.DataFrame(X, columns=list("abcdef"))
    agree("UncertaintySampling", {}, wrap(forest()), rows=frame, candidates=frame[:9])


ENSEMBLES = {
    "forest": wrap(forest()),
    "bagged": wrap(BaggingClassifier(GaussianNB(), 4, random_state=0)),
    "boosted": wrap(AdaBoostClassifier(n_estimators=4, random_state=0)),
    "voting": wrap(VotingClassifier([("a", GaussianNB()), ("b", forest())])),
    "trees": [
        wrap(DecisionTreeClassifier(max_depth=depth, random_state=0))
        for depth in (1, 2, 4)
    ],
    "mixed": [wrap(GaussianNB()), ParzenWindowClassifier(), wrap(forest())],
}
METHODS = "KL_divergence", "vote_entropy", "variation_ratios"


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("ensemble", ENSEMBLES.values(), ids=ENSEMBLES)
def test_committee(ensemble, method):
    agree("QueryByCommittee", {"method": method}, ensemble)


@candidate_kinds
def test_committee_smooths_unseen_classes_too(candidates):
    clf = wrap(RandomForestClassifier(4, random_state=0), classes=[-2, 0, 1, 2])
    agree("QueryByCommittee", {"eps": 0.05}, clf, candidates=candidates)


def test_members_that_only_vote():
    members = [wrap(LinearSVC(C=c, random_state=0)) for c in (0.001, 0.1, 10)]
    agree("QueryByCommittee", {"method": "vote_entropy"}, members)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("member", [GaussianNB(), DecisionTreeClassifier()])
def test_members_with_their_own_columns_and_codes(member, method):
    names = np.array(["a", "b", "c"])[truth]
    bagged = BaggingClassifier(member, 4, max_features=3, random_state=0).fit(X, names)
    pairs = zip(bagged.estimators_, bagged.estimators_features_, strict=True)
    probas = np.array([model.predict_proba(X[:, seen]) for model, seen in pairs])
    votes = probas.argmax(axis=2).T
    expected = {
        "KL_divergence": theirs.average_kl_divergence(probas),
        "vote_entropy": theirs.vote_entropy(votes, [0, 1, 2]),
        "variation_ratios": theirs.variation_ratios(votes),
    }
    _, utilities = ours.QueryByCommittee(method).query(
        X, y, bagged, False, candidates=X, return_utilities=True
    )
    assert_allclose(utilities[0], expected[method], atol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@candidate_kinds
def test_core_set(metric, candidates):
    agree("CoreSet", {"metric": metric}, candidates=candidates, atol=1e-7)


def test_core_set_starts_at_random():
    def start(seed):
        return ours.CoreSet(random_state=seed).query(
            X, np.full(len(X), np.nan), batch_size=4, return_utilities=True
        )

    assert len({start(seed)[0][0] for seed in range(9)}) > 5
    picks, utilities = start(0)
    assert_array_equal(picks[1:], fastal.furthest_first(X, 3, selected=picks[:1]))
    assert not utilities[0].any()
    assert_array_equal(np.nanargmax(utilities[1:], axis=1), picks[1:])


@candidate_kinds
def test_random_sampling(candidates):
    agree("RandomSampling", {}, candidates=candidates)


@pytest.mark.parametrize("name", ["RandomSampling", "CoreSet"])
def test_strategies_that_read_no_label_take_a_regression(name):
    agree(name, {}, labels=y + 0.37, atol=1e-7)


@pytest.mark.parametrize("name", ["UncertaintySampling", "QueryByCommittee"])
@pytest.mark.parametrize("hold", [np.asarray, sp.csr_array, pd.DataFrame])
def test_bare_estimators_act_as_wrapped_ones(name, hold):
    options = {"sample_weight": np.arange(len(X)) % 5 + 1, "return_utilities": True}
    bare = forest()
    _, wanted = getattr(theirs, name)().query(X, y, wrap(bare), **options)
    _, utilities = getattr(ours, name)().query(hold(X), y, bare, **options)
    assert_allclose(utilities, wanted, atol=1e-12)
    assert not hasattr(bare, "classes_")


@pytest.mark.parametrize(
    ("strategy", "clf"),
    [
        (ours.UncertaintySampling(), wrap(forest())),
        (ours.UncertaintySampling(cost_matrix=COSTS), wrap(forest())),
        (ours.WeightedUncertaintySampling(), wrap(forest())),
        (ours.BootstrapLV(), wrap(DecisionTreeClassifier())),
        *[(ours.QueryByCommittee(method), ENSEMBLES["forest"]) for method in METHODS],
        (ours.QueryByCommittee(), ENSEMBLES["trees"]),
    ],
)
def test_wrapped_trees_go_through_the_kernel(strategy, clf, monkeypatch):
    calls, reduce = [], fastal._forest.Forest.reduce

    def counted(self, rows, *args, **kwargs):
        calls.append(len(rows))
        return reduce(self, rows, *args, **kwargs)

    monkeypatch.setattr(fastal._forest.Forest, "reduce", counted)
    strategy.query(X, y, clf, return_utilities=True)
    assert calls == [len(X)]


@pytest.mark.parametrize("name", ["BootstrapLV", "ACMS"])
@pytest.mark.parametrize("n_labels", [0, 4, 40])
def test_our_strategies_choose_as_in_our_learner(name, n_labels):
    labels = np.where(np.arange(len(y)) < 6 * n_labels, y, np.nan)
    learner = fastal.ActiveLearner(X, getattr(fastal, name)(), y=labels, random_state=3)
    picks = getattr(ours, name)(random_state=3).query(X, labels, batch_size=7)
    assert_array_equal(picks, learner.query(7))


def test_their_utilities_are_the_learners_scores():
    learner = fastal.ActiveLearner(X, fastal.BootstrapLV(), y=y, random_state=3)
    strategy = ours.BootstrapLV(selection="top", random_state=3)
    _, utilities = strategy.query(X, y, return_utilities=True)
    assert_array_equal(utilities[0], learner.scores())
    learner = fastal.ActiveLearner(X, fastal.ACMS(), y=y)
    _, utilities = ours.ACMS().query(X, y, X[UNLABELED], return_utilities=True)
    assert_allclose(utilities[0], learner.scores()[UNLABELED])


def test_bootstrap_lv_with_a_classifier_that_declares_its_classes():
    def scores(**options):
        strategy = ours.BootstrapLV(40, "top", 1, random_state=0)
        clf = ParzenWindowClassifier(metric_dict={"gamma": 0.1}, **options)
        return strategy.query(X, y, clf, return_utilities=True)[1][0, UNLABELED]

    assert_allclose(scores(classes=[-5, 0, 1, 2]), scores(classes=[0, 1, 2]))
    assert np.corrcoef(scores(classes=[0, 1, 2]), scores())[0, 1] > 0.7
