import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import (
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
)
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import (
    DecisionTreeClassifier,
    ExtraTreeClassifier,
)

from fastal._models import compile_trees
from fastal._models._forest import native_forest
from fastal.reference import _forest as twin
from tests.trees.test_forest import hold, peak

X, CODES = make_classification(
    300, 7, n_informative=5, n_classes=4, weights=[0.1, 0.2, 0.5], random_state=0
)
Y = np.array(["d", "a", "c", "b"])[CODES]
GAPPY = np.where(np.random.default_rng(0).random(X.shape) < 0.15, np.nan, X)
NAMES = list("tuvwxyz")
MODELS = [
    DecisionTreeClassifier(),
    DecisionTreeClassifier(max_leaf_nodes=20, class_weight="balanced"),
    DecisionTreeClassifier(ccp_alpha=0.01),
    DecisionTreeClassifier(min_samples_split=1000),
    ExtraTreeClassifier(min_samples_leaf=2),
    RandomForestClassifier(9),
    RandomForestClassifier(9, min_samples_leaf=3),
    ExtraTreesClassifier(9, max_depth=6),
    BaggingClassifier(n_estimators=9, max_features=4, bootstrap_features=True),
    BaggingClassifier(ExtraTreeClassifier(), 9, max_samples=20),
]


def fit(model, rows=X, labels=Y):
    return clone(model).set_params(random_state=0).fit(rows, labels)


def on_thresholds(model):
    """Rows that reach each node, moved onto its threshold, beside it, and to NaN."""
    trees = getattr(model, "estimators_", [model])
    subsets = getattr(model, "estimators_features_", [np.arange(7)] * len(trees))
    probes = [X]
    for tree, features in zip(trees, subsets, strict=True):
        nodes = tree.tree_
        inner = np.flatnonzero(np.isfinite(nodes.threshold) & (nodes.feature >= 0))
        reaching = tree.decision_path(X[:, features]).toarray().argmax(axis=0)[inner]
        exact = nodes.threshold[inner]
        near = exact.astype(np.float32)
        beside = [np.nextafter(t, t + step) for t in (exact, near) for step in (-1, 1)]
        for value in exact, near, *beside, np.nan:
            rows = X[reaching]
            rows[np.arange(len(rows)), features[nodes.feature[inner]]] = value
            probes.append(rows)
    return np.concatenate(probes)


@pytest.mark.parametrize("training", [X, GAPPY], ids=["complete", "gappy"])
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_routing_is_scikit_learns(isa, model, training):
    model = fit(model, training)
    rows = on_thresholds(model)
    forest, expected = native_forest(model), model.predict_proba(rows)
    assert_array_equal(forest.classes, model.classes_)
    for method in "walk", "slice":
        assert_array_equal(hold(forest, method).reduce(rows, "proba"), expected)


class Unweighted(DecisionTreeClassifier):
    """Without sample weights, bagging resamples, and members miss classes."""

    def fit(self, X, y):
        return super().fit(X, y)


def test_bagged_trees_that_miss_classes():
    model = fit(BaggingClassifier(Unweighted(), 12, max_samples=4, max_features=3))
    assert min(len(tree.classes_) for tree in model.estimators_) < 4
    assert_array_equal(native_forest(model).reduce(X, "proba"), model.predict_proba(X))


@pytest.mark.parametrize("native", [True, False])
def test_a_list_is_aligned_by_label(native):
    subsets = [Y != "a", Y == "c", Y != "d", (Y == "c") | (Y == "b")]
    trees = [fit(DecisionTreeClassifier(max_depth=3), X[s], Y[s]) for s in subsets]
    if not native:
        trees.append(GaussianNB().fit(X, Y))
    probas = np.zeros((len(trees), len(X), 4))
    for proba, tree in zip(probas, trees, strict=True):
        proba[:, list(map("abcd".index, tree.classes_))] = tree.predict_proba(X)

    compiled = compile_trees([FrozenEstimator(trees[0]), *trees[1:]])
    assert ("not native" in repr(compiled)) != native
    assert compiled.classes_.tolist() == list("abcd")
    assert_array_equal(compiled.predict_proba(X), twin.reduce(probas, "proba"))
    expected = twin.reduce(probas, "local_variance", 1)
    assert_array_equal(compiled.local_variance(X, majority=1), expected)


def test_the_default_majority_is_the_commonest_class():
    model = fit(RandomForestClassifier(9, min_samples_leaf=3))
    probas = np.array([tree.predict_proba(X) for tree in model.estimators_])
    compiled = compile_trees(FrozenEstimator(model), n_jobs=2)
    assert compiled.classes_[2] == "c"
    expected = twin.reduce(probas, "local_variance", 2)
    assert_array_equal(compiled.local_variance(X), expected)
    with pytest.raises(ValueError, match="position in classes_"):
        compiled.local_variance(X, majority=4)


class Smoothed(DecisionTreeClassifier):
    def predict_proba(self, X, check_input=True):
        return super().predict_proba(X, check_input) / 2 + 0.125


@pytest.mark.parametrize("member", [Smoothed(), LogisticRegression()], ids=str)
def test_other_models_predict_for_themselves(member):
    model = fit(BaggingClassifier(member, 4, max_features=5))
    assert native_forest(model) is None
    assert native_forest(fit(member)) is None
    pairs = zip(model.estimators_, model.estimators_features_, strict=True)
    probas = np.array([m.predict_proba(X[:, features]) for m, features in pairs])
    compiled = compile_trees(model)
    assert_array_equal(compiled.predict_proba(X), model.predict_proba(X))
    expected = twin.reduce(probas, "local_variance", 2)
    assert_array_equal(compiled.local_variance(X, majority=2), expected)


def test_models_without_a_local_variance():
    outputs = fit(RandomForestClassifier(3), X, np.c_[CODES, CODES % 2])
    assert native_forest(outputs) is None
    compiled = compile_trees(outputs)
    assert_array_equal(compiled.predict_proba(X)[1], outputs.predict_proba(X)[1])
    with pytest.raises(TypeError, match="single output"):
        compiled.local_variance(X)
    linear = compile_trees(fit(LogisticRegression()))
    with pytest.raises(ValueError, match="pass majority"):
        linear.local_variance(X)
    with pytest.raises(TypeError, match="LogisticRegression"):
        linear.local_variance(X, majority=0)


def test_leaves_that_are_not_probabilities_are_not_native():
    tree = fit(DecisionTreeClassifier(max_depth=4))
    tree.tree_.value[-1, 0, 0] = -0.5  # as negative sample weights can give
    assert native_forest(tree) is None
    assert_array_equal(compile_trees(tree).predict_proba(X), tree.predict_proba(X))


def test_ensembles_changed_after_the_fit():
    forest, bagged = fit(RandomForestClassifier(6)), fit(BaggingClassifier())
    del forest.estimators_[4:]
    bagged.set_params(n_estimators=5)
    for model in forest, bagged:
        assert_array_equal(
            compile_trees(model).predict_proba(X), model.predict_proba(X)
        )


class Calibrated(RandomForestClassifier):
    def predict_proba(self, X):
        return super().predict_proba(X)[:, ::-1]


def test_a_forests_own_predict_proba_is_kept():
    patched = fit(RandomForestClassifier(3))
    patched.predict_proba = lambda X: np.full((len(X), 4), 0.25)
    for model in fit(Calibrated(3)), patched:
        assert native_forest(model) is None
        assert_array_equal(
            compile_trees(model).predict_proba(X), model.predict_proba(X)
        )


needs_categories = pytest.mark.skipif(
    "categorical_features" not in inspect.signature(RandomForestClassifier).parameters,
    reason="categorical splits came with scikit-learn 1.10",
)


@needs_categories
@pytest.mark.parametrize("kind", [DecisionTreeClassifier, ExtraTreeClassifier])
def test_a_categorical_node_is_never_read_as_a_threshold(kind):
    levels = np.c_[np.arange(len(X)) % 5, X[:, 0]]
    member, labels = kind(categorical_features=[0]), levels[:, 0] % 2
    bagged = fit(BaggingClassifier(member, 3), levels, labels)
    assert native_forest(bagged) is None
    expected = bagged.predict_proba(levels)
    assert_array_equal(compile_trees(bagged).predict_proba(levels), expected)
    grafted = fit(kind(), levels, labels)
    grafted.tree_ = fit(member, levels, labels).tree_
    assert native_forest(grafted) is None


@needs_categories
def test_categorical_splits_predict_for_themselves():
    frame = pd.DataFrame({"x": X[:, 0], "z": pd.cut(X[:, 1], 5, labels=list("qzaem"))})
    options = {"categorical_features": "from_dtype", "max_depth": 4}
    models = DecisionTreeClassifier(**options), RandomForestClassifier(5, **options)
    for unfitted in models:
        model = fit(unfitted, frame, CODES == 2)
        assert native_forest(model) is None
        compiled = compile_trees(model)
        assert_array_equal(compiled.predict_proba(frame), model.predict_proba(frame))
    assert native_forest(model.estimators_) is None
    leaves = zip(model.estimators_, model.apply(frame).T, strict=True)
    probas = np.array([tree.tree_.value[leaf, 0] for tree, leaf in leaves])
    expected = twin.reduce(probas, "local_variance")
    assert_allclose(compiled.local_variance(frame, majority=0), expected)


@pytest.mark.parametrize(
    "model",
    [
        ExtraTreeClassifier(splitter="best"),
        DecisionTreeClassifier(splitter="random"),
        RandomForestClassifier(3, monotonic_cst=[1, 0, 0, 0, 0, 0, -1]),
    ],
    ids=str,
)
def test_nan_is_refused_where_the_model_refuses_it(model):
    model = fit(model, X, CODES == 2)
    compiled = compile_trees(model)
    assert_array_equal(compiled.predict_proba(X), model.predict_proba(X))
    try:
        expected = model.predict_proba(GAPPY)
    except ValueError:
        with pytest.raises(ValueError, match="contains NaN"):
            compiled.predict_proba(GAPPY)
    else:
        assert_array_equal(compiled.predict_proba(GAPPY), expected)


def mixed_frame():
    frame = pd.DataFrame(GAPPY, columns=NAMES, index=np.arange(len(X)) // 2)
    frame["t"] = frame["t"].round().astype("Int64")
    frame["u"] = frame["u"] > 0
    frame["v"] = frame["v"].astype("float64[pyarrow]")
    frame["w"] = frame["w"].fillna(0).astype(np.int8)
    frame["x"] = (frame["x"] > 0).astype("boolean").mask(frame["x"].isna())
    frame["y"] = frame["y"].astype(np.float32)
    return frame


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.astype(np.float64),
        lambda frame: frame.assign(w=frame["w"].astype("category")),
        lambda frame: pd.DataFrame(frame.astype(float).to_numpy(), columns=NAMES),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).to_arrow(),
    ],
)
def test_frames(convert):
    frame = mixed_frame()
    model = fit(RandomForestClassifier(5), frame)
    compiled, expected = compile_trees(model), model.predict_proba(frame)
    assert_array_equal(compiled.predict_proba(convert(frame)), expected)
    assert compiled.predict_proba(convert(frame[:0])).shape == (0, 4)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
def test_a_frame_is_not_copied_whole(container):
    columns = {f"c{c}": np.arange(200_000) % 7 * (1, 1.0)[c % 2] for c in range(50)}
    frame = container(columns)
    compiled = compile_trees(fit(DecisionTreeClassifier(), frame[:300]), n_jobs=1)
    assert peak(lambda: compiled.local_variance(frame))[1] < 12e6


@pytest.mark.parametrize(
    "convert",
    [np.ndarray.tolist, np.object_, sp.csc_matrix, sp.lil_array, sp.dok_array],
)
def test_other_containers(convert):
    thin = X * (np.abs(X) > 1)
    model = fit(RandomForestClassifier(5), thin)
    expected = model.predict_proba(thin)
    assert_array_equal(compile_trees(model).predict_proba(convert(thin)), expected)


def test_features_are_checked_as_scikit_learn_checks_them():
    frame = pd.DataFrame(X, columns=NAMES)
    named = compile_trees(fit(DecisionTreeClassifier(), frame))
    plain = compile_trees(fit(DecisionTreeClassifier()))
    for model, rows, cause in [
        (named, frame[NAMES[::-1]], "same order"),
        (named, frame.rename(columns={"t": "s"}), "unseen at fit time"),
        (named, frame.assign(t="text"), "could not convert"),
        (plain, X[:, :6], "6 features, but DecisionTreeClassifier is expecting 7"),
        (plain, X[0], "2D array"),
        (plain, X * 1e300, "infinity or a value too large"),
        (plain, sp.csr_array(GAPPY), "NaN"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.predict_proba(rows)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        named.predict_proba(X)
    with pytest.warns(UserWarning, match="fitted without feature names"):
        plain.predict_proba(frame)


@pytest.mark.parametrize("model", [RandomForestClassifier(3), Smoothed()], ids=str)
def test_pickles_and_outlives_a_refit(model):
    model = fit(model)
    compiled, expected = compile_trees(model), model.predict_proba(X)
    model.fit(X, CODES % 2)
    for other in compiled, pickle.loads(pickle.dumps(compiled)):
        assert_array_equal(other.predict_proba(X), expected)


def test_bad_models():
    with pytest.raises(NotFittedError, match="RandomForestClassifier"):
        compile_trees(RandomForestClassifier())
    with pytest.raises(TypeError, match="predict_proba"):
        compile_trees(RidgeClassifier().fit(X, CODES))
    with pytest.raises(ValueError, match="at least one"):
        compile_trees([])
    with pytest.raises(ValueError, match="n_jobs"):
        compile_trees(fit(DecisionTreeClassifier()), n_jobs=0)


@pytest.mark.parametrize(
    "dtype", [pl.Date, pl.Datetime, pl.Duration, pl.Time, pl.Int128]
)
def test_polars_dates_and_their_nulls_are_read_as_scikit_learn_reads_them(dtype):
    days = pl.Series(np.arange(300) * 1000).scatter(range(0, 300, 5), None)
    frame = pl.DataFrame({"day": days.cast(dtype), "x": X[:, 0]})
    labels = (days > 150_000).fill_null(True).to_numpy()
    model = RandomForestClassifier(3, random_state=0).fit(frame, labels)
    assert_allclose(
        compile_trees(model).predict_proba(frame), model.predict_proba(frame)
    )
