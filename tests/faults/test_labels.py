"""Labels as people really hold and type them."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB

import fastal
from fastal import ActiveLearner

X = np.random.default_rng(0).random((100, 3))
SOME = ["a", "b"] * 5 + [None] * 90
DICTIONARY = pa.array(SOME).dictionary_encode()


@pytest.mark.parametrize(
    "y",
    [
        DICTIONARY,
        pa.chunked_array([DICTIONARY[:7], DICTIONARY[7:]]),
        pa.table({"y": DICTIONARY}),
        pa.array(SOME, pa.string_view()),
        pd.Series(pd.arrays.ArrowExtensionArray(DICTIONARY)),
        pd.Categorical(SOME),
        SOME[:10] + [pd.NaT, pd.NA, np.nan] * 30,
        pd.DataFrame({"y": pd.Categorical(SOME)}),
        pl.Series(SOME, dtype=pl.Categorical),
        pl.DataFrame({"y": pl.Series(SOME, dtype=pl.Enum(["b", "a"]))}),
        np.ma.array(["a", "b"] * 50, mask=np.arange(100) >= 10),
        np.array(SOME, np.dtypes.StringDType(na_object=None)),
    ],
    ids=lambda y: type(y).__name__,
)
def test_nulls_are_no_labels(y):
    learner = ActiveLearner(X, y=y)
    assert learner.labeled_rows.tolist() == list(range(10))
    assert learner.labels.tolist() == SOME[:10]


@pytest.mark.parametrize("gap", ["", " ", "\xa0", "nan", "<NA>", "#N/A"])
@pytest.mark.parametrize("labels", [["a", "b"], [0, 1]])
def test_a_blank_is_no_label(gap, labels):
    learner = ActiveLearner(X, fastal.RandomSampling(), y=[*labels, *[gap] * 98])
    assert learner.labels.tolist() == labels
    with pytest.raises(ValueError, match=r"missing value.*row 5"):
        learner.teach(5, gap)
    learner.run(lambda rows: [gap], budget=1)
    assert len(learner.skipped_rows) == 1


@pytest.mark.parametrize(
    ("classes", "mark"),
    [
        ([0, 1], -1),
        ([0, 1], -1.0),
        (["a", "b"], "NA"),
        (["a", "b"], "None"),
        (["0", "1"], "-1"),
    ],
)
def test_what_may_be_a_gap_or_a_class_needs_the_classes(classes, mark, tmp_path):
    y = np.array([*classes, *[mark] * 98])
    with pytest.raises(ValueError, match=r"may be a class.*classes="):
        ActiveLearner(X, y=y, task="classification")
    assert ActiveLearner(X, y=y, classes=classes).labels.tolist() == classes
    assert len(ActiveLearner(X, y=y, classes=[*classes, mark]).labels) == 100


@pytest.mark.parametrize("label", ["YES", " Yes", "Yes\xa0", "Yes\u200b", "\uff39es"])
def test_another_spelling_is_refused_after_loading_too(label, tmp_path):
    with pytest.raises(ValueError, match="only in case or spacing"):
        ActiveLearner(X, y=["Yes", label] + [None] * 98)
    ActiveLearner(X, y=["Yes", "No"] + [None] * 98).save(tmp_path / "run.json")
    learner = ActiveLearner.load(tmp_path / "run.json", X)
    with pytest.raises(ValueError, match="from 'Yes' only in case or spacing"):
        learner.teach([5, 6], ["No", label])
    assert learner.labels.tolist() == ["Yes", "No"]
    learner.teach(0, label)  # correcting its only row changes a class's spelling
    with pytest.raises(ValueError, match="only in case or spacing"):
        learner.teach(5, "Yes")
    ActiveLearner(X, classes=["Yes", label]).teach([0, 1], ["Yes", label])


def test_a_frozen_models_classes_are_meant():
    model = FrozenEstimator(GaussianNB().fit(X, np.sign(X[:, 0] - 0.5).astype(int)))
    learner = ActiveLearner(X, estimator=model)
    learner.teach([0, 1], [-1, 1])
    assert learner.labels.tolist() == [-1, 1]


@pytest.mark.parametrize("span", [(100, 900), (18, 91), (-40, 41)])
@pytest.mark.parametrize("step", [1, 100])
def test_amounts_with_no_task_are_refused(span, step, tmp_path):
    amounts = np.random.default_rng(0).integers(*span, 100).astype(float)
    ActiveLearner(X, fastal.RandomSampling()).save(path := tmp_path / "run.json")
    learner = ActiveLearner.load(path, X)
    with pytest.raises(ValueError, match='task="regression"'):
        learner.run(amounts.take, budget=100, batch_size=step)
    known = amounts.clip(0)
    ActiveLearner(X, task="classification").teach(range(100), known)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("n_classes", [30, 150, 250])
def test_many_numbered_classes_are_no_amounts(first, n_classes):
    for seed in range(20):
        codes = first + np.random.default_rng(seed).integers(n_classes, size=100)
        learner = ActiveLearner(X)
        for rows in np.arange(100).reshape(10, 10):
            learner.teach(rows, codes[rows])
        assert_array_equal(learner.labels, codes)


@pytest.mark.parametrize("hold", [list, pd.Series, pl.Series, pa.array])
def test_one_long_label_does_not_widen_the_others(hold, tmp_path):
    n = 10_000
    y = hold(["x" * 2000] + ["a", "b"] * (n // 2 - 1) + [None])
    pool = np.arange(n, dtype=float)[:, None] % 2
    tracemalloc.start()
    try:
        learner = ActiveLearner(pool, fastal.BootstrapLV(), y=y)
        learner.query()
        learner.save(tmp_path / "run.json")
        predicted = ActiveLearner.load(tmp_path / "run.json", pool).predict(pool)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert predicted[1:3].tolist() == ["a", "b"]
    assert peak < n * 2000  # a quarter of one array of that width


def test_teaching_one_row_does_not_copy_the_others():
    n = 200_000
    learner = ActiveLearner(np.zeros((n + 50, 1)))
    learner.teach(np.arange(n), np.arange(n) % 2)
    learner.teach(n, 0)
    tracemalloc.start()
    try:
        for row in range(n + 1, n + 50):
            learner.teach(row, 1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < n
    assert_array_equal(learner.labeled_rows, np.arange(n + 50))


@pytest.mark.parametrize(
    "hold", [np.array, np.ndarray.tolist, pd.DataFrame, pl.DataFrame]
)
def test_rows_in_place_of_positions(hold):
    with pytest.raises(ValueError, match="stack them into the pool"):
        ActiveLearner(X).teach(hold(X[:4]), [0, 1, 0, 1])


@pytest.mark.parametrize("hold", [list, np.array, pd.Series])
def test_documents_in_place_of_positions(hold):
    with pytest.raises((TypeError, ValueError), match="stack them into the pool"):
        ActiveLearner(X).teach(hold(["a goal", "a vote"]), [0, 1])


def test_declared_classes(tmp_path):
    learner = ActiveLearner(X, classes=["yes", "no", "maybe"], random_state=0)
    learner.teach(range(20), np.where(X[:20, 0] > 0.5, "yes", "no"))
    learner.save(tmp_path / "run.json")
    loaded = ActiveLearner.load(tmp_path / "run.json", X)
    for each in learner, loaded, pickle.loads(pickle.dumps(learner)):
        with pytest.raises(ValueError, match=r"row 31 the label 'Yes '.*mean 'yes'"):
            each.teach([30, 31], ["no", "Yes "])
        assert len(each.labels) == 20
        proba = each.predict_proba(X)
        assert not proba[:, 0].any()
        assert_array_equal(proba[:, 1:], each.model.predict_proba(X))


@pytest.mark.parametrize("classes", ["ab", [], ["a", "a"], ["a", 1], [0, None], 3])
def test_bad_classes_are_refused(classes):
    with pytest.raises((TypeError, ValueError), match="classes"):
        ActiveLearner(X, classes=classes)


@pytest.mark.parametrize("task", [None, "regression"])
def test_several_columns_of_labels_get_advice_that_fits(task):
    with pytest.raises(ValueError, match="one for each column"):
        ActiveLearner(X, y=X[:, :2], task=task)
    with pytest.raises(ValueError, match="multilabel"):
        ActiveLearner(X, y=X[:, :2] > 0.5, task=task)


def test_a_run_can_be_told_its_classes_or_task_later(tmp_path):
    learner = ActiveLearner(X)
    learner.teach([0, 1], ["EU", "ASIA"])
    learner.save(path := tmp_path / "run.json")
    with pytest.raises(ValueError, match=r"^labels gives row 1 the label 'ASIA'"):
        ActiveLearner.load(path, X, classes=["EU", "NA"])
    learner = ActiveLearner.load(path, X, classes=["EU", "ASIA", "NA"])
    learner.teach(2, "NA")
    assert learner.labels.tolist() == ["EU", "ASIA", "NA"]
    ActiveLearner(X, y=[300, 450] + [None] * 98).save(path, overwrite=True)
    learner = ActiveLearner.load(path, X, task="regression")
    learner.teach(2, 0.5)
    learner.save(path)
    assert ActiveLearner.load(path, X).labels.tolist() == [300, 450, 0.5]


def test_a_searchs_target_is_meant():
    learner = ActiveLearner(X, fastal.RelevanceSampling(-1), y=[-1, 1] + [None] * 98)
    assert learner.labels.tolist() == [-1, 1]


def test_numerals_are_not_taken_for_many_classes():
    with pytest.raises(ValueError, match='task="regression"'):
        ActiveLearner(X, y=[f"${x:.2f}" for x in 100 * X[:, 0]])
    with pytest.raises(ValueError, match=r"'1\.0' differs from '1'"):
        ActiveLearner(X).teach([0, 1], ["1", "1.0"])


@pytest.mark.parametrize(
    "cells",
    [
        [{"choices": ["bug"]}, {"choices": []}],
        [{"bug": True, "bill": False}, {"bug": 0, "bill": 0}],
    ],
)
def test_tags_in_mappings(cells):
    learner = ActiveLearner(X, task="multilabel")
    learner.teach([0, 1], cells)
    assert learner.labels.tolist() == [{"bug"}, set()]


@pytest.mark.parametrize(
    "cell", [{"Bug "}, {""}, {"NA"}, {"none", "bug"}, {"bug": 0.7}]
)
def test_no_tag_is_invented(cell):
    learner = ActiveLearner(X, task="multilabel")
    learner.teach([0], [{"bug"}])
    with pytest.raises((TypeError, ValueError), match="tag"):
        learner.teach([1], [cell])
