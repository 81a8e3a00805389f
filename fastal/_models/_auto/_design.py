"""A batch for regression: the rows whose labels most narrow the others' spread."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from fastal._models._auto._ridge import inverse_factor
from fastal._neighbors._similarity import Similarity, total_variance
from fastal._validation import Floats, Positions

_MOST_KNOWN = 2048
# The model's own, smoother kernel would spend labels on the pool's outermost rows.
REACH, NOISE = 4.0, 0.3
# The spread of the predictions, as a share of the rows'.
_ANSWER_SHARE = 0.7


def with_answers(points: Any, answers: Floats) -> Any:
    """Add the predictions as a column, so that labels go where they change fastest."""
    answers = np.nan_to_num(answers, posinf=0, neginf=0)
    answers = answers / (abs(answers).max() or 1)
    column = (answers - answers.mean()) / max(answers.std(), 1e-12)
    column *= _ANSWER_SHARE * np.sqrt(total_variance(points))
    if sp.issparse(points):
        return sp.hstack([points, column[:, None]], "csr", np.float32)
    return np.hstack([points, column[:, None]], dtype=np.float32)


def narrow(rows: Any, weights: Floats, known: Any, size: int) -> Positions:
    """Return ``size`` of the rows, each taking most off their weighted variance.

    The variance is a Gaussian process's, given the ``known`` rows and the earlier picks
    (Cohn, 1996).
    """
    gamma = REACH / (2 * total_variance(rows))
    similarity = Similarity(rows, gamma)
    shared = similarity(rows).astype(np.float64)
    if known.shape[0]:
        known = known[-_MOST_KNOWN:]
        root = inverse_factor(Similarity(known, gamma)(known), NOISE)
        explained = root @ similarity(known)
        shared -= explained.T @ explained
    weights = weights / (weights.max() or 1) + 1e-6
    gains, variances = weights @ np.square(shared), shared.diagonal().copy()
    # Each pick takes the outer product of its step off the covariances.
    picks, steps = np.empty(size, np.int64), np.empty((size, len(weights)))
    for n in range(size):
        totals = variances.clip(0) + NOISE
        scores = gains / totals
        scores[picks[:n]] = -np.inf
        picks[n] = at = scores.argmax()
        steps[n] = step = (shared[at] - steps[:n, at] @ steps[:n]) / np.sqrt(totals[at])
        pulled = weights * step
        across = shared @ pulled - (steps[:n] @ pulled) @ steps[:n]
        gains += step * (step * (step @ pulled) - 2 * across)
        variances -= step**2
    return picks
