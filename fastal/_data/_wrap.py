"""From the user's container to its pool."""

from collections.abc import Callable
from typing import Any

from sklearn.utils import check_array

from fastal._data import _arrays, _blocks, _folders, _frames, _pandas, _sparse, _tensors
from fastal._data._pool import LocalPool, Pool, Result
from fastal._data._vectors import WidenedPool

#: Each has ``adopt(X)``, which returns a pool, or None for another's container.
_FAMILIES = _arrays, _sparse, _pandas, _tensors, _blocks, _frames, _folders


def as_pool(X: Any) -> Pool:
    """Wrap the user's container, reading no rows of an array."""
    if isinstance(X, Pool) and not X.is_local:
        return X
    if hasattr(X, "__dask_graph__"):
        from fastal._data._dask import DaskPool

        return DaskPool(X)
    return local_pool(X).snapshot()


def _adopt(X: Any) -> LocalPool | None:
    if isinstance(X, LocalPool):
        return X
    return next(filter(None, (family.adopt(X) for family in _FAMILIES)), None)


def local_pool(X: Any) -> LocalPool:
    """Wrap any container but a Dask collection."""
    pool = _adopt(X) or _arrays.array_pool(X if hasattr(X, "__array__") else None)
    if not pool.shape:
        raise TypeError(
            "X must be an array, a sparse matrix, a data frame, a list of documents, "
            f"a folder of images or a Dask collection, got {type(X).__name__}."
        )
    return pool


def as_table(X: Any) -> LocalPool:
    """Wrap an estimator's rows and columns, or raise what scikit-learn would."""
    pool = _adopt(X) or _arrays.array_pool(X)
    if pool.holds_vectors:
        return WidenedPool(pool)
    if len(pool.shape) != 2 or (type(pool) is LocalPool and pool.X.dtype.kind == "c"):
        check_array(pool.X, accept_sparse=True, dtype=None, input_name="X")
    return pool


def as_rows(X: Any) -> LocalPool:
    """Wrap a table, or a flat list of documents or vectors, and leave its cells be."""
    pool = _adopt(X) or _arrays.array_pool(X)
    if isinstance(pool, WidenedPool):
        return local_pool(pool.X)
    is_complex = type(pool) is LocalPool and pool.X.dtype.kind == "c"
    is_flat = len(pool.shape) == 1 and pool.may_hold_objects
    return pool if (is_flat or len(pool.shape) == 2) and not is_complex else as_table(X)


def call_on(function: Callable[[Any], Result], X: Any) -> Result:
    """Return ``function(X)``. If it cannot read X's vectors, it gets their matrix."""
    try:
        return function(X)
    except (TypeError, ValueError):
        if not (pool := local_pool(X)).holds_vectors:
            raise
    return function(WidenedPool(pool).numbers())


def stack(first: Any, second: Any) -> Any:
    """Return a new container with the rows of both, of the richer one's kind."""
    if isinstance(first, list) and isinstance(second, list):
        return first + second
    pools = local_pool(first), local_pool(second)
    if not pools[0].n_rows or not pools[1].n_rows:
        return first if pools[0].n_rows else second
    check_same_width(pools[0].shape, pools[1].shape)
    names = [pool.names for pool in pools if pool.names]
    if len(names) == 2 and set(names[0]) != set(names[1]):
        raise ValueError(
            f"Frames must have the same columns, got {names[0]} and {names[1]}."
        )
    richer = max(pools, key=lambda pool: pool.rank)
    if not (richer.rank or isinstance(richer.X, list) or _tensors.is_tensor(richer.X)):
        return LocalPool.join(richer, pools)  # a series becomes an array
    return richer.join(pools)


def check_same_width(first: tuple[int, ...], second: tuple[int, ...]) -> None:
    """Refuse two shapes whose rows differ."""
    if first[1:] != second[1:]:
        raise ValueError(
            f"Rows must have one shape throughout, got {first} and {second}."
        )
