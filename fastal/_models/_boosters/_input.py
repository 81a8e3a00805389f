"""Rows of any container, read as a booster's own library reads them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._data import LocalPool, as_table
from fastal._data._column import Column
from fastal._forest._rows import dense_rows, is_in_place, sparse_rows
from fastal._kernels import forest as kernel

#: The code of each of a column's categories.
Levels = dict[Any, int]


class UnusualRows(Exception):
    """Says why rows are left to the model's own method, which may refuse them."""


class Table(NamedTuple):
    """Rows that are ready to be scanned a span at a time."""

    n_rows: int
    rows: Callable[[slice], kernel.Rows]
    #: Where the tested columns stand in what ``rows`` returns.
    columns: NDArray[np.int64]
    #: How many values of each row ``rows`` copies.
    copied: int


@dataclass(frozen=True)
class Input:
    """What a library makes of rows before they reach its trees."""

    n_features: int
    #: The names that a frame's columns must have, if it checks them.
    names: tuple[str, ...] | None = None
    #: Whether doubles are compared as they are, and not rounded to float32.
    is_exact: bool = False
    #: Whether an array of integers is rounded to float32 even so.
    rounds_integers: bool = False
    #: What a sparse matrix leaves out: "zero" or "nan". None if it takes none.
    absent: str | None = "zero"
    #: The scan's flags for values that it refuses.
    refused: int = 0
    #: The categories of each column that is read as codes, in the columns' order.
    levels: tuple[Levels, ...] = ()
    #: Where those columns stand. None if that is wherever a frame has categories.
    positions: tuple[int, ...] | None = ()
    #: Whether only pandas' categories are encoded, and an array holds the codes.
    takes_codes: bool = True
    #: Whether a category that the model never saw is missing, and not an error.
    takes_unseen: bool = True
    # The blocks of a pool share their categories, which need matching only once.
    _matched: dict[int, tuple[Any, Any]] = field(default_factory=dict, compare=False)

    def read(self, X: Any, tested: NDArray[np.int64]) -> Table:
        """Return ``X`` as a table of at least the ``tested`` columns."""
        try:
            pool = as_table(X)
        except (TypeError, ValueError) as error:
            raise UnusualRows("they are not a table") from error
        if pool.shape[1] != self.n_features:
            raise UnusualRows("they have another number of columns")
        if self.names and pool.names and self.names != tuple(map(str, pool.names)):
            raise UnusualRows("their columns have other names")
        levels = self._levels_of(pool)
        if not levels and (pool.names is None or hasattr(pool.X, "iloc")):
            matrix = pool.views()
            if sp.issparse(matrix):
                return self._sparse(matrix.tocsr(), tested)
            if _is_numbers(matrix):
                parts = [np.asarray(matrix)]
                dtype = self._dtype if pool.names else self._dtype_for(matrix)
                copied = 0 if is_in_place(parts) else self.n_features
                rows = partial(dense_rows, parts, dtype=dtype)
                return Table(pool.n_rows, rows, tested, copied)
        if sp.issparse(pool.X):
            raise UnusualRows("they are sparse")
        return self._columns(pool, tested, levels)

    @property
    def _dtype(self) -> type:
        return np.float64 if self.is_exact else np.float32

    def _dtype_for(self, matrix: Any) -> type:
        rounds = self.rounds_integers and matrix.dtype.kind != "f"
        return np.float32 if rounds else self._dtype

    def _levels_of(self, pool: LocalPool) -> dict[int, Levels]:
        """Return the categories of the columns of this pool that need encoding."""
        positions = self.positions
        if self.takes_codes:
            if pool.names is None:
                return {}
            if not hasattr(pool.X, "iloc"):
                # Libraries, and their versions, differ on what these categories mean.
                if self.levels or any(column.is_level for column in pool.columns):
                    raise UnusualRows("categories are matched only in pandas frames")
                return {}
            dtypes = pool.X.dtypes.tolist()
            if any(d.kind == "O" and d.name.startswith("dictionary") for d in dtypes):
                raise UnusualRows("they have a column of Arrow's dictionary type")
            if any(hasattr(dtype, "fill_value") for dtype in dtypes):
                raise UnusualRows("they are a frame with sparse columns")
            found = tuple(j for j, d in enumerate(dtypes) if hasattr(d, "categories"))
            if len(found) != len(self.levels) or positions not in (None, found):
                raise UnusualRows("other columns of theirs are categorical")
            positions = found
        return dict(zip(positions or (), self.levels, strict=True))

    def _sparse(self, X: Any, tested: NDArray[np.int64]) -> Table:
        if self.absent is None:
            raise UnusualRows("they are sparse")
        slots = np.full(self.n_features, -1, np.int32)
        slots[tested] = np.arange(len(tested))
        dtype = self._dtype_for(X)

        def rows(span: slice) -> kernel.Rows:
            return sparse_rows(X, span, slots.take, self.refused, dtype, np.float64)[0]

        return Table(X.shape[0], rows, tested, 3 * X.nnz // max(X.shape[0], 1))

    def _columns(
        self, pool: LocalPool, tested: NDArray[np.int64], levels: dict[int, Levels]
    ) -> Table:
        # A refused value counts in any column.
        read = np.arange(self.n_features) if self.refused else tested
        readers = [
            self._reader(pool.columns[j], j, levels.get(j)) for j in read.tolist()
        ]

        def rows(span: slice) -> kernel.Rows:
            try:
                parts = [reader(span) for reader in readers]
            except TypeError as error:
                raise UnusualRows("a column is not of numbers") from error
            return dense_rows(parts, slice(0, span.stop - span.start), self._dtype)

        places = read.searchsorted(tested).astype(np.int64)
        return Table(pool.n_rows, rows, places, len(read))

    def _reader(
        self, column: Column, position: int, levels: Levels | None
    ) -> Callable[[slice], NDArray[Any]]:
        """Return what reads a span of a column as numbers or as codes."""
        values = column.values

        def part(span: slice) -> Column:
            return type(column)(values[span], column.name)

        if levels is None and _is_numbers(values):
            return values.__getitem__
        if levels is None:
            return lambda span: part(span).numbers()
        if hasattr(values, "categories"):
            categories, table = self._matched.get(position, (None, None))
            if categories is not values.categories:
                table = self._codes(values.categories.tolist(), levels)
                self._matched[position] = values.categories, table
            codes = values.codes
            if (table[:-1] == np.arange(len(table) - 1)).all():
                return lambda span: _as_numbers(codes[span])
            return lambda span: table.take(codes[span])

        def encode(span: slice) -> NDArray[Any]:
            # Frames do not tell None from NaN, which matters where None is a category.
            if None in levels:
                cells = Column(np.asarray(values[span], object), column.name)
            else:
                cells = part(span)
            codes, distinct = cells.factorize()
            return self._codes(distinct, levels).take(codes)

        return encode

    def _codes(self, distinct: list[Any], levels: Levels) -> NDArray[np.float32]:
        """Return the code of each value, and last NaN, for the rows that have none."""
        codes = np.array([*(levels.get(v, np.nan) for v in distinct), np.nan], "f4")
        if not self.takes_unseen and np.isnan(codes[:-1]).any():
            raise UnusualRows("they have a category that the model never saw")
        return codes


def _is_numbers(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind in "biuf"


def _as_numbers(codes: NDArray[Any]) -> NDArray[np.float32]:
    numbers = codes.astype(np.float32)
    numbers[codes < 0] = np.nan
    return numbers
