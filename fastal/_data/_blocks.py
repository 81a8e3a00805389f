"""Arrays that are not NumPy's to index: HDF5, Zarr, and bfloat16 in memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._data._pool import LocalPool
from fastal._validation import Positions


def adopt(X: Any) -> LocalPool | None:
    """Wrap an array that is read a block at a time."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(X).__mro__}
    if hasattr(X, "shape") and libraries & {"h5py", "zarr"}:
        # HDF5 gives text as bytes unless it is asked.
        is_text = "h5py" in libraries and X.dtype.kind == "O"
        return BlockPool(X, X.shape, X.asstr() if is_text else X)
    if isinstance(X, np.ndarray):
        return _BrainFloatPool(X, X.shape, X)
    return None


class BlockPool(LocalPool):
    """Rows are read when they are asked for, and come as NumPy's arrays."""

    def __init__(self, X: Any, shape: tuple[int, ...], source: Any) -> None:
        super().__init__(X, shape)
        self._source = source

    def take(self, rows: Positions | slice) -> Any:
        if isinstance(rows, slice):
            return np.asarray(self._source[rows])
        if not len(rows):
            return self.take(slice(0))
        # HDF5 wants them in order, and each once.
        distinct, inverse = np.unique(rows, return_inverse=True)
        return np.asarray(self._source[distinct])[inverse]

    @property
    def columns(self) -> Any:
        return LocalPool(self.take(slice(None)), self.shape).columns

    def matrix(self) -> Any:
        return self.take(slice(None)) if self._is_real else None

    def views(self) -> Any:
        return self.take(slice(None))

    def numbers(self) -> Any:
        return Unread(self) if self._is_real else super().numbers()

    @property
    def _is_real(self) -> bool:
        return self.take(slice(0)).dtype.kind in "biuf"


class _BrainFloatPool(BlockPool):
    def take(self, rows: Positions | slice) -> Any:
        return self.X[rows].astype(np.float32)

    def stored(self, rows: Positions | slice) -> Any:
        return self.X[rows]


class Unread:
    """A pool in the guise of a matrix, for code that only ever indexes its rows."""

    def __init__(self, pool: LocalPool) -> None:
        self.pool, self.shape = pool, pool.shape
        self.dtype = pool.take(slice(0)).dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> NDArray[Any]:
        if isinstance(rows, int):
            return self.pool.take(slice(rows, rows + 1))[0]
        return self.pool.take(rows)
