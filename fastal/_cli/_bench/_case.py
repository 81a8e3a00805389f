"""What a case of the benchmark is, and the data that several of them share."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import make_blobs, make_classification


def close(ours: Any, theirs: Any, tolerance: float = 1e-9) -> bool:
    """Say whether two answers have one shape, and differ only by rounding."""
    return np.shape(ours) == np.shape(theirs) and np.allclose(
        ours, theirs, tolerance, tolerance, equal_nan=True
    )


def close_in_float32(ours: Any, theirs: Any) -> bool:
    """Do the same for work in single precision."""
    return close(ours, theirs, 1e-4)


class Pair(NamedTuple):
    """One piece of work, done in two ways. Either call may be repeated."""

    #: Takes the number of threads.
    ours: Callable[[int], Any]
    twin: Callable[[], Any]
    #: Says whether fastal's answer and the twin's are the same.
    agree: Callable[[Any, Any], bool] = close


class Case(NamedTuple):
    """A pair that can be made for any number of rows."""

    #: It has a place for the number of rows.
    title: str
    prepare: Callable[[int], Pair]
    #: The command runs the usual size, and pytest-benchmark all three.
    small: int
    usual: int
    large: int
    threaded: bool = False


def table(n_rows: int) -> tuple[Any, Any]:
    """Return rows of 32 float32 values, and two classes."""
    X, y = make_classification(n_rows, 32, n_informative=12, random_state=0)
    return np.ascontiguousarray(X, np.float32), y


def embeddings(n_rows: int, dtype: str) -> tuple[Any, Any]:
    """Return rows of 128 values in 50 blobs, and two classes."""
    X, blob = make_blobs(n_rows, 128, centers=50, cluster_std=6, random_state=0)
    return X.astype(dtype), blob % 2


def documents(n_rows: int) -> Any:
    """Return sparse rows with about 50 values in 5,000 columns."""
    rng = np.random.default_rng(0)
    places = np.arange(n_rows).repeat(50), rng.integers(5000, size=50 * n_rows)
    return sp.csr_array((rng.random(50 * n_rows), places), (n_rows, 5000))
