"""ACMS's scores, and the search for neighbours, with nothing kept between calls."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal.reference._neighbors import EPSILON, NeighborCache, _top


def nearest(X: Any, rows: NDArray[Any], count: int, metric: str = "cosine") -> Any:
    """Return each row's nearest others among ``rows``, as indices into ``rows``."""
    blocks = _taught(X, rows, rows, metric)._blocks()
    return np.concatenate([_top(keys, count)[1] for keys in blocks])


def acms_scores(
    X: Any, rows: NDArray[Any], labels: NDArray[Any], metric: str = "cosine"
) -> NDArray[np.float64]:
    """Return a default ACMS's scores, given two classes or more and no blank row."""
    classes, codes = np.unique(labels, return_inverse=True)
    ks, thresholds = _calibrate(X[rows], codes, len(classes), metric)
    cache = _taught(X, rows, codes, metric)
    predicted = cache.predict()
    values = np.empty((len(predicted), 3))
    for k in np.unique(ks):
        np.copyto(values, cache.confidence(k), where=ks[predicted] == k)

    logs = np.log(values + EPSILON)
    unlabeled = np.delete(logs, rows, axis=0)
    spread = unlabeled.std(axis=0)
    z = (logs - unlabeled.mean(axis=0)) / np.where(spread > 1e-12, spread, np.inf)
    sure = values > thresholds[predicted]
    confident = sure.any(axis=1)
    rank = np.where(confident, np.where(sure, z, -np.inf).max(axis=1), z.min(axis=1))
    scores = np.where(confident, 0.5, 1.5) - 0.5 * rank / (1 + abs(rank))
    scores[rows] = np.nan
    return scores


def _taught(X: Any, rows: Any, labels: Any, metric: str) -> NeighborCache:
    cache = NeighborCache(X, metric=metric)
    cache.add(rows, labels)
    return cache


def _calibrate(labeled: Any, codes: Any, n_classes: int, metric: str) -> Any:
    """Return the k and the threshold of each class and measure, by leaving one out."""
    cache = _taught(labeled, np.arange(len(codes)), codes, metric)
    predicted, max_k = cache.predict(), min(15, len(codes) - 1)
    table = np.array([cache.confidence(k) for k in range(1, max_k + 1)])
    ks, thresholds = np.empty((n_classes, 3), int), np.empty((n_classes, 3))
    for code in range(n_classes):
        right = table[:, (predicted == code) & (codes == code)]
        wrong = table[:, (predicted == code) & (codes != code)]
        if wrong.size:
            options = wrong.max(axis=1)
        else:
            options = np.nextafter(right.min(axis=1, initial=np.inf), -np.inf)
        n_above = (right > options[:, None]).sum(axis=1)
        ks[code] = max_k - n_above[::-1].argmax(axis=0)
        thresholds[code] = options[ks[code] - 1, range(3)]
    return ks, thresholds
