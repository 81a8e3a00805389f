"""ACMS as its description reads, one row at a time, and pools that are hard for it."""

import numpy as np
import scipy.sparse as sp
from numpy.testing import assert_array_equal

EPSILON = 1e-4
FORMS = {
    "float32": lambda X: X.astype(np.float32),
    "float64": lambda X: X.astype(np.float64),
    "sparse": sp.csr_array,
}


def tied_pool(rng, n_rows, n_features, metric):
    """Rows full of duplicates, zeros and ties, whose similarities round nowhere."""
    if metric == "euclidean":
        return rng.integers(-2, 3, (n_rows, n_features)).astype(float)
    # Zero, one or four entries of one size give lengths that are powers of two.
    X = np.zeros((n_rows, n_features + 3))
    for row in X:
        used = rng.choice(len(row), rng.choice([0, 1, 4, 4, 4]), replace=False)
        row[used] = rng.choice([-1, 1, 1], len(used)) * 2.0 ** rng.integers(-1, 2)
    return X


def assert_same_answers(remote, local):
    """Two learners agree to the bit."""
    assert_array_equal(remote.query(7), local.query(7))
    assert_array_equal(remote.scores(), local.scores())
    for rows in (None, [], [80, 3, 80]) if hasattr(local.strategy, "spread") else ():
        ours, theirs = remote.explain(rows).to_dict(), local.explain(rows).to_dict()
        for name, column in theirs.items():
            assert_array_equal(ours[name], column)


def neighbors_of(X, row, labeled, metric):
    """The other labelled rows' (similarity, label), nearest first."""
    found = []
    for other, label in labeled.items():
        if metric == "euclidean":
            key = 1 / (1 + np.linalg.norm(X[row] - X[other]))
        else:
            lengths = np.linalg.norm(X[row]) * np.linalg.norm(X[other])
            key = X[row] @ X[other] / lengths if lengths else 0.0
        if other != row:
            found.append((key, label))
    return [(max(s, 0), label) for s, label in sorted(found, key=lambda n: -n[0])]


def vote(neighbors, n_neighbors):
    totals = {}
    for similarity, label in neighbors[:n_neighbors]:
        totals[label] = totals.get(label, 0) + similarity
    return max(totals, key=totals.get)


def measures(neighbors, predicted, k, n_labeled):
    ranks = [i + 1 for i, (_, label) in enumerate(neighbors) if label != predicted]
    like = [s for s, label in neighbors if label == predicted]
    unlike = [s for s, label in neighbors if label != predicted]
    n_unlike = sum(rank <= k for rank in ranks)
    return (
        sum((ranks + [n_labeled + 1] * k)[:k]) / k,
        (sum(like[:k]) + EPSILON) / (sum(unlike[:k]) + EPSILON),
        sum(like[: k - n_unlike]) / (sum(unlike[:n_unlike]) + EPSILON),
    )


def acms(X, labeled, metric, n_neighbors=5, max_k=15, used=(0, 1, 2)):
    """Each row's prediction, measures, thresholds, ks, confidence and rank."""
    lists = [neighbors_of(X, row, labeled, metric) for row in range(len(X))]
    predicted = [vote(found, n_neighbors) for found in lists]

    def value(row, m, k):
        return measures(lists[row], predicted[row], k, len(labeled))[m]

    settings = {}
    for label in set(labeled.values()):
        for m in used:
            options = []
            for k in range(1, min(max_k, len(labeled) - 1) + 1):
                rows = [row for row in labeled if predicted[row] == label]
                right = [value(row, m, k) for row in rows if labeled[row] == label]
                wrong = [value(row, m, k) for row in rows if labeled[row] != label]
                lowest = np.nextafter(min(right), -np.inf) if right else np.inf
                threshold = max(wrong) if wrong else lowest
                options.append((sum(v > threshold for v in right), k, threshold))
            settings[label, m] = max(options)[1:]

    ks = np.array([[settings[label, m][0] for m in used] for label in predicted])
    thresholds = np.array([[settings[p, m][1] for m in used] for p in predicted])
    values = np.array(
        [
            [value(row, m, k) for m, k in zip(used, ks[row], strict=True)]
            for row in range(len(X))
        ]
    )
    logs = np.log(values + EPSILON)
    pool = np.delete(logs, list(labeled), axis=0)
    spread = pool.std(axis=0)
    z = (logs - pool.mean(axis=0)) / np.where(spread > 1e-12, spread, np.inf)
    sure = values > thresholds
    confident = sure.any(axis=1)
    rank = np.where(confident, np.where(sure, z, -np.inf).max(axis=1), z.min(axis=1))
    return np.array(predicted), values, thresholds, ks, confident, rank
