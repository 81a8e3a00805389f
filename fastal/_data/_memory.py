"""The pool interface, and the pools that one process can index."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import narwhals as nw
import numpy as np
import scipy.sparse as sp

from fastal._progress import Advance, progress_bar
from fastal._validation import Positions, stack_rows

Result = TypeVar("Result")


class Pool(ABC):
    """Rows by position. They come back in the kind of container that they are in."""

    shape: tuple[int, ...]

    @property
    def n_rows(self) -> int:
        return self.shape[0]

    @abstractmethod
    def take(self, rows: Positions) -> Any:
        """Return these rows."""

    def header(self) -> Any:
        """Return a frame of no rows with the pool's columns, if it is a frame."""
        return None

    def keep_only(self, rows: Positions) -> None:  # noqa: B027
        """Learn that of the rows taken so far, only these will be wanted again."""

    @abstractmethod
    def whole(self) -> Any:
        """Return every row in one container, without copying an array."""

    @abstractmethod
    def map_parts(
        self,
        function: Callable[["LocalPool", int, int, Advance], Result],
        n_threads: int,
        progress: bool | None,
    ) -> list[Result]:
        """Call ``function(part, first position, threads, advance)`` on each part.

        It runs where the part is, and tells ``advance`` how many rows it has done.
        """


class LocalPool(Pool):
    """A pool that is its own single part."""

    def __init__(self, X: Any, shape: Sequence[int]) -> None:
        self._X = X
        self.shape = tuple(shape)

    @property
    def row_bytes(self) -> int:
        """Roughly what a row takes once a model has converted it to floats."""
        return 8 * max(1, math.prod(self.shape[1:]))

    @abstractmethod
    def take(self, rows: Positions | slice) -> Any:
        """Return these rows; a slice of an array is a view."""

    def whole(self) -> Any:
        return self._X

    def map_parts(
        self,
        function: Callable[["LocalPool", int, int, Advance], Result],
        n_threads: int,
        progress: bool | None,
    ) -> list[Result]:
        with progress_bar(progress, self.n_rows, "row") as advance:
            return [function(self, 0, n_threads, advance)]


class _ArrayPool(LocalPool):
    def __init__(self, X: Any) -> None:
        # An estimator that works in place must not reach the user's memory.
        view = np.asarray(X).view()
        view.flags.writeable = False
        super().__init__(view, view.shape)

    def take(self, rows: Positions | slice) -> Any:
        # Unlike indexing, ndarray.take copies a strided array whole.
        return self._X[rows]


class _MaskedPool(LocalPool):
    def take(self, rows: Positions | slice) -> Any:
        block = self._X[rows]
        return block.astype(float if block.dtype.kind in "biuf" else object).filled(
            np.nan
        )


class _SparsePool(LocalPool):
    @property
    def row_bytes(self) -> int:
        return 16 + 16 * int(self._X.nnz) // max(1, self.n_rows)

    def take(self, rows: Positions | slice) -> Any:
        block = self._X[rows]
        block.sum_duplicates()
        # Many estimators refuse 64-bit indices, which a few rows seldom need.
        if max(block.nnz, *block.shape) < 2**31:
            block.indices = block.indices.astype(np.int32, copy=False)
            block.indptr = block.indptr.astype(np.int32, copy=False)
        return block


class _PandasPool(LocalPool):
    # Not through narwhals, which refuses repeated column names.
    def take(self, rows: Positions | slice) -> Any:
        return self._X.iloc[rows] if isinstance(rows, slice) else self._gather(rows)

    def header(self) -> Any:
        return self.take(slice(0)) if len(self.shape) == 2 else None

    @cached_property
    def _gather(self) -> Callable[[Positions], Any]:
        from fastal._data._pandas import Gatherer

        return Gatherer(self._X)


class _FramePool(LocalPool):
    def take(self, rows: Positions | slice) -> Any:
        return self._X[rows].to_native()

    def header(self) -> Any:
        return self.take(slice(0)) if len(self.shape) == 2 else None

    def whole(self) -> Any:
        return self._X.to_native()


class _ListPool(LocalPool):
    def take(self, rows: Positions | slice) -> Any:
        if isinstance(rows, slice):
            return self._X[rows]
        return [self._X[row] for row in rows.tolist()]


def _from_sequence(X: Sequence[Any]) -> LocalPool:
    """Make a table of equally long rows, and leave documents as they are."""
    is_table = (
        all(isinstance(row, list | tuple | np.ndarray) for row in X)
        and len(set(map(len, X))) == 1
    )
    return _ArrayPool(stack_rows(X)) if is_table else _ListPool(list(X), [len(X)])


def local_pool(X: Any) -> LocalPool:
    """Wrap any container but a Dask collection."""
    if sp.issparse(X):
        if X.ndim != 2:
            raise ValueError(
                f"A sparse X must be two-dimensional, got shape {X.shape}."
            )
        return _SparsePool(X.tocsr(), X.shape)
    if hasattr(X, "iloc"):
        return _PandasPool(X, X.shape)
    if isinstance(X, list | tuple):
        return _from_sequence(X)
    if np.ma.isMaskedArray(X):
        return _MaskedPool(X, X.shape)
    if not isinstance(X, np.ndarray):
        frame = nw.from_native(X, allow_series=True, pass_through=True)
        if isinstance(frame, nw.LazyFrame):
            raise TypeError("X is a lazy frame: collect it first, or use Dask.")
        if isinstance(frame, nw.DataFrame | nw.Series):
            return _FramePool(frame, frame.shape)
    if not hasattr(X, "__array__") or not np.ndim(X):
        raise TypeError(
            "X must be an array, a sparse matrix, a data frame, a list of documents "
            f"or a Dask collection, got {type(X).__name__}."
        )
    return _ArrayPool(X)
