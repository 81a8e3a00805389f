"""Rows one at a time: the kernel, its algebra, and that a batch has no history."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastal import ActiveLearner
from fastal._kernels import isa as current_isa
from fastal._kernels import update, use_isa
from fastal._labels import Classification
from fastal._models._auto import AutoEstimator, RunningAnswers, _ridge
from fastal._models._auto._update import RunningVotes
from fastal._strategies import _doubt, _steps
from fastal.reference import _auto, _update
from tests.data import table

TASKS = "classification", "regression", "multilabel"


@given(st.integers(0, 2**32), st.integers(1, 50), st.integers(1, 40), st.integers(0, 3))
def test_the_kernel_matches_its_twin(isa, seed, n, width, n_added):
    rng, n = np.random.default_rng(seed), n + n_added
    X, candidates = rng.normal(size=(n + 1, 3)), rng.normal(size=(48, 3))
    gram, factor = _auto.similarities(X, X, 0.3), np.zeros((n + 1, 64), "f4")
    factor[:n, :n] = np.linalg.cholesky(gram[:n, :n] + 0.2 * np.eye(n))
    factor[n, :n] = gram[n, :n]
    similar = _auto.similarities(X, candidates, 0.3).astype("f4")
    start = factor, rng.normal(size=(n_added + 1, 3)), rng.normal(size=(width, 3))

    def after(add, *scratch):
        factor, surprises, votes = (array.copy() for array in start)
        add(factor, n, 0.2, similar, surprises, votes, *scratch)
        return np.concatenate([factor, surprises, votes], axis=None)

    def native(*arrays):
        update.add_label(current_isa(), *arrays, np.ones(64, "f4"), np.ones(48, "f4"))

    assert_allclose(found := after(native), after(_update.add_label), atol=1e-4)
    with use_isa("portable"):
        assert_array_equal(after(native), found)


def added(as_rows=np.asarray):
    """Return a kernel of 200 labels, its rows and targets, and 30 more votes' worth."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4)).astype("f4")
    X[210] = X[205] = X[3]
    targets, rows = np.sin(X[:, :2] + X[:, 2:], dtype=float), as_rows(X)
    kernel = _ridge.KernelRidge(
        rows[:200], targets[:200], np.ones(200), _ridge.Start(1, 0.1), rng
    )
    votes = RunningVotes(kernel, rows[200:], 200, 30)
    votes.add(rows[200:220], targets[200:220])
    votes.add(rows[220:230], targets[220:230])
    return kernel, X, targets, votes


@pytest.mark.parametrize("as_rows", [np.asarray, sp.csr_array])
def test_added_labels_give_the_votes_of_a_fit_on_all(as_rows):
    kernel, X, targets, votes = added(as_rows)
    X, mean = kernel.scaled(X), targets[:200].mean(axis=0)
    similar = _auto.similarities(1.0 * X, X[:230], kernel._gamma)
    gram = similar[:230] + kernel.ridge * np.eye(230)
    expected = mean + similar[200:] @ np.linalg.solve(gram, targets[:230] - mean)
    assert_allclose(votes.now, expected, atol=1e-3)


def test_added_labels_teach_a_kernel_of_landmarks(monkeypatch):
    monkeypatch.setattr(_ridge, "EXACT", 100)
    monkeypatch.setattr(_ridge, "LANDMARKS", 50)
    kernel, X, targets, votes = added()
    before, now = (np.square(v - targets[200:]) for v in (kernel(X[200:]), votes.now))
    assert now[:30].mean() < before[:30].mean() / 2
    assert now[30:].mean() < before[30:].mean()


def test_fits_come_at_fixed_counts_and_with_a_new_class():
    labels, task = np.arange(6000) % 2, Classification()
    counts = [_steps.last_fit(task, labels[:n]) for n in (31, 33, 2047, 2200, 5300)]
    assert counts == [31, 32, 1984, 2176, 5120]
    labels[[2180, 2190]] = 2
    assert _steps.last_fit(task, labels[:2200]) == 2181


def job(task, n_rows=400, has_text=False):
    X, y = table(n_rows)
    if task == "regression":
        y = X[:, 0] + X[:, 1] ** 2
    elif task == "multilabel":
        y = [{tag for tag in (0, 1) if row[tag]} for row in np.median(X) < X]
    if has_text:
        words = [f"case {i} is of the kind k{i % 7} or k{i % 5}" for i in range(n_rows)]
        X = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "note": words})
    return X, np.array(y, object if task == "multilabel" else None)


def started(X, y, task, n_labels, **options):
    learner = ActiveLearner(X, task=task, random_state=0, **options)
    learner.teach(range(n_labels), y[:n_labels].tolist())
    return learner


ACTIONS = "step step step correct forget skip exclude audit new grow"


@settings(max_examples=settings().max_examples // 4)
@given(
    st.sampled_from(TASKS),
    st.booleans(),
    st.lists(
        st.tuples(st.sampled_from(ACTIONS.split()), st.integers(1, 4)), max_size=8
    ),
)
def test_a_resumed_run_gives_the_same_batch(task, has_text, actions):
    (X, y), n_rows = job(task, has_text=has_text), 300
    learner = started(X[:n_rows], y, task, 132, n_jobs=1)
    for action, number in actions:
        rows, old = learner.query(number), learner.labeled_rows[-(number**2)]
        if action == "step":
            learner.teach(rows, y[rows].tolist())
        elif action == "correct":
            learner.teach([old], [y[rows[0]]])
        elif action == "forget":
            learner.forget([old])
        elif action == "skip":
            learner.skip(rows)
        elif action == "exclude":
            assert not set(rows) & set(learner.query(number, exclude=rows))
        elif action == "audit":
            learner.teach(rows := learner.audit(number), y[rows].tolist())
        elif action == "new":
            learner.teach(rows[:1], [{7} if task == "multilabel" else 7])
        else:
            learner.grow(X[: (n_rows := n_rows + 10)])
    resumed = pickle.loads(pickle.dumps(learner))
    assert_array_equal(batch := learner.query(4), resumed.query(4))
    assert len(set(batch) - {*learner.labeled_rows, *learner.skipped_rows}) == 4


@pytest.mark.parametrize("task", TASKS)
def test_a_saved_run_goes_on_alike_in_a_large_pool(task, tmp_path):
    X, y = job(task, 14_000)
    learner = started(X, y, task, 124, n_jobs=1)
    for _ in range(10):
        learner.teach(rows := learner.query(1), y[rows].tolist())
    learner.save(tmp_path / "run")
    resumed = ActiveLearner.load(tmp_path / "run", X, n_jobs=2)
    assert_array_equal(learner.query(3), resumed.query(3))


@pytest.mark.parametrize("task", TASKS)
def test_answers_start_as_the_models_and_follow_the_labels(task):
    X, y = job(task)
    learner = started(X, y, task, 100)
    running = RunningAnswers(learner.model, X[100:], 100, 60)
    width = running.answers().shape[1]
    assert_allclose(
        before := running.answers(), learner.model._answer(X[100:], width, 1)
    )
    truth = np.array([[0 in t, 1 in t] for t in y]) if task == "multilabel" else y
    running.add(X[100:160], truth[100:160])
    at_once = running.answers()
    running.restart()
    for row in range(100, 160, 3):
        running.add(X[row : row + 3], truth[row : row + 3])
    assert_array_equal(running.answers(), at_once)
    columns = {"classification": 1, "regression": 0, "multilabel": slice(2)}[task]
    old, new = (abs(a[:60, columns] - truth[100:160]).mean() for a in (before, at_once))
    assert new < old


def spy(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)

    def counted(*arguments, **options):
        calls.append(arguments)
        return function(*arguments, **options)

    monkeypatch.setattr(owner, name, counted)
    return calls


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("size", [1, 30])
def test_a_skip_or_a_second_query_fits_and_scores_nothing(monkeypatch, task, size):
    learner = started(*job(task), task, 130)
    batch = learner.query(size)
    places = (AutoEstimator, "_fit"), (_doubt, "scores_at"), (RunningAnswers, "answers")
    calls = [spy(monkeypatch, *place) for place in places]
    assert_array_equal(learner.query(size), batch)
    learner.skip(batch)
    assert not set(learner.query(size)) & set(batch)
    assert not any(calls)


def test_steps_fit_seldom_and_the_model_has_every_label(monkeypatch):
    X, y = table(1000)
    fits = spy(monkeypatch, AutoEstimator, "_fit")
    learner = started(X, y, None, 256)
    learner.run(lambda rows: y[rows], budget=20)
    assert [len(call[2]) for call in fits] == [256, 272]
    at_once = ActiveLearner(X, random_state=0)
    at_once.teach(learner.labeled_rows, learner.labels)
    assert_array_equal(learner.predict_proba(X), at_once.predict_proba(X))
    assert_array_equal(learner.query(2), at_once.query(2))


def test_an_interrupted_step_leaves_no_trace(monkeypatch):
    X, y = table(400)
    learner = started(X, y, None, 130)
    learner.teach(rows := learner.query(2), y[rows])
    monkeypatch.setattr(RunningAnswers, "answers", lambda self: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        learner.query(4)
    monkeypatch.undo()
    assert_array_equal(learner.query(4), pickle.loads(pickle.dumps(learner)).query(4))


def test_rows_outside_the_candidates_are_offered_when_those_are_excluded():
    X, y = table(20_000)
    learner = started(X, y, None, 130)
    assert set(learner.query(2, exclude=range(19_998))) == {19_998, 19_999}


def test_steps_offer_no_copy_while_another_row_is_left():
    X, y = table(90)
    learner = started(np.tile(X, (3, 1)), np.tile(y, 3), None, 64)
    for _ in range(13):
        # The copy of the row asked for is taught, and is none of the candidates.
        rows = (learner.query(2) + 90) % 270
        learner.teach(rows, y[rows % 90])
    assert len(set(learner.labeled_rows % 90)) == 90


def test_an_audit_does_not_bring_back_a_fit_for_each_label(monkeypatch):
    X, y = table(1000)
    learner = started(X, y, None, 128)
    learner.teach(rows := learner.audit(50), y[rows])
    learner.run(lambda rows: y[rows], budget=1)
    fits = spy(monkeypatch, AutoEstimator, "_fit")
    learner.run(lambda rows: y[rows], budget=6)
    assert not fits
