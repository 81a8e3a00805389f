"""A few weights that blend and calibrate the experts, from their held-out answers."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from scipy.special import log_softmax

from fastal._validation import Floats

#: The lowest value of a weight that may have either sign.
FREE = -100.0
_MOST_CELLS = 200_000


def some_rows(usable: NDArray[np.bool_], n_cells: int) -> NDArray[np.intp]:
    """Return as many of the usable rows as a blend needs, at so many cells a row."""
    rows = np.flatnonzero(usable)
    if (n_rows := _MOST_CELLS // n_cells + 1) < len(rows):
        return np.sort(np.random.default_rng(0).choice(rows, n_rows, replace=False))
    return rows


def by_order(codes: NDArray[np.intp], mass: Floats, early: float = 0.05) -> Floats:
    """Return how much each row's held-out answer says of the pool, by its place.

    The later a row was chosen, the harder it is beside the pool's rows that the model
    is as sure of. The first were chosen with little or no model. A row counts half as
    much as the first once the share ``early`` of the rows is before it.
    """
    weights = 1 / (np.arange(len(codes)) / len(codes) + early)
    weights /= np.average(weights, weights=mass)
    # Labels may have been taught class by class, which says nothing of their shares.
    means = np.bincount(codes, mass * weights) / np.bincount(codes, mass).clip(1e-300)
    usual_changes = len(codes) - np.square(np.bincount(codes)).sum() / len(codes)
    mixed = np.count_nonzero(np.diff(codes)) / max(usual_changes, 1)
    weights /= means[codes] ** np.clip(3 - 4 * mixed, 0, 1)
    # Uneven weights hold less evidence, and so must yield more to the prior.
    return weights * float(mass @ weights / (mass @ np.square(weights)))


def fit_blend(
    signals: Floats,
    codes: NDArray[np.intp],
    mass: Floats,
    prior: Floats,
    spread: Floats,
    lowest: Floats,
) -> Floats:
    """Return the weights whose blend of ``signals``, as logits, best gives ``codes``.

    ``signals`` has shape (experts, rows, classes). Each weight has a normal prior,
    which rules while labels are few, and a lowest value. Newton's method finds the
    optimum.
    """
    everyone = np.arange(len(codes))
    right = signals[:, everyone, codes] @ mass
    # With the rows last, sums over a few classes are fast.
    signals = np.ascontiguousarray(signals.transpose(0, 2, 1))
    flat = signals.reshape(len(prior), -1)

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax((weights @ flat).reshape(signals.shape[1:]), axis=0)
        penalty = np.square((weights - prior) / spread).sum() / 2
        return penalty - logs[codes, everyone] @ mass, logs

    weights = prior
    least, logs = loss(weights)
    for _ in range(30):
        weighted = signals * (np.exp(logs) * mass)
        means = weighted.sum(axis=1)
        slope = means.sum(axis=1) - right + (weights - prior) / spread**2
        curve = weighted.reshape(flat.shape) @ flat.T - means / mass @ means.T
        root = np.linalg.cholesky(curve + np.diag(spread**-2))
        aim = root.T @ (weights - lowest) - np.linalg.solve(root, slope)
        move = weights - lowest - nnls(root.T, aim, maxiter=1000)[0]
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
