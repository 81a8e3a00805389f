import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import fastal
from fastal import ActiveLearner, Embedder
from fastal._features._names import words_for
from tests.embed.toys import TOPICS, Counting, by_length, by_topic, tickets

TEXTS, Y = tickets()
FRAME = pd.DataFrame({"text": TEXTS, "age": np.random.default_rng(0).random(300)})
STRATEGIES = [
    fastal.Auto(),
    fastal.ACMS(),
    fastal.BADGE(),
    fastal.BootstrapLV(),
    fastal.CoreSet(),
    fastal.DiverseBatch(fastal.UncertaintySampling()),
    fastal.LabelAll(0.1),
    fastal.QueryByCommittee(),
    fastal.RandomSampling(),
    fastal.RelevanceSampling("access"),
    fastal.TypicalSampling(),
    fastal.WeightedUncertaintySampling(),
]


def learner_of(X=TEXTS, strategy=None, model=by_topic, **options):
    options = {"embedder": Embedder(model), "random_state": 0} | options
    return ActiveLearner(X, strategy, **options)


def run(learner, y=Y, budget=30):
    learner.run(lambda rows: y[rows], budget=budget, batch_size=10)
    return learner


@pytest.mark.parametrize("X", [TEXTS, FRAME], ids=["list", "frame"])
@pytest.mark.parametrize("strategy", STRATEGIES, ids=lambda x: type(x).__name__)
def test_every_strategy(strategy, X, tmp_path):
    learner = run(learner_of(X, strategy, classes=list(TOPICS)))
    if isinstance(strategy, fastal.RelevanceSampling):
        assert (learner.labels == strategy.target).mean() > 0.9
    else:
        assert (learner.predict() == Y).mean() > 0.7
    learner.save(path := tmp_path / "run.json")
    loaded = ActiveLearner.load(path, X, embedder=Embedder(by_topic))
    batch = learner.query(5).tolist()
    assert loaded.query(5).tolist() == batch
    model = pickle.loads(pickle.dumps(learner.model))
    assert (model.predict(X) == learner.predict(X)).all()


@pytest.mark.parametrize("strategy", [fastal.Auto(), fastal.BootstrapLV()])
def test_amounts_and_tags(strategy):
    amounts = np.unique(Y, return_inverse=True)[1] + 0.5
    learner = run(learner_of(FRAME, strategy, task="regression"), amounts, 40)
    assert abs(learner.predict() - amounts).mean() < 0.3
    tags = np.array([{label} for label in Y.tolist()])
    learner = learner_of(FRAME, strategy, task="multilabel", classes=list(TOPICS))
    assert (run(learner, tags).predict() == tags).mean() > 0.8


def test_an_estimator_of_ones_own_gets_the_vectors():
    assert (run(learner_of(estimator=LogisticRegression())).predict() == Y).mean() > 0.9
    reads_text = make_pipeline(TfidfVectorizer(), LogisticRegression())
    with pytest.raises(ValueError, match="reads the text itself"):
        learner_of(estimator=reads_text)


def test_the_estimators_own_embedder_serves_as_the_learners():
    model = fastal.AutoClassifier(embedder=Embedder(by_topic))
    theirs = run(learner_of(estimator=model, embedder=None, classes=list(TOPICS)))
    ours = run(learner_of(classes=list(TOPICS)))
    assert theirs.labeled_rows.tolist() == ours.labeled_rows.tolist()


@pytest.mark.parametrize(
    ("strategy", "most"),
    [
        (fastal.Auto(), 2200),
        (fastal.LabelAll(0.0001), 4400),
        (fastal.BootstrapLV(), 2200),
        (fastal.WeightedUncertaintySampling(), 2200),
        (fastal.RandomSampling(), 60),
    ],
)
def test_few_rows_of_a_large_pool_are_embedded_and_once(strategy, most):
    texts, y = tickets(30_000)
    learner = learner_of(texts, strategy, model := Counting())
    assert not model.seen
    learner.query(10)
    assert len(model.seen) in (0, 1000)
    run(learner, y, 60)
    assert len(set(model.seen)) == len(model.seen) <= most


def test_an_audit_and_its_estimate_embed_only_samples():
    texts, y = tickets(12_000)
    y = np.where(np.arange(len(y)) % 5, y, "access")
    learner = run(learner_of(texts[:-500], model=(model := Counting())), y)
    learner.teach(rows := learner.audit(200), y[rows])
    found = learner.estimate("accuracy"), learner.estimate("recall", positive="access")
    assert len(model.seen) < 3500
    is_right = learner.predict() == y[:-500]
    truths = is_right.mean(), is_right[y[:-500] == "access"].mean()
    for one, truth in zip(found, truths, strict=True):
        assert truth - 0.2 < one.low < truth < one.high < truth + 0.2
    learner.grow(texts)
    assert (grown := learner.estimate("accuracy")).n_unreached == 500
    assert grown.low < found[0].low - 0.02


def test_only_the_first_scan_shows_a_bar(monkeypatch):
    learner = learner_of(strategy=fastal.UncertaintySampling())
    learner.teach(range(20), Y[:20])
    shown, bar = [], fastal._data._pool.progress_bar
    monkeypatch.setattr(
        "fastal._data._pool.progress_bar", lambda *x: shown.append(x[0]) or bar(*x)
    )
    run(learner, budget=40)
    assert shown.count(None) == 1


def test_a_batch_does_not_depend_on_the_cache(tmp_path):
    texts, y = tickets(3000)
    batches = []
    for cached in texts[:1], texts[::3], texts:
        (embedder := Embedder(by_topic)).transform(cached)
        learner = run(learner_of(texts, embedder=embedder), y, 40)
        learner.run(lambda rows: y[rows], budget=3)
        batches.append(learner.labeled_rows.tolist())
    assert batches[0] == batches[1] == batches[2]


def test_a_grown_pool_embeds_few_more_rows():
    texts, y = tickets(5500)
    learner = run(learner_of(texts[:5000], model=(model := Counting())), y, 10)
    learner.query(10)
    before = len(model.seen)
    learner.grow(texts)
    learner.query(10)
    assert len(model.seen) < 1.2 * before


def test_a_proof():
    texts, y = tickets(2500)
    learner = learner_of(texts, fastal.LabelAll(0.05), classes=list(TOPICS))
    assert learner.run(lambda rows: y[rows], budget=400, batch_size=20) == "proved"
    assert (learner.all_labels().labels != y).mean() <= 0.05


@pytest.mark.parametrize("X", [TEXTS, FRAME], ids=["list", "frame"])
def test_names_answer_before_any_label(X, tmp_path):
    codes = np.unique(Y, return_inverse=True)[1]
    described = {
        at: " ".join(TOPICS[name][:2]) for at, name in enumerate(sorted(TOPICS))
    }
    learner = learner_of(X, classes=described)
    assert (learner.predict() == codes).mean() > 0.95
    assert (learner.all_labels().labels == codes).mean() > 0.95
    learner.model.save(path := tmp_path / "model.fastal")
    loaded = fastal.load_model(path, embedder=Embedder(by_topic))
    assert (loaded.predict_proba(X) == learner.predict_proba()).all()
    # A class that has no label yet is still predicted, also after a round trip.
    for code in 0, 1:
        learner.teach(rows := np.flatnonzero(codes == code)[:3], codes[rows])
        twin = pickle.loads(pickle.dumps(learner))
        assert (twin.predict() == codes).mean() > 0.85
    learner.save(path := tmp_path / "run.json")
    resumed = ActiveLearner.load(
        path, X, embedder=Embedder(by_topic), classes=[0, 1, 2]
    )
    assert (resumed.predict_proba() == learner.predict_proba()).all()
    learner.teach(rows := learner.audit(30), codes[rows])
    assert learner.estimate("accuracy").value > 0.7


def test_names_of_tags():
    learner = learner_of(task="multilabel", classes=list(TOPICS))
    best = np.array(list(TOPICS))[learner.predict_proba().argmax(axis=1)]
    assert (best == Y).mean() > 0.95
    assert len(learner.predict()) == len(learner.all_labels().labels) == len(Y)


@pytest.mark.parametrize("names", [["yes", "no", "maybe"], [*"ABC"], [1, 2, 3]])
def test_names_that_mean_nothing_change_nothing(names):
    y = np.sort(names)[np.unique(Y, return_inverse=True)[1]]
    with pytest.raises(NotFittedError):
        learner_of(classes=names).predict()
    listed, plain = run(learner_of(classes=names), y), run(learner_of(), y)
    assert (listed.predict_proba() == plain.predict_proba()).all()


def test_labels_overrule_names_that_mislead():
    wrong = dict(zip(TOPICS, ["login", "parcel", "refund"], strict=True))
    assert (run(learner_of(classes=wrong), budget=20).predict() == Y).mean() > 0.95


def test_small_batches_and_several_people_under_names():
    learner = run(learner_of(classes=[*TOPICS, "weather"]), budget=40)
    learner.run(lambda rows: Y[rows], budget=6)
    learner.teach(rows := learner.labeled_rows[:12], Y[rows], by="ann")
    learner.teach(wrong := np.flatnonzero(Y == "access")[-1], "billing")
    assert learner.suspects(1).rows.tolist() == [wrong]
    assert len(learner.query(5, by="bob")) == 5
    assert learner.predict_proba().shape == (300, 4)


@pytest.mark.parametrize(
    "strategy", [fastal.Auto(), fastal.RelevanceSampling("access")]
)
def test_a_dask_frame_gives_the_same_batches(strategy):
    parts = pytest.importorskip("dask.dataframe").from_pandas(FRAME, npartitions=3)
    here, there = (run(learner_of(X, strategy), budget=20) for X in (FRAME, parts))
    assert here.labeled_rows.tolist() == there.labeled_rows.tolist()


def test_text_beside_a_column_of_vectors():
    frame = FRAME.assign(vector=list(np.random.default_rng(0).random((300, 5))))
    assert (run(learner_of(frame)).predict() == Y).mean() > 0.9


@pytest.mark.parametrize("count", [1, 2, 30])
@pytest.mark.parametrize("X", [TEXTS, FRAME], ids=["list", "frame"])
def test_labels_of_one_class_count_beside_the_names(X, count):
    learner = learner_of(X, classes=["access", "billing"])
    learner.teach(rows := np.flatnonzero(Y != "billing")[:count], ["access"] * count)
    assert (learner.predict()[rows] == "access").all()
    proba = learner.predict_proba()[:, 1]
    assert proba[Y == "billing"].mean() > proba[Y == "access"].mean()
    assert len(learner.query(5)) == 5


@pytest.mark.parametrize("task", ["classification", "multilabel"])
@pytest.mark.parametrize("hinted", [["a"], ["a", "b"]], ids=len)
def test_hints_and_names_each_tell_what_the_other_cannot(task, hinted, tmp_path):
    codes = np.array([*"abc"])[np.unique(Y, return_inverse=True)[1]]
    y = codes if task == "classification" else np.array([{x} for x in codes.tolist()])
    learner = learner_of(task=task, classes={"a": None, "b": "refund", "c": "parcel"})
    learner.hint(np.where(np.isin(codes, hinted), y, None))
    for budget in 1, 15, None:
        best = np.array([*"abc"])[learner.predict_proba().argmax(axis=1)]
        assert (best == codes).mean() > 0.75
        learner.model.save(path := tmp_path / f"{budget}.fastal")
        loaded = fastal.load_model(path, embedder=Embedder(by_topic))
        assert (loaded.predict_proba(TEXTS) == learner.predict_proba(TEXTS)).all()
        if budget:
            run(learner, y, budget)


def test_a_description_may_be_a_tables_gap():
    classes = {"billing": np.nan, "access": pd.NA, "shipping": "parcel"}
    learner = ActiveLearner(TEXTS, classes=classes, embedder=Embedder(by_topic))
    assert (learner.predict() == Y).mean() > 0.9


def test_a_labels_own_words():
    assert words_for("card_notWorking") == "card not Working"
    assert words_for("猫") == "猫"
    assert not any(map(words_for, ["class_3", "Not relevant", "B2", True, 7]))


@pytest.mark.parametrize("embedder", [None, Embedder(by_topic)])
@pytest.mark.parametrize("X", [TEXTS, FRAME], ids=["list", "frame"])
def test_a_phrase_starts_a_search(X, embedder, tmp_path):
    strategy = fastal.RelevanceSampling("access", phrase="login")
    learner = learner_of(X, strategy, embedder=embedder)
    assert (Y[learner.query(15)] == "access").all()
    assert not len(learner.labeled_rows)
    learner.save(path := tmp_path / "run.json")
    assert ActiveLearner.load(path, X, embedder=embedder).strategy.phrase == "login"
    assert (run(learner).labels == "access").mean() > 0.7


def test_an_embedder_finds_what_a_description_only_means():
    classes = {"access": "access", "billing": None, "shipping": None}
    learner = learner_of(strategy=fastal.RelevanceSampling("access"), classes=classes)
    assert (Y[learner.query(15)] == "access").all()


def test_a_run_refuses_another_model(tmp_path):
    run(learner_of()).save(path := tmp_path / "run.json")
    assert json.loads(path.read_text())["embedded_by"]["text"]["name"] == "by_topic"
    with pytest.raises(ValueError, match=r"load\(path, X, embedder="):
        ActiveLearner.load(path, TEXTS)
    with pytest.raises(ValueError, match="not by by_length"):
        ActiveLearner.load(path, TEXTS, embedder=Embedder(by_length))
    ActiveLearner.load(path, TEXTS, embedder=Embedder(lambda x: by_topic(x) * 1.0001))


@pytest.mark.parametrize("kind", [fastal.AutoClassifier, fastal.AutoRegressor])
def test_a_model_file_refuses_another_model(kind, tmp_path):
    y = np.unique(Y, return_inverse=True)[1]
    model = kind(embedder=Embedder(by_topic), random_state=0).fit(FRAME, y)
    model.save(path := tmp_path / "model.fastal")
    loaded = fastal.load_model(path, embedder=Embedder(by_topic))
    assert (loaded.predict(FRAME[["age", "text"]]) == model.predict(FRAME)).all()
    with pytest.raises(ValueError, match="needs the embedder by_topic"):
        fastal.load_model(path)
    with pytest.raises(ValueError, match="not by by_length"):
        fastal.load_model(path, embedder=Embedder(by_length))


def test_pickles_refuse_a_model_that_has_changed(monkeypatch):
    learner = run(learner_of(model=Counting()))
    stored, model = pickle.dumps(learner), pickle.dumps(learner.model)
    monkeypatch.setattr(Counting, "encode", lambda self, texts: -by_topic(texts))
    with pytest.raises(ValueError, match="has changed since"):
        pickle.loads(stored)
    with pytest.raises(ValueError, match="has changed since"):
        pickle.loads(model).predict(TEXTS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"embedder": "a/name"}, r"fastal.Embedder\('a/name'\)"),
        ({"embedder": by_topic}, "must be an instance"),
        ({"X": np.ones((9, 2))}, "reads texts and images"),
        ({"classes": {"a": 1}}, "words that describe it"),
        ({"strategy": fastal.RelevanceSampling("a", phrase=["x"])}, "one string"),
        ({"strategy": fastal.RelevanceSampling("a", phrase=" ")}, "a word"),
        (
            {
                "strategy": fastal.RelevanceSampling("max", phrase="x"),
                "task": "regression",
            },
            "with amounts",
        ),
        (
            {
                "X": np.eye(9),
                "strategy": fastal.RelevanceSampling(1, phrase="x"),
                "embedder": None,
            },
            "X has none",
        ),
    ],
)
def test_bad_input(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        learner_of(**options).query(1)
