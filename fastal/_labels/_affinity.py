"""Which of two orders of labels suits a pool: like rows tend to have like labels."""

from typing import Any

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from fastal._data import Pool, spread
from fastal._features import plain_geometry
from fastal._validation import Floats

_ROWS, _NEIGHBORS = 600, 3
# Standard deviations above chance. A wrong order passes this once in some thousands.
_CLEAR = 3.5


def fit_better_as_they_are(pool: Pool, given: Any, aligned: Any) -> bool:
    """Say whether pandas labels clearly suit the rows better than once aligned."""
    evidence = _evidence(pool, given)
    return evidence > _CLEAR and evidence > _evidence(pool, aligned)


def _evidence(pool: Pool, labels: Any) -> float:
    """Return how far neighbours' labels agree beyond chance, in standard deviations."""
    column = labels.iloc[:, 0] if labels.ndim == 2 else labels
    known = np.flatnonzero(column.notna())
    rows = known[spread(len(known), _ROWS)].astype(np.int64)
    if (
        len(rows) <= 2 * _NEIGHBORS
        or (points := plain_geometry(pool.take(rows))) is None
    ):
        return 0.0
    column = column.iloc[rows]
    if column.dtype.kind in "iuf" and column.nunique() > len(rows) / 4:
        column = column.rank(pct=True) // 0.26  # Amounts agree by their quarter.
    codes = column.map(repr).factorize()[0]
    distances = euclidean_distances(points)
    np.fill_diagonal(distances, np.inf)
    # Among equally near rows, the first would be those that sorted data puts together.
    distances += np.random.default_rng(0).random(distances.shape) * 1e-5
    nearest = distances.argsort(axis=1)[:, :_NEIGHBORS]
    rng = np.random.default_rng(0)
    orders = [codes, *(rng.permutation(codes) for _ in range(100))]
    agreed: Floats = np.array([(c[nearest] == c[:, None]).mean() for c in orders])
    return float((agreed[0] - agreed[1:].mean()) / (agreed[1:].std() or 1))
