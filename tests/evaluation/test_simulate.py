import dask.array as da
import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import fastal
from fastal._measure import METRICS, Phase, Split
from tests.data import documents, mixed_frame, table, taught

X, Y = table(200)
RANDOM = {"random": fastal.RandomSampling()}
PAIR = {"lv": fastal.BootstrapLV(4)} | RANDOM


def simulate(X=X, y=Y, strategies=PAIR, **options):
    quick = {"n_phases": 3, "n_repeats": 2, "random_state": 0, "n_jobs": 1}
    return fastal.simulate(X, y, strategies, **quick | options)


def stacked(result):
    return np.array([list(curves.values()) for curves in result.curves.values()])


def spy(**options):
    """Return the rows of every fit, and of every prediction, in a simulation."""
    fits, tests = [], []

    class Spy(DummyClassifier):
        def fit(self, X, y):
            fits.append(X[:, 0].astype(int).tolist())
            return super().fit(X, y)

        def predict_proba(self, X):
            tests.append(set(X[:, 0].astype(int).tolist()))
            return super().predict_proba(X)

    positions = np.arange(200.0)[:, None]
    simulate(positions, estimator=Spy(), **{"metrics": "brier"} | options)
    return fits, tests


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [37, 74, 111, 148]),
        ({"n_initial": 30}, [30, 70, 110, 150]),
        ({"batch_size": 5}, [5, 10, 15, 20]),
        ({"n_initial": 10, "batch_size": 1}, [10, 11, 12, 13]),
        ({"test_size": 0}, [50, 100, 150, 200]),
        ({"test_size": 120}, [20, 40, 60, 80]),
        ({"max_rows": 80}, [15, 30, 45, 60]),
        ({"max_rows": 10**9}, [37, 74, 111, 148]),
    ],
)
def test_schedule(options, expected):
    result = simulate(**options)
    assert result.n_labels.tolist() == expected
    assert stacked(result).shape[2:] == (2, 4)


def test_strategies_share_a_split_and_a_start_and_repeats_do_not():
    fits, tests = spy(strategies=RANDOM | {"far": fastal.CoreSet()})
    assert list(map(len, fits)) == [37, 74, 111, 148] * 4
    assert fits[0] == fits[4] != fits[8] == fits[12]
    assert fits[1] != fits[5]
    assert tests == [tests[0]] * 8 + [tests[8]] * 8
    assert tests[0] != tests[8]
    assert not any(test & set(fit) for fit, test in zip(fits, tests, strict=True))


def test_furthest_first_start():
    fits, tests = spy(strategies=RANDOM, start="furthest_first", n_initial=12)
    pool = set(range(200)) - tests[0]
    assert set(fits[0][1:3]) == {min(pool), max(pool)}
    assert fits == spy(strategies=RANDOM, start=fastal.CoreSet(), n_initial=12)[0]


def test_best_estimator_is_bagged_on_the_pool_alone():
    fits, tests = spy(strategies=RANDOM, metrics="bmae", n_repeats=1)
    assert list(map(len, fits[:-4])) == [150] * 30
    assert all(len(set(fit)) < 150 for fit in fits[:30])
    assert set().union(*fits[:30]) == set(range(200)) - tests[0]


def test_one_seed_one_answer():
    expected = stacked(simulate())
    assert_array_equal(stacked(simulate(n_jobs=2)), expected)
    assert_array_equal(
        stacked(simulate(strategies=RANDOM, estimator=fastal.PETClassifier())),
        expected[1:],
    )
    assert_array_equal(stacked(simulate(n_repeats=1)), expected[:, :, :1])
    assert_array_equal(stacked(simulate(metrics="auc")), expected[:, 2:3])
    assert (stacked(simulate(random_state=1)) != expected).any()


@pytest.mark.parametrize(
    "hold",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        sp.coo_array,
        pl.DataFrame,
        lambda X: pl.DataFrame(X).to_pandas().set_axis(range(400, 0, -2)),
        lambda X: da.from_array(X, chunks=(70, 6)),
    ],
)
def test_any_container_and_label_type(hold):
    names = np.array(["no", "yes"])[Y].tolist()
    assert_array_equal(stacked(simulate(hold(X), names)), stacked(simulate()))


def test_models_learn_from_mixed_frames_and_documents():
    pipeline = make_pipeline(TfidfVectorizer(), MultinomialNB())
    for result in (
        simulate(*mixed_frame(), n_initial=4),
        simulate(*documents(), estimator=pipeline, n_initial=2, n_repeats=1),
    ):
        bmae = result.curves["lv"]["bmae"].mean(axis=0)
        assert bmae[-1] < bmae[0] / 2


def test_acms_lends_its_vote_to_every_strategy():
    strategies = RANDOM | {"acms": fastal.ACMS()}
    curves = stacked(simulate(strategies=strategies, test_size=0, batch_size=10))
    assert_array_equal(curves[0, ..., 0], curves[1, ..., 0])
    trees = stacked(simulate(strategies=RANDOM, test_size=0, batch_size=10))
    assert (curves[0] != trees[0]).any()


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("estimator", [fastal.PETClassifier(), GaussianNB()])
def test_measures_equal_scikit_learns(n_classes, estimator):
    X, y = table(300, n_classes)
    learner = taught(X[:200], y[:200], estimator=estimator)
    split = Split(X[:200], y[:200], X[200:], y[200:], np.arange(n_classes))
    proba, truth = learner.predict_proba(X[200:]), np.eye(n_classes)[y[200:]]
    best = np.random.default_rng(0).dirichlet(np.ones(n_classes), 100)
    expected = {
        "bmae": metrics.mean_absolute_error(best, proba) * n_classes / 2,
        "brier": metrics.mean_squared_error(truth, proba) * n_classes / 2,
        "auc": metrics.roc_auc_score(truth, proba),
        "log_loss": metrics.log_loss(y[200:], proba),
        "accuracy": metrics.accuracy_score(y[200:], proba.argmax(axis=1)),
        "labeling_accuracy": (40 + sum(learner.predict(X[40:200]) == y[40:200])) / 200,
    }
    for name, value in expected.items():
        assert_allclose(METRICS[name].measure(Phase(learner, split, best)), value)


def test_labelling_accuracy_ends_at_one():
    curves = simulate(test_size=0).curves["lv"]
    assert list(curves) == ["labeling_accuracy"]
    assert (curves["labeling_accuracy"][:, -1] == 1).all()
    assert (curves["labeling_accuracy"][:, 0] < 1).all()


@pytest.mark.parametrize("estimator", [None, GaussianNB()])
def test_classes_that_the_start_or_a_split_lacks(estimator):
    y = np.where(np.arange(200) == 7, -5, Y)
    result = simulate(y=y, estimator=estimator, n_initial=1, n_repeats=4)
    assert np.isfinite(stacked(result)).all()
    assert (result.curves["lv"]["auc"][:, 0] == 0.5).all()
    assert (result.curves["lv"]["auc"][:, -1] > 0.7).all()


def test_progress(capsys):
    simulate()
    assert not capsys.readouterr().err
    simulate(progress=True)
    assert "2/2" in capsys.readouterr().err


def test_a_failure_names_its_strategy():
    broken = {"mine": fastal.ScoreSampling(lambda proba: 1 / 0)}
    with pytest.raises(ZeroDivisionError, match="In 'mine', at 37 labels"):
        simulate(strategies=RANDOM | broken)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"y": Y[1:]}, ValueError, "200 rows and 199 labels"),
        ({"y": [None, *Y[1:]]}, ValueError, "missing value"),
        ({"y": Y * 0}, ValueError, "two classes"),
        ({"X": X[:0], "y": []}, ValueError, "two classes"),
        (
            {"y": np.arange(200) == 0, "metrics": "auc"},
            ValueError,
            "AUC needs two classes",
        ),
        ({"X": ["text"] * 200}, ValueError, "vectorizer"),
        ({"strategies": [fastal.BootstrapLV()]}, TypeError, "map names"),
        ({"strategies": {}}, ValueError, "empty"),
        ({"strategies": {1: fastal.BootstrapLV()}}, TypeError, "strings"),
        ({"strategies": {"a": fastal.BootstrapLV}}, TypeError, r"\['a'\].*instance"),
        ({"strategies": {"a": fastal.BootstrapLV(1)}}, ValueError, "n_estimators"),
        ({"estimator": LinearSVC()}, TypeError, "predict_proba"),
        (
            {"estimator": FrozenEstimator(LogisticRegression().fit(X, Y))},
            TypeError,
            "frozen",
        ),
        ({"start": "kmeans"}, ValueError, "furthest_first"),
        ({"n_phases": 0}, ValueError, "n_phases"),
        ({"n_phases": 150}, ValueError, "151 labels, but the pool has 150"),
        ({"batch_size": 40}, ValueError, "160 labels, but the pool has 150"),
        ({"batch_size": 0.1}, TypeError, "batch_size"),
        ({"n_initial": 0}, ValueError, "n_initial"),
        ({"test_size": 1.0}, ValueError, "leaves none"),
        ({"test_size": -0.1}, ValueError, "test_size"),
        ({"test_size": 0, "metrics": "auc"}, ValueError, "test_size is 0"),
        ({"max_rows": 0}, ValueError, "max_rows"),
        ({"n_repeats": 0}, ValueError, "n_repeats"),
        ({"metrics": ["mse"]}, ValueError, "brier.*got 'mse'"),
        ({"metrics": 7}, ValueError, "must be one of"),
        ({"metrics": []}, ValueError, "empty"),
        ({"n_jobs": 0}, ValueError, "n_jobs"),
        ({"random_state": "0"}, TypeError, "random_state"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        simulate(**options)


def test_a_rare_class_costs_the_default_metrics_only_auc():
    with pytest.warns(UserWarning, match="AUC needs two classes"):
        result = simulate(y=np.arange(200) == 0)
    assert list(result.curves["lv"]) == ["bmae", "brier", "log_loss", "accuracy"]


def test_each_acms_keeps_its_own_vote():
    near, wide = fastal.ACMS(1), fastal.ACMS(9, metric="euclidean")
    both = simulate(strategies={"near": near, "wide": wide})
    alone = [simulate(strategies={"it": strategy}) for strategy in (near, wide)]
    assert_array_equal(stacked(both), np.concatenate(list(map(stacked, alone))))


@pytest.mark.parametrize(
    "options",
    [
        {"start": "furthest_first"},
        {"strategies": {"acms": fastal.ACMS()}},
        {"strategies": {"spread": fastal.DiverseBatch(fastal.BootstrapLV())}},
    ],
)
def test_a_gap_is_named_by_its_row_in_x(options):
    holed = X.copy()
    holed[17, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 17, column 2"):
        simulate(holed, **options)
