"""Labels as people really hold and type them."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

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


def test_blanks_and_spellings_are_named():
    with pytest.warns(UserWarning, match="taken as a class") as caught:
        ActiveLearner(X, y=["Yes", "No", "yes "] + [""] * 97)
    spelling, blank = (str(warning.message) for warning in caught)
    assert "'yes ' is taken as a class apart from 'Yes'" in spelling
    assert "blank" in blank


@pytest.mark.parametrize(
    "label",
    ["YES", " Yes", "Yes\t", "Yes\xa0", "Yes\u200b", "\uff39es", " ", "nan", "<NA>"],
)
def test_a_doubtful_label_is_named_after_loading_too(label, tmp_path):
    ActiveLearner(X, y=["Yes", "No"] + [None] * 98).save(tmp_path / "run.json")
    learner = ActiveLearner.load(tmp_path / "run.json", X)
    with pytest.warns(UserWarning, match="is taken as a class") as caught:
        learner.teach([5, 6], [label, label])
    assert len(caught) == 1
    assert learner.labels[-1] == label


@pytest.mark.parametrize("index", [range(100), [f"id{i}" for i in range(100)]])
@pytest.mark.parametrize("hold", [pd.Series, pd.DataFrame])
def test_labels_in_another_order_are_reported(index, hold):
    frame, y = pd.DataFrame(X, index), hold(np.arange(100) % 2, index)
    with pytest.warns(UserWarning, match=r"labels\.loc\[X\.index\]"):
        ActiveLearner(frame, y=y[::-1])
    learner, rows = ActiveLearner(frame), [7, 2, 5]
    with pytest.warns(UserWarning, match=r"labels\.loc\[X\.index\[rows\]\]"):
        learner.teach(rows, y.iloc[sorted(rows)])
    learner.teach(rows, y.iloc[rows])
    with pytest.warns(UserWarning, match="another order"):
        learner.run(lambda rows: y.iloc[rows[::-1]], budget=4, batch_size=4)


@pytest.mark.parametrize("dtype", [int, float])
@pytest.mark.parametrize("step", [1, 60])
def test_prices_are_sent_to_regression(dtype, step):
    prices = np.random.default_rng(0).integers(100, 900, 100).astype(dtype)
    learner = ActiveLearner(X, fastal.RandomSampling(), random_state=0)
    with pytest.warns(UserWarning, match='task="regression"') as caught:
        learner.run(prices.take, budget=60, batch_size=step)
    assert len(caught) == 1
    ActiveLearner(X, task="classification").teach(range(100), prices)


@pytest.mark.parametrize("hold", [list, pd.Series, pl.Series, pa.array])
def test_one_long_label_does_not_widen_the_others(hold, tmp_path):
    n = 10_000
    y = hold(["x" * 2000] + ["a", "b"] * (n // 2 - 1) + [None])
    pool = np.arange(n, dtype=float)[:, None] % 2
    tracemalloc.start()
    try:
        learner = ActiveLearner(pool, fastal.UncertaintySampling(), y=y)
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
