import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastal._forest import Forest
from fastal.reference import _forest as twin
from tests.trees.forests import probes, random_nodes
from tests.trees.test_forest import hold, stumps


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("n_splits", [0, 25])
def test_pickles_and_ignores_later_changes(rng, n_splits):
    nodes = random_nodes(rng, 3, n_splits, 4, 3, shares=[0, 0.3, 1])
    nodes["left"][nodes["left"] == 9] = -1  # leaves some nodes without a parent
    X = probes(rng, nodes, 200, 0.2)
    forest = Forest(**nodes, classes=np.array(["a", "b", "c"]))
    expected = forest.reduce(X, "proba")
    assert_allclose(expected, twin.members(nodes, X).mean(axis=0))
    for name in "values", "threshold", "feature", "left":
        nodes[name][:] = 0
    for other in forest, pickle.loads(pickle.dumps(forest)):
        assert_array_equal(other.reduce(X, "proba"), expected)
        assert other.classes.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("left", [0, -1, -1], "children"),
        ("left", [2, -1, -1], "children"),
        ("left", [1, 2, -1], "children"),
        ("right", [3, -1, -1], "children"),
        ("right", [-1, -1, -1], "children"),
        ("right", [2, -1], "shape"),
        ("left", [1.0, -1, -1], "type"),
        ("feature", [1, 0, 0], "column"),
        ("feature", [-1, 0, 0], "column"),
        ("threshold", [np.nan, 0, 0], "threshold"),
        ("left_share", [1.5, 0, 0], "share"),
        ("left_share", [np.nan, 0, 0], "share"),
        ("values", [[np.nan, 1], [0, 1]], "probability"),
        ("values", [[-0.1, 1], [0, 1]], "probability"),
        ("values", np.empty((2, 0)), "shape"),
        ("value_row", [0, 0, 2], "no row"),
        ("sizes", [4], "shape"),
        ("sizes", [4, -1], "must be a tree"),
        ("sizes", [], "must be a tree"),
        ("classes", [1], "classes"),
    ],
)
def test_damaged_state_is_refused(name, value, cause):
    state = Forest(**stumps([0.0])).__getstate__() | {name: value}
    with pytest.raises(ValueError, match=cause):
        object.__new__(Forest).__setstate__(state)


@pytest.mark.filterwarnings("ignore:invalid value")  # from signalling NaNs
def test_any_damage_is_refused_or_leaves_valid_trees(rng):
    nodes = random_nodes(rng, 3, 12, 4, 3, n_leaves=5, shares=[0, 0.3, 1])
    X, forest, survivors = probes(rng, nodes, 40, 0.1), Forest(**nodes), 0
    for _ in range(600):
        state = forest.__getstate__()
        arrays = [state[name] for name in [*nodes, "value_row"] if name != "n_features"]
        raw = arrays[rng.integers(len(arrays))].reshape(-1).view(np.uint8)
        raw[rng.integers(len(raw))] ^= 1 << rng.integers(8)
        try:
            damaged = Forest(**state)
        except ValueError:
            continue
        survivors += 1
        rows = np.where(state["left"] < 0, state["value_row"], 0)
        expected = twin.members(state | {"values": state["values"][rows]}, X).mean(0)
        for method in "walk", "slice":
            assert_allclose(hold(damaged, method).reduce(X, "proba"), expected)
    assert 100 < survivors < 500
