"""The two classifiers as scikit-learn estimators: weights, pickles and limits."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from fastal import BaggedPETClassifier, PETClassifier, reference
from fastal._kernels import AVAILABLE_ISAS, use_isa
from fastal._pet import _columns, _fit, bootstrap_counts
from fastal._validation import resolve_seed
from tests.data import mixed_frame, table
from tests.trees.pets import MODELS, assert_same_trees, each_model


@parametrize_with_checks(MODELS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each_model
def test_scikit_learn_check_of_column_names(model):
    check_dataframe_column_names_consistency(type(model).__name__, model)


def test_bag_is_the_mean_and_variance_of_its_trees():
    X, y = table(200, n_classes=3)
    bag = BaggedPETClassifier(4, random_state=1).fit(X, y)
    counts = bootstrap_counts(np.random.default_rng(resolve_seed(1)), 4, len(y))
    probas = np.array([PETClassifier().fit(X, y, c).predict_proba(X) for c in counts])
    assert_allclose(bag.predict_proba(X), probas.mean(axis=0))
    for given_majority, majority in (None, np.bincount(y).argmax()), (2, 2):
        assert_allclose(
            bag.local_variance(X, majority=given_majority),
            reference.local_variance(probas, majority=majority),
            atol=1e-12,
        )
    with pytest.raises(ValueError, match="position in classes_"):
        bag.local_variance(X, majority=3)


@each_model
def test_instruction_set_and_threads_change_nothing(model):
    X, y = mixed_frame(15_000)
    expected = clone(model).set_params(n_jobs=1).fit(X, y)
    proba = expected.predict_proba(X)
    for name, n_jobs in zip(AVAILABLE_ISAS, [2, 3, -1], strict=False):
        with use_isa(name):
            fitted = clone(model).set_params(n_jobs=n_jobs).fit(X, y)
            assert_same_trees(fitted._forest, expected._forest)
            assert_array_equal(fitted.predict_proba(X), proba)


@pytest.mark.parametrize(
    "labels",
    [
        ["no", "yes"],
        [False, True],
        [-1, 7],
        [0.0, 2.0],
        [1, 2**62],
    ],
    ids=str,
)
@pytest.mark.parametrize("container", [np.asarray, np.ndarray.tolist, pd.Categorical])
def test_labels_keep_their_type(labels, container):
    y = np.repeat(labels, 3)
    X = np.arange(6)[:, None]
    predicted = PETClassifier().fit(X, container(y)).predict(X)
    assert predicted.tolist() == y.tolist()
    assert type(predicted.tolist()[0]) is type(y.tolist()[0])


@pytest.mark.parametrize("y", [[0, None], [0, np.nan], [0, 0.5], [0, "a"]], ids=str)
def test_bad_labels(y):
    with pytest.raises(ValueError, match="Unknown label type"):
        PETClassifier().fit([[0], [1]], y)


@each_model
def test_failed_fit_leaves_the_model_as_it_was(model):
    X, y = mixed_frame(100)
    model = clone(model).fit(X, y)
    proba = model.predict_proba(X)
    with pytest.raises(ValueError, match="infinity"):
        model.fit([[0], [np.inf]], ["a", "b"])
    assert_array_equal(model.predict_proba(X), proba)
    assert model.classes_.tolist() == [0, 1]
    assert not hasattr(model.fit([[0], [1]], [0, 1]), "feature_names_in_")


def test_whole_weights_are_repeated_rows():
    X, y = mixed_frame(300)
    weights = np.random.default_rng(0).integers(4, size=len(y))
    rows = np.arange(len(y)).repeat(weights)
    expected = PETClassifier().fit(X.iloc[rows], y[rows]).predict_proba(X)
    for given_weights in weights, weights.tolist(), pd.Series(weights, dtype="Int8"):
        tree = PETClassifier().fit(X, y, given_weights)
        assert_allclose(tree.predict_proba(X), expected, atol=1e-12)


def test_weights_count_against_the_laplace_correction():
    tree = PETClassifier().fit([[0], [1], [2]], [0, 1, 2], [3, 8, 0])
    assert_allclose(tree.predict_proba([[0], [1]]), [[0.8, 0.2, 0], [0.1, 0.9, 0]])


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ([1, -1], "not negative"),
        ([1, np.nan], "finite"),
        ([1, None], "finite"),
        ([1, np.inf], "finite"),
        ([0, 0], "non-zero"),
        ([1, 1, 1], "shape"),
        ([1e308, 1e308], "at most"),
        ([1, 1j], "real number"),
        (["1", "2"], "real number"),
        (np.ma.masked_equal([1, 2], 2), "real number"),
    ],
)
def test_bad_weights(weights, cause):
    with pytest.raises(ValueError, match=cause):
        PETClassifier().fit([[0], [1]], [0, 1], weights)


@given(
    seed=st.integers(0, 2**32),
    sizes=st.lists(
        st.sampled_from([5e-324, 1e-300, 1e-6, 0.7, 3, 2**31, 1e13]), min_size=1
    ),
    n_classes=st.integers(2, 3),
)
def test_weights_of_any_size_give_probabilities(seed, sizes, n_classes):
    rng = np.random.default_rng(seed)
    X = rng.integers(8, size=(40, 3)) * np.where(rng.random((40, 3)) < 0.1, np.nan, 1)
    y, weights = rng.integers(n_classes, size=40), rng.choice(sizes, 40)
    proba = PETClassifier(2, [0]).fit(X, y, weights).predict_proba(X)
    assert (proba > 0).all()
    assert_allclose(proba.sum(axis=1), 1)


def test_branches_whose_shares_underflow():
    X, y = [[0], [1], [2], [3]], [0, 1, 0, 1]
    tree = PETClassifier(2, [0]).fit(X, y, [5e-324, 5e-324, 8, 8])
    assert_allclose(tree.predict_proba([[2], [np.nan]]), [[0.9, 0.1], [0.5, 0.5]])


@each_model
def test_pickle_holds_no_private_class(model):
    X, y = mixed_frame()
    model = clone(model).fit(X, y)
    pickled = pickle.dumps(model, 0)
    assert pickled.count(b"cfastal") == 1
    for restored in pickle.loads(pickled), copy.deepcopy(model):
        assert_array_equal(restored.predict_proba(X), model.predict_proba(X))
        with pytest.raises(ValueError, match="same order"):
            restored.predict(X.iloc[:, ::-1])


def restore(state):
    tree = PETClassifier.__new__(PETClassifier)
    tree.__setstate__(state)
    return tree


@pytest.fixture(scope="module")
def saved():
    X, y = mixed_frame(200)
    return X, pickle.dumps(PETClassifier().fit(X, y).__getstate__())


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state.pop("_stored"),
        lambda state: state.pop("classes_"),
        lambda state: state.update(classes_=np.arange(3)),
        lambda state: state.update(n_features_in_=1),
        lambda state: state.update(n_features_in_=2**60),
        lambda state: state["_stored"].update(format=4),
        lambda state: state["_stored"].update(levels={9: ["a"]}),
        lambda state: state["_stored"].update(nodes=None),
        lambda state: state["_stored"]["nodes"].pop("left"),
        lambda state: state["_stored"]["nodes"]["left"].put(0, 0),
        lambda state: state["_stored"]["nodes"]["feature"].put(0, -1),
        lambda state: state["_stored"]["nodes"]["sizes"].put(0, 3),
        lambda state: state["_stored"]["nodes"]["value_row"].fill(10**6),
        lambda state: state["_stored"]["nodes"]["values"].fill(np.nan),
    ],
)
def test_damaged_pickle_is_refused(saved, damage):
    state = pickle.loads(saved[1])
    damage(state)
    with pytest.raises(ValueError, match="pickled PETClassifier cannot be loaded"):
        restore(state)


def test_any_damaged_byte_of_a_tree_is_refused_or_harmless(saved):
    X, pickled = saved
    rng, refused = np.random.default_rng(0), 0
    for _ in range(500):
        state = pickle.loads(pickled)
        arrays = list(state["_stored"]["nodes"].values())
        raw = arrays[rng.integers(len(arrays))].ravel().view(np.uint8)
        raw[rng.integers(len(raw))] = rng.integers(256)
        try:
            with np.errstate(invalid="ignore"):  # a signalling NaN
                tree = restore(state)
        except ValueError:
            refused += 1
        else:
            assert np.isfinite(tree.predict_proba(X)).all()
    assert refused > 100


def depth_of(tree):
    nodes = tree._forest.__getstate__()
    depths = np.zeros(len(nodes["left"]), int)
    for node in np.flatnonzero(nodes["left"] >= 0):
        depths[[nodes["left"][node], nodes["right"][node]]] = depths[node] + 1
    return depths.max()


def test_very_deep_tree():
    # Each split can only peel off one heavy row.
    X, y = np.arange(6000.0)[:, None], np.arange(6000) % 2
    tree = pickle.loads(pickle.dumps(PETClassifier().fit(X, y, 100)))
    assert depth_of(tree) > 5000
    assert_array_equal(tree.predict(X), y)
    assert_allclose(tree.predict_proba([[np.nan]]), [[0.5, 0.5]])


def test_many_classes_and_levels():
    y = np.arange(1000).repeat(4)
    tree = PETClassifier().fit(y[:, None].astype(str), y)
    assert_allclose(tree.predict_proba([["7"]]), [np.where(y[::4] == 7, 5, 1) / 1004])

    codes = np.arange(70_000).repeat(2)[:, None]
    tree = PETClassifier(2, [0]).fit(codes, codes[:, 0] % 2)
    assert_array_equal(tree.predict(codes), codes[:, 0] % 2)
    assert depth_of(tree) < 20


def test_limits_on_rows_features_and_classes():
    with pytest.raises(ValueError, match=r"536,870,912 sample.*limit is 536,870,911"):
        PETClassifier().fit(np.broadcast_to(0.0, (2**29, 1)), [0])
    with pytest.raises(ValueError, match=r"16,777,217 feature.*limit is 16,777,216"):
        PETClassifier().fit(sp.csr_array((2, 2**24 + 1)), [0, 1])
    y = np.arange(2**14 + 1)
    with pytest.raises(ValueError, match=r"16,385 classes.*limit is 16,384"):
        PETClassifier().fit(y[:, None], y)
    tree = PETClassifier().fit(np.zeros((2**14, 1)), y[1:])
    assert_allclose(tree.predict_proba([[0]]), 2.0**-14)


def test_limit_on_levels(monkeypatch):
    monkeypatch.setattr(_columns, "MAX_LEVELS", 2)
    with pytest.raises(ValueError, match="3 levels; the limit is 2"):
        PETClassifier().fit([["a"], ["b"], ["c"]], [0, 1, 0])


def test_limit_on_nodes(monkeypatch):
    monkeypatch.setattr(_fit, "BASE_NODES", 800)
    rng = np.random.default_rng(0)
    X = np.where(rng.random((300, 20)) < 0.5, np.nan, rng.random((300, 20)))
    with pytest.raises(ValueError, match="limit of 20,000 nodes"):
        PETClassifier().fit(X, rng.integers(2, size=300), 1e12)


@pytest.mark.parametrize(
    ("params", "error", "cause"),
    [
        ({"min_samples_leaf": 0}, ValueError, "at least 1"),
        ({"min_samples_leaf": 0.1}, TypeError, "must be an integer"),
        ({"n_estimators": 0}, ValueError, "at least 1"),
        ({"n_jobs": 0}, ValueError, "n_jobs"),
        ({"categorical_features": "all"}, ValueError, "must be 'from_dtype'"),
        ({"categorical_features": [2]}, ValueError, "holds 2"),
        ({"categorical_features": ["a"]}, ValueError, "holds 'a'"),
        ({"categorical_features": [True, 0]}, ValueError, "holds True"),
        ({"categorical_features": [True]}, ValueError, "mask of length 1"),
    ],
)
def test_bad_parameters(params, error, cause):
    with pytest.raises(error, match=cause):
        BaggedPETClassifier(**params).fit(np.eye(2), [0, 1])
