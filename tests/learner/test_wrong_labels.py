from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from benchmarks.labels.noisy.sets import flipped
from fastal import ActiveLearner, AutoClassifier, LabelAll
from fastal._labels import Classification, Record, consensus
from fastal._labels._ballots import Beliefs, ballots
from fastal._labels._reliability import Reliability

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1500, 4))
Y = X[:, :3].argmax(axis=1)


def learner_of(**options):
    return ActiveLearner(X, random_state=0, n_jobs=1, **options)


def said(rate, seed):
    return flipped(Y, rate, np.random.default_rng(seed))


@pytest.mark.parametrize(
    "estimator",
    [None, LogisticRegression(), FrozenEstimator(LogisticRegression().fit(X, Y))],
)
def test_suspects_are_the_wrong_labels_and_their_chances_add_up(estimator):
    given, learner = said(0.1, 1), learner_of(estimator=estimator)
    learner.teach(range(600), given[:600])
    likely, every = learner.suspects(), learner.suspects(600)
    assert np.mean(likely.labels != Y[likely.rows]) > 0.8
    assert np.mean(likely.suggested == Y[likely.rows]) > 0.8
    assert_array_equal(likely.rows, every.rows[every.chance > 0.5])
    assert (np.diff(every.chance) <= 0).all()
    assert_allclose(every.chance.sum(), np.sum(given[:600] != Y[:600]), rtol=0.25)
    assert_array_equal(learner.labels, given[:600])


def test_right_labels_are_not_suspected_even_of_a_class_with_one_row():
    learner = learner_of()
    learner.teach(range(400), np.append(Y[:399], 7))
    assert len(learner.suspects()) <= 1
    assert 399 not in learner.suspects().rows


def test_autos_suspects_take_no_fit():
    learner = learner_of()
    learner.teach(range(200), said(0.1, 1)[:200])
    learner.query(20)
    with patch.object(AutoClassifier, "fit", side_effect=AssertionError):
        assert len(learner.suspects(5)) == 5


@pytest.mark.parametrize("estimator", [None, LinearRegression()])
def test_slips_among_amounts_are_found(estimator):
    y = 50 + 10 * X[:300, 0] + np.random.default_rng(0).normal(size=300)
    given = y * np.isin(range(300), [5, 50, 99]).choose([1, 3])
    learner = learner_of(task="regression", estimator=estimator)
    learner.teach(range(300), given)
    found = learner.suspects()
    assert sorted(found.rows) == [5, 50, 99]
    assert_allclose(found.suggested, y[found.rows], atol=6)


def test_wrong_tags_are_found():
    marks = 1 * (X[:400] > 0.5)
    rows = np.flatnonzero(abs(X[:400, 0] - 0.5) > 1)[:12]
    given = marks.copy()
    given[rows, 0] ^= 1
    learner = learner_of(task="multilabel")
    learner.teach(range(400), given)
    found = learner.suspects(12)
    assert np.isin(found.rows, rows).sum() >= 10
    assert (found.suggested == marks[found.rows]).all(axis=1).sum() >= 10


@pytest.mark.parametrize("count", [0, 1, 3])
@pytest.mark.parametrize("task", ["classification", "regression", "multilabel"])
def test_few_labels_have_no_suspects(task, count):
    learner = learner_of(task=task)
    labels = [{0}, set(), {0, 1}] if task == "multilabel" else [0, 1, 1]
    if count:
        learner.teach(range(count), labels[:count], by="ann")
    assert not len(learner.suspects())
    assert len(learner.suspects(5).suggested) == count
    assert list(learner.labelers()) == ["ann"] * bool(count)
    assert len(learner.query(3, by="bob")) == 3


def team(rates, overlap, count=250, **options):
    learner = learner_of(**options)
    for at, (name, rate) in enumerate(rates.items()):
        rows = np.arange(count) + (not overlap) * at * count
        learner.teach(rows, said(rate, at)[rows], by=name)
    return learner


@pytest.mark.parametrize("overlap", [False, True])
def test_the_weak_labeller_shows_with_or_without_overlap(overlap):
    rates = {"ann": 0.04, "bob": 0.04, "cy": 0.3}
    found = team(rates, overlap).labelers()
    for name, rate in rates.items():
        assert found[name].count == 250
        assert found[name].low < 1 - rate < found[name].high
        assert found[name].worse_than == ("ann", "bob") * (name == "cy")
        assert np.isnan(found[name].agreement) != overlap


def test_a_tie_is_settled_only_between_people_who_clearly_differ():
    learner = team({"ann": 0.04, "bob": 0.04, "cy": 0.3}, overlap=True)
    for row, first, second in (900, "cy", "ann"), (901, "ann", "bob"):
        learner.teach(row, [0], by=first)
        learner.teach(row, [1], by=second)
    labels = dict(zip(learner.labeled_rows, learner.labels, strict=True))
    assert labels[900] == 1
    assert 901 not in labels


def test_two_people_alone_cannot_be_told_apart():
    learner = team({"ann": 0.0, "cy": 0.3}, overlap=True)
    assert len(learner.labeled_rows) == np.sum(said(0.3, 1)[:250] == Y[:250])


@pytest.mark.parametrize("task", ["regression", "multilabel"])
def test_amounts_and_tags_follow_the_reliable(task):
    rng, learner = np.random.default_rng(0), learner_of(task=task)
    truth = X[:, 0].round(1) if task == "regression" else 1 * (X > 0.5)
    for name, rate in ("ann", 0.02), ("bob", 0.02), ("cy", 0.5):
        rows = np.where(rng.random(200) < rate, np.arange(200) + 200, np.arange(200))
        learner.teach(range(200), truth[rows], by=name)
    other = np.flatnonzero((truth != truth[900]).reshape(len(X), -1).any(axis=1))[0]
    learner.teach([900], truth[[other]], by="cy")
    learner.teach([900], truth[[900]], by="ann")
    assert learner.labeled_rows[-1] == 900
    assert_array_equal(learner.labels[-1], truth[900])
    assert learner.labelers()["cy"].worse_than == ("ann", "bob")


def test_names_lower_the_error_and_one_name_changes_nothing():
    named = team({"ann": 0.03, "cy": 0.4}, overlap=False, count=200)
    unnamed, single = learner_of(), learner_of()
    unnamed.teach(named.labeled_rows, named.labels)
    single.teach(named.labeled_rows, named.labels, by="ann")
    assert_array_equal(single.predict_proba(), unnamed.predict_proba())
    assert_array_equal(single.query(9, by="ann"), unnamed.query(9))
    assert np.mean(named.predict() != Y) < 0.85 * np.mean(unnamed.predict() != Y)


@pytest.mark.parametrize(
    "estimator",
    [make_pipeline(StandardScaler(), LogisticRegression()), KNeighborsClassifier()],
)
def test_estimators_get_weights_if_they_take_them(estimator):
    learner = team({"ann": 0.03, "bob": 0.03, "cy": 0.4}, True, estimator=estimator)
    with patch.object(
        LogisticRegression, "fit", autospec=True, side_effect=LogisticRegression.fit
    ) as fit:
        assert np.mean(learner.predict() == Y) > 0.8
    for call in fit.call_args_list:
        assert np.ptp(call.kwargs["sample_weight"]) > 0


def test_second_opinions_go_to_wrong_labels_and_to_other_people(tmp_path):
    learner = team({"ann": 0.03, "cy": 0.3}, overlap=False)
    rows = learner.query(20, by="ann")
    again = rows[np.isin(rows, learner.labeled_rows)]
    assert 0 < len(again) <= 10
    assert (again >= 250).all()
    assert np.mean(said(0.3, 1)[again] != Y[again]) > 0.8
    assert not np.isin(learner.query(20), learner.labeled_rows).any()
    assert again[0] not in learner.query(20, by="ann", exclude=again[:1])
    learner.save(tmp_path / "run.json")
    assert_array_equal(
        ActiveLearner.load(tmp_path / "run.json", X).query(20, by="ann"), rows
    )


def test_right_labels_get_no_second_opinion():
    learner = team({"ann": 0.0, "bob": 0.0}, overlap=False)
    assert np.isin(learner.query(20, by="cy"), learner.labeled_rows).sum() <= 1


def test_an_estimate_says_how_often_people_disagree():
    learner = team({"ann": 0.0, "bob": 0.2}, overlap=True)
    rows = learner.audit(30)
    learner.teach(rows, said(0.5, 5)[rows], by="ann")
    found = learner.estimate("accuracy")
    assert_allclose(found.disagreement, np.mean(said(0.2, 1)[:250] != Y[:250]))
    assert "against people's labels" in str(found)
    assert not np.isin(learner.suspects(999).rows, rows).any()


def test_the_frozen_model_outlasts_corrections_and_votes(tmp_path):
    learner, given = learner_of(strategy=LabelAll(0.15)), said(0.02, 0)
    for name in ["ann", "bob"] * 30:
        rows = learner.query(40, by=name)
        learner.teach(rows, given[rows], by=name)
    tested = learner.all_labels()
    assert tested.error_bound <= 0.15
    rows = learner.labeled_rows[:30]
    learner.teach(rows, (given[rows] + 1) % 3, by="ann")
    learner.save(tmp_path / "run.json")
    for own in learner, ActiveLearner.load(tmp_path / "run.json", X):
        assert_array_equal(
            own.model.predict(X)[tested.by_model], tested.labels[tested.by_model]
        )


def test_a_frozen_models_numbers_are_not_their_text():
    learner = learner_of(estimator=FrozenEstimator(LogisticRegression().fit(X, Y)))
    with pytest.raises(ValueError, match="'0'"):
        learner.teach([0], ["0"])


VOTES = st.lists(
    st.tuples(st.integers(0, 8), st.integers(0, 2), st.sampled_from("abcd")), min_size=1
)


@given(VOTES)
def test_a_label_is_always_somebodys_and_no_row_is_lost(votes):
    rows, labels, by = zip(*votes, strict=True)
    record = Record.of(np.array(rows), np.array(labels), by)
    agreed = consensus(record, Classification())
    assert sorted([*agreed.rows, *agreed.disputed]) == sorted(set(rows))
    given = set(zip(record.answers.rows, record.answers.labels, strict=True))
    assert set(zip(agreed.rows, agreed.labels, strict=True)) <= given


def test_the_slope_and_the_curvature_are_the_likelihoods():
    at, by = np.tile(np.arange(80), 3), np.arange(3).repeat(80)
    labels = np.concatenate([said(0.2, seed)[:80] for seed in range(3)])
    beliefs = Beliefs(
        LogisticRegression(C=0.01).fit(X, Y).predict_proba(X[:80]), [0, 1, 2]
    )
    found = Reliability(ballots(Classification(), at, labels, beliefs), by, 3)
    found._believed = lambda x: found._ballots.believed(np.exp(x))
    x, steps = found._x, 1e-2 * np.eye(5)
    pairs = [(found._at(x + step), found._at(x - step)) for step in steps]
    slope = [(up.likelihood - down.likelihood) / 2e-2 for up, down in pairs]
    assert_allclose(found._look.slope, slope, atol=0.05)
    curvature = np.array([(down.slope - up.slope) / 2e-2 for up, down in pairs])
    assert_allclose(
        found._information(x, found._look)[:3, :3], curvature[:3, :3], atol=0.3
    )


@pytest.mark.parametrize("seed", range(3))
def test_many_equal_people_are_not_told_apart(seed):
    learner, rng = learner_of(), np.random.default_rng(seed)
    for person in range(40):
        rows = rng.choice(300, 40, replace=False)
        learner.teach(rows, flipped(Y, 0.2, rng)[rows], by=person)
    assert not any(person.worse_than for person in learner.labelers().values())


def test_slips_by_a_factor_of_ten_cast_no_doubt_on_other_amounts():
    y = np.exp(X[:400, 0] / 2 + 0.2 * np.random.default_rng(0).normal(size=400))
    is_slip = np.arange(400) % 20 == 0
    learner = learner_of(task="regression")
    learner.teach(range(400), np.where(is_slip, 10 * y, y))
    found = learner.suspects()
    assert is_slip[found.rows].sum() >= 19
    assert len(found) <= 25
    assert np.median(abs(found.suggested / y[found.rows] - 1)) < 0.25


def test_a_model_that_is_always_sure_does_not_blame_people_for_its_errors():
    y = (X[:400, :3] + 0.7 * np.random.default_rng(0).normal(size=(400, 3))).argmax(1)
    learner = learner_of(estimator=DecisionTreeClassifier())
    learner.teach(range(400), y)
    assert len(learner.suspects()) < 20
    assert learner.labelers()[None].high > 0.95


def test_some_tag_is_suggested_where_every_row_has_one():
    learner = learner_of(task="multilabel")
    learner.teach(range(200), [{f"tag {row % 7}"} for row in range(200)])
    assert all(learner.suspects(50).suggested)


def test_a_swap_of_two_classes_shows_on_shared_rows():
    learner = team({"ann": 0.04, "bob": 0.04}, overlap=True)
    learner.teach(range(250), np.array([1, 0, 2])[Y[:250]], by="cy")
    found = learner.labelers()["cy"]
    assert found.low < np.mean(Y[:250] == 2) < found.high
    assert found.worse_than == ("ann", "bob")
