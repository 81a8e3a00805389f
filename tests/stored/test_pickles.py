"""Pickles from a release must open in every later one. Never remake an old file."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeClassifier

import fastal
from tests.strategies.all import ALL

HERE = Path(__file__).parent
X = np.column_stack([np.arange(60) * 7 % 13, np.arange(60) * 5 % 11]).astype(float)
y = np.where(X.sum(axis=1) > 10, "high", "low")
FRAME = pd.DataFrame({"number": X[:, 0], "text": np.where(X[:, 1] > 5, "up", None)})


def answers(objects):
    """Return what each object gives that owes nothing to the random stream."""
    simulation, explanation = objects["simulation"], objects["explanation"]
    return {
        "pet": objects["pet"].predict_proba(FRAME),
        "bagged": objects["bagged"].local_variance(FRAME),
        "compiled": objects["compiled"].predict_proba(X),
        "compiled pet": objects["compiled pet"].predict_proba(FRAME),
        "cache": objects["cache"].confidence(2),
        "learner": objects["learner"].scores(),
        "vote": objects["vote"].predict_proba(X),
        "explanation": explanation.to_dict()["rank"],
        "simulation": simulation.savings("a", "b").mean_saving.value,
        "savings": objects["savings"].top_saving.value,
        "table": objects["table"]["mean_saving"],
    }


def store(path):
    """Write this release's file."""
    learner = fastal.ActiveLearner(X, fastal.ACMS(metric="euclidean"), random_state=0)
    learner.teach(range(20), y[:20])
    learner.skip(30)
    cache = fastal.NeighborCache(X, metric="euclidean")
    cache.add(range(20), y[:20])
    pet = fastal.PETClassifier().fit(FRAME, y)
    pair = {"a": fastal.BootstrapLV(), "b": fastal.RandomSampling()}
    simulation = fastal.simulate(X, y, pair, n_phases=2, n_repeats=2, random_state=0)
    objects = {
        "strategies": ALL,
        "pet": pet,
        "bagged": fastal.BaggedPETClassifier(3, 0).fit(FRAME, y),
        "compiled": fastal.compile_trees(DecisionTreeClassifier().fit(X, y)),
        "compiled pet": fastal.compile_trees(pet),
        "cache": cache,
        "learner": learner,
        "vote": learner.model,
        "explanation": learner.explain(),
        "simulation": simulation,
        "savings": simulation.savings("a", "b"),
        "table": simulation.table("b"),
    }
    path.write_bytes(gzip.compress(pickle.dumps((objects, answers(objects))), mtime=0))


@pytest.mark.parametrize("release", ["0.1.0", "this one"])
def test_pickles_open_whole(release, tmp_path):
    path = HERE / f"{release}.pickle.gz"
    if release == "this one":
        store(path := tmp_path / path.name)
    objects, expected = pickle.loads(gzip.decompress(path.read_bytes()))
    for name, answer in answers(objects).items():
        assert_allclose(answer, expected[name], rtol=1e-9, err_msg=name)
    assert_array_equal(objects["learner"].labels, y[:20])
    assert objects["learner"].skipped_rows.tolist() == [30]
    for strategy in objects["strategies"]:
        assert len(fastal.ActiveLearner(X, strategy, y=[*y[:59], None]).query()) == 1
