"""Answers have authors, and a row's label is what most of them say."""

import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastal
from fastal import ActiveLearner
from tests.data import table, taught

X, y = table()


def labels_of(learner):
    return dict(zip(learner.labeled_rows.tolist(), learner.labels, strict=True))


STEP = st.tuples(
    st.sampled_from(["ann", "bo", "cy", None, "skip", "forget"]),
    st.integers(0, 5),
    st.sampled_from(["a", "bb", "ccc"]),
)


@given(st.lists(STEP, max_size=25))
def test_the_labels_are_each_persons_latest_votes(tmp_path_factory, steps):
    learner, votes, skipped = ActiveLearner(X[:8], fastal.RandomSampling()), {}, set()
    for who, row, label in steps:
        if who == "skip":
            learner.skip(row)
            skipped.add(row)
        elif who == "forget":
            learner.forget(row)
            votes.pop(row, None)
            skipped.discard(row)
        else:
            learner.teach(row, label, by=who)
            votes.setdefault(row, {})[who] = label
    expected = {}
    for row, answers in votes.items():
        first, *rest = Counter(answers.values()).most_common()
        if not rest or rest[0][1] < first[1]:
            expected[row] = first[0]
    learner.save(path := tmp_path_factory.mktemp("run") / "run.json")
    for it in (
        learner,
        ActiveLearner.load(path, X[:8]),
        pickle.loads(pickle.dumps(learner)),
    ):
        assert list(labels_of(it).items()) == list(expected.items())
        assert {*it.skipped_rows} == skipped - votes.keys()
        assert {*it.query(8)} == {*range(8)} - skipped - votes.keys()


@pytest.mark.parametrize(
    ("task", "votes", "expected"),
    [
        ("regression", [1.5, 9.0, 2.0], 2.0),
        ("regression", [1.5, 2.0], None),
        ("multilabel", [{"a"}, {"a", "b"}, {"b", "c"}], {"a", "b"}),
        ("multilabel", [{"a"}, {"b"}, {"c"}], set()),
        ("multilabel", [{"a"}, {"a", "b"}], None),
        ("classification", [False, True, False], False),
    ],
)
def test_each_task_has_its_majority(task, votes, expected):
    learner = ActiveLearner(X, task=task)
    for who, vote in enumerate(votes):
        learner.teach([7], [vote], by=who)
    assert labels_of(learner).get(7) == expected


def test_a_tie_goes_to_someone_who_has_not_voted():
    learner = taught(X, y)
    learner.teach([100, 101], [0, 0], by="ann")
    learner.teach([100, 101], [1, 0], by=" bo ")
    assert repr(learner).endswith("41 of 600 rows labelled, 1 disputed>")
    for who in "ann", "bo", None:
        assert_array_equal(learner.query(3, by=who), learner.query(3))
    assert learner.query(3, by="cy").tolist() == [100, *learner.query(2)]
    assert 100 not in learner.query(3, by="cy", exclude=[100])
    learner.run(lambda rows: [1], budget=1, by="cy")
    assert labels_of(learner)[100] == 1


def test_an_outvoted_answer_is_not_erased_by_a_save(tmp_path):
    first, second = taught(X, y), taught(X, y)
    first.teach(0, 1 - y[0], by="ann")
    first.teach(0, y[0], by="bo")
    first.save(tmp_path / "run.json")
    with pytest.raises(FileExistsError, match="2 labels"):
        second.save(tmp_path / "run.json")


@pytest.mark.parametrize("name", ["", " ", True, 1.5, ["ann", "bo"]])
def test_a_bad_name_is_refused(name):
    with pytest.raises((TypeError, ValueError), match="by "):
        ActiveLearner(X).teach([0, 1], [0, 1], by=name)


def test_audit_rows_take_votes_too():
    learner = taught(X, y)
    rows = learner.audit(50)
    for who, labels in ("ann", y), ("bo", 1 - y), ("cy", y):
        learner.teach(rows, labels[rows], by=who)
    assert_array_equal(learner.estimate("accuracy").labels, y[rows])
    assert len(learner.labels) == 40


@pytest.mark.parametrize("form", [np.asarray, list, "pandas", "polars", "dask"])
def test_take_gives_the_pools_own_kind(form):
    if form == "dask":
        pool = pytest.importorskip("dask.array").from_array(X, 100)
    else:
        pool = form(X) if callable(form) else pytest.importorskip(form).DataFrame(X)
    rows = ActiveLearner(pool).take([599, 3])
    assert_array_equal(np.asarray(rows), X[[599, 3]])
    assert type(rows) is (type(pool) if form in ("pandas", "polars") else np.ndarray)
