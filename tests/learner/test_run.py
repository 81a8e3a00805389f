import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression

from fastal import ActiveLearner
from fastal._labels import Record
from tests.data import table, taught

X, y = table()


def oracle(rows):
    return y[rows]


def test_run_is_the_loop_by_hand_within_its_budget():
    learner, by_hand = taught(X, y), taught(X, y)
    assert learner.run(oracle, budget=25, batch_size=10) == "budget"
    for size in 10, 10, 5:
        rows = by_hand.query(size)
        by_hand.teach(rows, y[rows])
    assert_array_equal(learner.labeled_rows, by_hand.labeled_rows)


def test_an_empty_pool_stops_it():
    learner = ActiveLearner(X[:25])
    assert learner.run(oracle, budget=99, batch_size=10) == "exhausted"
    assert len(learner.labels) == 25


def test_settled_predictions_stop_it():
    learner = ActiveLearner(X, estimator=LogisticRegression(), random_state=0)
    assert learner.run(oracle, budget=590, batch_size=10, tol=0.02) == "settled"
    assert 40 < len(learner.labels) < 400


def test_one_class_has_not_settled():
    learner = ActiveLearner(X)
    assert learner.run(lambda rows: [0] * len(rows), budget=9, tol=1) == "budget"


def test_a_missing_answer_skips_its_row():
    learner = taught(X, y)
    rows = learner.query(3)
    learner.run(lambda rows: [1, None, 0], budget=3, batch_size=3)
    assert_array_equal(learner.labeled_rows[40:], rows[[0, 2]])
    assert_array_equal(learner.skipped_rows, rows[[1]])


@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt, SystemExit])
@pytest.mark.parametrize(("collect", "kept"), [(list, 20), (iter, 23)])
def test_labels_outlive_a_failing_oracle(tmp_path, failure, collect, kept):
    allowance = iter(range(23))

    def answers(rows):
        for row in rows:
            if next(allowance, None) is None:
                raise failure
            yield y[row]

    learner, path = ActiveLearner(X), tmp_path / "run.json"
    with pytest.raises(failure):
        learner.run(
            lambda r: collect(answers(r)), budget=99, batch_size=10, save_to=path
        )
    for survivor in learner, ActiveLearner.load(path, X):
        assert len(survivor.labels) == kept
        assert_array_equal(survivor.labels, y[survivor.labeled_rows])


def test_an_interrupt_while_recording_loses_nothing(monkeypatch):
    learner = ActiveLearner(X)

    def interrupted(*_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(Record, "teach", interrupted)
    with pytest.raises(KeyboardInterrupt):
        learner.run(oracle, budget=9, batch_size=5)
    assert len(learner.labels) == 5


@pytest.mark.parametrize("answers", [[1], [1, 0, 1], ["a", "b"], [0.5, 1], None])
def test_answers_that_cannot_be_recorded_are_shown(answers):
    learner = taught(X, y)
    rows = learner.query(2).tolist()
    with pytest.raises((TypeError, ValueError)) as caught:
        learner.run(lambda rows: answers, budget=2, batch_size=2)
    assert caught.value.__notes__ == [f"Not recorded: rows {rows}, answers {answers}"]
    assert len(learner.labels) == 40


def test_an_oracle_that_shuffles_its_argument_does_no_harm():
    def careless(rows):
        labels = y[rows]
        rows.sort()
        return labels

    learner = ActiveLearner(X)
    learner.run(careless, budget=30, batch_size=30)
    assert_array_equal(learner.labels, y[learner.labeled_rows])


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    path, unbroken = tmp_path / "run.json", taught(X, y)
    unbroken.run(oracle, budget=40, batch_size=10)
    taught(X, y).run(oracle, budget=20, batch_size=10, save_to=path)
    resumed = ActiveLearner.load(path, X)
    resumed.run(oracle, budget=20, batch_size=10, save_to=path)
    assert_array_equal(resumed.labeled_rows, unbroken.labeled_rows)


def test_a_fresh_run_does_not_overwrite_labels(tmp_path):
    taught(X, y).save(path := tmp_path / "run.json")
    with pytest.raises(FileExistsError, match="40 labels"):
        ActiveLearner(X).run(oracle, budget=1, save_to=path)


def test_a_bad_path_fails_before_any_label_is_asked_for(tmp_path):
    with pytest.raises(FileNotFoundError):
        ActiveLearner(X).run(
            pytest.fail, budget=1, save_to=tmp_path / "no" / "run.json"
        )


def test_progress(capsys):
    ActiveLearner(X).run(oracle, budget=6, batch_size=3)
    assert not capsys.readouterr().err
    ActiveLearner(X).run(oracle, budget=6, batch_size=3, progress=True)
    assert "6/6" in capsys.readouterr().err


@pytest.mark.parametrize(
    "options", [{"budget": -1}, {"batch_size": 0}, {"tol": np.nan}, {"patience": 0}]
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ActiveLearner(X).run(oracle, **{"budget": 1} | options)


def test_other_labels_for_the_same_rows_are_not_overwritten(tmp_path):
    taught(X, y).save(path := tmp_path / "run.json")
    with pytest.raises(FileExistsError, match="40 labels"):
        taught(X, 1 - y).run(oracle, budget=1, save_to=path)


def test_labels_saved_by_another_learner_meanwhile_are_not_overwritten(tmp_path):
    taught(X, y).save(path := tmp_path / "run.json")
    stale, other = ActiveLearner.load(path, X), ActiveLearner.load(path, X)

    def slow_oracle(rows):
        other.run(oracle, budget=3, batch_size=3, save_to=path)
        return y[rows]

    for ask in slow_oracle, pytest.fail:
        with pytest.raises(FileExistsError, match="2 labels"):
            stale.run(ask, budget=1, save_to=path)
    assert len(stale.labels) == 41
    assert_array_equal(ActiveLearner.load(path, X).labeled_rows, other.labeled_rows)


def test_a_learner_may_correct_its_own_file(tmp_path):
    taught(X, y).save(path := tmp_path / "run.json")
    learner = ActiveLearner.load(path, X)
    for row in 0, 1:
        learner.forget(row)
        learner.teach(row + 2, 1 - y[row + 2])
        learner.run(oracle, budget=1, save_to=path)
    assert_array_equal(ActiveLearner.load(path, X).labels, learner.labels)
