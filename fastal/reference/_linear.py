"""The linear kernel's twin: the same sums in the same order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def decisions(X: Any, weights: NDArray[Any], bias: NDArray[Any]) -> NDArray[np.float64]:
    """Return ``X @ weights.T + bias`` in double precision."""
    X, weights = np.asarray(X, np.float64), np.asarray(weights, np.float64)
    totals, done = np.zeros((len(X), len(weights))), 0
    if len(weights) == 1:
        parts = np.zeros((len(X), 16))
        for done in range(16, X.shape[1] + 1, 16):
            parts += X[:, done - 16 : done] * weights[:, done - 16 : done]
        for half in 8, 4, 2, 1:
            parts = parts[:, :half] + parts[:, half:]
        totals = parts
    for column in range(done, X.shape[1]):
        totals += X[:, [column]] * weights[:, column]
    return totals + bias


def probabilities(decisions: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the logistic function of one column, or the softmax of more."""
    if decisions.shape[1] == 1:
        decisions = decisions * [0, 1]
    odds = np.exp(decisions - decisions.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
