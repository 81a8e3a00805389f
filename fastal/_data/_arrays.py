"""NumPy's arrays, and Python's lists."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastal._data._pool import LocalPool
from fastal._validation import Positions, stack_rows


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
        return array_pool(stack_rows(X))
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
