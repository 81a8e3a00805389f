"""A few weights that blend and calibrate the experts, from their held-out answers."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from scipy.special import log_softmax

from fastal._validation import Floats

_MOST_CELLS = 200_000
# A row counts half as much as the first once this share of the rows is before it.
_EARLY = 0.05
# How far the order may raise or lower the weight of one of three or more classes.
_LEEWAY = 1.2


def some_rows(usable: NDArray[np.bool_], n_cells: int) -> NDArray[np.intp]:
    """Return as many of the usable rows as a blend needs, at so many cells a row."""
    rows = np.flatnonzero(usable)
    if (n_rows := _MOST_CELLS // n_cells + 1) < len(rows):
        return np.sort(np.random.default_rng(0).choice(rows, n_rows, replace=False))
    return rows


def by_order(codes: NDArray[np.intp], mass: Floats) -> Floats:
    """Return how much each row's held-out answer says of the pool, by its place.

    The later a row was chosen, the harder it is beside the pool's rows that the model
    is as sure of. The first were chosen with little or no model.
    """
    weights = 1 / (np.arange(len(codes)) / len(codes) + _EARLY)
    weights /= np.average(weights, weights=mass)
    # Labels may have been taught class by class, which says nothing of their shares.
    means = np.bincount(codes, mass * weights) / np.bincount(codes, mass)
    leeway = _LEEWAY if len(means) > 2 else 1
    weights *= (means.clip(1 / leeway, leeway) / means)[codes]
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
