"""A batch for regression: the rows whose labels most narrow the others' spread."""

from typing import Any

import numpy as np

from fastal._auto._ridge import inverse_factor
from fastal._auto._similarity import Similarity, total_variance
from fastal._validation import Floats, Positions

_MOST_KNOWN = 2048


def narrow(
    rows: Any, weights: Floats, known: Any, size: int, fit: tuple[float, float] | None
) -> Positions:
    """Return ``size`` of the rows, each taking most off their weighted variance.

    The variance is a Gaussian process's, given the ``known`` rows and the earlier picks
    (Cohn, 1996). ``fit`` is its gamma and its noise, if those have been fitted.
    """
    gamma, noise = fit or (0.5 / total_variance(rows), 0.1)
    similarity = Similarity(rows, gamma)
    shared = similarity(rows).astype(np.float64)
    # Similarities have 7 digits, which less noise would blow up.
    noise = max(noise, 1e-3)
    if known.shape[0]:
        known = known[-_MOST_KNOWN:]
        root = inverse_factor(Similarity(known, gamma)(known), noise)
        explained = root @ similarity(known)
        shared -= explained.T @ explained
    weights = weights / (weights.max() or 1) + 1e-6
    gains, variances = weights @ np.square(shared), shared.diagonal().copy()
    # Each pick takes the outer product of its step off the covariances.
    picks, steps = np.empty(size, np.int64), np.empty((size, len(weights)))
    for n in range(size):
        totals = variances.clip(0) + noise
        scores = gains / totals
        scores[picks[:n]] = -np.inf
        picks[n] = at = scores.argmax()
        steps[n] = step = (shared[at] - steps[:n, at] @ steps[:n]) / np.sqrt(totals[at])
        pulled = weights * step
        across = shared @ pulled - (steps[:n] @ pulled) @ steps[:n]
        gains += step * (step * (step @ pulled) - 2 * across)
        variances -= step**2
    return picks
