"""Tensors as pools, and modules as models."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.special import expit, softmax
from sklearn.datasets import load_digits
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import fastal
from fastal import reference
from fastal._models._committee import disagreement
from tests.data import table, taught

torch = pytest.importorskip("torch")
nn = torch.nn
X, y = table(3_000, 3)


class Remote(torch.Tensor):
    """Stands for a device. Kernels cannot read it; it counts the rows that leave."""

    rows_moved = 0

    def cpu(self):
        if self.ndim > 1 and self.shape[1] >= X.shape[1]:
            Remote.rows_moved += len(self)
        return self.as_subclass(torch.Tensor)


def remote(array):
    Remote.rows_moved = 0
    return torch.tensor(array).as_subclass(Remote)


def network(n_outputs=3, *last):
    torch.manual_seed(0)
    layers = nn.Linear(6, 16), nn.BatchNorm1d(16), nn.Tanh(), nn.Dropout(0.3)
    return nn.Sequential(*layers, nn.Linear(16, n_outputs), *last).double()


def run(module, pool=X):
    with torch.no_grad():
        return module.eval()(torch.tensor(pool)).numpy()


def learner_of(pool, strategy, module, **options):
    strategy = strategy or fastal.UncertaintySampling()
    return fastal.ActiveLearner(
        pool, strategy, estimator=module, random_state=0, **options
    )


STRATEGIES = [
    fastal.UncertaintySampling(),
    fastal.UncertaintySampling("entropy"),
    fastal.WeightedUncertaintySampling(),
    fastal.BADGE(),
    fastal.CoreSet(),
    fastal.CoreSet("cosine"),
]


@pytest.mark.parametrize("dtype", ["float64", "float16", "bfloat16", "int8"])
@pytest.mark.parametrize("strategy", [*STRATEGIES, fastal.Auto()], ids=repr)
def test_a_tensor_on_the_host_gives_the_arrays_batch(strategy, dtype):
    tensor = torch.tensor(X * 8).to(getattr(torch, dtype))
    array = tensor.numpy() if dtype != "bfloat16" else tensor.float().numpy()
    options = {"estimator": LogisticRegression(C=0.01)}
    first, second = (taught(p, y, strategy, **options) for p in (tensor, array))
    assert np.array_equal(first.query(10), second.query(10))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("strategy", STRATEGIES, ids=repr)
def test_a_linear_model_scores_on_the_device(strategy, n_classes):
    options = {"estimator": LogisticRegression()}
    first, second = (
        taught(p, y % n_classes, strategy, **options) for p in (remote(X), X)
    )
    assert np.array_equal(first.query(10), second.query(10))
    assert np.allclose(first.scores(), second.scores(), equal_nan=True)
    assert Remote.rows_moved < 400


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_decision_function_scores_on_the_device(n_classes):
    strategy, labels = fastal.UncertaintySampling(), y % n_classes
    first, second = (
        taught(p, labels, strategy, estimator=LinearSVC()) for p in (remote(X), X)
    )
    assert np.allclose(first.scores(), second.scores(), equal_nan=True)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_furthest_first_on_the_device_is_exact(metric):
    pool = np.vstack([X, np.zeros((3, 6)), X[:500]]) + 1e6 * (metric == "euclidean")
    expected = reference.furthest_first(pool, 150, metric=metric)
    assert np.array_equal(
        fastal.furthest_first(remote(pool), 150, metric=metric), expected
    )
    assert not Remote.rows_moved


@pytest.mark.parametrize("strategy", STRATEGIES, ids=repr)
def test_a_bad_cell_on_the_device_is_named(strategy):
    pool = X.copy()
    pool[777, 2] = np.nan
    learner = taught(remote(pool), y, strategy, estimator=LogisticRegression())
    with pytest.raises(ValueError, match=r"[Rr]ow 777"):
        learner.query(2_900)


@pytest.mark.parametrize(
    ("n_outputs", "last"),
    [
        (3, []),
        (3, [nn.Softmax(1)]),
        (3, [nn.LogSoftmax(1)]),
        (1, []),
        (1, [nn.Sigmoid(), nn.Flatten(0)]),
    ],
)
def test_logits_and_probabilities_are_told_apart(n_outputs, last):
    logits = run(network(n_outputs))
    expected = softmax(logits * [0, 1] if n_outputs == 1 else logits, axis=1)
    learner = learner_of(X, None, network(n_outputs, *last))
    assert np.allclose(learner.predict_proba(X), expected)
    assert np.array_equal(learner.predict(X), expected.argmax(axis=1))
    gaps = np.diff(np.sort(expected))[:, -1]
    assert np.array_equal(learner.query(10), np.argsort(gaps)[:10])


def test_logits_that_happen_to_lie_between_0_and_1_stay_logits():
    module = nn.Linear(6, 1).double()
    nn.init.constant_(module.weight, 1e-3), nn.init.constant_(module.bias, 0.5)
    assert np.allclose(
        learner_of(X, None, module).predict_proba(X)[:, 1:], expit(run(module))
    )


@pytest.mark.parametrize(
    "form", [torch.tensor, remote, pd.DataFrame, sp.csr_array, np.float16]
)
@pytest.mark.parametrize(
    "strategy",
    [*STRATEGIES[::3], fastal.CoreSet(), fastal.BootstrapLV(), fastal.Auto()],
    ids=repr,
)
def test_a_module_takes_any_pool(strategy, form):
    module = network()
    expected = learner_of(X, strategy, module).query(8)
    learner = learner_of(form(X), strategy, FrozenEstimator(module))
    assert np.array_equal(learner.query(8), expected)


def test_features_are_the_input_of_the_last_linear_layer():
    module = network()
    features, proba = run(module[:-1]), softmax(run(module), axis=1)
    batch = learner_of(X, fastal.CoreSet(), module).query(10)
    assert np.array_equal(batch, fastal.furthest_first(features, 10))
    errors = proba - np.eye(3)[proba.argmax(axis=1)]
    lengths = np.linalg.norm(errors, axis=1) * np.linalg.norm(features, axis=1)
    assert np.allclose(learner_of(X, fastal.BADGE(), module).scores(), lengths)


@pytest.mark.parametrize("size", [4, "own"])
@pytest.mark.parametrize("measure", ["local_variance", "kl", "vote_entropy"])
def test_dropout_passes_are_the_committee(measure, size):
    module, passes = network(), []
    strategy = fastal.QueryByCommittee(size, measure)
    if measure == "local_variance":
        strategy = fastal.BootstrapLV(size, majority_class=1)
    learner = learner_of(np.tile(X[:100], (2, 1)), strategy, module)
    module.register_forward_hook(
        lambda *call: passes.append(call[2].softmax(1).numpy())
    )
    scores = learner.scores()
    assert len(passes) == (10 if size == "own" else size)
    assert np.allclose(scores, disagreement(np.array(passes), measure, 1))
    assert scores.max() > 0
    assert np.allclose(scores[:100], scores[100:])  # one mask serves every row


def test_a_committee_needs_dropout():
    for size in 5, "own":
        with pytest.raises(TypeError, match="Dropout"):
            learner_of(X, fastal.BootstrapLV(size), nn.Linear(6, 3))


def test_the_module_the_pool_and_the_global_seed_are_left_as_they_were():
    module, pool = nn.Sequential(nn.ReLU(inplace=True), network()), torch.tensor(X)
    module[1][2].eval()
    before = pickle.dumps(
        [[m.training, len(m._forward_hooks)] for m in module.modules()]
    )
    state = torch.get_rng_state()
    for strategy in fastal.BootstrapLV(), fastal.BADGE():
        learner_of(pool, strategy, module).query(5)
    after = pickle.dumps(
        [[m.training, len(m._forward_hooks)] for m in module.modules()]
    )
    assert before == after
    assert not module[1][1].running_mean.any()
    assert torch.equal(state, torch.get_rng_state())
    assert np.array_equal(pool.numpy(), X)


def test_regression_and_tags():
    module = network(1)
    learner = learner_of(X, fastal.QueryByCommittee(5), module, task="regression")
    assert np.allclose(learner.predict(X), run(module)[:, 0])
    assert learner.query(1)[0] == learner.scores().argmax()
    assert learner.scores().min() > 0
    module = network(4)
    learner = learner_of(X, None, module, task="multilabel", classes=list("dcba"))
    proba = expit(run(module))
    assert np.allclose(learner.predict_proba(X), proba)
    assert np.allclose(learner.scores(), (1 - abs(2 * proba - 1)).mean(axis=1))
    for learner.strategy in fastal.BADGE(), fastal.BootstrapLV(), fastal.Auto():
        assert len(set(learner.query(10))) == 10


@pytest.mark.parametrize(
    "strategy",
    [*STRATEGIES[::3], fastal.CoreSet(), fastal.BootstrapLV(), fastal.Auto()],
    ids=repr,
)
def test_images_and_tokens(strategy):
    torch.manual_seed(0)
    images = torch.randint(0, 255, (200, 3, 8, 8), dtype=torch.uint8)
    seeing = nn.Conv2d(3, 4, 3), nn.Dropout2d(), nn.Flatten(), nn.Linear(144, 5)
    tokens = torch.randint(0, 50, (200, 7), dtype=torch.int16)
    reading = nn.EmbeddingBag(50, 8), nn.Dropout(), nn.Linear(8, 5)
    for pool, layers in (images, seeing), (tokens, reading):
        learner = learner_of(pool, strategy, nn.Sequential(*layers))
        learner.run(lambda rows: rows % 5, budget=12, batch_size=6)
        assert len(set(learner.labeled_rows)) == 12


def test_a_run_is_saved_grown_and_pickled(tmp_path):
    module, names = network(), ["ant", "bee", "cat"]
    learner = learner_of(torch.tensor(X[:500]), None, module, classes=names)
    learner.teach([1, 2], names[1:])
    assert np.array_equal(
        learner.predict(X), np.array(names)[run(module).argmax(axis=1)]
    )
    learner.save(tmp_path / "run")
    loaded = fastal.ActiveLearner.load(
        tmp_path / "run", torch.tensor(X[:500]), estimator=module
    )
    for twin in loaded, pickle.loads(pickle.dumps(learner)):
        assert np.array_equal(twin.query(9), learner.query(9))
    learner.grow(torch.tensor(X))
    assert learner.query(99).max() > 500


@pytest.mark.parametrize(
    ("module", "options", "message"),
    [
        (network(), {"classes": ["b", "a", "c"]}, "sorted order"),
        (network(), {"classes": ["a", "b"]}, "classes has 2 labels"),
        (network(), {"task": "regression"}, "one output"),
        (nn.LSTM(6, 3), {}, "must return a tensor"),
    ],
)
def test_a_module_that_does_not_fit_is_refused_at_once(module, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        learner_of(X, fastal.BootstrapLV(), module, **options)


@pytest.mark.parametrize("members", [slice(None), 0])
@pytest.mark.parametrize(
    "strategy", [*STRATEGIES, fastal.Auto(), fastal.QueryByCommittee()], ids=repr
)
def test_select_leaves_its_arrays_on_the_device(strategy, members):
    members = slice(2) if isinstance(strategy, fastal.QueryByCommittee) else members
    proba = np.random.default_rng(0).dirichlet(np.ones(7), (3, len(X)))[members]
    options = {"labeled": [5, 6], "strategy": strategy, "random_state": 0}
    expected = fastal.select(10, proba=proba, embeddings=X, **options)
    found = fastal.select(10, proba=remote(proba), embeddings=remote(X), **options)
    assert np.array_equal(found, expected)
    assert Remote.rows_moved < (len(X) if isinstance(strategy, fastal.Auto) else 50)


def test_select_refuses_logits_on_the_device():
    with pytest.raises(ValueError, match="softmax"):
        fastal.select(3, proba=remote(X))


def test_the_manuals_training_loop_learns():
    page = (Path(__file__).parents[2] / "docs" / "own-model.md").read_text("utf-8")
    code = re.search(r"\{code-block} python\n(.*?)```", page, re.DOTALL)[1]
    digits, labels = load_digits(return_X_y=True)
    names = {"fastal": fastal, "X": digits / 16, "y": labels}
    torch.manual_seed(0)
    exec(code, names)
    assert (names["learner"].predict(names["pool"]) == labels).mean() > 0.85
