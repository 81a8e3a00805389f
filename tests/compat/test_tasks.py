"""Numbers and tags in the adapters, and what the peers' own tests expect."""

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge

pytest.importorskip("skactiveml")
from skactiveml import pool as theirs
from skactiveml.regressor import NICKernelRegressor, SklearnRegressor

import fastal
from fastal.compat import modal
from fastal.compat import skactiveml as ours
from tests.compat.test_skactiveml_protocol import ask, every

X = np.random.default_rng(0).normal(size=(120, 3))
AMOUNTS, CLASSES, TAGS = X[:, 0] ** 2, (X[:, 0] > 0) * 1, (X > 0.3) * 1
PARTLY = np.where(np.arange(120) < 30, AMOUNTS, np.nan)
FOREST = RandomForestRegressor(5, random_state=0)


@pytest.mark.parametrize(
    "ensemble",
    [SklearnRegressor(FOREST), [SklearnRegressor(Ridge()), NICKernelRegressor()]],
    ids=["forest", "list"],
)
def test_a_committee_of_regressors_gives_the_librarys_utilities(ensemble):
    found = [
        module.QueryByCommittee().query(X, PARTLY, ensemble, return_utilities=True)[1]
        for module in (ours, theirs)
    ]
    assert_allclose(*found, atol=1e-7)


def test_bootstrap_lv_with_a_regressor_chooses_as_our_learner_does():
    rows = ours.BootstrapLV(random_state=0).query(
        X, PARTLY, SklearnRegressor(Ridge()), batch_size=5
    )
    own = fastal.ActiveLearner(
        X, fastal.BootstrapLV(), estimator=Ridge(), y=PARTLY, random_state=0
    )
    assert_array_equal(rows, own.query(5))


@every
def test_an_unused_random_state_counts_as_its_seed(name):
    used = np.random.RandomState(14)
    used.random()
    number, fresh = (
        ask(getattr(ours, name)(random_state=seed), batch_size=5)
        for seed in (14, np.random.RandomState(14))
    )
    assert_array_equal(number, fresh)
    if name == "RandomSampling":
        assert (
            ask(ours.RandomSampling(random_state=used), batch_size=5) != fresh
        ).any()


@every
@pytest.mark.parametrize("error", [TypeError, ValueError])
def test_a_bad_argument_is_caught_as_either_error(name, error):
    strategy = getattr(ours, name)
    with pytest.raises(error, match="random_state"):
        ask(strategy(random_state="state"))
    with pytest.raises(error, match="one label a row"):
        ask(strategy(), labels=np.nan)
    with pytest.raises(error, match="candidates"):
        ask(strategy(), candidates=np.nan)


@pytest.mark.parametrize(
    ("strategy", "estimator", "y"),
    [
        (fastal.BootstrapLV(3, "top"), Ridge(), AMOUNTS),
        (fastal.QueryByCommittee("own"), FOREST, AMOUNTS),
        (fastal.ScoreSampling(abs), Ridge(), AMOUNTS),
        (fastal.QueryByCommittee(3), RandomForestClassifier(5, random_state=0), TAGS),
        (fastal.UncertaintySampling(), RandomForestClassifier(5, random_state=0), TAGS),
    ],
    ids=lambda value: type(value).__name__,
)
def test_modal_scores_numbers_and_tags_as_our_learner_does(strategy, estimator, y):
    adapter = modal.QueryStrategy(strategy, random_state=0)
    learner = modal.ActiveLearner(estimator, adapter, X[:30], y[:30])
    positions, _, scores = learner.query(X[30:], n_instances=5, return_metrics=True)
    task = "multilabel" if y.ndim == 2 else None
    own = fastal.ActiveLearner(
        X, strategy, estimator=estimator, task=task, random_state=0
    )
    own.teach(range(30), y[:30])
    assert_allclose(scores, own.scores()[30 + positions])
    assert_allclose(scores, np.sort(own.scores()[30:])[::-1][:5])


@pytest.mark.parametrize("only_new", [False, True])
def test_modals_committee_teaches_our_learners(only_new):
    models = pytest.importorskip("modAL.models")
    learners = [
        modal.ActiveLearner(
            LogisticRegression(), X_training=X[at], y_training=CLASSES[at]
        )
        for at in (slice(10), slice(10, 20))
    ]
    committee = models.Committee(learners)
    positions, rows = committee.query(X, n_instances=30)
    committee.teach(rows, CLASSES[positions], only_new=only_new)
    committee.rebag()
    assert [len(learner.y_training) for learner in learners] == [40, 40]
    assert committee.score(X, CLASSES) > 0.7


def test_modal_is_taught_arrow_tables():
    table = pa.table(dict(zip("abc", X.T, strict=True)))
    learner = modal.ActiveLearner(fastal.PETClassifier())
    for _ in range(3):
        positions, rows = learner.query(table, n_instances=10)
        learner.teach(rows, pa.array(CLASSES[positions]))
    assert learner.X_training.shape == (30, 3)
    assert learner.score(table, CLASSES) > 0.7


@pytest.mark.parametrize(
    ("task", "estimator", "y"),
    [
        (None, None, CLASSES),
        ("regression", None, AMOUNTS),
        (None, LogisticRegression(), CLASSES),
        (None, Ridge(), AMOUNTS),
    ],
)
def test_auto_in_scikit_activeml_chooses_as_our_learner_does(task, estimator, y):
    y = np.where(np.isnan(PARTLY), np.nan, y)
    rows = ours.Auto(task, random_state=0).query(X, y, estimator, batch_size=5)
    own = fastal.ActiveLearner(
        X, fastal.Auto(), estimator=estimator, y=y, task=task, random_state=0
    )
    assert_array_equal(rows, own.query(5))


def test_auto_takes_the_librarys_own_regressor():
    _, utilities = ours.Auto().query(
        X, PARTLY, NICKernelRegressor(), batch_size=2, return_utilities=True
    )
    spread = NICKernelRegressor().fit(X, PARTLY).predict(X, return_std=True)[1]
    drawn = utilities[0] < 2
    assert_array_equal(utilities[0, drawn].argsort(), spread[drawn].argsort())


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (fastal.AutoClassifier(), CLASSES),
        (fastal.AutoClassifier(), TAGS),
        (fastal.AutoRegressor(), AMOUNTS),
        (Ridge(), X[:, 0]),
    ],
    ids=["classes", "tags", "numbers", "no spread"],
)
def test_auto_in_modal_learns_from_no_labels(estimator, y):
    learner = modal.ActiveLearner(
        estimator, modal.QueryStrategy(fastal.Auto(), random_state=0)
    )
    taught = []
    for _ in range(3):
        positions, rows = learner.query(X, n_instances=20)
        learner.teach(rows, y[positions])
        taught += positions.tolist()
    assert len(set(taught)) == 60  # though the taught rows were left in the pool
    assert learner.score(X, y) > 0.7
