"""Polars, PyArrow and the other eager frames, through narwhals."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from fastal._cached import cached_property
from fastal._data._column import Column, Factors, factorize_list
from fastal._data._pool import LocalPool
from fastal._validation import Positions

# Below this many rows, a list is quicker than a query.
_LONG_SERIES = 2048
_TEXT = nw.String, nw.Categorical, nw.Enum
_WIDE = nw.Int128, nw.UInt128


def adopt(X: Any) -> LocalPool | None:
    """Wrap a frame or a series."""
    frame = nw.from_native(X, allow_series=True, pass_through=True)
    if isinstance(frame, nw.LazyFrame) and not hasattr(X, "__dask_graph__"):
        raise TypeError("X is a lazy frame: collect it first, or use Dask.")
    if not isinstance(frame, nw.DataFrame | nw.Series):
        return None
    return _FramePool(_without_views(X) if frame.implementation.is_pyarrow() else frame)


def _without_views(X: Any) -> Any:
    """Return an Arrow table or column in types that Arrow can take rows from."""
    pa = nw.dependencies.get_pyarrow()
    plain = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}

    def column(values: Any) -> Any:
        kind = values.type
        if not pa.types.is_dictionary(kind):
            return values.cast(plain[str(kind)]) if str(kind) in plain else values
        if (levels := plain.get(str(kind.value_type))) is None:
            return values
        return values.cast(pa.dictionary(kind.index_type, levels, kind.ordered))

    if not isinstance(X, pa.Table):
        X = column(X)
    elif "_view" in str(X.schema.types):
        X = pa.table(list(map(column, X.columns)), X.column_names)
    return nw.from_native(X, allow_series=True)


class _FramePool(LocalPool):
    def __init__(self, frame: Any) -> None:
        super().__init__(frame.to_native(), frame.shape)
        self._frame = frame
        if len(self.shape) == 2:
            self.names, self.rank = frame.columns, 1

    def take(self, rows: Positions | slice) -> Any:
        return self._frame[rows].to_native()

    @cached_property
    def columns(self) -> Sequence[Column]:
        every = [self._frame] if self.names is None else self._frame.iter_columns()
        return [_Series(series, series.name) for series in every]

    def snapshot(self) -> LocalPool:
        return self if self.names is None else _FramePool(self._frame.clone())

    @property
    def holds_vectors(self) -> bool:
        frame = self._frame
        dtypes = [frame.dtype] if self.names is None else frame.schema.dtypes()
        return any(map(_is_vector_type, dtypes))

    def matrix(self) -> Any:
        dtypes = set(self._frame.schema.dtypes())
        is_uniform = len(dtypes) == 1 and dtypes.pop().is_float()
        return self._frame.to_numpy() if is_uniform else None

    def views(self) -> Any:
        if any(d.is_temporal() or d in _WIDE for d in self._frame.schema.dtypes()):
            # What a date or its null becomes depends on the frame's other columns.
            return check_array(
                self.X, dtype="f4", ensure_all_finite=False, ensure_min_samples=0
            )
        return self.columns

    def join(self, pools: Sequence[LocalPool]) -> Any:
        backend, names = self._frame.implementation, self._frame.columns
        frames = [
            nw.from_numpy(pool.whole(), names, backend=backend)
            if pool.names is None
            else nw.from_native(pool.X, eager_only=True).select(names)
            for pool in pools
        ]
        return nw.concat(frames).to_native()


class _Series(Column):
    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, span: slice) -> Any:
        return self.values[span].to_numpy()

    @property
    def is_level(self) -> bool:
        if (dtype := self.values.dtype) == nw.Object:
            return super().is_level
        return isinstance(dtype, (*_TEXT, nw.Binary))

    @property
    def is_real(self) -> bool:
        return bool(self.values.dtype.is_numeric())

    @property
    def is_categorical(self) -> bool:
        return isinstance(self.values.dtype, nw.Categorical | nw.Enum)

    @property
    def text(self) -> Any:
        return self.values if self.values.dtype == nw.String else None

    def cells(self) -> list[Any]:
        return list(self.values.to_list())

    def _array(self) -> NDArray[Any]:
        series, dtype = self.values, self.values.dtype
        if dtype.is_nested():
            raise TypeError(f"{dtype} is neither a real number nor text")
        is_wide = isinstance(dtype, (*_WIDE, nw.Decimal))
        return (series.cast(nw.Float64) if is_wide else series).to_numpy()

    def _starts_with_vector(self) -> bool:
        return _is_vector_type(self.values.dtype)

    def _stacked(self) -> NDArray[Any]:
        if self.values.null_count():
            raise ValueError("a cell is null")
        cells = self.values.to_numpy()
        return cells if cells.ndim == 2 else np.stack(list(cells))

    def _factorize(self) -> Factors:
        series = self.values
        if len(series) < _LONG_SERIES or series.null_count() == len(series):
            return factorize_list(series.to_list())
        if isinstance(series.dtype, _TEXT) and series.implementation.is_polars():
            # Several times quicker than replacing, and than casting through narwhals.
            pl, native = nw.get_native_namespace(series), series.to_native()
            distinct = native.unique().drop_nulls().to_list()
            codes = native.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32)
        elif series.dtype == nw.String:
            distinct = series.unique().drop_nulls().to_list()
            numbers = list(range(len(distinct)))
            codes = series.replace_strict(distinct, numbers, return_dtype=nw.Int32)
        else:
            return factorize_list(series.to_list())
        codes = codes.fill_null(-1) if codes.null_count() else codes
        return codes.to_numpy(), distinct


def _is_vector_type(dtype: Any) -> bool:
    return isinstance(dtype, nw.Array | nw.List) and dtype.inner.is_numeric()
