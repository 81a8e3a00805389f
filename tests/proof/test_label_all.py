import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, make_blobs
from sklearn.ensemble import RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC

import fastal
from fastal._learner import resume, run_state, standing

X, Y = make_blobs(1500, centers=3, cluster_std=2, random_state=3)
MODEL = FrozenEstimator(LogisticRegression().fit(X[:200], Y[:200]))


def learner_for(X=X, goal=None, **options):
    goal = goal or fastal.LabelAll()
    return fastal.ActiveLearner(X, goal, **{"random_state": 0, "n_jobs": 1} | options)


def finish(learner, y=Y, size=50):
    reason = learner.run(lambda rows: y[rows], budget=len(y), batch_size=size)
    assert reason == "proved"
    assert not len(learner.query(10))
    assert str(learner.labels_needed()) == "0"
    return learner.all_labels()


def until_drawing(learner, y=Y):
    """Return the first batch that holds draws, unanswered."""
    while True:
        rows, attempt = learner.query(20), run_state(learner).proof.attempt
        if attempt and len(attempt.places):
            return rows
        learner.teach(rows, y[rows])


def check(result, wrong, most=0.05):
    assert not wrong[~result.by_model].any()
    assert wrong.mean() <= result.error_bound <= most
    assert (result.confidence[~result.by_model] == 1).all()


def test_the_digits_are_labelled_by_the_model_that_is_shipped(tmp_path):
    X, y = load_digits(return_X_y=True)
    names = np.array(list("abcdefghij"))[y]
    result = finish(learner := learner_for(X), names)
    check(result, result.labels != names)
    assert len(learner.labeled_rows) == (~result.by_model).sum() < 400
    learner.model.save(tmp_path / "digits.fastal")
    shipped = fastal.load_model(tmp_path / "digits.fastal").predict(X)
    assert (shipped == result.labels)[result.by_model].all()


@pytest.mark.parametrize(
    ("estimator", "strategy"),
    [
        (LogisticRegression(), None),
        (LinearSVC(), None),
        (MODEL, None),
        (None, fastal.ACMS(metric="euclidean")),
        (None, fastal.BootstrapLV()),
        (LogisticRegression(), fastal.RandomSampling()),
    ],
    ids=repr,
)
def test_any_model_and_trainer_serve(estimator, strategy):
    learner = learner_for(goal=fastal.LabelAll(strategy=strategy), estimator=estimator)
    result = finish(learner)
    check(result, result.labels != Y)
    assert result.by_model.mean() > 0.4
    assert (learner.predict(X) == result.labels)[result.by_model].all()


@pytest.mark.parametrize(
    "estimator", [None, LinearRegression(), RandomForestRegressor(20)], ids=repr
)
def test_an_amount_is_wrong_beyond_the_tolerance(estimator):
    y = 1000 + X[:, 0] + np.random.default_rng(0).normal(0, 0.3, len(X))
    goal = fastal.LabelAll(tolerance=1)
    result = finish(learner_for(X, goal, estimator=estimator, task="regression"), y)
    check(result, abs(result.labels - y) > 1)
    assert result.by_model.mean() > 0.6


@pytest.mark.parametrize("as_sets", [False, True])
def test_tags_are_wrong_if_any_one_is(as_sets, tmp_path):
    y = matrix = (np.median(X, axis=0) < X).astype(int)
    if as_sets:
        y = np.array([{"xy"[j] for j in np.flatnonzero(on)} for on in matrix])
    result = finish(learner := learner_for(task="multilabel"), y)
    check(result, result.labels != y if as_sets else (result.labels != y).any(axis=1))
    assert result.by_model.mean() > 0.6
    learner.save(tmp_path / "run.json")
    again = fastal.ActiveLearner.load(tmp_path / "run.json", X).all_labels()
    assert np.array_equal(again.labels, result.labels)


def test_a_pool_in_which_one_class_is_ever_seen_is_proved_soon():
    result = finish(learner_for(), np.full(len(X), "fine"))
    assert set(result.labels) == {"fine"}
    assert (~result.by_model).sum() < 200


def test_no_error_at_all_takes_every_label():
    learner = learner_for(X[:200], fastal.LabelAll(0), estimator=LogisticRegression())
    assert learner.labels_needed().value == 200
    result = finish(learner, Y[:200])
    assert result.error_bound == 0
    assert not result.by_model.any()
    assert np.array_equal(result.labels, Y[:200])


def test_the_forecast_says_early_that_noise_cannot_be_learnt():
    y = np.random.default_rng(0).integers(10, size=len(X))
    learner = learner_for(estimator=LogisticRegression())
    learner.run(lambda rows: y[rows], budget=200, batch_size=50)
    assert learner.labels_needed().value > 0.85 * (len(X) - 200)
    result = finish(learner, y, 200)
    check(result, result.labels != y)


def test_another_strategy_labels_every_row_and_proves_nothing():
    learner = learner_for(goal=fastal.Auto())
    learner.teach(range(60), Y[:60])
    result = learner.all_labels()
    assert result.error_bound is None
    assert np.array_equal(result.labels, np.append(Y[:60], learner.predict(X)[60:]))
    sure = learner.predict_proba(X).max(axis=1)
    assert result.confidence[60:] == pytest.approx(sure[60:], abs=0.01)
    with pytest.raises(TypeError, match="LabelAll"):
        learner.labels_needed()


@pytest.mark.parametrize("size", [7, 40])
def test_a_run_resumed_at_every_step_is_the_same_run(size, tmp_path):
    straight, path = learner_for(X[:700]), tmp_path / "run.json"
    while True:
        straight.save(path)
        rows = straight.query(size)
        assert np.array_equal(straight.query(size), rows)
        if size > 7 or len(straight.labels) % 42 == 0:
            loaded = fastal.ActiveLearner.load(path, X[:700])
            assert np.array_equal(loaded.query(size), rows)
            assert loaded.labels_needed() == straight.labels_needed()
        if not len(rows):
            break
        straight.teach(rows, Y[rows])
    ours = straight.all_labels()
    copies = (
        fastal.ActiveLearner.load(path, X[:700]),
        pickle.loads(pickle.dumps(straight)),
    )
    for theirs in (copy.all_labels() for copy in copies):
        assert theirs.error_bound == ours.error_bound
        assert np.array_equal(theirs.labels, ours.labels)


def test_a_resumed_proof_keeps_its_answers_under_a_model_that_differs(tmp_path):
    result = finish(learner := learner_for(estimator=MODEL))
    learner.save(path := tmp_path / "run.json")
    other = FrozenEstimator(LogisticRegression().fit(X, (Y + 1) % 3))
    loaded = fastal.ActiveLearner.load(path, X, estimator=other).all_labels()
    assert np.array_equal(loaded.labels, result.labels)


def test_a_draw_is_asked_again_until_it_is_answered():
    rows = until_drawing(learner := learner_for(estimator=MODEL))
    later = learner.query(20, exclude=rows)
    learner.teach(later, Y[later])
    assert set(learner.query(len(rows))) == set(rows)


def test_skipped_and_forgotten_rows_count_as_wrong():
    finish(learner := learner_for(estimator=MODEL))
    attempt = run_state(learner).proof.attempt
    learner.forget(drawn := attempt.rows[attempt.places[:15]])
    assert not standing(learner).is_proved
    assert learner.query(15).tolist() == drawn.tolist()
    learner.skip(drawn)
    assert standing(learner).waiting.tolist() == drawn.tolist()
    learner.teach(drawn, Y[drawn])
    assert standing(learner).is_proved


def test_a_corrected_draw_counts_as_corrected():
    before = finish(learner := learner_for(estimator=MODEL)).error_bound
    attempt = run_state(learner).proof.attempt
    drawn = attempt.rows[attempt.places[:20]]
    learner.teach(drawn, (MODEL.predict(X[drawn]) + 1) % 3)
    assert (learner.all_labels().error_bound or 1) > 0.05
    learner.teach(drawn, Y[drawn])
    assert learner.all_labels().error_bound == before


def test_too_many_skips_are_reported_before_the_pool_is_bought():
    learner = learner_for(estimator=MODEL)
    learner.skip(range(76))
    with pytest.warns(UserWarning, match="At most 75 .* skipped"):
        learner.query(10)
    learner.teach(range(70), Y[:70])
    result = finish(learner)
    check(result, result.labels != Y)


def test_a_skipped_row_that_the_model_refuses_does_not_stop_the_proof():
    broken = X.copy()
    broken[[0, 700]] = np.nan
    learner = learner_for(broken, estimator=LogisticRegression())
    learner.skip([0, 700])
    result = finish(learner)
    check(result, result.labels != Y)
    assert result.confidence[700] < 0.5


@pytest.mark.parametrize("n_old", [1490, 700])
def test_new_rows_count_as_wrong_until_they_are_tested(n_old):
    old = finish(learner := learner_for(X[:n_old], estimator=MODEL), Y[:n_old])
    learner.grow(X)
    grown = learner.all_labels()
    assert np.array_equal(grown.labels[n_old:], MODEL.predict(X[n_old:]))
    counts = old.error_bound * n_old + len(X) - n_old
    assert grown.error_bound * len(X) == pytest.approx(counts)
    result = finish(learner)
    check(result, result.labels != Y)
    assert (~result.by_model[n_old:]).sum() <= min(len(X) - n_old, 400)


def test_a_proof_outlives_its_strategy_but_half_of_one_does_not_hold_the_model_back():
    until_drawing(learner := learner_for(estimator=LogisticRegression()))
    learner.strategy = fastal.RandomSampling()
    learner.run(lambda rows: Y[rows], budget=100, batch_size=50)
    assert learner.all_labels().error_bound is None
    learner.strategy = fastal.LabelAll()
    proved = finish(learner)
    learner.strategy = fastal.Auto()
    kept = learner.all_labels()
    assert kept.error_bound == proved.error_bound
    assert np.array_equal(kept.labels, proved.labels)


@pytest.mark.parametrize(
    "stricter", [fastal.LabelAll(0.02), fastal.LabelAll(confidence=0.999)]
)
def test_a_stricter_goal_takes_more_labels(stricter):
    first = finish(learner := learner_for(estimator=MODEL))
    learner.strategy = stricter
    assert learner.labels_needed().value > 0
    result = finish(learner)
    check(result, result.labels != Y, stricter.max_error)
    assert result.by_model.sum() < first.by_model.sum()


@pytest.mark.parametrize("n_gone", [0, 5])
def test_a_proof_follows_its_rows_into_another_order(n_gone):
    result = finish(learner := learner_for(estimator=MODEL))
    gone = np.flatnonzero(result.by_model)[:n_gone]
    order = np.random.default_rng(0).permutation(np.delete(np.arange(len(X)), gone))
    moved = np.full(len(X), -1)
    moved[order] = np.arange(len(order))
    other = learner_for(X[order], estimator=MODEL)
    other.teach(moved[learner.labeled_rows], learner.labels)
    sampling = json.loads(json.dumps(run_state(learner).sampling(len(X))))
    resume(other, run_state(other).with_sampling(sampling, len(order), moved))
    found = other.all_labels()
    assert np.array_equal(found.labels, result.labels[order])
    assert found.error_bound * len(order) == pytest.approx(result.error_bound * len(X))


@pytest.mark.parametrize(
    "damage",
    [
        {"answers": "AAAA"},
        {"labels": [0]},
        {"rates": []},
        {"places": [10**6]},
        {"goal": [0.05, 2, None]},
        {"given_up": -1},
    ],
    ids=str,
)
def test_a_damaged_proof_is_refused(damage, tmp_path):
    until_drawing(learner := learner_for(estimator=MODEL))
    learner.save(path := tmp_path / "run.json")
    fields = json.loads(path.read_text())
    fields["sampling"]["proof"] |= damage
    path.write_text(json.dumps(fields))
    with pytest.raises(ValueError, match="damaged"):
        fastal.ActiveLearner.load(path, X, estimator=MODEL)


def test_every_container_gives_the_same_proof(tmp_path):
    da = pytest.importorskip("dask.array")
    np.save(tmp_path / "pool.npy", X)
    pools = np.load(tmp_path / "pool.npy", mmap_mode="r"), da.from_array(X, (400, -1))
    plain = finish(learner_for())
    for pool in *pools, pd.DataFrame(X):
        result = finish(learner_for(pool, n_jobs=2))
        assert np.array_equal(result.by_model, plain.by_model)
        assert np.array_equal(result.labels, plain.labels)


def test_an_audit_is_fair_beside_a_proof():
    misses = []
    for seed in range(12):
        learner = learner_for(
            goal=fastal.LabelAll(0.02), estimator=MODEL, random_state=seed
        )
        rows = learner.audit(300)
        learner.teach(rows, Y[rows])
        finish(learner)
        misses.append(learner.estimate("accuracy").value - MODEL.score(X, Y))
    assert abs(np.mean(misses)) < 0.008


@pytest.mark.parametrize(
    ("goal", "task", "words"),
    [
        (fastal.LabelAll(5), None, "0.05 for 5%"),
        (fastal.LabelAll(confidence=95), None, "confidence"),
        (fastal.LabelAll(), "regression", "needs a tolerance"),
        (fastal.LabelAll(tolerance=1), None, "for amounts"),
        (fastal.LabelAll(strategy=fastal.LabelAll()), None, "goal of its own"),
        (fastal.LabelAll(strategy=fastal.RelevanceSampling(1)), None, "of its own"),
    ],
)
def test_a_bad_goal_is_refused_before_any_label(goal, task, words):
    with pytest.raises(ValueError, match=words):
        learner_for(goal=goal, task=task)


def test_simulate_refuses_a_strategy_that_stops_by_itself():
    with pytest.raises(ValueError, match="stops"):
        fastal.simulate(X, Y, {"all": fastal.LabelAll()})


def test_it_says_when_only_an_open_audit_holds_the_proof_up():
    learner = learner_for(estimator=MODEL)
    rows = learner.audit(100)
    with pytest.warns(UserWarning, match=r"waits for the audit.*\(100\)"):
        learner.run(Y.__getitem__, budget=600, batch_size=100)
    learner.teach(rows, Y[rows])
    assert not len(learner.query(10))
