"""The scan in NumPy, on the arrays that make a Forest, and random such arrays."""

import numpy as np
from scipy.special import entr, rel_entr


def members(nodes, X):
    """Each tree's probabilities, of shape (trees, rows, classes)."""
    X = np.asarray(X, np.float32)
    sizes = np.asarray(nodes["sizes"])
    result = np.zeros((len(sizes), len(X), nodes["values"].shape[1]))
    for member, root in zip(result, np.cumsum(sizes) - sizes, strict=True):
        stack = [(root, np.arange(len(X)), np.ones(len(X)))]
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


def reduce(probas, measure, majority=0):
    k, n_rows, n_classes = probas.shape
    mean = sum(probas) / k
    if measure == "proba":
        return mean
    if measure == "local_variance":
        total, squares = sum(probas - probas[0]), sum((probas - probas[0]) ** 2)
        spread, mean = squares - total * (total / k), probas[0] + total / k
        terms = spread.clip(0) / np.where(mean > 0, mean, 1)
        return sum(np.delete(terms, majority, axis=1).T, np.zeros(n_rows))
    if measure == "kl":
        return rel_entr(probas, mean).sum(axis=2).mean(axis=0)
    if measure == "vote_entropy":
        return entr(np.eye(n_classes)[probas.argmax(axis=2)].mean(axis=0)).sum(axis=1)
    if measure == "entropy":
        return entr(mean).sum(axis=1)
    second, best = np.sort(np.pad(mean, [(0, 0), (1, 0)]))[:, -2:].T
    return 1 - (best - second if measure == "margin" else best)


def random_nodes(
    rng, n_trees, n_splits, n_features, n_classes, *, n_leaves=None, shares=(0, 1)
):
    """Trees grown by splitting random leaves. With n_leaves=0, leaves are pure."""
    size = 2 * n_splits + 1
    left = np.full((n_trees, size), -1)
    for tree in left:
        leaves = [0]
        for child, draw in zip(range(1, size, 2), rng.random(n_splits), strict=True):
            tree[leaves.pop(int(draw * len(leaves)))] = child
            leaves += [child, child + 1]
    n = left.size
    if n_leaves == 0:
        palette = np.eye(n_classes)
    else:
        palette = rng.dirichlet(np.ones(n_classes), n_leaves or n)
    return {
        "sizes": [size] * n_trees,
        "feature": rng.integers(n_features, size=n),
        "threshold": rng.normal(size=n),
        "left": left.ravel(),
        "right": left.ravel() + 1,
        "left_share": rng.choice(shares, n),
        "values": palette[
            rng.integers(len(palette), size=n) if n_leaves is not None else slice(None)
        ],
        "n_features": n_features,
    }


def probes(rng, nodes, n_rows, missing=0.0):
    """Rows of which many values sit on a node's threshold or right beside it."""
    X = rng.normal(size=(n_rows, nodes["n_features"])).astype(np.float32)
    picked = rng.integers(len(nodes["feature"]), size=X.size // 2)
    near = nodes["threshold"][picked].astype(np.float32)
    near = np.nextafter(near, near + rng.integers(-1, 2, len(near)).astype(np.float32))
    X[rng.integers(max(n_rows, 1), size=len(near)), nodes["feature"][picked]] = near
    X[rng.random(X.shape) < missing] = np.nan
    return X
