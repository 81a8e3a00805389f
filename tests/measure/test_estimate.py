"""Estimates mean what scikit-learn's metrics do, and their intervals hold them."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn import metrics
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import fastal
from benchmarks.labels.measure.intervals import OF_CLASSES, audits
from fastal import ActiveLearner
from tests.data import table, taught

X, y = table()


def audit(learner, labels, size=10**6):
    rows = learner.audit(size)
    learner.teach(rows, labels[rows])
    return learner


def truths(positive, flagged, chance):
    return {
        "precision": metrics.precision_score(positive, flagged),
        "recall": metrics.recall_score(positive, flagged),
        "f1": metrics.f1_score(positive, flagged),
        "auc": metrics.roc_auc_score(positive, chance),
        "prevalence": positive.mean(),
    }


def assert_exact(learner, expected, **options):
    for metric, value in expected.items():
        found = learner.estimate(metric, **options)
        assert [found.low, found.value, found.high] == pytest.approx([value] * 3), (
            metric
        )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_audit_of_every_row_gives_the_metric_itself(n_classes):
    pool, codes = table(n_classes=n_classes)
    labels = np.array(["a", "b", "c"])[codes]
    learner = audit(taught(pool, labels), labels)
    predicted, proba = learner.predict(pool), learner.predict_proba(pool)
    expected = truths(labels == "b", predicted == "b", proba[:, 1])
    expected["accuracy"] = (predicted == labels).mean()
    expected["brier"] = np.square(proba - np.eye(n_classes)[codes]).sum(1).mean() / 2
    assert_exact(learner, expected, positive="b")


def test_so_it_does_for_amounts_tags_and_decision_functions():
    amounts = X[:, 0] ** 2
    learner = audit(taught(X, amounts, estimator=LinearRegression()), amounts)
    errors = learner.predict(X) - amounts
    assert_exact(
        learner, {"mae": abs(errors).mean(), "rmse": (errors**2).mean() ** 0.5}
    )

    tags = np.column_stack([y, X[:, 0] > 0])
    learner = audit(
        taught(X, tags, task="multilabel", estimator=fastal.PETClassifier()), tags
    )
    predicted, proba = learner.predict(X), learner.predict_proba(X)
    expected = truths(y, predicted[:, 0], proba[:, 0])
    expected["accuracy"] = metrics.accuracy_score(tags, predicted)
    assert_exact(
        learner, expected | {"brier": np.square(proba - tags).mean()}, positive=0
    )

    learner = audit(
        taught(X, y, fastal.UncertaintySampling(), estimator=LinearSVC()), y
    )
    assert_exact(
        learner, truths(y, learner.predict(X), learner.model.decision_function(X))
    )
    with pytest.raises(TypeError, match="predict_proba"):
        learner.estimate("brier")


@pytest.mark.parametrize(
    ("rate", "noise", "size"),
    [(0.4, 1.0, 150), (0.02, 0.5, 150), (0.4, 1.0, 30), (0.4, 0.02, 100)],
)
def test_intervals_hold_the_truth_and_beat_a_plain_sample(rate, noise, size):
    rng = np.random.default_rng(0)
    pool = rng.normal(size=(2000, 3))
    signal = pool[:, 0] + noise * rng.normal(size=2000)
    labels = (signal > np.quantile(signal, 1 - rate)).astype(int)
    learner = taught(
        pool, labels, fastal.UncertaintySampling(), estimator=LogisticRegression()
    )
    learner.run(labels.__getitem__, budget=100, batch_size=25)
    found = audits(learner, pool, labels, OF_CLASSES, size, 120, 0)
    truth, low, high, plain_low, plain_high = found.T
    # Three standard errors below 95%, for so few runs.
    assert (~((truth < low) | (truth > high))).mean(axis=1).min() >= 0.89
    widths = (high - low).mean(axis=1) / (plain_high - plain_low).mean(axis=1)
    assert widths[[m not in ("auc", "brier") for m in OF_CLASSES]].max() <= 1
    assert widths[0] < 0.97


def test_queries_after_the_audit_do_not_bias_it():
    errors = []
    for seed in range(30):
        model = fastal.BaggedPETClassifier(5)
        learner = taught(
            X, y, fastal.UncertaintySampling(), estimator=model, random_state=seed
        )
        audit(learner, y, 150).run(y.__getitem__, budget=200, batch_size=50)
        errors.append(
            learner.estimate("accuracy").value - (learner.predict(X) == y).mean()
        )
    assert abs(np.mean(errors)) < 0.006


@pytest.mark.filterwarnings("ignore:.*0 over 0")
@settings(max_examples=20)
@given(st.integers(2, 40), st.integers(1, 12), st.integers(0, 40), st.integers(0, 99))
@pytest.mark.parametrize("metric", OF_CLASSES)
def test_limits_are_in_order_however_little_is_known(metric, n, size, budget, seed):
    labels = (np.random.default_rng(seed).random(50) < seed / 99).astype(int)
    learner = taught(X[:50], labels, fastal.UncertaintySampling(), n, random_state=seed)
    audit(learner, labels, size).run(labels.__getitem__, budget=budget, batch_size=40)
    found, surer = (learner.estimate(metric, confidence=c) for c in (0.8, 0.99))
    assert (
        -1e-9 <= surer.low <= found.low + 1e-9 <= found.high + 2e-9 <= surer.high + 3e-9
    )
    assert surer.high <= 1 + 1e-9
    assert np.isnan(found.value) or found.low <= found.value <= found.high
    assert " to " in str(found)


def test_a_perfect_audit_does_not_prove_a_perfect_model():
    clean = (X[:, 0] > 0).astype(int)
    model = FrozenEstimator(fastal.PETClassifier().fit(X, clean))
    learner = taught(X, clean, fastal.UncertaintySampling(), estimator=model)
    found = audit(learner, clean, 30).estimate("accuracy")
    assert found.value == 1
    assert 0.85 < found.low < 0.95


def test_the_learning_curve_follows_the_true_one():
    model, strategy = LogisticRegression(), fastal.UncertaintySampling()
    learner = audit(taught(X, y, strategy, 10, estimator=model), y, 200)
    learner.run(y.__getitem__, budget=90, batch_size=15)
    curve, rows = (
        learner.learning_curve("accuracy", confidence=0.99),
        learner.labeled_rows,
    )
    true = [model.fit(X[rows[:n]], y[rows[:n]]).score(X, y) for n in curve.n_labels]
    assert len(true) > 4
    assert ((curve.low <= true) & (true <= curve.high)).all()
    assert curve.value[-1] == learner.estimate("accuracy").value
    assert_array_equal(
        learner.learning_curve("f1", n_labels=[50, 20]).n_labels, [20, 50]
    )
    with pytest.raises(ValueError, match="from 1 to 100"):
        learner.learning_curve("f1", n_labels=[101])
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    assert_array_equal(curve.plot(axes).lines[0].get_ydata(), curve.value)


def test_dask_gives_the_same_audit_and_estimate():
    local, spread = (audit(taught(p, y), y, 50) for p in (X, da.from_array(X, 170)))
    assert_array_equal(local.estimate("f1").rows, spread.estimate("f1").rows)
    assert spread.estimate("f1").low == pytest.approx(local.estimate("f1").low)


def test_a_large_pool_is_measured_in_chunks():
    pool, labels = np.tile(X.astype("f4"), (2000, 1)), np.tile(y, 2000)
    model = FrozenEstimator(fastal.PETClassifier().fit(X, y))
    learner = ActiveLearner(
        pool, fastal.UncertaintySampling(), estimator=model, n_jobs=1
    )
    tracemalloc.start()
    audit(learner, labels, 100).estimate("f1")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(pool)


def test_messages_say_what_to_do():
    pool, labels = table(n_classes=3)
    learner = taught(pool, labels)
    with pytest.raises(ValueError, match=r"learner\.audit\(200\)"):
        learner.estimate("accuracy")
    rows = learner.audit(20)
    with pytest.raises(ValueError, match="Teach the 20 audit rows"):
        learner.learning_curve("accuracy")
    learner.teach(rows, labels[rows])
    for message, metric, options in [
        ("In classification, metric must be one of", "rmse", {}),
        ("name it with positive=", "recall", {}),
        ("not among the classes", "recall", {"positive": "1"}),
        ("confidence must lie between 0 and 1", "accuracy", {"confidence": 95}),
    ]:
        with pytest.raises(ValueError, match=message):
            learner.estimate(metric, **options)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["ignores", "buys"], "buys"),
        (["a", "z"], "z"),
        ([1, 0], 1),
        ([1, 2], 1),
        ([True, False], True),
    ],
)
def test_the_positive_class_is_one_or_else_the_rarer(names, expected):
    is_rare = X[:, 0] > np.quantile(X[:, 0], 0.85)
    labels = np.array(names)[is_rare.astype(int)]
    learner = fastal.ActiveLearner(X, fastal.BootstrapLV(), random_state=0)
    # As after a search, most of the labels that train are of the rare class.
    rows = np.append(np.flatnonzero(is_rare)[:50], np.flatnonzero(~is_rare)[:10])
    learner.teach(rows, labels[rows])
    found = audit(learner, labels, 60).estimate("recall")
    assert (
        found.positive == learner.learning_curve("f1", n_labels=60).positive == expected
    )
    assert f"for {expected!r}" in str(found)


def test_a_wrapped_search_names_the_positive_class():
    learner = taught(X, y, fastal.DiverseBatch(fastal.RelevanceSampling(0)))
    assert audit(learner, y, 30).estimate("recall").positive == 0


@pytest.mark.parametrize("how", ["skipped", "left blank", "disputed"])
@pytest.mark.parametrize("metric", ["accuracy", "recall", "precision", "auc"])
def test_the_interval_allows_for_hard_rows_without_a_label(how, metric):
    n_held = 0
    for seed in range(10):
        learner = taught(
            X, y, fastal.RandomSampling(), estimator=GaussianNB(), random_state=seed
        )
        predicted, chance = learner.predict(X), learner.predict_proba(X)[:, 1]
        truth = truths(y == 1, predicted == 1, chance) | {
            "accuracy": (predicted == y).mean()
        }
        rows = learner.audit(200)
        is_hard = predicted[rows] != y[rows]
        learner.teach(rows[~is_hard], y[rows[~is_hard]])
        if how == "skipped":
            learner.skip(rows[is_hard])
        for vote in (0, 1) * (how == "disputed"):
            learner.teach(rows[is_hard], [vote] * is_hard.sum(), by=vote)
        found = learner.estimate(metric)
        n_held += found.low <= truth[metric] <= found.high
    assert n_held >= 9


def test_an_audit_that_stops_part_way_is_a_smaller_audit():
    learner = taught(X, y)
    rows = learner.audit(200)[:100]
    learner.teach(rows, y[rows])
    found = learner.estimate("accuracy")
    assert found.high - found.low < 0.2
