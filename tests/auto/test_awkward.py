"""A quick part of ``benchmarks/awkward``, and what its errors do not show."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fastal
from benchmarks.awkward._errors import is_behind, losses
from benchmarks.awkward._shapes import SHAPES, SWEEPS

EVERY = SHAPES | SWEEPS
QUICK = [
    "classes: 96 sensors that share a level",
    "classes: 33 along a skewed column",
    "classes: 200 ids, 500 labels",
    "classes: a difference of two columns",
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
        ("tags: 200 ids, 500 labels", "level effects"),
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
