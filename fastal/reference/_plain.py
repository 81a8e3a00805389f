"""The twins of kernels whose work is one or two of NumPy's own calls."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def top_k(scores: NDArray[Any], size: int) -> NDArray[np.intp]:
    """Return the positions of the highest scores, best first, if none of them tie."""
    best = np.argpartition(scores, -size)[-size:]
    return best[np.argsort(-scores[best])]


def sparse_decisions(X: Any, weights: NDArray[Any], bias: NDArray[Any]) -> Any:
    """Return a linear model's decisions for the rows of a sparse matrix."""
    return X @ weights.T + bias
