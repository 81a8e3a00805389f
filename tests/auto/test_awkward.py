"""A quick part of the benchmark of awkward shapes, and what its errors do not show."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.preprocessing import normalize

import fastal
from benchmarks.labels.model.awkward import is_behind, losses
from benchmarks.labels.model.shapes import SHAPES, SWEEPS, _families

EVERY = SHAPES | SWEEPS
QUICK = [
    "classes: 96 sensors that share a level",
    "classes: 33 along a skewed column",
    "classes: 200 ids, 500 labels",
    "classes: a difference of two columns",
    "classes: prices in a wide sparse matrix",
    "amounts: -9999 in 5% of the main column",
    "amounts: a flagged 3% are 100 times larger",
    "amounts: 3% are mistyped 100 times larger",
    "amounts: a rule of three thresholds",
    "amounts: skewed, on chosen rows",
    "amounts: stripes",
    "tags: categories as integers",
    "tags: 300 ids, a few of them common",
]


@pytest.mark.parametrize("name", QUICK)
def test_auto_is_not_far_behind_a_forest(name):
    shape = replace(EVERY[name], n_labels=400)
    assert not is_behind(shape, losses(shape, 0, "Auto"), losses(shape, 0, "forest"))


@pytest.mark.parametrize(
    ("name", "expert"),
    [
        ("classes: 96 sensors that share a level", "kernel on table whole"),
        ("classes: a column over ten decades", "logistic"),
        ("classes: prices in a wide sparse matrix", "kernel on table whole"),
        ("amounts: rare counts", "random trees"),
        ("tags: 200 ids, 500 labels", "level effects"),
        ("tags: 150 postcodes as integers", "level effects"),
        ("amounts: 900 codes in 12 families", "level effects"),
        ("amounts: 200 ids, 500 labels", "sharp trees"),
    ],
)
def test_each_expert_is_stored_and_ignores_threads(name, expert, tmp_path):
    X, y = EVERY[name].make(np.random.default_rng(0), 300)
    kind = fastal.AutoRegressor if "amounts" in name else fastal.AutoClassifier
    one, two = (kind(random_state=0, n_jobs=n).fit(X, y) for n in (1, 2))
    assert expert in one._experts.to_state()["experts"]
    two.save(tmp_path / "model")
    stored = fastal.load_model(tmp_path / "model")
    assert_array_equal(stored._answer(X, 2, 1), one._answer(X, 2, 1))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_skewed_target_keeps_its_sign(sign):
    X, y = EVERY["amounts: skewed"].make(np.random.default_rng(0), 3000)
    rows = np.r_[np.argsort(-y)[:150], :50]
    predicted = sign * fastal.AutoRegressor().fit(X[rows], sign * y[rows]).predict(X)
    assert predicted.min() >= 0
    assert np.median(predicted) < 3 * np.median(y)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "name", ["0 but for chance claims", "rare counts", "skewed noise"]
)
def test_predictions_add_up_to_the_labels_under_skewed_noise(name, sign):
    X, y = EVERY[f"amounts: {name}"].make(np.random.default_rng(0), 2500)
    model = fastal.AutoRegressor(random_state=0).fit(X[:500], sign * y[:500])
    for rows in X[:500], X[500:]:
        assert 0.8 < sign * model.predict(rows).mean() / y[:500].mean() < 1.25


def test_mistyped_labels_lift_no_prediction_of_a_skewed_target():
    X = np.random.default_rng(0).normal(size=(1500, 4))
    y = np.exp(X[:, 0] + X[:, 1] / 2)
    taught = y[:500] * np.where(np.arange(500) % 33, 1, 100)
    predicted = fastal.AutoRegressor(random_state=0).fit(X[:500], taught).predict(X)
    assert np.median(predicted / y) < 1.15


@pytest.mark.parametrize("task", ["classes", "amounts"])
def test_ids_that_are_numbers_teach_as_much_as_a_category(task):
    X, y = EVERY[f"{task}: 150 postcodes as integers"].make(
        np.random.default_rng(0), 1000
    )
    X[::50, 0] = np.nan
    kind = fastal.AutoRegressor if task == "amounts" else fastal.AutoClassifier
    plain, told = (
        abs(kind(columns=c, random_state=0).fit(X[:400], y[:400]).predict(X) - y)[400:]
        for c in (None, {0: "category"})
    )
    assert plain.mean() < 1.25 * told.mean()


@pytest.mark.parametrize(
    "form",
    [
        "{letter}{item:02d}.{kind}",
        "{group:02d}{item:03d}",
        "store/shelf{group}/item{item}",
        "user{item}@firm{group}.example",
    ],
)
def test_a_new_code_is_judged_by_its_family(form):
    X, signal = _families(np.random.default_rng(0), 1000, form)
    model = fastal.AutoClassifier(columns={"code": "category"}, random_state=0)
    y = signal > np.median(signal)
    is_new = ~X.code.isin(X.code[:300])
    assert model.fit(X[:300], y[:300]).score(X[is_new], y[is_new]) > 0.97


def test_families_that_say_no_more_than_their_levels_are_not_used():
    for seed in range(2):
        X, y = EVERY["amounts: 200 ids, 500 labels"].make(
            np.random.default_rng(seed), 500
        )
        model = fastal.AutoRegressor(random_state=0).fit(X, y)
        assert model._encoder._families
        assert "families" not in model._experts.to_state()


def test_a_whole_measurement_gets_no_level_effects():
    rng = np.random.default_rng(0)
    X = rng.integers(100, size=(400, 3))
    model = fastal.AutoRegressor(random_state=0).fit(X, rng.normal(X[:, 0], 5))
    assert "level effects" not in model._experts.to_state()["experts"]


def test_rows_of_one_length_are_read_only_as_terms():
    X, y = EVERY["classes: prices in a wide sparse matrix"].make(
        np.random.default_rng(0), 100
    )
    model = fastal.AutoClassifier().fit(normalize(X), y)
    assert list(model._encoder.widths) == ["terms"]


def first_found(frame, y):
    learner = fastal.ActiveLearner(frame, fastal.RelevanceSampling(1), random_state=0)
    learner.teach(int(y.argmax()), 1)
    learner.run(lambda rows: y[rows], budget=60, batch_size=15)
    return learner.labeled_rows


def test_a_search_reads_abstracts_unless_another_column_is_clearly_better():
    rng = np.random.default_rng(0)
    y, words = 1 * (rng.random(600) < 0.08), rng.integers(900, size=(600, 30))
    plain = [" ".join(f"w{i}x" for i in row) for row in words]
    words[y == 1, :4] = rng.integers(8, size=(y.sum(), 4))
    papers = pd.DataFrame({"text": [" ".join(f"w{i}x" for i in row) for row in words]})
    dated = papers.assign(year=rng.integers(1990, 2020, 600))
    assert_array_equal(first_found(dated, y), first_found(papers, y))
    scored = pd.DataFrame({"text": plain, "score": y + rng.normal(0, 0.1, 600)})
    assert y[first_found(scored, y)].sum() > 15


def test_a_search_reads_a_sparse_matrix_of_counts_as_terms():
    rng = np.random.default_rng(0)
    y, counts = 1 * (rng.random(600) < 0.1), rng.poisson(0.03, (600, 900))
    counts[y == 1, :4] += 1
    assert y[first_found(sp.csr_array(counts), y)].sum() > 30
