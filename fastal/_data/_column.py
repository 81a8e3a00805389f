"""One column, read as numbers or as levels."""

import sys
from collections.abc import Iterable
from datetime import date, time, timedelta
from itertools import filterfalse
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Each row's index into the distinct values, or -1 for none, and those values.
Factors = tuple[NDArray[np.integer[Any]], list[Any]]

TIMES = date, time, timedelta
_SHORT = 4096
_UNREADABLE = NotImplementedError, OverflowError, TypeError, ValueError


def is_missing(value: Any) -> bool:
    """Tell if a value is None, NaN, NaT or ``pd.NA``."""
    if type(value) is str:
        return False
    na = getattr(sys.modules.get("pandas"), "NA", None)
    if value is None or value is na:
        return True
    return not isinstance(value, np.ndarray) and bool(value != value)


def is_vector(cell: Any) -> bool:
    """Tell if a cell holds a row of numbers, such as an embedding."""
    if isinstance(cell, np.ndarray):
        return cell.ndim == 1 and cell.dtype.kind in "biuf"
    is_listed = isinstance(cell, list | tuple) and len(cell) > 0
    return is_listed and all(isinstance(item, Real) for item in cell)


def float_type(dtypes: Iterable[Any]) -> type:
    """Return float32 if all these are floats no wider than it, and else float64."""
    return np.float32 if all(d in ("f2", "f4") for d in dtypes) else np.float64


def factorize_list(values: list[Any]) -> Factors:
    """Number the distinct values in the order of their first appearance."""
    index = {value: code for code, value in enumerate(dict.fromkeys(values))}
    codes = np.fromiter(map(index.__getitem__, values), np.intp, len(values))
    return codes, list(index)


class Column:
    """A 1-D NumPy array; a subclass holds another library's."""

    _factors: Factors | None = None

    def __init__(self, values: Any, name: Any) -> None:
        self.values, self.name = values, name

    @property
    def is_level(self) -> bool:
        """Whether the column's type is text or categorical."""
        return _is_text(self._array())

    @property
    def is_real(self) -> bool:
        """Whether the column's type allows only real numbers and gaps."""
        return self.values.dtype.kind in "biuf"

    @property
    def is_categorical(self) -> bool:
        """Whether the column's type declares it to hold categories."""
        return False

    @property
    def text(self) -> Any:
        """The column as a narwhals series, if Arrow or Polars holds it as strings."""
        return None

    def cells(self) -> list[Any]:
        """Return each row's value, as one of Python's."""
        return list(self.values.tolist())

    def numbers(self) -> NDArray[Any]:
        """Return the values in any real dtype, with NaN where there is none."""
        try:
            return _to_numbers(self._array())
        except _UNREADABLE as error:
            raise self.refusal(error) from error

    def factorize(self) -> Factors:
        """Return the codes and the distinct values, some of which may be missing."""
        try:
            codes, cells = self._factors or self._factorize()
        except _UNREADABLE as error:
            raise self.refusal(error) from error
        # A short table is both judged and read, and its codes take little room.
        self._factors = (codes, cells) if len(codes) <= _SHORT else None
        return codes, cells.copy()

    def vectors(self) -> NDArray[Any] | None:
        """Return a matrix with a row for each cell, if the cells are vectors."""
        if not self._starts_with_vector():
            return None
        try:
            return self._stacked()
        except _UNREADABLE as error:
            cause = "a cell is empty, or its cells are not vectors of one length"
            raise self.refusal(cause) from error

    def refusal(self, cause: object) -> TypeError:
        """Return the error that names this column."""
        return TypeError(f"Column {self.name!r} of X cannot be used: {cause}.")

    def _array(self) -> NDArray[Any]:
        return np.asarray(self.values)

    def _starts_with_vector(self) -> bool:
        is_object = self.values.dtype.kind == "O" and len(self.values) > 0
        return is_object and is_vector(self.values[0])

    def _stacked(self) -> NDArray[Any]:
        return _to_numbers(np.stack(list(np.asarray(self.values))))

    def _factorize(self) -> Factors:
        if (kind := self.values.dtype.kind) in "mM":
            # At finer units, NumPy gives integers in place of Python's times.
            return factorize_list(self.values.astype(f"{kind}8[us]").tolist())
        if kind not in "biuf":
            return factorize_list(self.values.tolist())
        distinct, codes = np.unique(self.values, return_inverse=True)
        return codes, distinct.tolist()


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
    if isinstance(cell := next(filterfalse(is_missing, values.flat), 0), TIMES):
        raise TypeError(f"a {type(cell).__name__} is neither a real number nor text")
    try:
        return values.astype(np.float64)
    except TypeError:
        return np.array([np.nan if is_missing(v) else float(v) for v in values])
