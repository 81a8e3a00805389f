"""PETs with very many classes, whose leaves list only the classes that they have."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fastal
from fastal._forest._forest import MEASURES, Forest
from fastal._pet import _fit

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(1500, 4)), columns=list("abcd"))
X["kind"] = pd.Categorical(RNG.integers(6, size=len(X)))
Y = (20 * X["a"] + X["kind"].cat.codes).to_numpy().astype(int)  # some are rare
GAPS = X.mask(RNG.random(X.shape) < 0.05)


def fit(compact, rows=GAPS):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_fit, "_DENSE_CELLS", 0 if compact else 2**60)
        bag = fastal.BaggedPETClassifier(6, random_state=0).fit(rows[:500], Y[:500])
    assert isinstance(bag._forest.__getstate__()["values"], dict) == compact
    return bag


@pytest.mark.parametrize("rows", [X, GAPS], ids=["whole", "gaps"])
def test_every_measure_has_the_bits_of_the_full_table(rows, isa):
    compact, dense = pickle.loads(pickle.dumps(fit(True, rows))), fit(False, rows)
    for measure in MEASURES:
        for part in rows[:9], rows:
            assert_array_equal(
                compact._forest.reduce(part, measure, majority=3),
                dense._forest.reduce(part, measure, majority=3),
            )
    roots = [bag._forest.with_values(np.sqrt) for bag in (compact, dense)]
    assert_array_equal(*(forest.reduce(rows, "proba") for forest in roots))


@pytest.mark.parametrize(
    "name", ["floors", "patterns", "amounts", "pattern_row", "starts", "channels"]
)
def test_damaged_leaves_are_refused(name):
    state = fit(True)._forest.__getstate__()
    part = state["values"][name]
    for damaged in part - 1000, part + 1000, part[:1]:
        with pytest.raises(ValueError, match="not valid trees"):
            Forest(**state | {"values": state["values"] | {name: damaged}})


def test_a_query_with_a_thousand_classes_needs_little_memory():
    rng = np.random.default_rng(0)
    pool, y = rng.normal(size=(6000, 4)), rng.integers(1000, size=5000)
    learner = fastal.ActiveLearner(
        pool, fastal.BootstrapLV(), task="classification", random_state=0, n_jobs=1
    )
    learner.teach(np.arange(5000), y)
    tracemalloc.start()
    try:
        learner.query(10)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 40e6  # full leaves would take over 300 MB
