"""The scan of rows through a forest, on the node arrays that make a ``Forest``."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def members(nodes: dict[str, Any], X: Any) -> NDArray[np.float64]:
    """Return each tree's values, of shape (trees, rows, classes)."""
    X, sizes = np.asarray(X, np.float32), np.asarray(nodes["sizes"])
    result = np.zeros((len(sizes), len(X), nodes["values"].shape[1]))
    for member, root in zip(result, np.cumsum(sizes) - sizes, strict=True):
        stack: list[Any] = [(root, np.arange(len(X)), np.ones(len(X)))]
        while stack:
            node, rows, weight = stack.pop()
            if nodes["left"][node] < 0:
                member[rows] += weight[:, None] * nodes["values"][node]
                continue
            x = X[rows, nodes["feature"][node]].astype(np.float64)
            below = x <= nodes["threshold"][node]
            share = np.where(np.isnan(x), nodes["left_share"][node], below)
            for side, part in ("left", share), ("right", 1 - share):
                if (goes := part > 0).any():
                    child = root + nodes[side][node]
                    stack.append((child, rows[goes], (weight * part)[goes]))
    return result


def reduce(probas: Any, measure: str, majority: int = 0) -> Any:
    """Return a measure for each row, adding the trees in the kernel's order."""
    k, n_rows, n_classes = probas.shape
    mean: Any = sum(probas) / k
    if measure == "proba":
        return mean
    if measure == "local_variance":
        gaps = probas - probas[0]
        total, squares = sum(gaps), sum(gaps**2)
        spread, mean = squares - total * (total / k), probas[0] + total / k
        terms = np.maximum(spread, 0) / np.where(mean > 0, mean, 1)
        return sum(np.delete(terms, majority, axis=1).T, np.zeros(n_rows))
    if measure == "kl":
        return _divergence(probas, mean).mean(axis=0)
    if measure == "vote_entropy":
        return -_divergence(np.eye(n_classes)[probas.argmax(axis=2)].mean(axis=0), 1)
    return uncertainty(mean, measure)


def uncertainty(proba: NDArray[np.float64], measure: str) -> Any:
    """Return each row's "entropy", or one less its "margin" or greatest probability."""
    if measure == "entropy":
        return -_divergence(proba, 1)
    second, best = np.sort(np.pad(proba, [(0, 0), (1, 0)]))[:, -2:].T
    return 1 - (best - second if measure == "margin" else best)


def _divergence(p: NDArray[np.float64], q: Any) -> Any:
    return (p * np.log(np.divide(p, q, out=np.ones(p.shape), where=p > 0))).sum(axis=-1)


def out_of_bag(nodes: dict[str, Any], X: Any, counts: Any, usual: Any) -> Any:
    """Return each row's mean leaf over the trees that did not see it, or ``usual``."""
    unseen = (counts == 0)[:, :, None]
    n_trees, sums = unseen.sum(axis=0), (members(nodes, X) * unseen).sum(axis=0)
    return np.where(n_trees, sums / np.maximum(n_trees, 1), usual)
