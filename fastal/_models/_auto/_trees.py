"""Bags of trees on the table, and what they say of the rows that each left out."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastal._forest import Forest
from fastal._kernels import auto as kernel
from fastal._neighbors._similarity import Singles
from fastal._parallel import map_threads
from fastal._pet import PETClassifier, bootstrap_counts, fit_pet_committee
from fastal._storage._state import Plain, State
from fastal._validation import Floats

_TREES, _FEWEST_TREES = 48, 16
# Past this many labels in all trees together, there are fewer trees.
_TREE_ROWS = 200_000
# A random tree's share of the rows, the fewest that it splits, and its cuts a node.
_IN_BAG, _MIN_SPLIT, _MOST_TRIED = 0.75, 3, 16
_NODES = "sizes feature threshold left right left_share value_row values"


def _tree_count(n_rows: int) -> int:
    return min(_TREES, max(_FEWEST_TREES, _TREE_ROWS // n_rows))


def forest_state(forest: Forest) -> Plain:
    """Return the arrays of trees that read float32 rows."""
    arrays = forest.__getstate__()
    return {name: arrays[name] for name in _NODES.split()}


def forest_from_state(state: State, width: int, n_outputs: int) -> Forest:
    """Return those trees again. ``Forest`` checks the arrays."""
    nodes = {name: state.value(name, np.ndarray | dict) for name in _NODES.split()}
    forest = Forest(**nodes, n_features=width)
    state.require(forest.n_classes == n_outputs, "values")
    return forest


def pet_bag(
    X: Singles, codes: NDArray[np.intp], rng: np.random.Generator, n_threads: int
) -> tuple[Forest, Floats]:
    """Return bagged PETs, and each row's probabilities by those that did not see it."""
    n_classes = int(codes.max()) + 1
    counts = bootstrap_counts(rng, _tree_count(len(X)), len(X))
    pet = PETClassifier(min_samples_leaf=1, categorical_features=None)
    forest = fit_pet_committee(pet, X, codes, n_classes, counts, n_threads)
    usual = np.bincount(codes) / len(codes)
    nodes = forest.__getstate__() | {"values": forest.leaf_values()}
    return forest, _out_of_bag(X, counts, nodes, usual)


class RandomTrees:
    """Extremely randomised regression trees, each on most of the rows."""

    def __init__(
        self, X: Singles, targets: Floats, rng: np.random.Generator, n_threads: int
    ) -> None:
        counts = (rng.random((_tree_count(len(X)), len(X))) < _IN_BAG).astype(np.int32)
        counts[~counts.any(axis=1)] = 1
        self._low, self._span = targets.min(), np.ptp(targets) or 1.0
        shares = (targets - self._low) / self._span
        seeds = rng.integers(2**63, size=len(counts))
        nodes = grow_random(X, shares, counts, seeds, n_threads)
        # With its square beside each value, one scan gives the mean and the variance.
        nodes["values"] = nodes["values"].clip(0, 1) ** [1, 2]
        self._forest = Forest(**nodes, n_features=X.shape[1])
        usual = np.array([shares.mean(), np.square(shares).mean()])
        self.held_out = self._moments(_out_of_bag(X, counts, nodes, usual))

    def __call__(self, X: Singles) -> tuple[Floats, Floats]:
        """Return the trees' mean and variance."""
        return self._moments(self._forest.reduce(X, "proba"))

    def to_state(self) -> Plain:
        bounds = {"low": float(self._low), "span": float(self._span)}
        return bounds | {"trees": forest_state(self._forest)}

    @classmethod
    def from_state(cls, state: State, width: int) -> Self:
        """Return trees that answer as before, but have no held-out values."""
        self = cls.__new__(cls)
        self._low, self._span = state.number("low"), state.number("span")
        self._forest = forest_from_state(state.part("trees"), width, 2)
        return self

    def _moments(self, means: Floats) -> tuple[Floats, Floats]:
        variance = (means[:, 1] - means[:, 0] ** 2).clip(0)
        return self._low + self._span * means[:, 0], self._span**2 * variance


def grow_random(
    X: Singles,
    targets: Floats,
    counts: NDArray[np.int32],
    seeds: NDArray[np.int64],
    n_threads: int,
) -> dict[str, Any]:
    """Return a ``Forest``'s node arrays, with a tree for each row of ``counts``."""
    columns = np.ascontiguousarray(X.T)
    n_tried = max(_MOST_TRIED, X.shape[1] // 4)

    def grow(index: int) -> tuple[NDArray[np.int64], Floats]:
        rows = np.arange(len(X), dtype=np.int32).repeat(counts[index])
        room = 2 * len(rows)
        links, numbers = np.empty((3, room), np.int64), np.empty((2, room))
        work = np.empty(2 * room + X.shape[1], np.int32), np.empty(room)
        settings = n_tried, _MIN_SPLIT, int(seeds[index])
        n = kernel.grow_random(columns, targets, rows, *settings, links, numbers, *work)
        return links[:, :n], numbers[:, :n]

    trees = map_threads(grow, range(len(counts)), n_threads)
    feature, left, right = np.hstack([links for links, _ in trees])
    threshold, value = np.hstack([numbers for _, numbers in trees])
    return {
        "sizes": np.array([links.shape[1] for links, _ in trees], np.int64),
        "feature": feature,
        "threshold": threshold,
        "left": left,
        "right": right,
        "left_share": np.ones(len(left)),
        "value_row": np.arange(len(left), dtype=np.int64),
        "values": value[:, None],
    }


def _out_of_bag(
    X: Singles, counts: NDArray[np.int32], nodes: dict[str, Any], usual: Floats
) -> Floats:
    """Return each row's mean leaf over the trees that did not see it, or ``usual``."""
    types = dict.fromkeys(["sizes", "feature", "left", "right", "value_row"], "i8")
    types |= {"threshold": "f8", "values": "f8"}
    arrays = {name: np.ascontiguousarray(nodes[name], types[name]) for name in types}
    sums = np.zeros((len(X), len(usual)))
    kernel.add_out_of_bag(np.ascontiguousarray(X.T), counts, sums=sums, **arrays)
    n_trees = np.count_nonzero(counts == 0, axis=0)[:, None]
    return np.where(n_trees, sums / np.maximum(n_trees, 1), usual)
