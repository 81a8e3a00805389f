"""Random arrays that make a Forest, and rows that probe its thresholds."""

import numpy as np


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
