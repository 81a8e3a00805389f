"""The twin of the kernel that gives Auto's model one more label."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def add_label(
    factor: NDArray[Any],
    n: int,
    ridge: float,
    similar: NDArray[Any],
    surprises: NDArray[Any],
    votes: NDArray[Any],
) -> None:
    """Turn row ``n`` from similarities into the factor's, and move the votes."""
    row, n_added = factor[n, :n], len(surprises) - 1
    for i in range(n):
        row[i] = (row[i] - factor[i, :i] @ row[:i]) / factor[i, i]
    factor[n, n] = spread = np.sqrt(max(1 - row @ row, 0) + ridge)
    parts = row.copy()
    for i in reversed(range(n)):
        parts[i] /= factor[i, i]
        parts[:i] -= parts[i] * factor[i, :i]
    step = (similar[n] - parts @ similar[:n]) / spread
    surprises[-1] = (surprises[-1] - row[n - n_added :] @ surprises[:-1]) / spread
    votes += np.outer(step[: len(votes)], surprises[-1])
