"""Rows of any container as plain columns, so that their cells can be exchanged."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._cached import cached_property
from fastal._data import LocalPool, Schema, as_rows
from fastal._data._column import Column, is_missing
from fastal._data._reading import Reading


class Cells(LocalPool):
    """An encoder reads these as it does the original rows, but for any images."""

    def __init__(self, values: list[NDArray[Any]], names: list[Any] | None) -> None:
        super().__init__(None, (len(values[0]), len(values)))
        self.values, self.names = values, names

    @classmethod
    def of(cls, schema: Schema, X: Any) -> Self:
        """Return the cells of some rows."""
        rows = as_rows(X)
        rows = as_rows(rows.X.toarray()) if sp.issparse(rows.X) else rows
        values = [_plain(schema.reading(j), x) for j, x in enumerate(rows.columns)]
        return cls(values, rows.names)

    @cached_property
    def columns(self) -> Sequence[Column]:
        names = self.names or range(len(self.values))
        return list(map(Column, self.values, names))

    def matrix(self) -> None:
        return None

    def take(self, rows: Any) -> "Cells":
        return Cells([values[rows] for values in self.values], self.names)

    def above(self, other: "Cells") -> "Cells":
        """Return these rows, and then the other's."""
        pairs = zip(self.values, other.values, strict=True)
        return Cells(list(map(np.concatenate, pairs)), self.names)

    def mixed(self, rows: NDArray[np.intp]) -> "Cells":
        """Return new rows. Each entry of ``rows`` says whose cell stands there."""
        pairs = zip(self.values, rows.T, strict=True)
        return Cells([values[at] for values, at in pairs], self.names)

    def least_like_first(self, column: int) -> int:
        """Return another row whose cell differs from the first's, and by most."""
        first, others = self.values[column][0], self.values[column][1:]
        if others.dtype.kind == "O":
            gaps = [isinstance(x, np.ndarray) or bool(x != first) for x in others]
            return 1 + int(np.argmax(gaps))
        with np.errstate(all="ignore"):
            sizes = np.nan_to_num(abs(others.astype(float) - float(first)))
        return 1 + int(np.argmax(sizes + (np.isnan(others) != np.isnan(first))))


def _plain(reading: Reading, column: Column) -> NDArray[Any]:
    if reading.kind in ("ignore", "image"):
        return np.zeros(len(column.values), bool)
    if reading.kind == "text":
        return reading.texts(column)
    if reading.kind == "vector":
        return np.fromiter(reading.vectors(column), object)
    if reading.kind == "number" and column.is_real:
        return column.numbers()
    codes, cells = column.factorize()
    cells = [None if is_missing(cell) else cell for cell in cells]
    plain: NDArray[Any] = np.fromiter([*cells, None], object)[codes]
    return plain
