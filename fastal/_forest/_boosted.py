"""Boosted trees, and the scan that adds up their leaves."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastal._forest._rows import refusal
from fastal._kernels import forest as kernel
from fastal._kernels import isa
from fastal._validation import Floats

MAX_LEAVES = 2**16
MAX_TESTS = 2**24 - 1

# These mirror src/forest/boost.h.
_LINE, _SPARE_LEAVES, _SPARE_LIMITS = 8, 128, 256


class Tree(NamedTuple):
    """One tree, as arrays with an entry for each node and the root first.

    A symmetric tree asks one question on each level. It has no ``left`` or ``right``,
    an entry for each level, and a value for each leaf. Level i gives bit i of a leaf.
    """

    #: Which of the model's sums the tree adds to.
    channel: int
    feature: NDArray[Any]
    #: A row goes right if its value is above this.
    threshold: NDArray[Any]
    nan_right: NDArray[Any]
    value: NDArray[Any]
    #: A negative ``left`` marks a leaf.
    left: NDArray[Any] | None = None
    right: NDArray[Any] | None = None
    #: At these nodes a row goes right if it is above an odd number of the thresholds
    #: given. That states any set of values, such as some categories.
    sets: Mapping[int, Floats] = {}


class BoostedTrees:
    """Immutable trees whose leaves are added, in order, to a bias for each channel.

    The sums have the dtype of ``bias``, which is float32 or float64.
    """

    def __init__(self, trees: Sequence[Tree], bias: NDArray[Any]) -> None:
        self.trees, self.bias = list(trees), np.array(bias)
        trees = sorted(trees, key=lambda tree: tree.channel)
        nodes = _Nodes(trees)
        self.n_splits = len(nodes.splits)
        feature = nodes.join("feature", np.int64)[nodes.splits]
        threshold = nodes.join("threshold", np.float64)[nodes.splits]
        sets, set_of = nodes.distinct_sets()
        plain = set_of < 0
        sizes = np.array([len(cuts) for _, cuts in sets], np.int64)
        self.columns, cuts, tests = _rank(
            np.concatenate(
                [feature[plain], np.repeat([column for column, _ in sets], sizes)]
            ).astype(np.int64),
            np.concatenate([threshold[plain], *(cuts for _, cuts in sets)]),
        )
        n_plain = np.count_nonzero(plain)
        splits = np.empty((self.n_splits, 4), np.uint32)
        splits[plain, :2] = tests[:n_plain]
        splits[~plain, 0] = _LINE * cuts.n_lines
        splits[~plain, 1] = _LINE * (cuts.n_lines + 2 + set_of[~plain])
        splits[:, 2] = _LINE * nodes.source
        nan_right = nodes.join("nan_right", bool)[nodes.splits]
        splits[:, 3] = _LINE * nan_right * (self.columns.searchsorted(feature) + 1)

        leaves = np.concatenate([nodes.leaves, np.zeros(_SPARE_LEAVES)])
        leaves = leaves.astype(self.bias.dtype)
        if not np.isfinite(leaves).all() or not np.isfinite(self.bias).all():
            raise ValueError("a leaf is not a finite number")
        bits = leaves.view(f"u{leaves.itemsize}").astype(np.uint64)
        channels = [tree.channel for tree in trees]
        self._handle = kernel.Boosted(
            cuts,
            tests[n_plain:].copy(),
            sizes.cumsum(),
            splits,
            nodes.stages,
            np.searchsorted(channels, np.arange(len(bias)), "right").astype(np.int64),
            self.bias,
            leaves,
            np.array([bits, bits >> 32]).astype(np.uint32),
            nodes.most_leaves,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return BoostedTrees, (self.trees, self.bias)

    def sums(
        self,
        rows: kernel.Rows,
        n_rows: int,
        columns: NDArray[np.int64],
        *,
        refused: int = 0,
        is_exact: bool = True,
        absent_is_nan: bool = False,
    ) -> NDArray[Any]:
        """Return an array of shape (channels, rows).

        ``columns`` says where ``self.columns`` stand in dense rows. Doubles are rounded
        to float32 first, unless ``is_exact``.
        """
        out = np.empty((len(self.bias), n_rows), self.bias.dtype)
        scratch = np.empty(self._handle.scratch_bytes(rows), np.uint8)
        options = refused, is_exact, absent_is_nan
        if seen := self._handle.scan(isa(), rows, columns, *options, scratch, out):
            raise refusal(seen)
        return out


class _Nodes:
    """The nodes of all trees end to end, and the order in which the scan takes them."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        self._trees = trees
        sizes = np.array([len(tree.feature) for tree in trees], np.int64)
        self._roots, self._n = sizes.cumsum() - sizes, int(sizes.sum())
        owner = np.repeat(np.arange(len(trees)), sizes)
        symmetric = np.array([tree.left is None for tree in trees])
        left = self.join("left", np.int64)
        right = self.join("right", np.int64) + self._roots[owner]
        inner, left = left >= 0, left + self._roots[owner]

        # Level by level, so that no split waits for the one just before it.
        levels, reached = [np.flatnonzero(symmetric[owner])], self._roots[~symmetric]
        unseen = self._n
        while len(reached):
            if (unseen := unseen - len(reached)) < 0:
                raise ValueError("a node has two parents")
            levels.append(parents := reached[inner[reached]])
            reached = np.concatenate([left[parents], right[parents]])
        splits = np.concatenate(levels)
        self.splits = splits[owner[splits].argsort(kind="stable")]
        n_splits = np.bincount(owner[splits], minlength=len(trees))
        n_leaves = np.where(symmetric, 1 << n_splits.clip(max=62), n_splits + 1)
        self.most_leaves = int(n_leaves.max())
        if self.most_leaves > MAX_LEAVES:
            raise ValueError(f"a tree has over {MAX_LEAVES:,} leaves")
        first_split = n_splits.cumsum() - n_splits
        first_leaf = n_leaves.cumsum() - n_leaves
        self.stages = np.stack(
            [first_split, n_splits, first_leaf, symmetric], axis=1, dtype=np.int64
        )

        number, line = np.zeros((2, self._n), np.int64)
        number[self.splits] = np.arange(len(splits)) - first_split.repeat(n_splits)
        ends = [self._roots[~symmetric]]
        for parents in levels[1:]:
            line[left[parents]], line[right[parents]] = (
                line[parents],
                number[parents] + 1,
            )
            ends += [left[parents], right[parents]]
        self.source = line[self.splits]

        # Each leaf's place among the values of all trees.
        n_values = np.array([len(tree.value) for tree in trees])
        first_value = n_values.cumsum() - n_values
        places = np.arange(n_leaves.sum()) + (first_value - first_leaf).repeat(n_leaves)
        leaves = np.concatenate(ends)
        leaves = leaves[~inner[leaves]]
        places[first_leaf[owner[leaves]] + line[leaves]] = (
            leaves + (first_value - self._roots)[owner[leaves]]
        )
        self.leaves = np.concatenate([tree.value for tree in trees])[places]

    def join(self, name: str, dtype: Any) -> NDArray[Any]:
        """Return one field for all nodes. Symmetric trees' children mean nothing."""
        parts = [getattr(tree, name) for tree in self._trees]
        parts = [
            tree.feature if part is None else part
            for part, tree in zip(parts, self._trees, strict=True)
        ]
        return np.concatenate(parts, dtype=dtype, casting="unsafe")

    def distinct_sets(self) -> tuple[list[tuple[int, Floats]], NDArray[np.int64]]:
        """Return each set's column and thresholds, and each split's set or -1."""
        keys = {
            root + node: (max(len(cuts), 1), int(tree.feature[node]), _bytes(cuts))
            for root, tree in zip(self._roots.tolist(), self._trees, strict=True)
            for node, cuts in tree.sets.items()
        }
        # With sets of one size together, the CPU foresees where each ends.
        numbers = {key: i for i, key in enumerate(sorted(set(keys.values())))}
        set_of = np.full(self._n, -1, np.int64)
        set_of[list(keys)] = [numbers[key] for key in keys.values()]
        sets = [(column, np.frombuffer(cuts)) for _, column, cuts in numbers]
        return sets, set_of[self.splits]


def _bytes(cuts: Floats) -> bytes:
    """Return a set as a key. An empty one gets a threshold that no value is above."""
    return np.asarray(cuts if len(cuts) else [np.inf], np.float64).tobytes()


def _rank(
    feature: NDArray[np.int64], threshold: Floats
) -> tuple[NDArray[np.int64], kernel.Cuts, NDArray[np.uint32]]:
    """Return the columns in use, their distinct thresholds, and each test's masks."""
    if len(feature) > MAX_TESTS:
        raise ValueError(f"it has over {MAX_TESTS:,} thresholds")
    if np.isnan(threshold).any():
        raise ValueError("a threshold is NaN")
    if not len(feature):
        columns, cuts, tests = _rank(np.zeros(1, np.int64), np.array([np.inf]))
        return columns, cuts, tests[:0]
    order = np.lexsort([threshold, feature])
    feature, threshold = feature[order], threshold[order]
    is_new = np.ones(len(order), bool)
    is_new[1:] = (feature[1:] != feature[:-1]) | (threshold[1:] != threshold[:-1])
    exact = threshold[is_new]
    columns, starts = np.unique(feature[is_new], return_index=True)
    starts = np.append(starts, len(exact)).astype(np.int64)

    with np.errstate(over="ignore", under="ignore"):
        rounded = exact.astype(np.float32)
        np.nextafter(rounded, -np.inf, out=rounded, where=rounded > exact)
        above = np.nextafter(rounded, np.inf)
    # A column of n thresholds has n + 1 ranks. NaN, at either end, casts no doubt.
    limits = np.full((2, len(exact) + len(columns) + _SPARE_LIMITS), np.nan, np.float32)
    ranks = np.arange(len(exact)) + np.arange(len(columns)).repeat(np.diff(starts))
    limits[0, ranks + 1], limits[1, ranks] = above, rounded

    distinct = np.empty((len(exact), 2), np.uint32)
    cuts = kernel.Cuts(starts, exact, rounded, np.append(limits, limits.T), distinct)
    tests = np.empty((len(order), 2), np.uint32)
    tests[order] = distinct[is_new.cumsum() - 1]
    return columns, cuts, tests
