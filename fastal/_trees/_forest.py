"""Binary trees as plain arrays, and the scan that takes rows through them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from scipy.special import entr, rel_entr

from fastal._validation import Floats, check_choice

UNCERTAINTIES = ("least_confident", "margin", "entropy")
MEASURES = ("proba", *UNCERTAINTIES, "local_variance", "kl", "vote_entropy")


class Forest:
    """Immutable binary trees that reduce rows to a probability or a score.

    The node arrays hold all trees end to end, each with its root first.

    Parameters
    ----------
    sizes : int array of shape (n_trees,)
        The number of nodes in each tree.
    feature : int array of shape (n_nodes,)
        The column that a node tests.
    threshold : float array of shape (n_nodes,)
        A row goes left if its value, cast to float32, is at most this.
    left, right : int arrays of shape (n_nodes,)
        A node's children, counted from its own tree's root and standing after it.
        No node has two parents. A negative ``left`` marks a leaf.
    left_share : float array of shape (n_nodes,)
        The part of a row that goes left if its value is NaN; the rest goes right.
    values : float array of shape (n_nodes, n_classes)
        Class probabilities. Only the leaves' are read, and only these of a leaf.
    n_features : int
        The number of columns.
    prepare : callable, optional
        Turns a run of the user's rows into what the nodes index: a 2-D array of
        numbers in any layout, a sparse matrix, or a list of 1-D arrays, one for each
        column. It is pickled with the forest and may be called from several threads.
    classes : array of shape (n_classes,), optional
        The label of each column of ``values``.
    allow_nan : bool, default=True
        Whether rows may hold NaN. Infinity is always refused.
    """

    def __init__(
        self,
        *,
        sizes: ArrayLike,
        feature: ArrayLike,
        threshold: ArrayLike,
        left: ArrayLike,
        right: ArrayLike,
        left_share: ArrayLike,
        values: ArrayLike,
        n_features: int,
        prepare: Callable[[Any], Any] | None = None,
        classes: NDArray[Any] | None = None,
        allow_nan: bool = True,
    ) -> None:
        nodes = sizes, feature, threshold, left, right, left_share
        self._nodes = [np.array(array) for array in nodes]
        self._values = np.array(values, np.float64)
        self.n_trees, self.n_classes = len(self._nodes[0]), self._values.shape[1]
        self.n_features, self.prepare = n_features, prepare
        self.classes = np.arange(self.n_classes) if classes is None else classes
        self.allow_nan = allow_nan

    def with_values(self, function: Callable[[Floats], Floats]) -> "Forest":
        """Return these trees with ``function`` applied to the leaves' probabilities.

        It maps an ``(n_leaves, n_classes)`` array to one with as many rows.
        """
        other = object.__new__(Forest)
        vars(other).update(vars(self))
        other._values = function(self._values.copy())
        other.n_classes = other._values.shape[1]
        return other

    def reduce(
        self, X: Any, measure: str, *, majority: int = 0, n_threads: int = 1
    ) -> Floats:
        """Return one of ``MEASURES`` for each row: a vector, or a matrix for "proba".

        ``majority`` is the column that "local_variance" leaves out.
        """
        check_choice(measure, "measure", MEASURES)
        X = X if self.prepare is None else self.prepare(X)
        X = np.column_stack(X) if isinstance(X, list) else X
        X = np.asarray(X.toarray() if sp.issparse(X) else X, np.float32)
        if X.ndim != 2 or X.shape[1] != self.n_features:
            raise ValueError(f"X must have {self.n_features} features, got {X.shape}.")
        if np.isinf(X).any():
            raise ValueError(
                "Input X contains infinity or a value too large for dtype('float32')."
            )
        if not self.allow_nan and np.isnan(X).any():
            raise ValueError("Input X contains NaN, which this model does not accept.")
        members = self._members(X)
        k, mean = self.n_trees, members.cumsum(axis=0)[-1] / self.n_trees
        if measure == "proba":
            return mean
        if measure == "local_variance":
            total = sum(members - members[0])
            spread = sum((members - members[0]) ** 2) - total * (total / k)
            mean = members[0] + total / k
            terms = np.maximum(spread, 0) / np.where(mean > 0, mean, 1)
            return sum(np.delete(terms, majority, axis=1).T, np.zeros(len(X)))
        if measure == "kl":
            kl = np.maximum(rel_entr(members, mean).sum(axis=2).mean(axis=0), 0)
            return np.where((members == members[0]).all(axis=(0, 2)), 0, kl)
        if measure == "vote_entropy":
            votes = np.eye(self.n_classes)[members.argmax(axis=2)]
            return uncertainty(votes.mean(axis=0), "entropy")
        return uncertainty(mean, measure)

    def _members(self, X: NDArray[np.float32]) -> Any:
        sizes, feature, threshold, left, right, left_share = self._nodes
        members = np.zeros((self.n_trees, len(X), self.n_classes))
        for member, root in zip(members, np.cumsum(sizes) - sizes, strict=True):
            stack = [(root, np.arange(len(X)), np.ones(len(X)))]
            while stack:
                node, rows, weight = stack.pop()
                if left[node] < 0:
                    member[rows] += weight[:, None] * self._values[node]
                    continue
                x = X[rows, feature[node]].astype(np.float64)
                share = np.where(np.isnan(x), left_share[node], x <= threshold[node])
                for child, part in (right[node], 1 - share), (left[node], share):
                    if (goes := part > 0).any():
                        stack.append((root + child, rows[goes], (weight * part)[goes]))
        return members


def uncertainty(proba: Floats, measure: str) -> Floats:
    """Return one of ``UNCERTAINTIES`` for each row of class probabilities."""
    check_choice(measure, "measure", UNCERTAINTIES)
    if measure == "entropy":
        return entr(proba).sum(axis=1)
    ranked = np.sort(np.pad(proba, [(0, 0), (1, 0)]), axis=1)
    return 1 - (ranked[:, -1] - ranked[:, -2] if measure == "margin" else ranked[:, -1])
