"""A few weights that blend and calibrate the experts, from their held-out answers."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from fastal._validation import Floats

_MOST_CELLS = 200_000


def fit_blend(
    signals: Floats, codes: NDArray[np.intp], prior: Floats, spread: Floats
) -> Floats:
    """Return the weights whose blend of ``signals``, as logits, best gives ``codes``.

    ``signals`` has shape (experts, rows, classes). Each weight has a normal prior,
    which rules while labels are few. Newton's method finds the optimum.
    """
    if (n_rows := _MOST_CELLS // signals.shape[2] + 1) < len(codes):
        rows = np.random.default_rng(0).choice(len(codes), n_rows, replace=False)
        signals, codes = signals[:, rows], codes[rows]
    right = signals[:, np.arange(len(codes)), codes].sum(axis=1)
    flat = signals.reshape(len(prior), -1)

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(blend(signals, weights), axis=1)
        penalty = np.square((weights - prior) / spread).sum() / 2
        return penalty - logs[np.arange(len(codes)), codes].sum(), logs

    weights = prior
    least, logs = loss(weights)
    for _ in range(20):
        weighted = signals * np.exp(logs)
        means = weighted.sum(axis=2)
        slope = means.sum(axis=1) - right + (weights - prior) / spread**2
        curve = weighted.reshape(flat.shape) @ flat.T - means @ means.T
        move = np.linalg.solve(curve + np.diag(spread**-2), slope)
        if move @ slope < 1e-2:
            break
        while (tried := loss(weights - move))[0] > least and abs(move).max() > 1e-9:
            move /= 2
        weights, (least, logs) = weights - move, tried
    return weights


def blend(signals: Floats, weights: Floats) -> Floats:
    """Return the weighted sum, in an order that does not depend on the rows' number."""
    total = signals[0] * weights[0]
    for signal, weight in zip(signals[1:], weights[1:], strict=True):
        total += signal * weight
    return total
