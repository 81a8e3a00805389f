"""Finding rare rows, and proving that they are found."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import fastal
from benchmarks.labels.measure.stops import search
from fastal import ActiveLearner, RelevanceSampling
from fastal._learner import run_state
from fastal._measure._recall import most_targets
from tests.data import table, taught

rng = np.random.default_rng(0)
y = (np.arange(600) % 15 == 0).astype(int)
X = rng.normal(size=(600, 5)) + 2 * y[:, None]
WORDS = np.array([f"word{i}" for i in range(300)])
TEXTS = [
    " ".join([*rng.choice(WORDS, 12), *rng.choice(WORDS[:8], 5 * hit)]) for hit in y
]
POOLS = {
    "table": X,
    "embeddings": rng.normal(size=(600, 96)) + 0.7 * y[:, None] * rng.normal(size=96),
    "documents": TEXTS,
    "columns of text": pd.DataFrame({"title": TEXTS, "abstract": [None, *TEXTS[1:]]}),
}


def searching(pool=X, labels=y, strategy=None, **options):
    options = {"estimator": LogisticRegression()} | options
    return taught(pool, labels, strategy or RelevanceSampling(1), 1, **options)


@pytest.mark.parametrize("kind", POOLS)
def test_one_known_target_leads_to_the_rest(kind):
    learner = searching(POOLS[kind], estimator=None)
    assert y[learner.query(10)].sum() >= 4
    learner.run(y.__getitem__, budget=80, batch_size=10)
    assert learner.labels.sum() >= 36
    assert learner.predict(POOLS[kind]).shape == y.shape


@pytest.mark.parametrize(
    "names", [[0, 1], [1, 0], [False, True], ["out", "in"], [3, 7]]
)
def test_any_label_can_be_the_target_from_nothing(names):
    labels = np.array(names)[y]
    learner = ActiveLearner(
        X, RelevanceSampling(names[1]), estimator=GaussianNB(), random_state=0
    )
    learner.run(labels.__getitem__, budget=150, batch_size=10)
    assert (learner.labels == names[1]).sum() >= 36
    alone = searching(X, labels, RelevanceSampling(names[1]))
    assert y[alone.query(10)].sum() >= 8


@pytest.mark.parametrize("model", [GaussianNB(), LinearSVC(), LogisticRegression()])
def test_rows_come_in_the_order_of_the_models_own_answers(model):
    pool, labels = table(n_classes=3)
    model.fit(pool[:40], labels[:40])
    answers = getattr(model, "predict_proba", None) or model.decision_function
    expected = 40 + np.argsort(-answers(pool[40:])[:, 2])[:9]
    for estimator in model, FrozenEstimator(model):
        learner = taught(pool, labels, RelevanceSampling(2), estimator=estimator)
        assert_array_equal(learner.query(9), expected)


def test_a_tag_can_be_the_target():
    tags = np.array([{"rare", "b"} if hit else {"b"} for hit in y])
    learner = searching(X, tags, RelevanceSampling("rare"), task="multilabel")
    assert (
        learner.run(tags.__getitem__, budget=600, batch_size=40, recall=0.8) == "recall"
    )
    assert y[learner.labeled_rows].sum() >= 36


@pytest.mark.parametrize(("target", "sign"), [("max", 1), ("min", -1)])
def test_regression_goes_by_an_upper_confidence_bound(target, sign):
    values, model = X[:, 0] * X[:, 1], GaussianProcessRegressor(optimizer=None)
    learner = taught(
        X, values, RelevanceSampling(target, exploration=2), estimator=model
    )
    mean, spread = model.fit(X[:40], values[:40]).predict(X[40:], return_std=True)
    np.testing.assert_allclose(learner.scores()[40:], sign * mean + 2 * spread)
    learner = taught(X, X[:, 0], RelevanceSampling(target), task="regression")
    assert (sign * X[:, 0]).argmax() in [*range(40), *learner.query(30)]
    with pytest.raises(TypeError, match="not amounts"):
        learner.recall_bound()


def test_dask_gives_the_same_batches():
    texts = dd.from_pandas(pd.Series(TEXTS), npartitions=3)
    for local, spread, model in (
        (X, da.from_array(X, 170), LogisticRegression()),
        (TEXTS, texts, None),
    ):
        batches = [searching(p, estimator=model).query(10) for p in (local, spread)]
        assert_array_equal(*batches)


@pytest.mark.parametrize(("gap", "n_missed"), [(0, 0), (3, 6), (9, 3)])
def test_a_stop_has_reached_its_recall(gap, n_missed):
    reached, is_target = [], np.arange(400) < 40
    for seed in range(60):
        rng = np.random.default_rng(seed)
        scores = rng.normal(size=400) + gap * is_target
        scores[:n_missed] = -np.inf
        reached.append(search(is_target[np.argsort(-scores)], 20, rng).sum() >= 38)
    assert np.mean(reached) >= 0.9


def test_the_bound_holds_at_every_look_at_once():
    failures = 0
    for seed in range(100):
        hits = np.random.default_rng(seed).permutation(np.arange(200) < 30)
        looks = (hits[:n] for n in range(20, 200, 20))
        bounds = [most_targets(h, np.ones(len(h), bool), 200, 0.9, 0.8) for h in looks]
        failures += min(bounds) < 30
        assert bounds[-1] < 45
    assert failures <= 20


def test_random_draws_uncover_a_cluster_that_the_model_misses():
    pool = X.copy()
    pool[np.flatnonzero(y)[-8:]] -= 4
    for seed in range(3):
        learner = searching(pool, estimator=GaussianNB(), random_state=seed)
        assert (
            learner.run(y.__getitem__, budget=600, batch_size=30, recall=0.9)
            == "recall"
        )
        assert 0.9 <= learner.recall_bound() <= learner.labels.sum() / 40


@pytest.mark.parametrize("recall", [None, 0.95])
def test_a_loop_by_hand_proves_it_too_and_can_be_resumed(recall, tmp_path):
    learner = searching(strategy=RelevanceSampling(1, recall=recall))
    assert learner.recall_bound() == 1 / 600
    while (bound := learner.recall_bound()) < 0.95:
        rows = learner.query(30)
        assert learner.recall_bound() == bound
        assert_array_equal(learner.query(40)[:30], rows)
        learner.save(path := tmp_path / "run.json")
        learner = ActiveLearner.load(path, X, estimator=LogisticRegression())
        assert_array_equal(learner.query(30), rows)
        learner.teach(rows[::-1], y[rows[::-1]])
    assert len(learner.labels) < (500 if recall else 560)
    assert learner.recall_bound(0.999) <= bound <= learner.recall_bound(0.5)
    assert pickle.loads(pickle.dumps(learner)).recall_bound() == bound
    assert learner.run(y.__getitem__, budget=0, recall=0.95) == "recall"


def test_only_answered_draws_from_the_present_pool_are_evidence():
    learner = searching()
    learner.run(y.__getitem__, budget=600, batch_size=30, recall=0.95)
    log = run_state(learner).draws.describe()
    first = log["rows"][log["drawn"][0]]
    learner.forget(first)
    assert learner.recall_bound() < 0.5
    learner.teach(first, y[first])
    assert learner.recall_bound() >= 0.95
    learner.grow(np.vstack([X, X]))
    assert learner.recall_bound() < 0.1


def test_rows_that_draws_pass_over_count_as_missed():
    learner, hidden = searching(), np.flatnonzero(y)[-10:]
    while len(rows := learner.query(50, exclude=hidden)):
        learner.teach(rows, y[rows])
    assert learner.recall_bound() == 30 / 40


def test_a_model_of_one_class_has_not_settled():
    learner = ActiveLearner(X, RelevanceSampling(1), random_state=0)
    assert (
        learner.run(np.zeros_like, budget=60, batch_size=10, tol=1, patience=1)
        == "budget"
    )
    assert learner.recall_bound() == 0


def test_mistakes_are_named_before_any_label_is_paid_for():
    for message, strategy, options in [
        ("target must be one of", RelevanceSampling("yes"), {"classes": ["a", "b"]}),
        ("'max', 'min'", RelevanceSampling(1), {"task": "regression"}),
        ("target must be one label", RelevanceSampling([0, 1]), {}),
        ("recall must lie between", RelevanceSampling(1, recall=95), {}),
        ("exploration", RelevanceSampling(1, exploration=-1), {}),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            ActiveLearner(X, strategy, **options)
    with pytest.raises(TypeError, match="can never be found"):
        taught(X, y, RelevanceSampling("1")).query()
    with pytest.raises(TypeError, match="needs the strategy RelevanceSampling"):
        ActiveLearner(X, fastal.Auto()).run(pytest.fail, budget=5, recall=0.9)


def test_a_blank_document_is_not_left_to_the_end():
    learner = searching([*TEXTS[:-1], ""], estimator=None)
    learner.run(y.__getitem__, budget=150, batch_size=50)
    assert 599 in learner.labeled_rows
