"""One column carries the label, and must not be lost however it is written."""

import threading
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.base import clone

import fastal
from fastal import AutoClassifier, AutoRegressor, BaggedPETClassifier, PETClassifier
from fastal._data import as_pool
from fastal._features import PoolFeatures
from fastal._features._words import spaced_words
from fastal._models._auto import with_pool_features

N = 500
rng = np.random.default_rng(0)
SIGNAL, NOISE = rng.random(N), rng.normal(size=N)
y = SIGNAL > 0.5
DAYS = [date(2019, 1, 1) + timedelta(int(1500 * s)) for s in SIGNAL]
FILLER = [f"word{a}{b}" for a in "abcdefghij" for b in "klmnopqrst"]


def accuracy(X, labels=y, model=None):
    rows = getattr(X, "iloc", X)
    model = model or AutoClassifier(random_state=0)
    model.fit(rows[:250], labels[:250])
    return np.mean(model.predict(rows[250:]) == labels[250:])


def beside_noise(cells):
    return pd.DataFrame(
        {"id": [f"x-{i}" for i in range(N)], "c": cells, "noise": NOISE}
    )


def sentences(topics, parts=FILLER, joint=" ", length=6):
    """Put the topic of each row's class among random parts."""
    draws = np.random.default_rng(length).choice(parts, (N, length)).tolist()
    return [
        joint.join([*words[:3], topics[label], *words[3:]])
        for words, label in zip(draws, y.tolist(), strict=True)
    ]


WRITTEN = {
    "dollars": [f"${5000 * s:,.2f}" for s in SIGNAL],
    "percent": [f"{100 * s:.1f}%" for s in SIGNAL],
    "weights": [f"{2 * s:.2f} kg" if s > 0.3 else f"{2000 * s:.0f} g" for s in SIGNAL],
    "debts": [f"{900 * s - 450:.2f} €".replace(".", ",") for s in SIGNAL],
    "commas": ["unknown", *(f"{2000 * s:.2f}".replace(".", ",") for s in SIGNAL[1:])],
} | {
    form: [day.strftime(form) for day in DAYS]
    for form in ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %B %Y"]
}


@pytest.mark.parametrize("model", [AutoClassifier(random_state=0), PETClassifier()])
@pytest.mark.parametrize("form", WRITTEN)
def test_amounts_and_dates_written_as_text(form, model):
    assert accuracy(beside_noise(WRITTEN[form]), model=clone(model)) > 0.96


@pytest.mark.parametrize("form", ["{day}/{month}/2021", "{month}/{day}/2021"])
def test_dates_that_fit_both_orders_lose_nothing(form):
    days = np.random.default_rng(1).integers(1, 13, N)
    pairs = zip(days, (1 + 12 * SIGNAL).astype(int), strict=True)
    assert (
        accuracy(beside_noise([form.format(day=d, month=m) for d, m in pairs])) > 0.96
    )


BOTH = pytest.mark.parametrize(
    "model", [AutoClassifier(random_state=0), PETClassifier()]
)


@BOTH
@pytest.mark.parametrize(
    "forms", [("${}", "€{}"), ("{} USD", "{} EUR"), ("{} DR", "{} CR"), ("{} CR", "{}")]
)
def test_a_unit_that_varies_is_read_too(forms, model):
    cells = [
        forms[int(k)].format(f"{abs(x):.2f}") for k, x in zip(y, NOISE, strict=True)
    ]
    assert accuracy(beside_noise(cells), model=clone(model)) > 0.98
    assert accuracy(beside_noise(cells), abs(NOISE) > 0.7, clone(model)) > 0.95


@BOTH
@pytest.mark.parametrize(
    "form", ["{n}{k}", "{k}A 10{n}", "{k} {n}", "{k}.{n}", "{n} {k}ay St", "1.{n}.1{i}"]
)
def test_recurring_codes_keep_their_letters(form, model):
    codes = np.random.default_rng(1).integers(18, size=N)
    cells = [form.format(n=c // 3 + 1, k="ABC"[c % 3], i=c % 3) for c in codes]
    labels = np.random.default_rng(2).permutation(18)[codes] % 2
    assert accuracy(beside_noise(cells), labels, clone(model)) > 0.97


@pytest.mark.parametrize(
    ("words", "model"),
    [
        (["Free", "Call for price"], AutoClassifier(random_state=0)),
        (["Free", "Call for price"], PETClassifier()),
        (["Free", None], AutoClassifier(random_state=0)),
    ],
)
def test_frequent_words_among_numbers_stay_apart(words, model):
    labels = (3 * SIGNAL).astype(int)
    cells = [[*words, f"{99 * x:.1f}"][k] for k, x in zip(labels, NOISE, strict=True)]
    assert accuracy(beside_noise(cells), labels, clone(model)) > 0.97


@BOTH
def test_postcodes_that_have_lost_their_zeros(model):
    codes = 1000 + 37 * (20 * SIGNAL).astype(int)
    model = clone(model).fit(beside_noise([f"{c:05d}" for c in codes]), codes % 2)
    assert model.score(beside_noise(codes), codes % 2) == 1


@pytest.mark.parametrize(
    ("topics", "parts"),
    [
        (["退款", "故障"], list("我们今天的订单已经收到请问客服什么时候可以处理")),
        (["返金", "故障"], list("あいうえおかきくけこさしすせそ注文商品")),
        (["คืนเงิน", "เสียหาย"], ["วันนี้", "สินค้า", "ครับ", "ลูกค้า", "ได้รับ", "แล้ว"]),
        (["환불을", "고장이"], ["오늘", "주문한", "상품", "제가", "받은", "빨리"]),
    ],
)
def test_scripts_without_spaces(topics, parts):
    assert accuracy(beside_noise(sentences(topics, parts, "", 10))) > 0.97


@pytest.mark.parametrize(
    "dressed",
    [
        "“refund”",
        "refund…",
        "\xa0refund\u202f",
        "«refund»",
        "re\xadfund",
        "\uff52efund",
    ],
)
def test_punctuation_does_not_change_a_word(dressed):
    model = AutoClassifier(random_state=0).fit(sentences(["crash", "refund"]), y)
    assert_array_equal(model.predict_proba([dressed]), model.predict_proba(["refund"]))


def test_words_keep_their_marks_and_emoji_stand_apart():
    assert spaced_words("हिन्दी cafe\u0301—ok👍").split() == [
        "हिन्दी",
        "café",
        "ok",
        "👍",
    ]


@pytest.mark.parametrize("n_words", [2000, 20_000])
def test_a_topic_at_the_end_of_a_long_document(n_words):
    start = " ".join(rng.choice(FILLER, n_words))
    texts = [f"{start} {text}" for text in sentences(["crash", "refund"])[:80]]
    model = AutoClassifier(random_state=0).fit(texts[:60], y[:60])
    assert np.mean(model.predict(texts[60:]) == y[60:80]) > 0.9


def test_two_text_columns_are_told_apart():
    texts = sentences(["bad", "good"])
    X = pd.DataFrame({"other": rng.permutation(texts), "review": texts})
    assert accuracy(X) > 0.99


def test_a_declared_category_is_no_amount():
    codes = rng.integers(40, size=N)
    X = pd.DataFrame({"zip": pd.Categorical(10_000 + 37 * codes), "noise": NOISE})
    prices = rng.normal(size=40)[codes]
    model = AutoRegressor(random_state=0).fit(X[:350], prices[:350])
    assert model.columns_ == {"zip": "category", "noise": "number"}
    assert model.score(X[350:], prices[350:]) > 0.95


@pytest.mark.parametrize("model", [AutoClassifier(random_state=0), PETClassifier()])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_vectors_with_gaps(frame, model):
    cells = np.outer(SIGNAL, np.ones(4)).tolist()
    cells[0] = cells[300] = None
    X = frame({"v": cells, "noise": NOISE})
    model = clone(model)
    assert accuracy(X, model=model) > 0.96
    assert_array_equal(model.predict_proba(X[300:301]), model.predict_proba(X)[300:301])


@pytest.mark.parametrize("model", [AutoClassifier(random_state=0), PETClassifier()])
@pytest.mark.parametrize("kind", [int, float, str])
def test_a_row_number_in_data_sorted_by_class(kind, model):
    order = np.argsort(y, kind="stable")
    X = pd.DataFrame(
        {"n": np.arange(N).astype(kind), "x": (SIGNAL + NOISE / 99)[order]}
    )
    new = X.assign(n=np.arange(N, 2 * N).astype(kind))
    assert clone(model).fit(X, y[order]).score(new, y[order]) > 0.97


@pytest.mark.parametrize("strategy", [fastal.Auto(), fastal.BootstrapLV()])
def test_a_list_of_vectors_that_starts_with_a_gap(strategy):
    X = [None, *np.outer(SIGNAL[1:], np.ones(4))]
    learner = fastal.ActiveLearner(X, strategy, random_state=0)
    learner.teach(range(100), y[:100])
    assert np.mean(learner.predict(X) == y) > 0.95


def test_images_are_refused_unless_something_else_is_there():
    names = [f"photos/{'cat' if label else 'dog'}/{i}.jpg" for i, label in enumerate(y)]
    with pytest.raises(ValueError, match=r"image files.*columns=\{0: 'text'\}"):
        AutoClassifier().fit(names, y)
    with pytest.raises(ValueError, match="image files"):
        fastal.ActiveLearner(names)
    assert accuracy(names, model=AutoClassifier(columns={0: "text"})) == 1
    model = AutoClassifier().fit(pd.DataFrame({"file": names, "x": SIGNAL}), y)
    assert model.columns_ == {"file": "image", "x": "number"}


@pytest.mark.parametrize("form", [list, lambda texts: pd.DataFrame({"text": texts})])
def test_a_tree_refuses_documents_at_once(form):
    with pytest.raises(ValueError, match="For documents, use Auto"):
        fastal.ActiveLearner(form(sentences(["a", "b"])), fastal.BootstrapLV())


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        sp.csr_array,
        lambda X: sp.hstack([sp.csr_array(X), sp.eye(N, 600)], "csr"),
    ],
)
def test_an_ignored_column_is_not_read(form):
    X = np.c_[y, NOISE]
    model = AutoClassifier(columns={0: "ignore"}).fit(form(X), y)
    assert_array_equal(
        model.predict_proba(form(X)), model.predict_proba(form(X * [0, 1]))
    )


@pytest.mark.parametrize(
    ("strategy", "estimator"),
    [
        (fastal.Auto(), None),
        (fastal.BootstrapLV(), None),
        (fastal.BootstrapLV(), BaggedPETClassifier()),
        (fastal.QueryByCommittee(), None),
    ],
)
def test_a_learner_tells_its_model_how_the_pool_is_read(strategy, estimator):
    X = beside_noise(WRITTEN["%m/%d/%Y"]).assign(leak=y)
    batches = []
    for pool in X, X.assign(leak=NOISE):
        options = {"columns": {"leak": "ignore"}, "random_state": 0}
        learner = fastal.ActiveLearner(pool, strategy, estimator=estimator, **options)
        learner.teach(first := learner.query(30), y[first])
        batches.append(learner.query(10))
        assert np.mean(learner.predict(X.assign(leak=~y)) == y) > 0.85
    assert_array_equal(*batches)


def test_a_clone_keeps_the_pools_reading_until_it_is_fitted():
    X = beside_noise(SIGNAL)
    features = PoolFeatures(as_pool(X), 0, {"c": "category"})
    told = with_pool_features(AutoClassifier(columns={"noise": "ignore"}), features)
    model = clone(told).fit(X[:9], y[:9])
    assert model.columns_ == {"id": "ignore", "c": "category", "noise": "ignore"}
    assert clone(model).fit(X.assign(id=NOISE), y).columns_["id"] == "number"


def test_a_clone_of_a_learners_model_keeps_its_columns():
    X = beside_noise(SIGNAL)
    learner = fastal.ActiveLearner(X, columns={"noise": "ignore"})
    learner.teach(range(40), y[:40])
    assert clone(learner.model).fit(X, y).columns_ == learner.columns


def test_threads_share_one_encoder():
    features, found = PoolFeatures(as_pool(beside_noise(SIGNAL)), 0), []
    threads = [
        threading.Thread(target=lambda: found.append(features.encoder)) for _ in "ab"
    ]
    for step in threading.Thread.start, threading.Thread.join:
        list(map(step, threads))
    assert found[0] is found[1]
