"""The columns of any container, read as numbers or as levels."""

import sys
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils import check_array

from fastal._validation import stack_rows

# Each row's index into the distinct values, or -1 for none, and those values.
Factors = tuple[NDArray[np.integer[Any]], list[Any]]

# Below this many rows, a list is quicker than a query.
_LONG_SERIES = 2048


def is_missing(value: Any) -> bool:
    """Tell if a value is None, NaN, NaT or ``pd.NA``."""
    if type(value) is str:
        return False
    na = getattr(sys.modules.get("pandas"), "NA", None)
    return value is None or value is na or bool(value != value)


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _is_text(values: NDArray[Any]) -> bool:
    if values.dtype.kind != "O":
        return values.dtype.kind in "UST"
    if len(values) and isinstance(values[0], str):
        return True
    return any(issubclass(kind, str | bytes) for kind in set(map(type, values)))


def _to_numbers(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind in "biuf":
        return values
    if _is_text(values):
        raise TypeError("it holds text, but is not one of the categorical features")
    if values.dtype.kind != "O":
        raise TypeError(f"{values.dtype} is neither a real number nor text")
    try:
        return values.astype(np.float64)
    except TypeError:
        return np.array([np.nan if is_missing(v) else float(v) for v in values])


def _factorize_list(values: list[Any]) -> Factors:
    index = {value: code for code, value in enumerate(dict.fromkeys(values))}
    codes = np.fromiter(map(index.__getitem__, values), np.intp, len(values))
    return codes, list(index)


class Table:
    """A 2-D array or sparse matrix; the subclasses read frames."""

    def __init__(self, X: Any) -> None:
        self.X = X
        self.shape: tuple[int, int] = X.shape
        self.names: list[Any] | None = None

    def matrix(self) -> Any:
        """Return the whole table if its columns all hold numbers, else None."""
        return self.X if self.X.dtype.kind in "biuf" else None

    def _array(self, column: int) -> Any:
        return self.X[:, column]

    def is_categorical(self, column: int) -> bool:
        """Tell if a column's type is text or categorical."""
        return _is_text(self._array(column))

    def numbers(self, column: int) -> NDArray[Any]:
        """Return a column in any real dtype, with NaN where it has no value."""
        return _to_numbers(self._array(column))

    def factorize(self, column: int) -> Factors:
        """Return a column's codes and distinct values, some of which may be missing."""
        values = self._array(column)
        if values.dtype.kind not in "biuf":
            return _factorize_list(values.tolist())
        distinct, codes = np.unique(values, return_inverse=True)
        return codes, distinct.tolist()


class _PandasTable(Table):
    """Read directly: narwhals has no ``factorize``, and refuses repeated names."""

    def __init__(self, X: Any) -> None:
        super().__init__(X)
        self.names = X.columns.to_numpy().tolist()

    @cached_property
    def _arrays(self) -> list[Any]:
        return [
            series.values if _is_plain(series.dtype) else series.array
            for _, series in self.X.items()
        ]

    def _array(self, column: int) -> Any:
        return self._arrays[column]

    def matrix(self) -> Any:
        dtypes = self.X.dtypes.tolist()
        if all(map(_is_plain, dtypes)):
            return self.X.to_numpy(None if len(set(dtypes)) == 1 else np.float64)
        return None

    def is_categorical(self, column: int) -> bool:
        array = self._array(column)
        if array.dtype.kind in "biuf":
            return False
        typed = "category", "dictionary", "string", "large_string"
        name = array.dtype.name
        return name == "str" or name.startswith(typed) or _is_text(np.asarray(array))

    def numbers(self, column: int) -> NDArray[Any]:
        array = self._array(column)
        if array.dtype.kind in "biuf" and not isinstance(array, np.ndarray):
            return array.to_numpy(np.float64, na_value=np.nan)
        return _to_numbers(np.asarray(array))

    def factorize(self, column: int) -> Factors:
        array = self._array(column)
        if isinstance(array, np.ndarray):
            return super().factorize(column)
        codes, distinct = array.factorize()
        return codes, distinct.to_numpy(object).tolist()


class _NarwhalsTable(Table):
    """Polars, PyArrow and the other eager frames."""

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        super().__init__(frame.to_native())
        self.names, self._dtypes = frame.columns, frame.schema.dtypes()
        self._frame = frame

    def matrix(self) -> Any:
        dtypes = set(self._dtypes)
        if len(dtypes) == 1 and dtypes.pop().is_float():
            return self._frame.to_numpy()
        return None

    def is_categorical(self, column: int) -> bool:
        dtype = self._dtypes[column]
        if dtype == nw.Object:
            return _is_text(self._series(column).to_numpy())
        return isinstance(dtype, nw.String | nw.Binary | nw.Categorical | nw.Enum)

    def _series(self, column: int) -> Any:
        assert self.names is not None
        return self._frame.get_column(self.names[column])

    def numbers(self, column: int) -> NDArray[Any]:
        series, dtype = self._series(column), self._dtypes[column]
        if dtype.is_nested():
            raise TypeError(f"{dtype} is neither a real number nor text")
        if isinstance(dtype, nw.Int128 | nw.UInt128):
            series = series.cast(nw.Float64)
        return _to_numbers(series.to_numpy())

    def factorize(self, column: int) -> Factors:
        series, dtype = self._series(column), self._dtypes[column]
        if len(series) < _LONG_SERIES or series.null_count() == len(series):
            return _factorize_list(series.to_list())
        is_text = isinstance(dtype, nw.String | nw.Categorical | nw.Enum)
        if is_text and series.implementation.is_polars():
            # Several times quicker than replacing, and than casting through narwhals.
            pl, native = nw.get_native_namespace(series), series.to_native()
            distinct = native.unique().drop_nulls().to_list()
            codes = native.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32)
        elif dtype == nw.String:
            distinct = series.unique().drop_nulls().to_list()
            numbers = list(range(len(distinct)))
            codes = series.replace_strict(distinct, numbers, return_dtype=nw.Int32)
        else:
            return _factorize_list(series.to_list())
        return (
            codes.fill_null(-1) if codes.null_count() else codes
        ).to_numpy(), distinct


def as_table(X: Any) -> Table:
    """Wrap rows in any container, with no copy of an array or a frame."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind != "c":
        return Table(X)
    if isinstance(X, Table):
        return X
    if nw.dependencies.is_pandas_dataframe(X):
        return _PandasTable(X)
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return _NarwhalsTable(frame)
    if nw.dependencies.is_polars_lazyframe(X):
        raise TypeError("X is a lazy frame: collect it first.")
    if np.ma.isMaskedArray(X):
        data = X.data if X.dtype.kind in "biuf" else X.data.astype(object)
        X = np.where(X.mask, np.nan, data)
    elif isinstance(X, list | tuple):
        X = stack_rows(X)
    X = check_array(
        X,
        accept_sparse=["csr", "csc"],
        dtype=None,
        ensure_all_finite=False,
        ensure_min_samples=0,
        input_name="X",
    )
    if sp.issparse(X) and X.dtype.kind not in "biuf":
        raise TypeError(f"A sparse X must hold real numbers, got {X.dtype}.")
    return Table(X)
