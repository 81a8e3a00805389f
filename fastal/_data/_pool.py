"""What every container gives: rows by position, columns by type, and a matrix."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from fastal._cached import cached_property
from fastal._data._column import Column, float_type, is_vector
from fastal._progress import Advance, progress_bar
from fastal._validation import Positions

Result = TypeVar("Result")
Job: TypeAlias = Callable[["LocalPool", int, int, Advance], Result]

_NARROW = "float32", "float16", "bfloat16", "int8"


def spread(n_rows: int, count: int) -> Positions:
    """Return up to ``count`` evenly spaced positions."""
    return np.linspace(0, n_rows - 1, min(count, n_rows)).round().astype(np.int64)


class Pool(ABC):
    """Rows by position. They come back in the kind of container that they are in."""

    shape: tuple[int, ...]
    #: The columns' names, if this is a frame in one process.
    names: list[Any] | None = None
    #: Whether every row is within reach of this process.
    is_local = False

    @property
    def n_rows(self) -> int:
        return self.shape[0]

    @abstractmethod
    def take(self, rows: Positions) -> Any:
        """Return these rows."""

    @property
    @abstractmethod
    def may_hold_objects(self) -> bool:
        """False if its type alone shows that it holds only numbers."""

    def threads(self, n_threads: int) -> int:
        """Return how many of these threads may read rows at once."""
        return n_threads

    def sample(self, count: int) -> Positions:
        """Return up to ``count`` sorted positions that are cheap to read together."""
        return spread(self.n_rows, count)

    def index_at(self, rows: Positions | slice) -> Any:
        """Return these rows' pandas index, if the pool has one."""
        return None

    def keep_only(self, rows: Positions) -> None:  # noqa: B027
        """Learn that of the rows taken so far, only these will be wanted again."""

    @abstractmethod
    def whole(self) -> Any:
        """Return every row in one container, without copying an array."""

    @abstractmethod
    def map_parts(
        self, function: Job[Result], n_threads: int, progress: bool | None
    ) -> list[Result]:
        """Call ``function(part, first position, threads, advance)`` on each part.

        It runs where the part is, and tells ``advance`` how many rows it has done.
        """


class LocalPool(Pool):
    """A pool that is its own single part: an array, unless a subclass says otherwise.

    A pool of one dimension has one column. Only one of two has a matrix.
    """

    #: Containers that are stacked become the kind with the highest rank.
    rank = 0
    is_local = True

    def __init__(self, X: Any, shape: Sequence[int]) -> None:
        self.X, self.shape = X, tuple(shape)

    @property
    def row_bytes(self) -> int:
        """Roughly what a row takes once a model has converted it to floats."""
        return 8 * max(1, math.prod(self.shape[1:]))

    @property
    def stored_bytes(self) -> int:
        """Roughly what a row takes as ``stored`` gives it to a kernel."""
        X = self.X
        is_read_in_place = isinstance(X, np.ndarray) and X.dtype.name in _NARROW
        return self.row_bytes // 8 * X.itemsize if is_read_in_place else self.row_bytes

    def take(self, rows: Positions | slice) -> Any:
        """Return these rows; a slice of an array is a view."""
        # Unlike indexing, ndarray.take copies a strided array whole.
        return self.X[rows]

    def stored(self, rows: Positions | slice) -> Any:
        """Return these rows unconverted: on their device, and in their own dtype."""
        return self.take(rows)

    def whole(self) -> Any:
        return self.X

    def snapshot(self) -> "LocalPool":
        """Return this pool, safe from columns that the user later adds or replaces."""
        return self

    @property
    def may_hold_objects(self) -> bool:
        if self.names is not None:
            return True
        dtype = getattr(self.take(slice(0)), "dtype", None)
        return getattr(dtype, "kind", "O") not in "biuf"

    @property
    def holds_vectors(self) -> bool:
        """Whether some column has an array of numbers in each cell."""
        if not isinstance(self.X, np.ndarray) or self.X.dtype.kind != "O":
            return False
        return any(map(is_vector, self.X[:1].flat))

    def map_parts(
        self, function: Job[Result], n_threads: int, progress: bool | None
    ) -> list[Result]:
        with progress_bar(progress, self.n_rows, "row") as advance:
            return [function(self, 0, self.threads(n_threads), advance)]

    @cached_property
    def columns(self) -> Sequence[Column]:
        """The columns, none of which is read until it is asked."""
        if isinstance(X := self.whole(), list):
            X = np.fromiter(X, object, len(X))
        return [Column(values, j) for j, values in enumerate(np.atleast_2d(X.T))]

    def pick(self, positions: list[int]) -> list[Column]:
        """Return some columns. Unlike ``columns``, this serves a sparse matrix."""
        return [self.columns[j] for j in positions]

    def matrix(self) -> Any:
        """Return a dense or sparse matrix if one step gives it, and else None."""
        return self.whole() if self.X.dtype.kind in "biuf" else None

    def views(self) -> Any:
        """Return a matrix, or a list of columns that become arrays when sliced."""
        return self.whole()

    def numbers(self) -> Any:
        """Return a real array or a canonical CSR matrix, with NaN for missing values.

        It is float32 only if every column is as narrow. An array is not copied.
        """
        if (matrix := self.matrix()) is None:
            for column in self.columns:
                if column.is_level:
                    raise column.refusal("it holds text or categories")
            parts = [column.numbers() for column in self.columns]
            matrix = np.stack(parts, 1, dtype=float_type(p.dtype for p in parts))
        # Frames hold columns. Turning them once is cheaper than doing it every round.
        return matrix if self.names is None else np.ascontiguousarray(matrix)

    def join(self, pools: Sequence["LocalPool"]) -> Any:
        """Return the rows of these pools in a new container of this one's kind."""
        arrays = [np.asarray(pool.whole()) for pool in pools]
        # Beside text, NumPy would write numbers out as text.
        mixed = len({array.dtype.kind in "US" for array in arrays}) > 1
        return np.concatenate(arrays, dtype=object if mixed else None)
