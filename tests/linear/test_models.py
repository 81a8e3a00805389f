"""Linear estimators, through the learner."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn import linear_model as sk
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.frozen import FrozenEstimator
from sklearn.svm import LinearSVC, LinearSVR

import fastal
from fastal._data import local_pool
from fastal._models import as_model
from fastal._models._generic import GenericModel
from fastal._selection import Query, select, select_by
from tests.data import table

CLASSIFIERS = [
    sk.LogisticRegression(),
    LinearDiscriminantAnalysis(),
    sk.SGDClassifier("log_loss", alpha=0.1, random_state=0),
    sk.SGDClassifier(random_state=0),
    sk.Perceptron(),
    sk.RidgeClassifier(),
    sk.RidgeClassifierCV(),
    LinearSVC(),
]
REGRESSORS = [
    sk.LinearRegression(),
    sk.Ridge(),
    sk.RidgeCV(),
    sk.Lasso(0.01),
    sk.ElasticNetCV(cv=2),
    sk.HuberRegressor(),
    sk.SGDRegressor(),
    LinearSVR(C=0.01),
]
CONTAINERS = {
    "float32": lambda X: X.astype("f4"),
    "float16": lambda X: X.astype("f2"),
    "bfloat16": lambda X: X.astype(pytest.importorskip("ml_dtypes").bfloat16),
    "int8": lambda X: X.astype("i1"),
    "objects": lambda X: X.astype(object),
    "fortran": np.asfortranarray,
    "frame": lambda X: pd.DataFrame(X).astype({0: "i2", 1: "Float32"}),
    "csr": sp.csr_array,
    "csc": lambda X: sp.csc_matrix(X.astype("i4")),
    "lists": np.ndarray.tolist,
}


class Opaque(sk.LogisticRegression):
    """A subclass may answer otherwise, so it is called."""


def frozen(X, model, measure="margin", **options):
    strategy = fastal.UncertaintySampling(measure)
    estimator = FrozenEstimator(model)
    return fastal.ActiveLearner(
        X, strategy, estimator=estimator, random_state=0, **options
    )


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("estimator", CLASSIFIERS, ids=str)
def test_classifiers_answer_as_their_own_methods(estimator, n_classes):
    X, y = table(n_classes=n_classes)
    fitted = clone(estimator).fit(X, np.array(list("vwxyz"))[y])
    ours, theirs = as_model(fitted), GenericModel(fitted)
    assert ours.route == "native linear kernel"
    assert np.allclose(ours.affinity(X), theirs.affinity(X), 1e-10, 1e-12)
    assert np.array_equal(ours.predict(X), fitted.predict(X))
    scores = theirs.reduce(X, "margin")
    assert np.allclose(scores[frozen(X, fitted).query(10)], np.sort(scores)[:-11:-1])


@pytest.mark.parametrize("estimator", REGRESSORS, ids=str)
def test_regressors_answer_as_their_own_methods(estimator):
    X = table()[0]
    fitted = clone(estimator).fit(X, np.sin(X[:, 0]) + X[:, 1])
    assert as_model(fitted).route == "native linear kernel"
    assert np.allclose(as_model(fitted).predict(X), fitted.predict(X), 1e-10, 1e-12)


def test_what_answers_otherwise_is_called():
    X, y = table(n_classes=3)
    patched = sk.LogisticRegression().fit(X, y)
    patched.predict_proba = lambda X: np.full((len(X), 3), 1 / 3)
    for fitted in [
        patched,
        Opaque().fit(X, y),
        sk.SGDClassifier("modified_huber").fit(X, y),
        sk.Ridge().fit(X, X[:, :2]),
        sk.RidgeClassifier().fit(X, X[:, :3] > 0),
    ]:
        assert as_model(fitted).route.startswith("not native")


@pytest.mark.parametrize("n_classes", [2, 7])
@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_arrays_batch(container, n_classes):
    X, y = table(3_000, n_classes)
    X = np.round(X * 8).clip(-127, 127)
    model = sk.LogisticRegression(max_iter=999).fit(X[:200], y[:200])
    learner = frozen(pool := CONTAINERS[container](X), model)
    assert np.allclose(
        learner.predict_proba(pool), model.predict_proba(X), 1e-10, 1e-14
    )
    assert np.array_equal(learner.query(20), frozen(X, model).query(20))


@pytest.mark.parametrize("measure", ["margin", "least_confident", "entropy"])
@pytest.mark.parametrize("n_classes", [2, 9])
def test_a_screened_batch_is_the_top_of_all_scores(isa, measure, n_classes):
    X, y = table(5_000, n_classes)
    X = np.tile(X / 4, 17)
    model = sk.LogisticRegression().fit(X[:300], y[:300])
    # Copies that differ only beyond single precision.
    X = np.tile(X, (4, 1)) + np.random.default_rng(0).normal(0, 1e-9, (20_000, 1))
    learner = frozen(X, model, measure, n_jobs=2)
    best = np.argsort(-learner.scores())
    learner.skip(best[:30:2])
    assert np.array_equal(learner.query(50), np.delete(best, slice(0, 30, 2))[:50])


@pytest.mark.parametrize("measure", ["margin", "least_confident"])
@pytest.mark.parametrize("kind", ["plain", "copies", "alike", "huge", "zeros"])
def test_bytes_leave_the_batch_as_it_is(isa, measure, kind):
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(60, 130))
    model = sk.LogisticRegression().fit(np.tile(centers, (2, 1)), [*range(60)] * 2)
    X = rng.dirichlet(np.full(60, 0.02), 3_000) @ centers
    X = {
        "plain": X.astype("f2"),
        "copies": np.tile(X[:40], (75, 1)),
        "alike": np.tile(X[0], (3_000, 1)),
        "huge": X * 10.0 ** rng.integers(-60, 60, (3_000, 1)),
        "zeros": X * (rng.random((3_000, 1)) < 0.9),
    }[kind]
    scorer = as_model(model).scorer(measure, sampled=False)
    scorer = replace(scorer, max_rows=1_000)
    query = Query(20, 0, blocked=np.arange(0, 3_000, 7), n_threads=2)
    expected = select_by(scorer.score(X), query)
    assert np.array_equal(select(local_pool(X), scorer, query), expected)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("container", ["float16", "csr", "fortran"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_cell_is_named_until_its_row_is_skipped(container, n_classes, bad):
    X, y = table(n_classes=n_classes)
    X = np.tile(X / 4, 17)
    model = sk.LogisticRegression().fit(X, y)
    X[123, 4] = bad
    learner = frozen(CONTAINERS[container](X), model)
    with pytest.raises(ValueError, match=f"Row 123 of X has {bad} in column 4"):
        learner.query(5)
    learner.skip([123])
    assert len(learner.query(5)) == 5


def test_other_columns_are_refused():
    X, y = table(n_classes=3)
    frame = pd.DataFrame(X, columns=list("abcdef"))
    with pytest.raises(ValueError, match="5 features"):
        frozen(X[:, :5], sk.LogisticRegression().fit(X, y)).query(5)
    with pytest.raises(ValueError, match="same order"):
        frozen(frame[list("bacdef")], sk.LogisticRegression().fit(frame, y)).query(5)


def test_a_damaged_sparse_matrix_is_refused():
    X, y = table()
    damaged = sp.csr_array(X)
    damaged.indices[50] = 10**9
    with pytest.raises(ValueError, match="damaged"):
        frozen(damaged, sk.LogisticRegression().fit(X, y)).query(5)


def test_a_scan_copies_no_rows():
    rng = np.random.default_rng(0)
    X = np.tile(rng.normal(size=(1_000, 256)).astype("f2"), (60, 1))
    learner = frozen(X, sk.LogisticRegression().fit(X[:99], np.arange(99) % 33))
    tracemalloc.start()
    learner.query(10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 8
