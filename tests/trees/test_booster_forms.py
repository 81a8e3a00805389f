"""Frames, subclasses and settings under which a booster is easily misread."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble as sk
from sklearn import multiclass
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastal
from fastal import compile_trees
from fastal._models._boosters._xgboost import _levels
from tests.trees.test_boosters import HIST, TARGETS, X, assert_same, make


def assert_same_outcome(model, rows):
    try:
        expected = model.predict_proba(rows)
    except Exception as error:
        with pytest.raises(type(error)):
            compile_trees(model).predict_proba(rows)
    else:
        assert_allclose(compile_trees(model).predict_proba(rows), expected, atol=1e-6)


@pytest.mark.parametrize("fitted_on", [np.asarray, pd.DataFrame])
def test_catboost_finds_numbered_columns_as_it_does_itself(fitted_on):
    frame = pd.DataFrame(X)
    model = make("cat").fit(fitted_on(X), TARGETS[2])
    assert_same(model, frame)
    backwards = frame.iloc[:, ::-1].rename(columns=str)
    for rows in frame.iloc[:, ::-1], backwards, pl.from_pandas(backwards):
        assert_same_outcome(model, rows)
    assert_same_outcome(model, frame.set_axis(list("abcdef"), axis=1))


@pytest.mark.parametrize("library", ["lgb", "xgb"])
@pytest.mark.parametrize("dtype", ["category", int])
def test_integer_categories_outside_pandas_are_left_to_the_library(library, dtype):
    numbers = pd.DataFrame({"c": 10 * X[:, 2].astype(int), "n": X[:, 0]})
    options = {"enable_categorical": True} if library == "xgb" else {}
    model = make(library, **options).fit(numbers.astype({"c": dtype}), TARGETS[2])
    arrow = pa.Table.from_pandas(numbers.astype({"c": "category"}))
    for rows in (
        arrow,
        arrow.to_pandas(types_mapper=pd.ArrowDtype),
        pa.Table.from_pandas(numbers),
        pl.from_pandas(numbers),
        pl.from_pandas(numbers).cast({"c": pl.String}).cast({"c": pl.Categorical}),
    ):
        assert_same_outcome(model, rows)


def test_xgboost_keeps_text_categories_under_either_key():
    offsets, types = [0, 1, 3], ["c"]
    for key, text in ("values", "abb"), ("utf8_bytes", "aé"):
        kept = {"offsets": offsets, key: list(text.encode())}
        assert _levels({"cats": {"enc": [kept]}}, types) == {0: {"a": 0, text[1:]: 1}}


def test_xgboost_reads_categories_in_any_script():
    towns = pd.Categorical(np.array(["Århus", "北京", "z"])[X[:, 2].astype(int) % 3])
    frame = pd.DataFrame({"town": towns, "n": X[:, 0]})
    model = make("xgb", enable_categorical=True).fit(frame, TARGETS[2])
    assert_same_outcome(model, frame)
    if "utf8_bytes" in json.dumps(json.loads(model.get_booster().save_raw("json"))):
        assert_same(model, frame)


class Clipping(sk.HistGradientBoostingClassifier):
    def _preprocess_X(self, X, *, reset):
        return super()._preprocess_X(np.where(X > 1e10, 0, X), reset=reset)


class Weighing(sk.HistGradientBoostingClassifier):
    def fit(self, X, y):
        return super().fit(X, y, sample_weight=1 + y)


def test_only_a_subclass_that_may_predict_otherwise_leaves_the_scan():
    model = Clipping(**HIST).fit(X, TARGETS[2])
    assert "its own way to predict" in repr(compile_trees(model))
    assert_same_outcome(model, X * 1e11)
    assert_same(Weighing(**HIST).fit(X, TARGETS[2]), X)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "wrapper",
    [
        multiclass.OneVsRestClassifier,
        multiclass.OneVsOneClassifier,
        sk.AdaBoostClassifier,
    ],
)
def test_parts_of_one_answer_are_no_committee(wrapper, n_classes):
    rows = X[:200, :3]
    model = wrapper(LogisticRegression()).fit(rows, TARGETS[n_classes][:200])
    with pytest.raises(TypeError, match=r"at least two members|predict_proba"):
        fastal.ActiveLearner(
            rows, fastal.QueryByCommittee("own"), estimator=FrozenEstimator(model)
        )


@pytest.mark.parametrize("strategy", [fastal.Auto(), fastal.BootstrapLV(2)], ids=repr)
@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("names", [["spam", "ham"], [1, 0], ["c", "a", "b"]], ids=str)
def test_catboost_may_be_told_the_order_of_its_classes(names, piped, strategy):
    y = np.array(names)[TARGETS[4] % len(names)]
    model = make("cat", class_names=names)
    model = make_pipeline(StandardScaler(), model) if piped else model
    learner = fastal.ActiveLearner(X, strategy, estimator=model, random_state=0)
    learner.teach(range(100), y[:100])
    assert len(learner.query(3)) == 3
    fitted = learner.model.estimator_
    expected = fitted.predict_proba(X)[:, np.argsort(names)]
    assert learner.model.classes_.tolist() == sorted(names)
    for ours in learner, learner.model:
        assert_allclose(ours.predict_proba(X), expected)
        assert_array_equal(ours.predict(X), np.ravel(fitted.predict(X)))


def test_catboost_may_be_told_of_a_class_that_has_no_label_yet():
    model = make("cat", class_names=["c", "a", "b"], loss_function="MultiClass")
    y = np.array(["c", "b"])[TARGETS[2]]
    for strategy in fastal.Auto(), fastal.BootstrapLV(2):
        learner = fastal.ActiveLearner(X, strategy, estimator=model, random_state=0)
        learner.teach(range(100), y[:100])
        assert len(learner.query(3)) == 3
        assert (learner.predict(X) == y).mean() > 0.7
