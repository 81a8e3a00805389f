"""Compiled and sequence-first modules, and devices that are unlike the CPU."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression

import fastal
from fastal._models import Gradients, as_model
from tests.data import table, taught
from tests.linear.test_torch import X, learner_of, network, nn, remote, torch, y
from tests.strategies.all import ALL, name


def compiled_in_place(module):
    module.compile(backend="eager")
    return module


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize(
    "compiled",
    [
        lambda module: torch.compile(module, backend="eager"),
        lambda module: nn.Sequential(torch.compile(module, backend="eager")),
        compiled_in_place,
    ],
)
def test_a_compiled_module_acts_as_the_plain_one(compiled):
    module = compiled(network().eval())
    with torch.no_grad():
        module(torch.tensor(X[:8])), module(torch.tensor(X[:200]))
    for strategy in fastal.BootstrapLV(3), fastal.BADGE(), fastal.CoreSet(), None:
        ours, plain = (learner_of(X[:200], strategy, m) for m in (module, network()))
        assert_allclose(ours.scores(), plain.scores())
        assert_array_equal(ours.query(5), plain.query(5))


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_gradients_are_not_made_from_a_scripted_modules_raw_rows():
    module = torch.jit.script(network())
    assert len(learner_of(X, None, module).query(3)) == 3
    with pytest.raises(TypeError, match="before it was scripted"):
        learner_of(X, fastal.BADGE(), module).query(3)


class SequenceFirst(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layer = nn.TransformerEncoderLayer(8, 2, 8, dropout=0.3)
        self.head = nn.Linear(8, 3)

    def forward(self, rows):
        return self.head(self.layer(rows.transpose(0, 1))).mean(0)


@pytest.mark.parametrize("length", [2, 3, 8])
def test_a_rows_score_does_not_depend_on_its_batch(length):
    module = SequenceFirst().double()
    row = np.random.default_rng(0).normal(size=(1, length, 8))
    for strategy in fastal.QueryByCommittee(4, "kl"), fastal.BADGE():
        scores = np.concatenate(
            [
                learner_of(row.repeat(n, 0), strategy, module).scores()
                for n in (1, length, 11)
            ]
        )
        assert scores[0] > 0
        assert_allclose(scores, scores[0])


def test_a_sequence_first_modules_features_are_its_last_layers_input():
    module = SequenceFirst().double().eval()
    pool = torch.tensor(np.random.default_rng(0).normal(size=(40, 8, 8)))
    with torch.no_grad():
        features = module.layer(pool.transpose(0, 1)).transpose(0, 1).flatten(1)
    assert_array_equal(
        learner_of(pool, fastal.CoreSet(), module).query(6),
        fastal.furthest_first(features, 6),
    )


class Watched(torch.Tensor):
    """Stands for a device, and notes the threads that touch it."""

    threads = set()  # noqa: RUF012

    @classmethod
    def __torch_function__(cls, *call, **options):
        Watched.threads.add(threading.get_ident())
        return super().__torch_function__(*call, **options)

    def cpu(self):
        return self.as_subclass(torch.Tensor)


def watched(array):
    Watched.threads.clear()
    return torch.tensor(array).as_subclass(Watched)


@pytest.fixture(scope="module")
def large():
    rows, labels = table(20_000, 2)
    return np.tile(rows, 5), labels


@pytest.mark.parametrize("strategy", ALL, ids=name)
def test_a_device_is_called_from_one_thread(strategy, large):
    rows, labels = large
    for estimator in None, LogisticRegression():
        learner = taught(watched(rows), labels, strategy, estimator=estimator, n_jobs=3)
        learner.query(2), learner.predict(torch.tensor(rows).as_subclass(Watched))
        assert Watched.threads == {threading.get_ident()}


def test_functions_call_a_device_from_one_thread(large):
    rows, labels = large
    rows, pool = np.tile(rows, (3, 1)), watched(np.tile(rows, (3, 1)))
    for model in fastal.PETClassifier(n_jobs=3), fastal.AutoClassifier(n_jobs=3):
        model.fit(rows[:50], labels[:50]).predict(pool)
    fastal.NeighborCache(pool, n_jobs=3).add(range(50), labels[:50])
    proba = pool[:, :3].softmax(1)
    for strategy in fastal.UncertaintySampling(), fastal.BADGE(), fastal.Auto():
        fastal.select(3, proba=proba, embeddings=pool, strategy=strategy, n_jobs=3)
    assert Watched.threads == {threading.get_ident()}


@pytest.mark.parametrize("form", [np.asarray, torch.tensor, remote])
def test_a_copys_gradient_is_at_no_distance_in_float32(form, monkeypatch):
    rows = (np.tile(X[:300], 20) * 3).astype(np.float32)
    model = as_model(LogisticRegression(C=1e-3).fit(rows, y[:300]))
    exact = Gradients.of(model, rows.astype(float), np.arange(300))
    # As on a device that has no float64.
    for module in "_gradients", "_device":
        name = f"fastal._models.{module}.widest_float"
        monkeypatch.setattr(name, lambda _: torch.float32)
    gradients = Gradients.of(model, form(rows), np.arange(300))
    distances = gradients.distances(gradients[:100].on_host())
    assert not distances[:100].any()
    assert_allclose(distances[100:], exact.distances(exact[:100])[100:], rtol=1e-3)


@pytest.mark.parametrize("strategy", [fastal.CoreSet(), fastal.ACMS()], ids=repr)
def test_kept_features_follow_the_modules_training(strategy):
    module, calls = network(), []
    learner = learner_of(X[:300], strategy, module)
    learner.teach(range(30), y[:30])
    before = learner.query(9)
    module[0].weight.data[:, :3] *= 9
    fresh = learner_of(X[:300], strategy, module)
    fresh.teach(range(30), y[:30])
    assert_array_equal(learner.query(9), fresh.query(9))
    module.register_forward_hook(lambda *call: calls.append(call))
    assert not np.array_equal(learner.query(9), before)
    assert not calls
