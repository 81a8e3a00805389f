"""NumPy's arrays, and Python's lists."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._data._pool import LocalPool
from fastal._validation import Positions


def adopt(X: Any) -> LocalPool | None:
    """Wrap an array or a list. Equally long rows make a table; documents stay."""
    if isinstance(X, np.ndarray):
        if X.dtype.name == "bfloat16":
            return None  # few functions of NumPy's take it, so it is read in blocks
        return _MaskedPool(X, X.shape) if np.ma.isMaskedArray(X) else array_pool(X)
    if not isinstance(X, list | tuple):
        return None
    are_rows = all(isinstance(row, list | tuple | np.ndarray) for row in X)
    if are_rows and len({getattr(row, "shape", None) or (len(row),) for row in X}) == 1:
        return array_pool(_stacked(X))
    return _ListPool(list(X), [len(X)])


def array_pool(X: Any) -> LocalPool:
    """Wrap whatever NumPy makes of ``X``."""
    # An estimator that works in place must not reach the user's memory.
    view = np.asarray(X).view()
    view.flags.writeable = False
    return LocalPool(view, view.shape)


class _MaskedPool(LocalPool):
    def take(self, rows: Positions | slice) -> Any:
        dtype = float if self.X.dtype.kind in "biuf" else object
        return self.X[rows].astype(dtype).filled(np.nan)

    def whole(self) -> Any:
        return self.take(slice(None)) if np.ma.is_masked(self.X) else self.X.data


class _ListPool(LocalPool):
    def take(self, rows: Positions | slice) -> Any:
        if isinstance(rows, slice):
            return self.X[rows]
        return [self.X[row] for row in rows.tolist()]

    def join(self, pools: Sequence[LocalPool]) -> Any:
        return [row for pool in pools for row in pool.whole()]


def _stacked(rows: Sequence[Any]) -> NDArray[Any]:
    """Return a list of rows as an array: one of objects, if any cell is text."""
    # NumPy would turn every cell to text, each as wide as the longest.
    cells = chain.from_iterable(row for row in rows if isinstance(row, list | tuple))
    kinds = {*map(type, rows), *map(type, cells)}
    has_text = any(issubclass(kind, str | bytes) for kind in kinds) or any(
        isinstance(row, np.ndarray) and row.dtype.kind in "US" for row in rows
    )
    return np.array(rows, object if has_text else None)
