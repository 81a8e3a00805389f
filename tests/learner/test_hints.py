import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import fastal
from fastal import ActiveLearner, LabelAll
from fastal._labels import Classification, Hints
from tests.strategies.all import ALL, SEARCHES, name

RNG = np.random.default_rng(0)
X = RNG.normal(size=(900, 4))
# No model can see the last term, but hints can.
SIGNAL = X[:, 0] + X[:, 1] * X[:, 2] + 0.7 * RNG.normal(size=len(X))
CODES = np.digitize(SIGNAL, [-0.6, 0.6])
NAMES = np.array(["low", "middle", "high"])
Y = NAMES[CODES]
IS_RIGHT = RNG.random(len(X)) < 0.85
HINTS = NAMES[np.where(IS_RIGHT, CODES, (CODES + RNG.integers(1, 3, len(X))) % 3)]


def hinted(hints=HINTS, n_labels=0, y=Y, strategy=None, confidence=None, **options):
    learner = ActiveLearner(X, strategy, random_state=0, n_jobs=1, **options)
    if hints is not None:
        learner.hint(hints, confidence=confidence)
    if n_labels:
        learner.teach(range(n_labels), y[:n_labels])
    return learner


def right(learner, y=Y):
    return np.mean(learner.predict()[200:] == y[200:])


def test_hints_alone_give_a_model_and_no_labels():
    learner = hinted()
    assert right(learner) > 0.8
    assert np.mean(learner.model.predict(X) == Y) > 0.55
    assert not len(learner.labeled_rows)
    result = learner.all_labels()
    assert result.by_model.all()
    assert result.error_bound is None
    assert np.isnan(learner.labelers()["hint"].accuracy)


def test_hints_and_labels_beat_either():
    alone, both = hinted(None, 100), hinted(n_labels=100)
    assert right(both) > max(right(alone) + 0.15, IS_RIGHT.mean() - 0.01)
    assert np.mean(both.predict(X) == Y) > np.mean(alone.predict(X) == Y) - 0.01
    found = both.labelers()["hint"]
    assert (found.count, found.is_hint) == (len(X), True)
    assert found.low < IS_RIGHT.mean() < found.high


@pytest.mark.parametrize(
    "hints",
    [
        RNG.permutation(HINTS),
        NAMES[2 - CODES],
        np.where(X[:, 3] > 1, "low", None),
        np.full(len(X), "high"),
        [None] * len(X),
    ],
)
def test_bad_hints_do_no_harm(hints):
    assert right(hinted(hints, 150)) > right(hinted(None, 150)) - 0.025


def test_confidence_on_any_scale_helps_alike():
    sure = IS_RIGHT + RNG.random(len(X))
    one, other = (hinted(n_labels=150, confidence=x) for x in (sure, 100 * sure - 7))
    assert_array_equal(one.predict_proba(), other.predict_proba())
    assert right(one) > right(hinted(n_labels=150)) + 0.02


def test_several_sources_are_weighed_replaced_and_withdrawn():
    learner = hinted(None, 150)
    before = learner.predict_proba()
    learner.hint(RNG.permutation(HINTS), by="rules")
    learner.hint(RNG.permutation(HINTS), by="llm")
    learner.hint(HINTS, by="llm")
    found = learner.labelers()
    assert found["llm"].low > found["rules"].high
    assert right(learner) > 0.83
    for source in "llm", "rules":
        learner.hint(None, by=source)
    assert_array_equal(learner.predict_proba(), before)


def test_other_spellings_count_and_other_words_do_not():
    messy = np.array(
        [f" {x.title()}." if i % 2 else x for i, x in enumerate(HINTS)], "O"
    )
    messy[:30], clean = "I cannot tell", np.where(np.arange(len(X)) < 30, None, HINTS)
    with pytest.warns(UserWarning, match="30 of the hints .* 'I cannot tell'"):
        learner = hinted(messy, 60, classes=NAMES)
    assert learner.labelers()["hint"].n_ignored == 30
    assert np.mean(learner.predict() == hinted(clean, 60).predict()) > 0.97
    # With no list of classes, people's labels show that it is none.
    assert set(hinted(messy, 60).model.classes_) == set(NAMES)


def test_an_abstention_is_no_class():
    with pytest.warns(UserWarning, match="such as -1"):
        learner = hinted(np.where(X[:, 3] > 0, CODES, -1))
    assert learner.model.classes_.tolist() == [0, 1, 2]


def test_hints_follow_the_labels_type():
    learner = hinted(CODES.astype(str), 50, CODES)
    assert right(learner, CODES) > 0.95


def test_a_series_is_aligned():
    frame = pd.DataFrame(X, index=[f"r{i}" for i in range(len(X))])
    learner = ActiveLearner(frame, random_state=0)
    learner.hint(pd.Series(HINTS, frame.index).sample(frac=1, random_state=0))
    assert right(learner) > 0.8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": HINTS[:5]}, "5 hints for 900 rows"),
        ({"labels": HINTS, "confidence": [1]}, "each of the 900 rows"),
        ({"labels": HINTS, "confidence": HINTS}, "must hold numbers"),
        ({"labels": [{"a"}] * len(X)}, "multilabel"),
    ],
)
def test_bad_hints_are_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        hinted(None).hint(**arguments)


def amounts():
    return SIGNAL + 0.3 * RNG.normal(size=len(X)), SIGNAL, {"task": "regression"}


def tags():
    marks = np.column_stack([SIGNAL > 0.5, SIGNAL < -1, X[:, 3] > 0])
    noisy = marks ^ (RNG.random(marks.shape) < 0.03)
    hints, y = (np.array([set(NAMES[on]) for on in x]) for x in (noisy, marks))
    return hints, y, {"task": "multilabel"}


def loss(found, y):
    return np.mean(found != y) if y.dtype.kind in "OU" else np.square(found - y).mean()


@pytest.mark.parametrize("make", [amounts, tags, lambda: (HINTS, Y, {})])
@pytest.mark.parametrize("n_labels", [0, 3, 70])
def test_every_task_learns_saves_and_resumes(make, n_labels, tmp_path):
    hints, y, options = make()
    learner = hinted(hints, n_labels, y, **options)
    found = learner.predict()
    assert loss(found, y) < 0.75 * loss(hinted(None, 70, y, **options).predict(), y)
    learner.save(tmp_path / "run.json")
    for twin in (
        ActiveLearner.load(tmp_path / "run.json", X),
        pickle.loads(pickle.dumps(learner)),
    ):
        assert_array_equal(twin.predict(), found)
        assert_array_equal(twin.query(2), learner.query(2))
    assert len(learner.query(20)) == 20
    assert np.isfinite(learner.scores()[n_labels:]).all()
    assert learner.labelers()["hint"].count == len(X)
    learner.model.save(tmp_path / "model.fastal")
    loaded = fastal.load_model(tmp_path / "model.fastal")
    assert_array_equal(loaded.predict(X), learner.model.predict(X))


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        LinearSVC(),
        FrozenEstimator(LogisticRegression().fit(X[-50:], Y[-50:])),
    ],
)
@pytest.mark.parametrize("n_labels", [0, 80])
def test_any_estimator_is_helped(estimator, n_labels):
    learner = hinted(n_labels=n_labels, estimator=estimator)
    assert right(learner) > 0.8
    assert set(learner.model.predict(X)) <= set(NAMES)
    assert len(learner.query(5)) == 5


@pytest.mark.parametrize("strategy", [*ALL, *SEARCHES, LabelAll()], ids=name)
def test_every_strategy_runs_beside_hints(strategy):
    learner = ActiveLearner(X[:150], strategy, random_state=0, n_jobs=1)
    learner.hint(CODES[:150])
    learner.run(CODES.__getitem__, budget=24, batch_size=8)
    assert len(learner.labeled_rows) == 24
    assert np.mean(learner.predict() == CODES[:150]) > 0.9


def test_a_search_starts_from_hints_and_counts_none():
    learner = hinted(strategy=fastal.RelevanceSampling("high"))
    assert np.mean(Y[learner.query(30)] == "high") > 0.85
    assert learner.recall_bound() == 0


def test_hints_cut_the_cost_of_a_proof():
    counts = []
    for hints in None, np.where(RNG.random(len(X)) < 0.97, Y, "low"):
        learner = hinted(hints, strategy=LabelAll(0.1))
        assert learner.run(Y.__getitem__, budget=len(X), batch_size=60) == "proved"
        assert np.mean(learner.all_labels().labels != Y) <= 0.1
        counts.append(len(learner.labeled_rows))
    assert counts[1] < counts[0] / 2


def test_new_rows_have_no_hints():
    learner = ActiveLearner(X[:600], random_state=0)
    learner.hint(HINTS[:600])
    learner.teach(range(60), Y[:60])
    learner.grow(X)
    assert learner.labelers()["hint"].count == 600
    assert_allclose(learner.predict_proba().sum(axis=1), np.ones(len(X)))


@given(
    st.lists(
        st.tuples(
            st.none() | st.integers(-3, 3) | st.text(max_size=3) | st.floats(),
            st.floats(),
        ),
        min_size=1,
    )
)
def test_any_hints_are_stored_whole(pairs):
    cells, scores = zip(*pairs, strict=True)
    scores = np.nan_to_num(scores).clip(-1e9, 1e9)
    hints = Hints.read(Classification(), cells, scores, len(cells))
    twin = Hints.restored(hints.described, len(cells), Classification())
    assert twin.labels == hints.labels
    assert_array_equal(twin.values, hints.values)
    assert_array_equal(twin.ranks, hints.ranks)


def test_the_model_for_new_rows_keeps_the_student_when_rows_are_chosen_by_hints():
    pool = np.random.default_rng(1).normal(size=(2500, 40))
    rng = np.random.default_rng(2)
    y = np.digitize(pool.sum(axis=1) + 4 * rng.normal(size=len(pool)), [-3, 3])
    learner = ActiveLearner(pool[:1500], random_state=0, n_jobs=1)
    learner.hint(
        np.where(rng.random(len(y)) < 0.7, y, rng.integers(3, size=len(y)))[:1500]
    )
    before = np.mean(learner.predict(pool[1500:]) == y[1500:])
    learner.run(y.__getitem__, budget=150, batch_size=50)
    assert np.mean(learner.predict(pool[1500:]) == y[1500:]) > before - 0.02


AMOUNTS = 50 + 5 * X[:, 0] + X[:, 1] + 0.5 * np.random.default_rng(1).normal(size=900)
PLACES = np.arange(len(X))


@pytest.mark.parametrize(
    "hints",
    [
        np.where(PLACES == 500, 1e9, AMOUNTS),
        np.where(PLACES % 50 == 49, 2 * AMOUNTS, AMOUNTS),
        np.where(PLACES % 5, AMOUNTS, -999),
        np.where(PLACES > 400, 1000 * AMOUNTS, np.nan),
        np.where(AMOUNTS > 55, AMOUNTS, np.nan),
    ],
    ids=["one wild", "doubled", "-999", "unseen units", "only the largest"],
)
def test_odd_amounts_do_no_harm(hints):
    def errors(hints):
        learner = hinted(hints, 45, AMOUNTS, task="regression")
        answers = learner.predict(), learner.model.predict(X)
        return np.sqrt(np.square(answers - AMOUNTS)[:, 200:].mean(axis=1))

    assert (errors(hints) < 1.2 * errors(None)).all()


def test_outlying_amounts_count_if_people_give_them_too():
    y = AMOUNTS + 1000 * (PLACES % 10 == 0)
    assert abs(hinted(y, 60, y, task="regression").predict() - y).max() < 50


def test_single_precision_gives_no_warning(recwarn):
    small = AMOUNTS.astype(np.float32)
    hinted(small, confidence=small, task="regression")
    assert not recwarn.list


@pytest.mark.parametrize("classes", [None, NAMES.tolist()])
def test_a_language_models_trimmings_are_no_part_of_a_class(classes):
    forms = (
        "**{}**.",
        '"{}".',
        "Label: {}",
        "**Answer:** {}!",
        "[{}]",
        "\u201c{}\u201d",
        "{}",
    )
    hints = [forms[row % 7].format(hint) for row, hint in enumerate(HINTS)]
    learner = hinted(hints, classes=classes)
    assert_array_equal(learner.predict(), hinted().predict())
    assert learner.labelers()["hint"].n_ignored == 0


def test_scores_are_not_taken_for_classes():
    with pytest.warns(UserWarning, match="900 of the hints"):
        hinted(AMOUNTS / 100)


def test_hints_that_a_search_bears_out_are_rated_highly():
    y = 1 * (PLACES % 45 == 0)
    learner = hinted(y, strategy=fastal.RelevanceSampling(1))
    rows = np.append(np.flatnonzero(y)[:19], 1)
    learner.teach(rows, y[rows])
    assert learner.labelers()["hint"].accuracy > 0.9
