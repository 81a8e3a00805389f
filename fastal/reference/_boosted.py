"""The scan of boosted trees, in NumPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def boosted_sums(trees: Sequence[Any], bias: NDArray[Any], X: Any) -> NDArray[Any]:
    """Return each channel's bias plus its trees' leaves, of shape (channels, rows)."""
    X = np.asarray(X, np.float64)
    sums = np.repeat(bias[:, None], len(X), axis=1)
    for tree in trees:
        sums[tree.channel] += tree.value[_leaves(tree, X)].astype(bias.dtype)
    return sums


def _leaves(tree: Any, X: NDArray[np.float64]) -> NDArray[np.intp]:
    leaves = np.zeros(len(X), np.intp)
    if tree.left is None:
        for level, column in enumerate(tree.feature):
            leaves += _goes_right(tree, level, X[:, column]) << level
        return leaves
    waiting = [(0, np.arange(len(X)))]
    while waiting:
        node, rows = waiting.pop()
        if tree.left[node] < 0:
            leaves[rows] = node
        elif len(rows):
            right = _goes_right(tree, node, X[rows, tree.feature[node]]) == 1
            waiting += (tree.left[node], rows[~right]), (tree.right[node], rows[right])
    return leaves


def _goes_right(tree: Any, node: int, x: NDArray[np.float64]) -> NDArray[np.intp]:
    cuts = tree.sets.get(node, tree.threshold[node : node + 1])
    passed = np.greater.outer(x, cuts).sum(axis=1)
    return np.where(np.isnan(x), tree.nan_right[node], passed % 2)
