"""Arms with their own models, the other tasks, users' measures and the label ratio."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression, Ridge

import fastal
from fastal._evaluation._result import Simulation
from tests.data import table

X = np.random.default_rng(0).normal(size=(300, 4))
Y = (X[:, 0] + X[:, 1] ** 2 > 1.5) * 1
RANDOM, LOGISTIC = fastal.RandomSampling(), LogisticRegression()
run = partial(
    fastal.simulate, X, n_phases=3, batch_size=20, n_repeats=2, random_state=0, n_jobs=1
)


def test_an_arm_keeps_its_model_and_leaves_the_others_alone():
    arms = {
        "pair": (RANDOM, LOGISTIC),
        "own": fastal.Auto(),
        "plain": RANDOM,
    }
    mixed = run(Y, arms).curves
    assert "bmae" not in mixed["pair"]
    models = {"pair": LOGISTIC, "own": fastal.AutoClassifier(), "plain": None}
    for name, model in models.items():
        strategy = RANDOM if name == "pair" else arms[name]
        alone = run(Y, {name: strategy}, estimator=model, metrics="brier").curves
        assert_array_equal(mixed[name]["brier"], alone[name]["brier"])


TAGS = (X[:, :3] > 0.5) * 1
F1 = partial(sk.f1_score, average="macro", zero_division=0)
MICRO = partial(sk.average_precision_score, average="micro")


@pytest.mark.parametrize(
    ("y", "task", "name", "function"),
    [
        (Y, None, "average_precision", sk.average_precision_score),
        (Y, None, "auc", sk.roc_auc_score),
        (X.argmax(axis=1), None, "f1_macro", F1),
        (X.argmax(axis=1), None, "average_precision", sk.average_precision_score),
        (X[:, 0] ** 3, "regression", "rmse", sk.root_mean_squared_error),
        (TAGS, "multilabel", "average_precision", MICRO),
        (TAGS, "multilabel", "auc", sk.roc_auc_score),
        (TAGS, "multilabel", "accuracy", sk.accuracy_score),
        ([set(np.flatnonzero(row)) for row in TAGS], "multilabel", "f1_macro", F1),
    ],
)
@pytest.mark.filterwarnings("ignore:The label ratio is at")
def test_named_measures_equal_scikit_learns_functions(y, task, name, function):
    arms = {"a": (RANDOM, Ridge() if task == "regression" else LOGISTIC)}
    arms["b"] = fastal.BootstrapLV(2), arms["a"][1]
    result = run(y, arms, task=task, metrics=[name, function])
    assert_allclose(*result.curves["b"].values())
    ratios = [result.label_ratio("b", "a", metric) for metric in result.curves["a"]]
    assert ratios[0] == pytest.approx(ratios[1])


def test_found_counts_the_rarest_class_until_all_are_labelled():
    arms = {"likely": fastal.ScoreSampling(lambda p: p[:, 1]), "random": RANDOM}
    result = run(Y, arms, metrics="found", test_size=0, batch_size=75)
    likely, random = (curves["found"] for curves in result.curves.values())
    assert (likely[:, 1] > random[:, 1]).all()
    assert_array_equal(random[:, -1], 1)


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ("rmse", "no measure of a classification"),
        ([lambda a, b: 0, lambda a, b: 1], "Two metrics"),
        (sk.get_scorer("f1"), "function of"),
    ],
)
def test_an_unfit_measure_is_refused(metrics, message):
    with pytest.raises((TypeError, ValueError), match=message):
        run(Y, {"a": RANDOM}, metrics=metrics)


def test_label_ratio_recovers_a_known_saving():
    n = 50 * np.arange(1, 21)
    errors = {"base": -np.log(n), "half": -np.log(2 * n), "far": -np.log(99 * n)}
    curves = {name: {"rmse": curve[None]} for name, curve in errors.items()}
    result = Simulation(n, curves)
    assert result.label_ratio("half", "base") == pytest.approx(0.5)
    assert result.label_ratio("base", "half") == pytest.approx(2)
    assert result.label_ratio("base", "base") == 1
    assert result._verdict("half", "base", "rmse").startswith("half needed 50% fewer")
    assert "2.0 times as many" in result._verdict("base", "half", "rmse")
    with pytest.warns(UserWarning, match="at most 0.15.*'base' had not caught up"):
        assert result.label_ratio("far", "base") == pytest.approx(0.15)
    with pytest.warns(UserWarning, match="at least 6.7.*'base' had not caught up"):
        assert result.label_ratio("base", "far") == pytest.approx(1 / 0.15)
    assert "at least 85% fewer" in result._verdict("far", "base", "rmse")
    assert "at least 6.7 times" in result._verdict("base", "far", "rmse")


def test_a_verdict_says_when_an_early_lead_is_lost():
    errors = {
        "steady": [0.5, 0.4, 0.3, 0.25, 0.2, 0.1],
        "early": [0.5, 0.35, 0.25, 0.24, 0.24, 0.24],
        "level": [0.5, 0.4, 0.3, 0.28, 0.28, 0.28],
        "better": [0.5, 0.3, 0.2, 0.15, 0.1, 0.05],
    }
    curves = {name: {"rmse": np.array([curve])} for name, curve in errors.items()}
    verdict = Simulation(50 * np.arange(1, 7), curves)._verdict
    behind = "random rows early on, but was behind after 300 labels"
    assert verdict("early", "steady", "rmse").endswith(f"fewer labels than {behind}")
    assert verdict("level", "steady", "rmse").endswith(f"as many labels as {behind}")
    assert "but was ahead" in verdict("steady", "early", "rmse")
    assert "early on" not in verdict("better", "steady", "rmse")
    assert "early on" not in verdict("steady", "better", "rmse")


def test_an_arm_that_starts_well_and_stalls_saves_nothing():
    errors = {
        "steady": [0.5, 0.4, 0.3, 0.25, 0.2, 0.15, 0.1, 0.08, 0.06, 0.05],
        "stalls": [0.5, 0.35, 0.25] + [0.24] * 7,
    }
    curves = {name: {"rmse": np.array([curve])} for name, curve in errors.items()}
    result = Simulation(50 * np.arange(1, 11), curves)
    with pytest.warns(UserWarning, match="at least 1.2. That is only a bound"):
        ratio = result.label_ratio("stalls", "steady")
    with pytest.warns(UserWarning, match="at most"):
        assert result.label_ratio("steady", "stalls") == pytest.approx(1 / ratio)


def test_flat_curves_within_the_noise_save_nothing():
    flat = np.full((4, 20), 0.1)
    near = flat + np.array([[-0.01], [0.01], [-0.01], [0.014]])
    curves = {"flat": {"rmse": flat}, "near": {"rmse": near}}
    result = Simulation(50 * np.arange(1, 21), curves)
    assert result.label_ratio("near", "flat") == result.label_ratio("flat", "near") == 1
    assert "as many labels as" in result._verdict("near", "flat", "rmse")


@pytest.mark.parametrize(
    "others",
    [
        ["Auto"],
        ["Auto", "BootstrapLV"],
        ["BootstrapLV"],
        ["ACMS"],
        ["UncertaintySampling"],
    ],
)
def test_arms_that_name_no_model_start_alike(others):
    X, y = table(120)
    arms = {name: getattr(fastal, name)() for name in ["RandomSampling", *others]}
    options = {"n_phases": 1, "batch_size": 20, "n_repeats": 1, "n_jobs": 1}
    result = fastal.simulate(X, y, arms, metrics="brier", random_state=0, **options)
    assert len({curves["brier"][0, 0] for curves in result.curves.values()}) == 1
