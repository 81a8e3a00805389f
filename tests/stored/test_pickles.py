"""Pickles from a release must open in every later one. Never remake an old file."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeClassifier

import fastal
from benchmarks.labels.papers.first_crossing import paper_savings
from tests.strategies.all import ALL

HERE = Path(__file__).parent
X = np.column_stack([np.arange(60) * 7 % 13, np.arange(60) * 5 % 11]).astype(float)
y = np.where(X.sum(axis=1) > 10, "high", "low")
FRAME = pd.DataFrame({"number": X[:, 0], "text": np.where(X[:, 1] > 5, "up", None)})
AMOUNTS, TAGS = X.sum(axis=1), (X > 5).astype(int)
NOTES = FRAME.assign(note=[f"a {c} row that weighs {n}" for n, c in enumerate(y)])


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
        # The stored answers are by the paper's measure.
        "simulation": paper_savings(simulation, "a", "b").mean_saving.value,
        "savings": objects["savings"].top_saving.value,
        "table": objects["table"]["mean_saving"],
    }


def later_answers(objects):
    """Return the same for the objects that came with 0.2.0."""
    return {
        "classifier": objects["classifier"].predict_proba(NOTES),
        "regressor": objects["regressor"].predict(NOTES, return_std=True),
        "booster": objects["booster"].predict(X),
        "estimate": objects["estimate"].value,
    }


def _tagger():
    options = {"task": "multilabel", "random_state": 0}
    tagger = fastal.ActiveLearner(NOTES, fastal.Auto(), **options)
    tagger.teach(range(40), TAGS[:40])
    return tagger


def _audited():
    audited = fastal.ActiveLearner(X, fastal.Auto(), random_state=0)
    audited.teach(range(20), y[:20])
    audited.teach(rows := audited.audit(20), y[rows])
    return audited


def later_objects():
    audited = _audited()
    booster = HistGradientBoostingRegressor(max_iter=3).fit(X, AMOUNTS)
    return {
        "classifier": fastal.AutoClassifier().fit(NOTES, y),
        "regressor": fastal.AutoRegressor().fit(NOTES, AMOUNTS),
        "tagger": _tagger(),
        "booster": fastal.compile_trees(booster),
        "audited": audited,
        "estimate": audited.estimate("accuracy"),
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
    } | later_objects()
    expected = answers(objects) | later_answers(objects)
    path.write_bytes(gzip.compress(pickle.dumps((objects, expected)), mtime=0))


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.3.0", "this one"])
def test_pickles_open_whole(release, tmp_path):
    path = HERE / f"{release}.pickle.gz"
    if release == "this one":
        store(path := tmp_path / path.name)
    objects, expected = pickle.loads(gzip.decompress(path.read_bytes()))
    for name, answer in answers(objects).items():
        assert_allclose(answer, expected[name], rtol=1e-9, err_msg=name)
    # Auto's fit uses LAPACK in single precision, which rounds by the processor.
    for name, answer in (later_answers(objects) if release != "0.1.0" else {}).items():
        assert_allclose(answer, expected[name], atol=1e-3, err_msg=name)
    if release != "0.1.0":
        # A pickled learner holds labels and no model, so today's model is fitted.
        tagger = objects["tagger"]
        assert_array_equal(tagger.labels, TAGS[:40])
        assert_array_equal(tagger.predict_proba(NOTES), _tagger().predict_proba(NOTES))
        old, new = (
            one.estimate("accuracy") for one in (objects["audited"], _audited())
        )
        assert_allclose([old.low, old.high], [new.low, new.high], atol=0.01)
    assert_array_equal(objects["learner"].labels, y[:20])
    assert objects["learner"].skipped_rows.tolist() == [30]
    for strategy in objects["strategies"]:
        assert len(fastal.ActiveLearner(X, strategy, y=[*y[:59], None]).query()) == 1
