"""One batch from arrays, for a model that fastal never sees."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from fastal._data import LocalPool, local_pool, spread
from fastal._labels import task_type
from fastal._models import Model
from fastal._models._precomputed import looks_like_tags, precomputed
from fastal._parallel import thread_count
from fastal._selection import Query
from fastal._strategies import Auto, Need, Strategy, check_strategy
from fastal._strategies._precomputed import PrecomputedRound
from fastal._validation import (
    Positions,
    RandomStateLike,
    check_count,
    check_positions,
    resolve_seed,
)

# So many probabilities are checked at once. Any others are checked as they are read.
_CHECKED_CELLS = 1 << 20


def select(
    batch_size: int,
    *,
    proba: Any = None,
    embeddings: Any = None,
    labeled: ArrayLike | None = None,
    strategy: Strategy | None = None,
    random_state: RandomStateLike = None,
    n_jobs: int | None = -1,
    task: str | None = None,
) -> Positions:
    """Choose a batch from the probabilities or embeddings that your own model gave.

    Parameters
    ----------
    batch_size : int
        How many rows. Fewer come back only if fewer are left.
    proba : array of shape (rows, classes) or (members, rows, classes), optional
        Probabilities of classes, or of tags. Several members, such as dropout passes,
        are the committee of ``BootstrapLV`` and ``QueryByCommittee``; other strategies
        use their mean. Where a strategy names a class, it is the column's number.
    embeddings : array or sparse matrix of shape (rows, features), optional
        The rows, for strategies that measure distances.
    labeled : array-like of int, optional
        Positions that have a label already. They are not offered, and distances are
        measured to them.
    strategy : strategy, default=Auto()
        ``Auto`` uses whichever of the two arrays it is given. Any other strategy says
        which one it lacks.
    random_state : int, RandomState, Generator or None, default=None
        Seeds every random choice. One seed draws afresh as ``labeled`` grows.
    n_jobs : int, default=-1
        Threads for fastal's kernels; -1 is all usable cores.
    task : {"classification", "multilabel"}, optional
        Whether the columns of ``proba`` are classes, whose probabilities sum to 1, or
        tags. By default they are tags if over 5% of the rows have another sum.

    Returns
    -------
    ndarray of int64
        Distinct positions, the best or first drawn first.

    Notes
    -----
    The arrays may be NumPy arrays, memory maps, data frames or tensors. Labelled rows
    of ``proba`` may hold NaN, and logits are refused. ``ACMS`` and ``LabelAll`` need
    the labels themselves, so they work only in an ``ActiveLearner``.

    Examples
    --------
    >>> import fastal
    >>> proba = [[0.9, 0.1], [0.5, 0.5], [0.4, 0.6], [0.3, 0.7]]
    >>> margin = fastal.UncertaintySampling()
    >>> fastal.select(2, proba=proba, labeled=[1], strategy=margin).tolist()
    [2, 3]
    """
    size, n_threads = check_count(batch_size, "batch_size"), thread_count(n_jobs)
    if task_type(task).is_numeric:
        raise ValueError(
            "select reads probabilities, which regression lacks. Leave out task to "
            "choose by embeddings, or give an ActiveLearner your frozen regressor."
        )
    tables = [] if proba is None else _tables(proba)
    space = None if embeddings is None else _matrix(embeddings)
    n_rows = _count_rows(tables, space)
    strategy = Auto() if strategy is None else strategy
    admitted = _admit(strategy, tables, space)
    given = check_positions([] if labeled is None else labeled, n_rows, "labeled")
    rows, seed = np.unique(given), resolve_seed(random_state)
    if not (size := min(size, n_rows - len(rows))):
        return np.empty(0, np.int64)
    model = _model(tables, space, rows, task) if tables else None
    state = PrecomputedRound(n_rows, model, space, rows, seed, n_jobs)
    admitted._check_task(state.task, None)
    return admitted._select(state, Query(size, seed, len(rows), rows, n_threads))


def _tables(proba: Any) -> list[LocalPool]:
    """Return each member's probabilities, unread."""
    is_listed = isinstance(proba, list | tuple) and len(proba) > 0
    n_axes = 1 + np.ndim(proba[0]) if is_listed else np.ndim(proba)
    tables = []
    if n_axes in (2, 3):
        tables = [local_pool(table) for table in (proba if n_axes == 3 else [proba])]
    shapes = {table.shape for table in tables}
    if len(shapes) != 1 or tables[0].shape[1] < 2:
        raise ValueError(
            "proba must have the shape (rows, classes) or (members, rows, classes), "
            f"with at least two classes, got {sorted(shapes) or np.shape(proba)}. From "
            "one class's probabilities p, make np.column_stack([1 - p, p])."
        )
    return tables


def _matrix(embeddings: Any) -> LocalPool:
    pool = local_pool(embeddings)
    if len(pool.shape) != 2 and not pool.holds_vectors:
        raise ValueError(
            f"embeddings must have the shape (rows, features), got {pool.shape}."
        )
    return pool


def _count_rows(tables: list[LocalPool], space: LocalPool | None) -> int:
    counts = [pool.n_rows for pool in (*tables[:1], space) if pool is not None]
    if not counts:
        raise ValueError("select needs proba, embeddings or both.")
    if counts[0] != counts[-1]:
        raise ValueError(
            f"proba and embeddings differ in length: {counts[0]} and {counts[1]} rows."
        )
    return counts[0]


def _admit(strategy: Any, tables: list[LocalPool], space: LocalPool | None) -> Strategy:
    """Return the strategy, with the given members as any committee, or refuse it."""
    check_strategy(strategy)._check(space or tables[0], None)
    admitted: Strategy = clone(strategy)
    scoring = admitted._inner()
    if Need.RESAMPLES in scoring._needs():
        scoring.set_params(n_estimators="own")
    needs = admitted._needs()
    if isinstance(scoring, Auto):
        needs &= ~Need.MODEL  # without one, it chooses as it does at the start
    if (search := admitted._target()) and tables:
        needs &= ~Need.LABELS  # it reads them only to fit a model
        if search.target not in range(width := tables[0].shape[1]):
            raise ValueError(
                f"target must number one of proba's {width} columns, got "
                f"{search.target!r}."
            )
    lacking = {
        "proba of shape (members, rows, classes)": Need.MEMBERS in needs
        and len(tables) < 2,
        "proba": Need.MODEL in needs and not tables,
        "embeddings": bool(needs & (Need.DISTANCES | Need.MODEL_FEATURES))
        and space is None,
        "the labels themselves, so use it in an ActiveLearner": Need.LABELS in needs,
    }
    for what in filter(lacking.get, lacking):
        raise ValueError(f"{strategy!r} needs {what}.")
    return admitted


def _model(
    tables: list[LocalPool],
    space: LocalPool | None,
    labeled: Positions,
    task: str | None,
) -> Model:
    n_rows, width = tables[0].shape
    sample = spread(n_rows, max(1, _CHECKED_CELLS // (width * len(tables))))
    sample = sample[~np.isin(sample, labeled)]
    has_tags = task_type(task).has_tags if task else looks_like_tags(tables[0], sample)
    model = precomputed(tables, space, has_tags)
    model.reduce(sample[:, None], "least_confident")
    return model
