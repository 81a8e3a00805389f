"""What every strategy for scikit-activeml must do, in its wrappers too."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import (
    GradientBoostingClassifier,
)
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

pytest.importorskip("skactiveml")
from skactiveml import pool as theirs
from skactiveml.utils import call_func

from fastal.compat import skactiveml as ours
from tests.compat.test_skactiveml import (
    COSTS,
    UNLABELED,
    X,
    candidate_kinds,
    forest,
    truth,
    wrap,
    y,
)

MODELS = {"clf": wrap(GaussianNB()), "ensemble": wrap(forest())}
every = pytest.mark.parametrize("name", ours.__all__)


def ask(strategy, rows=X, labels=y, **options):
    return call_func(strategy.query, X=rows, y=labels, **MODELS, **options)


@every
@candidate_kinds
def test_utilities_lead_to_the_picks(name, candidates):
    strategy = getattr(ours, name)(random_state=np.random.RandomState(0))
    picks = ask(strategy, candidates=candidates, batch_size=6)
    again, utilities = ask(
        pickle.loads(pickle.dumps(clone(strategy))),
        candidates=candidates,
        batch_size=6,
        return_utilities=True,
    )
    assert_array_equal(again, picks)
    assert_array_equal(utilities[range(6), picks], np.nanmax(utilities, axis=1))
    assert_array_equal(np.isnan(utilities[:, picks]), np.tri(6, k=-1))
    if np.ndim(candidates) == 1:
        assert np.isnan(np.delete(utilities, candidates, axis=1)).all()


@every
@pytest.mark.parametrize("offered", [UNLABELED[3:], UNLABELED[::9]])
def test_a_utility_does_not_depend_on_other_candidates(name, offered):
    strategy = getattr(ours, name)(random_state=0)
    _, whole = ask(strategy, return_utilities=True)
    _, part = ask(strategy, candidates=offered, return_utilities=True)
    if name == "Auto":  # its pick is marked, and depends on the others
        picked = (part == 2) | (whole == 2)
        part[picked] = whole[picked] = 2
    assert_allclose(part[0, offered], whole[0, offered], atol=1e-12)


@every
@pytest.mark.parametrize("offered", [[], [1, 2]])
def test_a_batch_is_clamped(name, offered):
    with pytest.warns(UserWarning, match="batch_size=3"):
        picks, utilities = ask(
            getattr(ours, name)(),
            candidates=offered,
            batch_size=3,
            return_utilities=True,
        )
    assert sorted(picks) == offered
    assert utilities.shape == (len(offered), len(X))


@every
@pytest.mark.parametrize("exclude", [False, True])
@pytest.mark.parametrize("candidates", [None, X[:50]], ids=["none", "rows"])
def test_inside_sub_sampling(name, exclude, candidates):
    strategy = theirs.SubSamplingWrapper(
        getattr(ours, name)(random_state=0), 20, exclude, random_state=0
    )
    picks, utilities = ask(
        strategy, candidates=candidates, batch_size=3, return_utilities=True
    )
    assert np.isfinite(utilities[0]).sum() == 20
    assert_array_equal(utilities[range(3), picks], np.nanmax(utilities, axis=1))
    assert_array_equal(ask(strategy, candidates=candidates, batch_size=3), picks)


class Echo(GaussianNB):
    """Takes a row's first feature for its probability."""

    def predict_proba(self, X):
        return np.column_stack([X[:, 0], 1 - X[:, 0]])


def test_sampling_survives_the_parallel_wrapper():
    # Chunks that shared their variates would let rows 2 and 3 always beat 4 and 5.
    weights = np.array([0.4, 0.3, 0.2, 0.1])
    rows, labels = np.r_[0, 1, weights][:, None], np.r_[0, 1, [np.nan] * 4]
    clf, options = Echo().fit([[0], [1]], [0, 1]), {"backend": "sequential"}
    picks = [
        theirs.ParallelUtilityEstimationWrapper(
            ours.WeightedUncertaintySampling(random_state=seed), 2, options
        ).query(rows, labels, clf=clf, fit_clf=False)[0]
        for seed in range(300)
    ]
    assert_allclose(np.bincount(picks, minlength=6)[2:] / 300, weights, atol=0.08)


def test_a_small_sample_of_candidates_is_all_that_is_scored():
    seen = []

    class Counting(GaussianNB):
        def predict_proba(self, X):
            seen.append(len(X))
            return super().predict_proba(X)

    ours.UncertaintySampling().query(X, y, Counting(), candidates=[1, 2, 99])
    assert seen == [3]


def test_no_batch_by_pool_array_unless_asked():
    rows, labels = np.tile(X, (400, 1)), np.r_[y, np.full(399 * len(y), np.nan)]
    tracemalloc.start()
    ours.UncertaintySampling().query(rows, labels, wrap(forest()), batch_size=100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 2


def test_no_seed_follows_the_global_state():
    def pick(seed):
        np.random.seed(seed)  # noqa: NPY002
        return ours.RandomSampling().query(X, y, batch_size=9).tolist()

    assert pick(0) == pick(0) != pick(1)


US, QBC = ours.UncertaintySampling, ours.QueryByCommittee


@pytest.mark.parametrize(
    ("strategy", "options", "message"),
    [
        (US("expected_average_precision"), {}, "expected_average_precision.*support"),
        (US("margin"), {}, "method must be one of"),
        (US("entropy", COSTS), {}, "cost_matrix"),
        (US(cost_matrix=np.eye(2)), {}, "cost_matrix must be 3 by 3"),
        (US(), {"utility_weight": [1, 2]}, "utility_weight must hold"),
        (US(), {"utility_weight": y}, "utility_weight must be finite"),
        (US(), {"sample_weight": [1, 2]}, "sample_weight must hold"),
        (US(), {"clf": KNeighborsClassifier(), "sample_weight": truth}, "takes no"),
        (US(), {"clf": LinearSVC()}, "predict_proba"),
        (US(), {"clf": None}, "must be a classifier"),
        (US(), {"clf": wrap(forest(), missing_label=-1)}, "missing_label=-1"),
        (US(), {"fit_clf": "no"}, "fit_clf"),
        (US(), {"batch_size": 0}, "batch_size"),
        (US(), {"y": y[1:]}, "differ in length"),
        (US(), {"y": y.astype(str)}, "missing_label=nan cannot occur"),
        (US(), {"y": np.c_[y, y]}, "one label a row"),
        (US(), {"candidates": [240]}, "candidates holds position 240"),
        (US(), {"candidates": np.isnan(y)}, "boolean mask"),
        (US(), {"candidates": X[:, :2]}, "one shape"),
        (QBC(sample_predictions_method_name="f"), {}, "sample_predictions_method_name"),
        (QBC(sample_predictions_dict={}), {}, "sample_predictions_dict"),
        (QBC(eps=0.5), {}, "eps"),
        (QBC(), {"ensemble": []}, "empty"),
        (QBC(), {"ensemble": wrap(GaussianNB())}, "estimators_"),
        (QBC(), {"ensemble": DecisionTreeClassifier()}, "estimators_"),
        (QBC(), {"ensemble": GradientBoostingClassifier(n_estimators=2)}, "members"),
        (ours.UncertaintySampling(), {"clf": LinearRegression()}, "regressor"),
        (ours.CoreSet("manhattan"), {}, "metric='manhattan' is not supported"),
        (ours.CoreSet(metric_dict={"squared": True}), {}, "metric_dict"),
        (ours.BootstrapLV(), {"fit_clf": False}, "fit_clf=False"),
        (ours.BootstrapLV(), {"sample_weight": truth}, "sample_weight"),
        (ours.BootstrapLV(1), {}, "n_estimators"),
        (ours.ACMS(max_k=0), {}, "max_k"),
    ],
)
def test_refusals_name_the_cause(strategy, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call_func(strategy.query, **{"X": X, "y": y} | MODELS | options)
