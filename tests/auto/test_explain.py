"""``explain`` under Auto's model, and what a labelling page marks."""

import zlib

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

import fastal
from fastal._features._words import spaced_words
from fastal._learner import salience
from fastal._models._auto._base import AutoEstimator
from fastal._models._auto._spans import merged, without, words_in

N, TAUGHT, ASKED = 400, np.arange(120), np.arange(300, 312)
RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=N)
FILLER = ["".join(RNG.choice(list("bcdfgklmnprst"), 6)) for _ in range(60)]
KEYS = "Refund", "Parcel"


def documents(keys=KEYS, filler=FILLER, space=" "):
    rng = np.random.default_rng(1)
    words = ([keys[y], *rng.choice(filler, 12)] for y in Y)
    return [space.join(rng.permutation(own)) for own in words]


TEXTS = documents()
NOISE = RNG.normal(size=(N, 6))


def taught(X, y=Y, strategy=None, **options):
    learner = fastal.ActiveLearner(X, strategy, random_state=0, n_jobs=1, **options)
    learner.teach(TAUGHT, [y[row] for row in TAUGHT])
    return learner


def marked(text, marks):
    return [text[start:end] for start, end in marks[1]]


def strongest(marks):
    return max(marks, key=lambda column: marks[column][0])


def frame(**changed):
    rng = np.random.default_rng(2)
    columns = {
        "id": np.arange(N),
        "vector": list(rng.normal(size=(N, 4))),
        "size": np.where(rng.random(N) < 0.1, np.nan, NOISE[:, 0]),
        "price": [f"${price:.2f}" for price in rng.random(N) * 90],
        "colour": pd.Categorical(rng.choice(["red", "blue", None], N)),
        "is_new": pd.array(rng.choice([True, False, None], N), "boolean"),
        "day": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=N), "D"),
        "title": [" ".join(rng.choice(FILLER, 5)) for _ in Y],
        "note": [" ".join(rng.choice(FILLER, 12)) for _ in Y],
    }
    return pd.DataFrame(columns | changed)


class Hashing:
    """An embedder that counts its texts."""

    count = 0

    def encode(self, texts):
        self.count += len(texts)
        vectors = np.zeros((len(texts), 32))
        for row, text in enumerate(texts):
            for word in text.split():
                vectors[row, zlib.crc32(word.encode()) % 32] += 1
        return vectors


@pytest.fixture
def fits(monkeypatch):
    counts, fit = [], AutoEstimator._fit

    def counted(self, rows, labels, *rest):
        counts.append(len(labels))
        return fit(self, rows, labels, *rest)

    monkeypatch.setattr(AutoEstimator, "_fit", counted)
    return counts


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (np.array(["no", "yes"])[Y], None),
        (100.0 * Y + NOISE[:, 0], "regression"),
        (
            [{"a", "b"} if y else {"c"} for y in Y],
            "multilabel",
        ),
        ([{"yes"} if y else set() for y in Y], "multilabel"),
    ],
    ids=["classes", "amounts", "tags", "one tag"],
)
def test_a_planted_word_is_found_and_its_effect_is_that_of_deleting_it(y, task):
    learner = taught(TEXTS, y, task=task)
    why, model = learner.explain(ASKED), learner.model
    assert_array_equal(why.predicted, learner.predict()[ASKED])
    for row, reasons, marks in zip(
        ASKED, why.reasons, salience(learner, ASKED), strict=True
    ):
        assert reasons[0][:2] == (0, KEYS[Y[row]])
        assert KEYS[Y[row]] in marked(TEXTS[row], marks[0])
        for _, word, label, effect in reasons[:3]:
            pair = [TEXTS[row], TEXTS[row].replace(word, "")]
            if task == "regression":
                both = model.predict(pair)
            else:
                labels = list(getattr(model, "tags_", model.classes_))
                both = model.predict_proba(pair)[:, labels.index(label)]
            assert effect == pytest.approx(both[0] - both[1], rel=1e-3, abs=1e-6)
    assert pd.DataFrame(why.to_dict()).shape == (len(ASKED), 18)


@pytest.mark.parametrize(
    "cause",
    [
        {"size": 3.0 * Y + NOISE[:, 1] / 3},
        {"colour": pd.Categorical(np.array(["red", "blue"])[Y])},
        {
            "day": pd.Timestamp("2020")
            + pd.to_timedelta(Y * 728 + np.arange(N) % 90, "D")
        },
        {"vector": list(NOISE[:, :4] / 3 + 2 * Y[:, None])},
        {"note": TEXTS},
    ],
    ids=lambda cause: next(iter(cause)),
)
def test_a_planted_column_of_a_mixed_frame_is_found(cause):
    (name,), X = cause, frame(**cause)
    learner = taught(X)
    why = learner.explain(ASKED)
    for row, reasons, marks in zip(
        ASKED, why.reasons, salience(learner, ASKED), strict=True
    ):
        assert reasons[0].column == strongest(marks) == name
        assert reasons[0].effect > 0.1
        assert marks[name][0] == 1
        assert "id" not in marks
        assert not marks["size"][1]
        if name == "note":
            assert (name, KEYS[Y[row]]) in [reason[:2] for reason in reasons[:2]]
            assert KEYS[Y[row]] in marked(TEXTS[row], marks[name])


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_columns_effect_is_that_of_giving_it_other_rows_values(library):
    X = frame(size=Y + NOISE[:, 1]).drop(columns="vector")
    module = pytest.importorskip(library)
    convert = getattr(module, "from_pandas", getattr(module, "table", lambda X: X))
    learner = taught(convert(X))
    donors = learner._work.features.first_rows(32)
    why = learner.explain([300])
    columns = [reason for reason in why.reasons[0] if reason.word is None]
    assert columns
    for column, _, label, effect in columns:
        changed = X.iloc[[300] * 33].reset_index(drop=True)
        changed[column] = X[column].iloc[[300, *donors]].reset_index(drop=True)
        proba = learner.predict_proba(convert(changed))[:, label]
        assert effect == pytest.approx(proba[0] - proba[1:].mean(), abs=1e-6)


def wide_counts():
    X = (np.random.default_rng(3).random((N, 2000)) < 0.01) * 1.0
    X[:, 5], X[:, 1500] = Y, 1 - Y
    return sp.csr_array(X)


def with_cause(n_columns):
    X = np.random.default_rng(3).normal(size=(N, n_columns))
    X[:, 5] = 3 * Y + X[:, 5] / 3
    return X


@pytest.mark.parametrize(
    "X",
    [with_cause(8), with_cause(80), sp.csr_matrix(with_cause(8)), wide_counts()],
    ids=["array", "wide array", "narrow sparse", "wide sparse"],
)
def test_a_planted_column_of_a_matrix_is_found(X):
    learner = taught(X)
    found = [reasons[0].column for reasons in learner.explain(ASKED).reasons]
    assert_array_equal(found, np.where(Y[ASKED] | (X.shape[1] < 100), 5, 1500))
    assert list(map(strongest, salience(learner, ASKED))) == found


def test_an_embedding_is_marked_as_a_whole():
    X = NOISE @ np.random.default_rng(3).normal(size=(6, 128))
    learner = taught(X, 1 * (NOISE[:, 0] > 0))
    assert salience(learner, [300]) == [dict.fromkeys(range(128), (1.0, []))]
    assert len(learner.explain([300]).reasons[0]) == 10
    learner = taught(pd.Series(list(X)), 1 * (NOISE[:, 0] > 0))
    assert [reason[:2] for reason in learner.explain([300]).reasons[0]] == [(0, None)]


def test_the_top_words_move_the_answer_far_more_than_random_ones():
    rng = np.random.default_rng(4)
    weights = dict(zip(FILLER, rng.normal(size=len(FILLER)) ** 3, strict=True))
    texts = [" ".join(rng.choice(FILLER, 40, replace=False)) for _ in Y]
    y = np.array([sum(map(weights.get, text.split())) for text in texts])
    learner = taught(texts, y, task="regression")

    def moves(row):
        words = texts[row].split()
        found = learner.predict([texts[row].replace(word, "") for word in words])
        return pd.Series(abs(found - learner.predict([texts[row]])), words)

    top = [reasons[0].word for reasons in learner.explain(ASKED).reasons]
    each = list(map(moves, ASKED))
    assert top == [own.idxmax() for own in each]
    assert sum(map(max, each)) > 3 * sum(map(np.mean, each))
    marks = zip(ASKED, each, salience(learner, ASKED), strict=True)
    by_marked = [own[marked(texts[row], x[0])].mean() for row, own, x in marks]
    assert sum(by_marked) > 2 * sum(map(np.mean, each))


@pytest.mark.parametrize(
    ("keys", "filler", "space"),
    [
        (("STRAßE", "İstanbul"), ["ǅ" + word + "ﬁ" for word in FILLER], "—"),
        (("cafe\u0301", "नमस्ते"), FILLER, " "),
        (("👨‍👩‍👧", "👍🏽"), ["\U0001d4b3" + word for word in FILLER], " "),
        (("مَرْحَبًا", "שלום"), FILLER, "، "),
        (("退款", "包裹"), [chr(0x4E00 + i) + chr(0x5E00 + i) for i in range(60)], ""),
        (("คืนเงิน", "พัสดุ"), [chr(0xE01 + i) + "าม" for i in range(20)], ""),
    ],
    ids=["folding", "marks", "emoji", "right to left", "Chinese", "Thai"],
)
def test_spans_are_places_in_the_text_as_it_was_written(keys, filler, space):
    texts = documents(keys, filler, space)
    for row, marks in zip(ASKED, salience(taught(texts), ASKED), strict=True):
        found = [span for span in marked(texts[row], marks[0]) if keys[Y[row]] in span]
        assert found
        # Where words have no spaces, a span may take in a neighbouring character.
        assert len(found[0]) <= len(keys[Y[row]]) + (0 if space else 4)


@given(st.text("aB é\u0301ß.👍🏽\u200d退款คืน\u200b\ud800\u2019\U0001f1eb½™\xad\u0e48"))
def test_words_lie_in_the_text_and_deleting_them_all_leaves_no_letter(text):
    spans = merged([span for own in words_in(text).values() for span in own])
    cuts = [0, *(cut for span in spans for cut in span), len(text)]
    assert cuts == sorted(cuts)
    assert all(start < end for start, end in spans)
    rest = without(text, spans) if spans else text
    assert not any(map(str.isalnum, spaced_words(rest)))


def test_neighbors_are_the_nearest_rows_that_the_model_has_learnt_from():
    learner = taught(X := with_cause(8))
    learner.teach(audited := learner.audit(40), Y[audited])
    why = learner.explain(rows := np.concatenate([TAUGHT[:3], audited[:3], ASKED]))
    points = learner._work.round(learner._state).own_model().features(X)
    gaps = np.linalg.norm(points[rows, None] - points[TAUGHT], axis=2)
    gaps[rows[:, None] == TAUGHT] = np.inf
    assert_array_equal(why.neighbors, gaps.argsort(axis=1)[:, :5])
    assert_array_equal(why.neighbor_labels, Y[why.neighbors])
    rates = np.log(why.similarities) / np.square(np.sort(gaps)[:, :5])
    assert_allclose(rates, rates[0, 0], rtol=1e-2)
    assert learner.explain([]).neighbors.shape == (0, 5)


def test_with_an_embedder_words_are_found_and_no_changed_text_is_embedded():
    rng, model = np.random.default_rng(5), Hashing()
    texts = [f"{TEXTS[i % N]} {rng.choice(FILLER)}{i}" for i in range(5000)]
    X = pd.DataFrame({"size": rng.normal(size=5000), "note": texts})
    learner = taught(X, embedder=fastal.Embedder(model, cache=False))
    learner.query(1)
    before, rows = model.count, learner._work.features.first_rows(5000)[-8:]
    for row, marks in zip(rows, salience(learner, rows), strict=True):
        assert KEYS[Y[row % N]] in marked(texts[row], marks["note"])
        assert strongest(marks) == "note"
    assert model.count == before
    for row, reasons in zip(rows, learner.explain(rows).reasons, strict=True):
        assert next(r.word for r in reasons if r.word) == KEYS[Y[row % N]]
        assert ("note", None) in [reason[:2] for reason in reasons]
    assert before < model.count <= before + len(rows)


def test_a_model_of_names_alone_has_no_neighbors():
    embedder = fastal.Embedder(Hashing(), cache=False)
    learner = fastal.ActiveLearner(TEXTS, classes=list(KEYS), embedder=embedder)
    why = learner.explain(ASKED)
    assert why.neighbors.shape == (len(ASKED), 0)
    assert [reasons[0].label for reasons in why.reasons] == list(why.predicted)
    assert salience(learner, [0]) == [{0: (1.0, [])}]


@pytest.mark.parametrize("n_labels", [0, 40])
def test_a_model_that_has_learnt_from_hints_is_explained(n_labels):
    learner = fastal.ActiveLearner(TEXTS, random_state=0, n_jobs=1)
    learner.hint(np.where(np.arange(N) % 20 < 19, Y, 1 - Y))
    learner.teach(TAUGHT[:n_labels], Y[:n_labels])
    marks, why = salience(learner, ASKED), learner.explain(ASKED)
    assert_array_equal(why.predicted, learner.predict()[ASKED])
    assert np.isin(why.neighbors, TAUGHT[:n_labels]).all()
    for at, row in enumerate(ASKED):
        assert why.reasons[at][0][1:3] == (KEYS[Y[row]], why.predicted[at])
        assert KEYS[Y[row]] in marked(TEXTS[row], marks[at][0])


@pytest.mark.parametrize(
    "strategy",
    [
        fastal.Auto(),
        fastal.LabelAll(0.1),
        fastal.RandomSampling(),
        fastal.UncertaintySampling(),
        fastal.RelevanceSampling(1),
    ],
    ids=lambda strategy: type(strategy).__name__,
)
def test_explaining_changes_no_later_batch(strategy):
    asked, left = taught(TEXTS, Y, strategy), taught(TEXTS, Y, strategy)
    for size in 1, 1, 8:
        assert asked.explain([300]).reasons[0][0].word == KEYS[Y[300]]
        assert_array_equal(rows := asked.query(size), left.query(size))
        assert all(salience(asked, rows))
        asked.teach(rows, Y[rows])
        left.teach(rows, Y[rows])
    assert_array_equal(asked.audit(5), left.audit(5))


def test_a_frozen_model_is_explained():
    model = fastal.AutoClassifier().fit(TEXTS[:100], Y[:100])
    learner = fastal.ActiveLearner(TEXTS, estimator=FrozenEstimator(model))
    assert learner.explain([300]).reasons[0][0].word == KEYS[Y[300]]
    assert KEYS[Y[300]] in marked(TEXTS[300], salience(learner, [300])[0][0])


def test_other_models_and_no_model_are_refused_or_mark_nothing():
    other = taught(NOISE, estimator=LogisticRegression())
    with pytest.raises(TypeError, match=r"Auto's model and ACMS.*LogisticRegression"):
        other.explain([0])
    new, one_class = fastal.ActiveLearner(NOISE), taught(NOISE, 0 * Y)
    for learner in new, one_class:
        with pytest.raises(NotFittedError, match="nothing to explain"):
            learner.explain([0])
    for learner in other, new, one_class, taught(NOISE, Y, fastal.ACMS()):
        assert salience(learner, [0, 1]) == [{}, {}]


def test_empty_texts_and_rows_have_no_words():
    learner = taught([*TEXTS, "", "?!", None])
    assert salience(learner, [N, N + 1, N + 2]) == [{0: (1.0, [])}] * 3
    assert [r.word for own in learner.explain([N, N + 2]).reasons for r in own] == [
        None
    ] * 2
    learner = taught(sp.vstack([wide_counts(), sp.csr_array((1, 2000))], "csr"))
    assert (salience(learner, [N]), learner.explain([N]).reasons) == ([{}], [[]])


@pytest.mark.parametrize("strategy", [fastal.Auto(), fastal.LabelAll(0.1)], ids=repr)
def test_marks_use_the_fit_that_a_query_made(strategy, fits):
    learner = taught(NOISE, Y, strategy)
    for _ in range(6):
        rows, before = learner.query(1), len(fits)
        assert all(salience(learner, rows))
        learner.teach(rows, Y[rows])
        assert all(salience(learner, rows))
        assert len(fits) == before


def test_marks_fit_only_if_there_is_no_fit(fits):
    learner = taught(NOISE, Y, fastal.RandomSampling())
    for row in ASKED[:3]:
        assert all(salience(learner, [row]))
        learner.teach(row, Y[row])
    assert fits == [120]


def test_marks_go_on_while_a_proof_runs(fits):
    learner = taught(TEXTS, Y, fastal.LabelAll(0.02))
    while learner._state.proof.attempt is None:
        learner.teach(rows := learner.query(5), Y[rows])
    before = len(fits)
    for _ in range(3):
        (row,) = learner.query(1)
        assert KEYS[Y[row]] in marked(TEXTS[row], salience(learner, [row])[0][0])
        learner.teach(row, Y[row])
    assert len(fits) == before
    fitted = learner._state.proof.attempt.fitted
    assert np.isin(learner.explain(ASKED).neighbors, fitted).all()


def test_a_search_gives_the_words_that_moved_its_ranking(fits):
    # The last row is the one before it, less the word.
    texts = [*TEXTS, "Parcel " + (rest := " ".join(FILLER[:30])), rest]
    learner = taught(texts, Y, fastal.RelevanceSampling(1))
    for row, marks in zip(ASKED, salience(learner, ASKED), strict=True):
        assert KEYS[Y[row]] in marked(texts[row], marks[0])
    assert not fits
    reason, scores = learner.explain([N]).reasons[0][0], learner.scores()
    assert reason[:3] == (0, "Parcel", 1)
    assert reason.effect == pytest.approx(scores[N] - scores[N + 1], rel=0.05)


def test_a_search_marks_words_from_its_phrase_or_its_first_target():
    X, row = frame(note=TEXTS)[["title", "note"]], Y.argmax()
    learner = fastal.ActiveLearner(X, fastal.RelevanceSampling(1, phrase="parcel"))
    assert "Parcel" in marked(TEXTS[row], salience(learner, [row])[0]["note"])
    learner.teach(row, 1)
    why = learner.explain(rows := learner.query(2))
    assert [own[0].label for own in why.reasons] == list(why.predicted) == [1, 1]
    assert all(salience(learner, rows))


def test_only_explain_reads_to_the_end_of_a_long_text():
    learner = taught([*TEXTS, text := "Refund " + "é… " * 5000 + "Parcel"])
    assert marked(text, salience(learner, [N])[0][0])[0] == "Refund"
    assert "Parcel" not in marked(text, salience(learner, [N])[0][0])
    assert {*KEYS} <= {reason.word for reason in learner.explain([N]).reasons[0]}
