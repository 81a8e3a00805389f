"""What a search expects: its recall so far, and the reading still to come."""

import pickle

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

import fastal
from fastal import ActiveLearner, RelevanceSampling
from fastal._learner import estimated_recall, run_state
from fastal._learner._searching import search_forecast
from fastal._measure import Forecast, Reading, reading_needed, share_found
from fastal._measure._recall import most_targets
from fastal._measure._search_cost import _exposure_needed

y = (np.arange(1000) % 20 == 0).astype(int)


def searching(seed=0, gap=3.0, recall=0.9):
    X = (np.random.default_rng(seed).normal(size=len(y)) + gap * y)[:, None]
    model = FrozenEstimator(LogisticRegression().fit(X, y))
    strategy = RelevanceSampling(1, recall=recall)
    learner = ActiveLearner(X, strategy, estimator=model, random_state=seed)
    learner.teach(0, 1)
    return learner


def read(learner, budget, **options):
    return learner.run(y.__getitem__, budget=budget, batch_size=20, **options)


def forecast(learner):
    return search_forecast(learner._work, run_state(learner))


def test_the_ranges_hold_the_truth_in_most_searches():
    held = []
    for seed in range(12):
        read(learner := searching(seed, gap=2 + seed % 3), 200)
        said, (value, low, high) = forecast(learner), estimated_recall(learner)
        recall = learner.labels.sum() / y.sum()
        read(learner, len(y), recall=0.9)
        needed = len(learner.labels) - 201
        held.append([said.low <= needed <= said.high, low <= recall <= high])
        assert needed / 2 < said.value < needed * 2
        assert abs(value - recall) < 0.3
        assert forecast(learner) == Forecast(0, 0, 0)
        assert estimated_recall(learner)[1] >= learner.recall_bound()
    assert (np.sum(held, axis=0) >= 10).all()


def test_the_estimate_rises_as_finds_thin_out_long_before_the_bound():
    read(learner := searching(recall=None), 20)
    assert estimated_recall(learner)[0] < 0.7
    read(learner, 180)
    assert estimated_recall(learner)[0] > 0.9 > 0.1 > learner.recall_bound()


def test_there_is_no_estimate_without_a_search_or_a_find():
    X = np.arange(50.0)[:, None]
    learner = ActiveLearner(X, RelevanceSampling(1, recall=0.9))
    for _ in range(2):
        assert estimated_recall(learner) is None
        assert 25 < forecast(learner).value <= forecast(learner).high <= 50
        learner.teach(range(5), [0] * 5)
    learner.teach(5, 1)
    for strategy in RelevanceSampling(1), fastal.RandomSampling():
        learner.strategy = strategy
        with pytest.raises(TypeError, match="way to a goal"):
            forecast(learner)
    assert estimated_recall(learner) is None


def test_they_follow_from_the_record_and_count_only_unread_rows():
    read(learner := searching(), 100)
    learner.teach(rows := learner.audit(30), y[rows])
    twin = pickle.loads(pickle.dumps(learner))
    assert forecast(twin) == forecast(learner)
    assert estimated_recall(twin) == estimated_recall(learner)
    learner.skip(learner.query(len(y))[40:])
    assert forecast(learner).high <= 40
    learner.skip(learner.query(40))
    assert forecast(learner) == Forecast(0, 0, 0)
    assert estimated_recall(learner) == (1, 1, 1)


def test_a_tag_has_them_too():
    tags = np.array([{"rare", "b"} if hit else {"b"} for hit in y])
    X = np.random.default_rng(0).normal(size=(len(y), 2)) + 3 * y[:, None]
    options = {"estimator": LogisticRegression(), "task": "multilabel"}
    strategy = RelevanceSampling("rare", recall=0.9)
    learner = ActiveLearner(X, strategy, random_state=0, **options)
    learner.teach([0, 1], tags[:2])
    learner.run(tags.__getitem__, budget=150, batch_size=30)
    assert estimated_recall(learner)[0] > 0.9
    assert 0 < forecast(learner).value < 700


@pytest.mark.parametrize("n_unread", [1, 7, 300, 10**6])
@pytest.mark.parametrize("rate", [0.0, 0.3, 1.0])
@pytest.mark.parametrize("goal", [0.5, 1.0])
def test_odd_searches_get_ordered_answers(n_unread, rate, goal):
    rng = np.random.default_rng(0)
    hits = np.append(True, rng.random(40) < rate)
    reading = Reading(hits, rng.random(41) < 0.2, int(rate * 41), n_unread)
    said, (value, low, high) = (
        reading_needed(reading, goal, 0.95, 0.95),
        share_found(reading),
    )
    assert 1 <= said.low <= said.value <= said.high <= n_unread
    assert 0 < low <= value <= high <= 1


@pytest.mark.parametrize(("found", "n_finds"), [(40, 0), (100, 1), (400, 3)])
def test_the_plays_stop_where_the_bound_does(found, n_finds):
    n_rows, at_finds = 5000, [*range(found - n_finds, found)]
    exposure = _exposure_needed(found, at_finds, 0.95, 0.95, 0.95)
    n_draws = (n_rows - found) * -np.expm1(-exposure)
    for share in 0.95, 1.05:
        at = np.arange(found + int(share * n_draws))
        total = most_targets(at < found, at >= found - n_finds, n_rows, 0.95, 0.95)
        assert (found / total >= 0.95) == (share > 1)


def test_run_stops_at_the_strategys_own_recall():
    own, told = searching(), searching(recall=None)
    assert own.run(y.take, budget=len(y), batch_size=20) == "recall"
    told.run(y.take, budget=len(y), batch_size=20, recall=0.9)
    assert own.labeled_rows.tolist() == told.labeled_rows.tolist()
    assert len(own.labels) < len(y)
    assert own.run(y.take, budget=5, recall=1) == "budget"
