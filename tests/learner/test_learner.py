import enum
import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import fastal
from fastal import ActiveLearner
from tests.data import table, taught

X, y = table()


class CountingNB(GaussianNB):
    fits: ClassVar = []

    def fit(self, X, y):
        self.fits.append(len(X))
        return super().fit(X, y)


def record(learner):
    arrays = learner.labeled_rows, learner.labels, learner.skipped_rows
    return [array.tolist() for array in arrays]


ROWS = st.lists(st.integers(0, 11), max_size=5)


@given(st.lists(st.tuples(st.sampled_from(["a", "bcd", "skip", "forget"]), ROWS)))
def test_the_record_equals_a_dict_and_a_set(steps):
    learner = ActiveLearner(X[:12], fastal.RandomSampling())
    labels, skipped = {}, set()
    for action, rows in steps:
        if action == "skip":
            learner.skip(rows)
            skipped |= set(rows) - set(labels)
        elif action == "forget":
            learner.forget(rows)
            labels = {row: label for row, label in labels.items() if row not in rows}
            skipped -= set(rows)
        else:
            learner.teach(rows, [action] * len(rows))
            labels |= dict.fromkeys(rows, action)
            skipped -= set(rows)
        assert record(learner) == [list(labels), list(labels.values()), sorted(skipped)]
        assert set(learner.query(99)) == set(range(12)) - set(labels) - skipped


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        ([50, 600], [0, 1], "position 600, out of range"),
        ([50, -1], [0, 1], "position -1, out of range"),
        ([2**70], [0], "out of range"),
        (y == 1, y[y == 1], "boolean mask"),
        (pd.Series(y == 1, dtype="boolean"), y[y == 1], "boolean mask"),
        ([50.5], [0], "integer positions"),
        (["50"], [0], "integer positions"),
        ([[50, 51]], [0, 1], "one-dimensional"),
        ([50, 51], [0], "differ in length"),
        ([50, 51], [0, None], "missing value .* index 1"),
        ([50, 51], [0, np.nan], "missing value"),
        ([50, 51], [0, 0.5], "not a whole number"),
        ([50], np.array([np.inf]), "not a whole number"),
        ([50], np.array([2**63], np.uint64), "not a whole number"),
        ([50, 51], [0, "a"], "mixes"),
        ([50], ["1"], "so far are integers"),
        ([50], [True], "so far are integers"),
        ([50], [b"a"], "got bytes"),
        ([50, 51], [[0, 1], [1, 0]], "one label a row"),
        ([50, 51, 50], [0, 0, 1], "Row 50 is given two labels"),
    ],
)
def test_a_bad_teach_names_its_cause_and_changes_nothing(rows, labels, message):
    learner = taught(X, y)
    before, batch = record(learner), learner.query(5)
    with pytest.raises((TypeError, ValueError), match=message):
        learner.teach(rows, labels)
    assert record(learner) == before
    assert_array_equal(learner.query(5), batch)


@pytest.mark.parametrize("rows", [[600], y == 1, [0.5]])
def test_every_list_of_positions_is_checked(rows):
    learner = taught(X, y)
    for call in learner.skip, learner.forget, lambda r: learner.query(exclude=r):
        with pytest.raises((TypeError, ValueError), match="position"):
            call(rows)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"estimator": LinearSVC()}, "predict_proba"),
        ({"estimator": GaussianNB}, "an instance"),
        ({"strategy": fastal.BootstrapLV}, "an instance"),
        ({"strategy": GaussianNB()}, "goes in estimator="),
        ({"estimator": FrozenEstimator(GaussianNB().fit(X, y))}, "FrozenEstimator"),
        ({"y": y[:5]}, "differ in length"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": 0.5}, "random_state"),
        ({"X": "a text"}, "got str"),
        ({"X": {"a": [1]}}, "got dict"),
        ({"X": ["a text"]}, "Pipeline"),
        ({"X": pl.LazyFrame({"a": [1]})}, "lazy"),
    ],
)
def test_bad_arguments_are_refused_at_once(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ActiveLearner(**{"X": X, "strategy": fastal.BootstrapLV()} | arguments)


@pytest.mark.parametrize("size", [-1, 2.0, True, None])
def test_bad_batch_size(size):
    with pytest.raises((TypeError, ValueError), match="batch_size"):
        taught(X, y).query(size)


class Answer(enum.StrEnum):
    NO = "no"
    YES = "yes"


@pytest.mark.parametrize(
    "labels",
    [
        y.astype(np.uint8),
        y.astype(">i4"),
        y.astype(float),
        y.astype(bool),
        y[:, None],
        y + 2**60,
        np.array(["no", "yes"])[y],
        np.array(list(Answer), dtype=object)[y],
        pd.Series(["no", "yes"], dtype="category")[y],
        pd.array(y, dtype="Int64"),
        pl.Series(["no", "yes"])[y],
    ],
)
def test_any_label_type_gives_the_same_batch(labels):
    learner = taught(X, labels)
    assert_array_equal(learner.query(9), taught(X, y).query(9))
    assert_array_equal(learner.labels, np.ravel(labels[:40]))
    assert set(learner.predict(X)) == set(learner.labels)


@pytest.mark.parametrize(
    ("start", "labels"),
    [
        ([None, 2**60 + 1, np.nan, 0], [2**60 + 1, 0]),
        (np.array([np.nan, 1, np.nan, 0]), [1, 0]),
        ([pd.NA, "b", np.nan, "a"], ["b", "a"]),
        (pd.Series([None, 2**60 + 1, None, 0], [9, 8, 7, 6], "Int64"), [2**60 + 1, 0]),
        (pd.array([None, 2**60 + 1, None, 0], "Int64"), [2**60 + 1, 0]),
        (pd.Series([None, 2**60 + 1, None, 0], dtype="category"), [2**60 + 1, 0]),
        (pd.Series([None, True, None, False], dtype="boolean"), [True, False]),
        (pd.Series([None, "b", None, "a"], dtype="category"), ["b", "a"]),
        (pl.Series([None, True, None, False]), [True, False]),
        (np.ma.masked_equal([9, 1, 9, 0], 9), [1, 0]),
    ],
)
def test_y_is_teaching_in_position_order(start, labels):
    learner = ActiveLearner(X[:4], y=start)
    assert record(learner) == [[1, 3], labels, []]
    assert type(learner.labels[0].item()) is type(labels[0])


def test_one_row_needs_no_list():
    learner = ActiveLearner(X)
    learner.teach(3, "yes")
    assert record(learner) == [[3], ["yes"], []]


def test_the_record_shares_no_memory_with_the_user():
    rows, labels = np.arange(4), np.array([0, 1, 0, 1])
    learner = ActiveLearner(X)
    learner.teach(rows, labels)
    rows[:] = labels[:] = learner.labels[:] = learner.labeled_rows[:] = 9
    assert record(learner) == [[0, 1, 2, 3], [0, 1, 0, 1], []]


def test_fitting_waits_for_a_query_and_happens_once():
    CountingNB.fits.clear()
    estimator = CountingNB()
    learner = ActiveLearner(X, fastal.BootstrapLV(), estimator=estimator)
    for start in 0, 20, 40:
        learner.teach(range(start, start + 20), y[start : start + 20])
    assert not CountingNB.fits
    learner.skip(learner.query(3))
    learner.query(5)
    learner.scores()
    assert CountingNB.fits == [60] * 10
    assert not hasattr(estimator, "classes_")


def test_a_correction_equals_having_taught_it_right():
    wrong = y.copy()
    wrong[:5] = 1 - y[:5]
    learner = taught(X, wrong)
    learner.query()
    learner.teach(range(5), y[:5])
    assert_array_equal(learner.scores(), taught(X, y).scores())


def test_forgetting_restores_the_batch():
    learner = taught(X, y)
    rows = learner.query(10)
    learner.teach(rows[:5], y[rows[:5]])
    learner.skip(rows[5:])
    learner.query()
    learner.forget(rows)
    assert_array_equal(learner.query(10), rows)


def test_the_model_is_the_estimator_on_all_labels():
    with pytest.raises(NotFittedError, match="teach"):
        ActiveLearner(X).predict(X)
    learner = taught(X, y, estimator=LogisticRegression())
    expected = LogisticRegression().fit(X[:40], y[:40])
    assert_allclose(learner.predict_proba(X), expected.predict_proba(X))
    assert_array_equal(learner.predict(X), expected.predict(X))
    assert isinstance(taught(X, y).model, fastal.PETClassifier)


def test_a_model_of_one_class_predicts_it():
    learner = ActiveLearner(X[:2], estimator=LogisticRegression(), y=["a", None])
    assert learner.predict(X[:2]).tolist() == ["a", "a"]
    assert learner.predict_proba(X[:2]).tolist() == [[1], [1]]


@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestClassifier(3),
        make_pipeline(StandardScaler(), RandomForestClassifier(3)),
        CalibratedClassifierCV(GaussianNB(), cv=KFold(2, shuffle=True)),
    ],
)
def test_unset_seeds_come_from_the_learner(estimator):
    first, again, other = (
        taught(X, y, estimator=estimator, random_state=seed).predict_proba(X)
        for seed in (0, 0, 1)
    )
    assert_array_equal(first, again)
    assert (first != other).any()


def test_a_set_seed_is_kept():
    forest = RandomForestClassifier(3, random_state=7)
    assert taught(X, y, estimator=forest).model.random_state == 7


@pytest.mark.parametrize(
    "seed", [None, np.random.RandomState(0), np.random.default_rng(0)]
)
def test_any_random_state_repeats_its_batch_and_pickles(seed):
    learner = taught(X, y, random_state=seed)
    learner.skip([99])
    rows = learner.query(5)
    assert_array_equal(learner.query(5), rows)
    copy = pickle.loads(pickle.dumps(learner))
    assert_array_equal(copy.query(5), rows)
    assert record(copy) == record(learner)


def test_a_long_scan_shows_progress(capsys):
    taught(X, y, fastal.UncertaintySampling()).query(progress=True)
    assert "600/600" in capsys.readouterr().err


def test_predict_follows_the_models_own_rule():
    cautious = FixedThresholdClassifier(LogisticRegression(), threshold=0.9)
    learner = taught(X, y, estimator=cautious)
    many = np.tile(X, (70, 1))
    assert_array_equal(learner.predict(many), learner.model.predict(many))
    assert (learner.predict(X) != learner.predict_proba(X).argmax(axis=1)).any()
    assert learner.predict(X[:0]).shape == (0,)


def test_an_unfitted_frozen_estimator_is_refused_at_once():
    with pytest.raises(NotFittedError, match="Fit it first"):
        ActiveLearner(X, estimator=FrozenEstimator(LogisticRegression()))


def test_rows_and_labels_pair_up_in_order_or_are_refused():
    learner, answers = ActiveLearner(X), {100: "a", 3: "b", 64: "c"}
    with pytest.raises(TypeError, match="set, which has no order"):
        learner.teach(set(answers), ["a", "b", "c"])
    learner.teach(answers.keys(), answers.values())
    assert record(learner) == [[100, 3, 64], ["a", "b", "c"], []]


def test_millions_of_skips_are_merged_in_order():
    n_rows = 2_000_000
    pool = np.broadcast_to(0.0, (n_rows, 1))
    learner = ActiveLearner(pool, fastal.RandomSampling())
    rows = np.random.default_rng(0).permutation(n_rows)
    learner.skip(rows[10:])
    learner.skip(rows[8:20])
    learner.teach(rows[[7, 30]], [0, 1])
    assert_array_equal(learner.skipped_rows, np.sort(np.delete(rows, 30)[8:]))
    assert set(learner.query(99, exclude=rows[6:9])) == set(rows[:6])


def test_n_jobs_reaches_a_committees_own_trees(monkeypatch):
    seen, fit = [], fastal.BaggedPETClassifier.fit

    def recorded(self, X, y):
        seen.append(self.n_jobs)
        return fit(self, X, y)

    monkeypatch.setattr(fastal.BaggedPETClassifier, "fit", recorded)
    bagged = fastal.BaggedPETClassifier(2)
    taught(X, y, fastal.BootstrapLV(3), estimator=bagged, n_jobs=1).query()
    assert seen == [1, 1, 1]


def test_a_fit_that_fails_on_few_rows_says_how_few():
    estimator = CalibratedClassifierCV(LinearSVC())
    learner = ActiveLearner(X, fastal.UncertaintySampling(), estimator=estimator)
    learner.teach([0, 1, 2], [0, 1, 1])
    with pytest.raises(ValueError, match="only 3 labelled rows"):
        learner.query()


def test_a_forests_own_predict_is_used():
    class Cautious(RandomForestClassifier):
        def predict(self, X):
            return (self.predict_proba(X)[:, 1] > 0.9).astype(int)

    learner = taught(X, y, estimator=Cautious(10))
    assert_array_equal(learner.predict(X), learner.model.predict(X))
