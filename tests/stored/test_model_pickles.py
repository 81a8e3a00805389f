"""Learners with torch modules, and fitted models of tags, as 0.2.0 pickled them."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingClassifier

import fastal

HERE = Path(__file__).parent
X = np.column_stack([np.arange(60) * 7 % 13, np.arange(60) * 5 % 11]).astype(float)


def module_learners():
    nn = pytest.importorskip("torch").nn

    def learner(n_outputs, strategy, task):
        layers = nn.Linear(2, 5), nn.Dropout(0.3), nn.Linear(5, n_outputs)
        module = nn.Sequential(*layers).double()
        return fastal.ActiveLearner(
            X / 9, strategy, estimator=module, task=task, random_state=0
        )

    return [
        learner(3, fastal.BADGE(), None),
        learner(3, fastal.BootstrapLV(3), "multilabel"),
        learner(1, fastal.QueryByCommittee(3), "regression"),
    ]


def tag_models():
    def model(estimator, n_tags):
        learner = fastal.ActiveLearner(
            X, fastal.Auto(), estimator=estimator, task="multilabel", random_state=0
        )
        learner.teach(range(60), (X[:, :n_tags] > 5).astype(int))
        return learner.model

    return [
        model(HistGradientBoostingClassifier(max_iter=2), 2),
        model(fastal.PETClassifier(), 2),
        model(fastal.AutoClassifier(), 1),
    ]


def answer(stored):
    return stored.scores() if hasattr(stored, "scores") else stored.predict_proba(X)


def store(path, objects):
    pairs = [(stored, answer(stored)) for stored in objects]
    path.write_bytes(gzip.compress(pickle.dumps(pairs), mtime=0))


@pytest.mark.filterwarnings("ignore:Trying to unpickle")
@pytest.mark.parametrize("name", ["modules", "tags"])
def test_they_give_the_same_answers(name):
    if name == "modules":
        pytest.importorskip("torch")
    path = HERE / f"0.2.0-{name}.pickle.gz"
    for stored, expected in pickle.loads(gzip.decompress(path.read_bytes())):
        for copy in stored, pickle.loads(pickle.dumps(stored)):
            # Auto works in single precision, which rounds by the processor.
            assert_allclose(answer(copy), expected, atol=1e-4)
