"""Selection by scores that are already in an array."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastal._data import local_pool
from fastal._parallel import thread_count
from fastal._selection._query import Query, Scorer
from fastal._selection._search import select
from fastal._validation import Positions, RandomStateLike, check_count, resolve_seed


def select_by(
    scores: Any,
    query: Query,
    *,
    sampled: bool = False,
    bound: float | None = None,
    noun: str = "score",
) -> Positions:
    """Return the candidates with the highest scores, or a sample weighted by them.

    Ties fall at random, by the query's seed. Blocked rows' scores may be anything.
    """
    # Scores that need converting come in chunks that stay in the cache.
    ready = scores.dtype == np.float64 and scores.flags.c_contiguous
    scorer = Scorer(
        np.asarray,
        sampled,
        bound,
        concurrent=True,
        row_bytes=0,
        max_rows=1 << (21 if ready else 16),
        noun=noun,
    )
    return select(local_pool(scores), scorer, query)


def weighted_sample(
    weights: ArrayLike,
    size: int,
    *,
    random_state: RandomStateLike = None,
    n_jobs: int | None = -1,
) -> Positions:
    """Draw positions without replacement, in proportion to their weights.

    Each draw picks one of the remaining positions with a probability proportional to
    its weight. Once the positive weights run out, the rest follow in random order.

    Parameters
    ----------
    weights : array-like of shape (n,)
        Finite and not negative. They need not sum to 1.
    size : int
        How many to draw, at most ``n``.
    random_state : int, RandomState, Generator or None, default=None
        With the same seed, a smaller sample is the start of a larger one.
    n_jobs : int, default=-1
        Threads; -1 is all usable cores. The result does not depend on it.

    Returns
    -------
    ndarray of int64, shape (size,)
        Positions, in the order drawn.

    Examples
    --------
    >>> import fastal
    >>> sorted(fastal.weighted_sample([0, 5, 0, 1], 2).tolist())
    [1, 3]
    """
    array = np.asanyarray(weights) if np.ma.is_masked(weights) else np.asarray(weights)
    if array.ndim != 1:
        raise ValueError(f"weights must be one-dimensional, got shape {array.shape}.")
    size = check_count(size, "size")
    if size > len(array):
        raise ValueError(
            f"size is {size}, but there are only {len(array)} weights to draw from."
        )
    n_threads = thread_count(n_jobs)
    query = Query(size, resolve_seed(random_state), n_threads=n_threads)
    return select_by(array, query, sampled=True, noun="weight")
