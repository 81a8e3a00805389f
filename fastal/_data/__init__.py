"""Every container: rows by position, columns by type, and a numeric matrix."""

from fastal._data._digest import row_digests
from fastal._data._pool import LocalPool, Pool
from fastal._data._wrap import as_pool, as_table, local_pool, stack

__all__ = [
    "LocalPool",
    "Pool",
    "as_pool",
    "as_table",
    "local_pool",
    "row_digests",
    "stack",
]
