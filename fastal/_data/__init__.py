"""Rows by position, from any container."""

from typing import Any

from fastal._data._digest import row_digests
from fastal._data._memory import LocalPool, Pool, local_pool

__all__ = ["LocalPool", "Pool", "as_pool", "local_pool", "row_digests"]


def as_pool(X: Any) -> Pool:
    """Wrap the user's container, reading no rows of an array."""
    if hasattr(X, "__dask_graph__"):
        from fastal._data._dask import DaskPool

        return DaskPool(X)
    return local_pool(X)
