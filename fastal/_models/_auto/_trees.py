"""Bags of trees on the table, and what they say of the rows that each left out."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._forest import Forest
from fastal._kernels import auto as kernel
from fastal._neighbors._similarity import Singles
from fastal._parallel import map_threads
from fastal._pet import PETClassifier, bootstrap_counts, fit_pet_committee
from fastal._storage._state import Plain, State
from fastal._validation import Floats

_TREES, _FEWEST_TREES = 48, 16
# Past this many labels, the number of trees falls with their square root.
_TREE_ROWS = 800
# A random tree's share of the rows, the fewest that it splits, and its cuts a node.
_IN_BAG, _MIN_SPLIT, _MOST_TRIED = 0.75, 3, 16
# The most numbers in all of a bag's leaves. Past that, leaves hold more rows.
_LEAF_CELLS = 4_000_000
# A leaf's mean is drawn towards that of all rows, as if by so many more.
_SMOOTHING = 0.3
_NODES = "sizes feature threshold left right left_share value_row values"


def _tree_count(n_rows: int) -> int:
    return min(_TREES, max(_FEWEST_TREES, int(_TREES * (_TREE_ROWS / n_rows) ** 0.5)))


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


class Bag:
    """Trees whose leaves hold the mean targets of their rows: classes or tags."""

    def __init__(self, forest: Forest, held_out: Floats) -> None:
        self._forest, self.held_out = forest, held_out

    @classmethod
    def of_best_cuts(
        cls, X: Singles, targets: Floats, mass: Floats, rng: np.random.Generator
    ) -> Self:
        """Return bagged PETs, which find sharp thresholds."""
        n_trees = _tree_count(len(X))
        if np.ptp(mass):
            counts = rng.multinomial(len(X), _chances(mass, n_trees, rng)).astype("i4")
        else:
            counts = bootstrap_counts(rng, n_trees, len(X))
        keys = targets @ rng.random(int(targets.shape[1]))
        _, codes = np.unique(keys, return_inverse=True)
        n_kinds = int(codes.max()) + 1
        fewest = _leaf_rows(counts, max(n_kinds, targets.shape[1]))
        pet = PETClassifier(min_samples_leaf=fewest, categorical_features=None)
        forest = fit_pet_committee(pet, X, codes, n_kinds, counts, 1)
        return cls._filled(forest.__getstate__(), X, targets, counts)

    @classmethod
    def of_random_cuts(
        cls, X: Singles, targets: Floats, mass: Floats, rng: np.random.Generator
    ) -> Self:
        """Return random trees, each grown on its own mixture of the targets."""
        counts = _most_rows(mass, rng)
        mixtures = rng.normal(size=(len(counts), targets.shape[1])) @ targets.T
        seeds = rng.integers(2**63, size=len(counts))
        fewest = max(_MIN_SPLIT, 3 * _leaf_rows(counts, targets.shape[1]) - 1)
        # Beside trees of the best cuts, these add more by being more random.
        nodes = grow_random(
            X, mixtures, counts, seeds, 1, fewest, most_tried=_MOST_TRIED // 2
        )
        return cls._filled(nodes, X, targets, counts)

    @classmethod
    def _filled(
        cls, nodes: Plain, X: Singles, targets: Floats, counts: NDArray[np.int32]
    ) -> Self:
        nodes = {name: nodes[name] for name in _NODES.split()}
        is_leaf = nodes["left"] < 0
        nodes["value_row"] = (is_leaf.cumsum() - 1).clip(0)
        leaves, n_leaves = _leaves_reached(X, nodes), int(is_leaf.sum())

        def by_row(weights: NDArray[Any]) -> Any:
            starts = np.arange(0, leaves.size + 1, len(leaves))
            parts = weights.T.astype(float).ravel(), leaves.T.ravel(), starts
            return sp.csr_array(parts, (len(X), n_leaves))

        usual, taught = targets.mean(axis=0), by_row(counts).T
        values = taught @ targets + _SMOOTHING * usual
        values /= (taught @ np.ones(len(X)) + _SMOOTHING)[:, None]
        n_unseen = np.count_nonzero(counts == 0, axis=0)[:, None]
        means = by_row(counts == 0) @ values / np.maximum(n_unseen, 1)
        nodes["values"] = values.clip(0, 1, out=values)
        forest = Forest(**nodes, n_features=X.shape[1])
        return cls(forest, np.where(n_unseen, means, usual))

    def __call__(self, X: Singles) -> Floats:
        return self._forest.reduce(X, "proba")

    def to_state(self) -> Plain:
        return forest_state(self._forest)

    @classmethod
    def from_state(cls, state: State, width: int, n_outputs: int) -> Self:
        """Return trees that answer as before, but have no held-out values."""
        return cls(forest_from_state(state, width, n_outputs), np.empty((0, n_outputs)))


def _leaf_rows(counts: NDArray[np.int32], n_outputs: int) -> int:
    return 1 + int(np.count_nonzero(counts)) * n_outputs // _LEAF_CELLS


def _chances(mass: Floats, n_trees: int, rng: np.random.Generator) -> Floats:
    """Return each row's share of each tree. Even a heavy row is left out of some."""
    is_in = rng.random((n_trees, len(mass))) < _IN_BAG
    is_in[~is_in.any(axis=1)] = True
    chances: Floats = is_in * mass / (is_in @ mass)[:, None]
    return chances


def _most_rows(mass: Floats, rng: np.random.Generator) -> NDArray[np.int32]:
    """Return how often each tree has each row: most of them, by their mass."""
    shape = _tree_count(len(mass)), len(mass)
    counts = (mass + rng.random(shape)).astype(np.int32) * (rng.random(shape) < _IN_BAG)
    counts[~counts.any(axis=1)] = 1
    return counts


class RandomTrees:
    """Extremely randomised regression trees, each on most of the rows."""

    def __init__(
        self,
        X: Singles,
        targets: Floats,
        mass: Floats,
        rng: np.random.Generator,
        n_threads: int = 1,
        *,
        sharp: bool = False,
    ) -> None:
        counts = _most_rows(mass, rng)
        self._low: float = targets.min()
        self._span: float = np.ptp(targets) or 1.0
        shares = (targets - self._low) / self._span
        seeds = rng.integers(2**63, size=len(counts))
        nodes = grow_random(X, shares, counts, seeds, n_threads, sharp=sharp)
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
    min_split: int = _MIN_SPLIT,
    *,
    most_tried: int = _MOST_TRIED,
    sharp: bool = False,
) -> dict[str, Any]:
    """Return a ``Forest``'s node arrays, with a tree for each row of ``counts``.

    The targets are the same for all trees, or a row for each. With ``sharp``, cuts
    are not drawn: bins choose a node's column, which is then cut at its best place.
    """
    columns = np.ascontiguousarray(X.T)
    n_tried = max(most_tried, X.shape[1] // 4)

    def grow(index: int) -> tuple[NDArray[np.int64], Floats]:
        rows = np.arange(len(X), dtype=np.int32).repeat(counts[index])
        room = 2 * len(rows)
        links, numbers = np.empty((3, room), np.int64), np.empty((2, room))
        work = np.empty(2 * room + X.shape[1], np.int32)
        scratch = np.empty(3 * len(rows))
        own = targets[index] if targets.ndim == 2 else targets
        settings = n_tried, min_split, int(seeds[index])
        n = kernel.grow_random(
            columns, own, rows, *settings, links, numbers, work, scratch, sharp
        )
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


def _leaves_reached(X: Singles, nodes: Plain) -> NDArray[np.intp]:
    """Return, for each tree and row, the ``value_row`` of the row's leaf."""
    names = "feature", "threshold", "left", "right", "value_row"
    types = dict.fromkeys(names, "i8") | {"threshold": "f8"}
    arrays = {name: np.ascontiguousarray(nodes[name], types[name]) for name in names}
    sizes, columns = np.array(nodes["sizes"], "i8"), np.ascontiguousarray(X.T)
    # With no row in its bag and its own number in each leaf, a tree tells just that.
    numbers, nobody = np.arange(sizes.sum() * 1.0)[:, None], np.zeros((1, len(X)), "i4")
    leaves = np.zeros((len(sizes), len(X), 1))
    for at, stop in enumerate(sizes.cumsum()):
        tree = {k: array[stop - sizes[at] : stop] for k, array in arrays.items()}
        size = sizes[at : at + 1]
        kernel.add_out_of_bag(
            columns, nobody, size, values=numbers, sums=leaves[at], **tree
        )
    return leaves[:, :, 0].astype(np.intp)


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
