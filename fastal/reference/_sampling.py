"""Twins of ``local_variance`` and ``weighted_sample``."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def local_variance(
    probas: ArrayLike, *, majority: int | None = None, n_jobs: int | None = -1
) -> NDArray[np.float64]:
    """Score rows by how much a committee's probabilities vary.

    Parameters
    ----------
    probas, majority, n_jobs
        As for ``fastal.local_variance``; ``n_jobs`` is ignored.

    Returns
    -------
    ndarray of shape (n,)
    """
    p = np.asarray(probas, dtype=np.float64)
    if majority is not None:
        p = np.delete(p, majority, axis=2)
    mean = p.mean(axis=0)
    # Measured from one member, a committee that agrees has a spread of exactly 0.
    spread = len(p) * (p - p[0]).var(axis=0)
    terms = np.divide(spread, mean, out=np.zeros_like(mean), where=mean > 0)
    return terms if majority is None else terms.sum(axis=1)


def weighted_sample(
    weights: ArrayLike, size: int, *, random_state: Any = None, n_jobs: int | None = -1
) -> NDArray[np.int64]:
    """Draw positions without replacement: those with the least variate over weight.

    Parameters
    ----------
    weights, size, random_state, n_jobs
        As for ``fastal.weighted_sample``; ``n_jobs`` is ignored.

    Returns
    -------
    ndarray of int64, shape (size,)
        The same positions as the kernel's, for the same seed.
    """
    w = np.asarray(weights, dtype=np.float64)
    variates = _variates(_seed(random_state), 0, len(w))
    with np.errstate(divide="ignore"):
        keys = np.log(variates) - np.log(w)
    worst = np.partition(keys, size - 1)[size - 1] if size else -np.inf
    rows = np.flatnonzero(keys <= worst)
    return rows[np.lexsort((variates[rows], keys[rows]))[:size]].astype(np.int64)


def _seed(random_state: Any) -> int:
    if random_state is None:
        random_state = np.random.default_rng()
    if hasattr(random_state, "bytes"):
        return int.from_bytes(random_state.bytes(8), "little")
    if random_state >= 2**64:
        return int(np.random.SeedSequence(random_state).generate_state(1, np.uint64)[0])
    return int(random_state)


def _hash(stream: Any, counters: ArrayLike) -> NDArray[np.uint64]:
    h = np.array(counters, np.uint64, ndmin=1) * np.uint64(0x9E3779B97F4A7C15)
    h += np.uint64(stream)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        h ^= h >> np.uint64(shift)
        h *= np.uint64(factor)
    h ^= h >> np.uint64(31)
    return h


def _variates(seed: int, round_number: int, n: int) -> NDArray[np.float64]:
    """Return n rows' Exp(1) variates, built down from groups of blocks of rows."""
    streams = _hash(_hash(_hash(seed, 1)[0], round_number)[0], [1, 2, 3])
    least, holder = np.zeros(0), np.zeros(0, np.int64)
    for level in 2, 1, 0:
        count = -(-n // 256**level)
        h = _hash(streams[level], np.arange(count, dtype=np.uint64))
        excess = -np.log1p(((h >> np.uint64(12)) + 0.5) * -(2.0**-52)) / 256**level
        if len(least):
            excess[holder[holder < count]] = 0
            excess += np.repeat(least, 256)[:count]
        if level:
            holder = 256 * np.arange(count) + (h % np.uint64(256)).astype(np.int64)
        least = excess
    return least
