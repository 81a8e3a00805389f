"""Regression and tags, through the learner."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import (
    BayesianRidge,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import fastal
from fastal import ActiveLearner

X = np.random.default_rng(0).normal(size=(240, 4))
AMOUNTS = X[:, 0] ** 2 + X[:, 1]
# The third tag is never there, and the fourth always is.
MATRIX = np.column_stack([X[:, 0] > 0, X[:, 1] > 0.5, X[:, 2] > 9, X[:, 2] < 9]) * 1
NAMES = ["red", "big", "old", "new"]
SETS = [{name for name, on in zip(NAMES, row, strict=True) if on} for row in MATRIX]
LOGISTIC, PET = LogisticRegression(), fastal.PETClassifier()


def taught(y, strategy=None, n=40, pool=X, **options):
    learner = ActiveLearner(pool, strategy, random_state=0, **options)
    learner.teach(np.arange(n), y[:n])
    return learner


def tagged(y, strategy=None, estimator=LOGISTIC, **options):
    return taught(y, strategy, task="multilabel", estimator=estimator, **options)


@pytest.mark.parametrize(
    "strategy",
    [
        fastal.Auto(),
        fastal.BootstrapLV(3),
        fastal.QueryByCommittee(3),
        fastal.CoreSet(),
        fastal.DiverseBatch(fastal.BootstrapLV(3)),
        fastal.RandomSampling(),
        fastal.ScoreSampling(abs),
    ],
    ids=repr,
)
@pytest.mark.parametrize(
    "estimator",
    [None, DecisionTreeRegressor(), make_pipeline(StandardScaler(), Ridge())],
    ids=repr,
)
def test_regression_runs_from_no_labels(strategy, estimator):
    learner = ActiveLearner(
        X, strategy, estimator=estimator, task="regression", random_state=0
    )
    assert learner.run(AMOUNTS.take, budget=60, batch_size=20) == "budget"
    assert_array_equal(learner.labels, AMOUNTS[learner.labeled_rows])
    assert_allclose(learner.predict(X), learner.model.predict(X))


def test_own_variance_is_that_of_the_trees_or_the_models_spread():
    own = fastal.BootstrapLV("own")
    learner = taught(AMOUNTS, own, estimator=RandomForestRegressor(7))
    each = [tree.predict(X[40:]) for tree in learner.model.estimators_]
    assert_allclose(learner.scores()[40:], np.var(each, axis=0), atol=1e-9)
    learner = taught(AMOUNTS, own, estimator=BayesianRidge())
    spread = learner.model.predict(X[40:], return_std=True)[1]
    assert_allclose(learner.scores()[40:], spread**2)


def test_a_score_function_gets_predictions():
    learner = taught(AMOUNTS, fastal.ScoreSampling(np.negative), estimator=Ridge())
    assert_allclose(learner.scores()[40:], -learner.predict(X[40:]))


def test_a_constant_start_explores():
    catboost = pytest.importorskip("catboost")
    model = catboost.CatBoostRegressor(5, verbose=0, allow_writing_files=False)
    learner = taught(np.full(40, 2.5), estimator=model)
    assert len(learner.query(5)) == 5
    assert_array_equal(learner.predict(X[:2]), [2.5, 2.5])


@pytest.mark.parametrize("bad", [np.inf, "n/a", 1e200, None, 10**400, 1j])
def test_a_bad_amount_names_its_row_and_loses_nothing(bad):
    learner = taught(AMOUNTS, estimator=Ridge())
    with pytest.raises(ValueError, match="row 77"):
        learner.teach([50, 77], [1.5, bad])
    assert_array_equal(learner.labels, AMOUNTS[:40])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": fastal.UncertaintySampling(), "estimator": Ridge()}, "classes"),
        ({"strategy": fastal.ACMS(), "task": "multilabel"}, "one class for each"),
        ({"estimator": LOGISTIC, "task": "regression"}, "needs a regressor"),
        ({"estimator": Ridge(), "task": "multilabel"}, "need a classifier"),
        ({"estimator": Ridge(), "classes": [1, 2]}, "any number"),
        ({"strategy": fastal.BootstrapLV(3, "top", 1), "estimator": Ridge()}, "major"),
        ({"strategy": fastal.BootstrapLV("own"), "estimator": Ridge()}, "two members"),
        ({"strategy": fastal.BootstrapLV("own"), "estimator": PET}, "two members"),
    ],
)
def test_a_mismatch_is_refused_before_any_label(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ActiveLearner(X, **options)


def test_own_members_of_a_frozen_forest_need_no_labels():
    y = np.where(X[:, 0] > 0.8, "rare", "usual")
    forest = RandomForestClassifier(6, random_state=0).fit(X[:60], y[:60])
    own = fastal.BootstrapLV("own")
    scores = ActiveLearner(X, own, estimator=FrozenEstimator(forest)).scores()
    each = [tree.predict_proba(X)[:, 0] for tree in forest.estimators_]
    assert_allclose(scores, fastal.local_variance(each), atol=1e-12)
    assert isinstance(taught(y, own).model, fastal.BaggedPETClassifier)


FORMS = {
    "dense": MATRIX,
    "bool": MATRIX.astype(bool),
    "array": sp.csr_array(MATRIX),
    "matrix": sp.csr_matrix(MATRIX),
    "sets": np.array(SETS),
}


@pytest.mark.parametrize("y", FORMS.values(), ids=FORMS)
def test_tags_come_back_as_taught_also_from_a_file(y, tmp_path):
    options = {"estimator": PET, "task": "multilabel", "random_state": 0}
    learner = ActiveLearner(X, fastal.BootstrapLV(3), **options)
    learner.run(y.__getitem__, budget=60, batch_size=20, save_to=tmp_path / "run")
    loaded = ActiveLearner.load(tmp_path / "run", X)
    for twin in learner, loaded, pickle.loads(pickle.dumps(learner)):
        assert not (twin.labels != y[learner.labeled_rows]).sum()
        for found in twin.labels, twin.predict(X), twin.predict(X[:0]):
            assert (type(found), found.dtype) == (type(y), y.dtype)
        assert (twin.predict(X) != y).sum() < 30
        assert_array_equal(twin.query(5), learner.query(5))


@pytest.mark.parametrize(
    "estimator",
    [
        fastal.AutoClassifier(),
        LOGISTIC,
        PET,
        LinearSVC(),
        RidgeClassifier(),
        KNeighborsClassifier(3),
        RandomForestClassifier(5, class_weight=[{0: 1, 1: 2}] * 4),
        OneVsRestClassifier(LOGISTIC),
        MultiOutputClassifier(LOGISTIC),
        ClassifierChain(LOGISTIC, order=[3, 1, 2, 0]),
        make_pipeline(StandardScaler(), LOGISTIC),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
@pytest.mark.parametrize("varying", [[0, 1], [0]])
def test_any_classifier_learns_tags_beside_constant_ones(estimator, varying):
    y = MATRIX * np.isin(range(4), [*varying, 3])
    learner = tagged(y, fastal.UncertaintySampling(), estimator)
    assert (learner.predict(X) == y).mean() > 0.9
    assert len(learner.query(5)) == 5
    if hasattr(estimator, "predict_proba"):
        proba = learner.predict_proba(X)
        assert_allclose(proba[0, 2:], [0, 1], atol=0.05)
        margins = 1 - abs(2 * proba[40:] - 1)
        assert_allclose(learner.scores()[40:], margins.mean(axis=1), atol=1e-12)
        learner.strategy = fastal.QueryByCommittee(3, selection="sample")
        assert np.nanmax(learner.scores()) > 0


def test_own_members_disagree_tag_by_tag():
    learner = tagged(MATRIX, fastal.BootstrapLV("own"), RandomForestClassifier(5))
    trees = learner.model.estimators_[0].estimators_
    each = np.array([tree.predict_proba(X[40:]) for tree in trees])
    total = sum(fastal.local_variance(each[:, tag, :, 1]) for tag in range(2))
    assert_allclose(learner.scores()[40:], total / 4, atol=1e-12)


def test_a_frozen_model_of_tags_needs_no_labels():
    model = MultiOutputClassifier(LOGISTIC).fit(X, MATRIX[:, :2])
    options = {"estimator": FrozenEstimator(model), "task": "multilabel"}
    learner = ActiveLearner(X, fastal.UncertaintySampling(), **options)
    assert len(learner.query(3)) == 3
    assert_array_equal(learner.predict(X), model.predict(X))


def test_an_empty_set_is_a_label_and_a_tag_may_come_late():
    texts = ["red car", "plain car", "big red bus", "old van"] * 5
    model = make_pipeline(TfidfVectorizer(), LOGISTIC)
    learner = ActiveLearner(texts, estimator=model, task="multilabel")
    learner.teach(1, set())
    assert 1 not in learner.query(19)
    learner.teach(0, {"red"})
    assert learner.predict_proba(texts).shape == (20, 1)
    learner.teach([2], [["red", "big"]])
    assert learner.model.tags_.tolist() == ["big", "red"]
    assert learner.labels.tolist() == [set(), {"red"}, {"big", "red"}]


@pytest.mark.parametrize("hold", [list, pa.array, pl.Series, pd.Series])
def test_a_column_of_lists_holds_tags(hold):
    lists = [None, *map(sorted, SETS[1:])]
    learner = ActiveLearner(X, y=hold(lists), task="multilabel")
    assert learner.labels.tolist() == SETS[1:]


@pytest.mark.parametrize("tags", [set(), {"red"}])
def test_auto_serves_one_tag_or_none(tags):
    y = np.array([row & tags for row in SETS])
    learner = tagged(y, fastal.Auto(), None)
    assert len(learner.query(5)) == 5
    assert (learner.predict(X) == y).mean() > 0.9
    assert learner.predict_proba(X).shape == (240, len(tags))


def test_columns_are_matched_by_name_or_follow_classes():
    frame = pd.DataFrame(MATRIX, columns=NAMES)
    learner = tagged(frame)
    learner.teach(range(40, 50), frame[NAMES[::-1]][40:50])
    learner.teach(range(50, 60), SETS[50:60])
    assert_array_equal(learner.labels, MATRIX[:60])
    learner = tagged(SETS, classes=NAMES)
    learner.teach(range(40, 60), MATRIX[40:60])
    assert learner.labels.tolist() == SETS[:60]
    assert learner.model.tags_.tolist() == NAMES


@pytest.mark.parametrize(
    ("first", "bad", "message"),
    [
        (MATRIX, np.array([[0, 2, 0, 0]]), "row 77 the value 2"),
        (MATRIX, np.array([[0, np.nan, 0, 0]]), "row 77 the value nan"),
        (MATRIX, [[0, 1, 0]], "3 columns, but there are 4 tags"),
        (MATRIX, [{9}], "row 77 the label 9"),
        (SETS, ["red"], "row 77 the label 'red'"),
        (SETS, [{1}], "Use one type"),
        (SETS, MATRIX[:1], "Use one type"),
        (SETS, [None], "row 77"),
    ],
)
def test_bad_tags_are_refused_and_lose_nothing(first, bad, message):
    learner = tagged(first)
    with pytest.raises((TypeError, ValueError), match=message):
        learner.teach([77], bad)
    assert_array_equal(learner.labels, first[:40])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 5), st.sets(st.sampled_from(NAMES)))))
def test_the_last_tags_of_each_row_survive_a_pickle(lessons):
    learner = ActiveLearner(X, estimator=PET, task="multilabel")
    for row, tags in lessons:
        learner.teach(row, tags)
    twin = pickle.loads(pickle.dumps(learner))
    assert dict(zip(twin.labeled_rows, twin.labels, strict=True)) == dict(lessons)


@pytest.mark.parametrize(
    ("task", "y", "estimator"),
    [
        ("regression", AMOUNTS, DecisionTreeRegressor()),
        ("multilabel", MATRIX, PET),
        ("regression", AMOUNTS, None),
        ("multilabel", MATRIX, None),
    ],
)
def test_dask_and_a_memory_map_give_the_same_batch(task, y, estimator, tmp_path):
    np.save(tmp_path / "X.npy", X)
    first = taught(
        y, None if estimator else fastal.Auto(), task=task, estimator=estimator
    )
    first.save(tmp_path / "run")
    for pool in da.from_array(X, (70, 4)), np.load(tmp_path / "X.npy", "r"):
        learner = ActiveLearner.load(tmp_path / "run", pool, estimator=estimator)
        assert_array_equal(learner.query(9), first.query(9))
        assert_array_equal(learner.predict(pool), first.predict(X))
