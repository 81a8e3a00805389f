"""One column's kind and spelling, and its cells read accordingly."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import lru_cache
from numbers import Number
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from fastal._data._column import Column, is_missing, is_vector
from fastal._data._dates import (
    LANGUAGES,
    ORDERS,
    iso_seconds,
    orders_of,
    read_time,
    serial_seconds,
    typed_seconds,
)
from fastal._data._numerals import PLAIN, is_no_value, read_number, split_amount
from fastal._validation import Floats

KINDS = "number", "category", "time", "text", "vector", "image", "ignore"

# Below this many rows, a loop is quicker than a query.
_LONG = 512
_MAX_WIDTH = 1 << 31
# So many cells in another spelling are slips, and more are another export.
_SLIPS = 3
_GLANCE = 64
_FLAGS = {"false": 0.0, "true": 1.0}
_LISTED = re.compile(r"\s*\[([-+0-9.eE,\s]+)\]\s*")


@dataclass(frozen=True)
class Reading:
    """How one column is read. The spelling applies only to cells that are text."""

    kind: str = "number"
    #: Why the column is ignored, as the end of a sentence: "it is empty".
    reason: str = ""
    decimal: str = "."
    #: The size of each unit that follows a number, if the column has several.
    sizes: Mapping[str, float] = field(default_factory=dict)
    #: The unit that follows the numbers, or to which the others are converted.
    unit: str = ""
    #: Units that cannot be converted, such as two currencies, and words that often
    #: stand for a number. The commonest is first.
    units: list[str] = field(default_factory=list)
    #: One of ``ORDERS``, or "seconds" for times that are written as numbers.
    order: str = "dmy"
    #: Whether the column's own cells showed that order.
    is_order_shown: bool = False
    #: That of the names of months.
    language: str = "en"
    #: Whether most texts recur, so that a model without words can take them as levels.
    recurs: bool = False
    #: The length of a vector.
    width: int = 1
    #: Whether text is taken exactly as it is, and only Python's own forms are parsed.
    is_literal: bool = False

    @property
    def has_mixed_units(self) -> bool:
        """Whether a model needs each cell's ``unit_of`` as well as its number."""
        return bool(self.units)

    def to_json(self) -> dict[str, Any]:
        """Return the kind, and whatever else is not the default."""
        pairs = ((f.name, getattr(self, f.name)) for f in fields(self))
        return {"kind": self.kind} | {k: v for k, v in pairs if v != getattr(NUMBER, k)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Reading":
        """Return what ``to_json`` was given, or raise ValueError or TypeError."""
        reading = cls(**stored)
        if not (
            all(type(v) is type(getattr(NUMBER, k)) for k, v in stored.items())
            and reading.kind in KINDS
            and reading.decimal in PLAIN
            and reading.order in (*ORDERS, "seconds")
            and reading.language in LANGUAGES
            and 1 <= reading.width <= (_MAX_WIDTH if reading.kind == "vector" else 1)
            and all(map(math.isfinite, reading.sizes.values()))
            and all(type(unit) is str for unit in reading.units)
        ):
            raise ValueError(f"{stored!r:.200} is not a way to read a column")
        return reading

    def numbers(self, column: Column) -> NDArray[Any]:
        """Return amounts, or times in seconds, with NaN for any cell that is none."""
        if self.kind == "time" and self.order != "seconds":
            return self._parsed(column, self._seconds)
        if column.is_real:
            return column.numbers()
        strings = None if self.is_literal or len(column.values) < _LONG else column.text
        if strings is None:
            return self._parsed(column, self._number)
        # Plain numerals are nearly all of a file, and its own library casts them.
        is_plain = strings.str.contains(f"^{PLAIN[self.decimal]}$").fill_null(False)
        others = np.flatnonzero(~is_plain.to_numpy())
        plain = strings.filter(is_plain) if len(others) else strings
        if self.decimal == ",":
            plain = plain.str.replace_all(",", ".", literal=True)
        values = np.empty(len(strings))
        values[is_plain.to_numpy()] = plain.cast(nw.Float64).to_numpy()
        if len(others):
            rest = Column(np.array(strings[others].to_list(), object), column.name)
            values[others] = (
                mapped(rest, self._number, float)
                if len(plain)
                else self._parsed(rest, self._number)
            )
        return values

    def _parsed(self, column: Column, read: Callable[[Any], Any]) -> Floats:
        """Return each cell's value, unless the column is now spelt in another way."""
        codes, cells = column.factorize()
        values = np.array([*map(read, cells), None], float)
        if not self.is_literal:
            if self.kind == "time":
                self._check_order(column, cells)
            if np.isnan(values).all():
                self._check_unread(column, cells[:_GLANCE])
        return values[codes]

    def _check_order(self, column: Column, cells: list[Any]) -> None:
        odd: list[str] = []
        if self.order == "none":
            odd = [c for c in cells if isinstance(c, str) and len(orders_of(c)) > 1]
        elif self.is_order_shown and self.order in ("dmy", "mdy"):
            suited = {c: orders_of(c) for c in cells[:_GLANCE] if isinstance(c, str)}
            odd = [
                c for c, orders in suited.items() if orders and self.order not in orders
            ]
            if len(odd) <= _SLIPS or {self.order} in suited.values():
                return
        if odd:
            raise ValueError(
                f"Column {column.name!r} has dates such as {odd[0]!r:.60}, unlike "
                "those that it had before, so day cannot be told from month. Give the "
                "column a date type, or write its dates like 2023-01-28."
            )

    def _check_unread(self, column: Column, cells: list[Any]) -> None:
        if self.kind == "time":
            odd = [cell for cell in cells if is_number(cell) and cell == cell]
        else:
            odd = [
                cell for cell in cells if isinstance(cell, str) and split_amount(cell)
            ]
        if len(odd) > (0 if column.is_real else _SLIPS):
            before = "times" if self.kind == "time" else self.unit or "numbers"
            raise ValueError(
                f"Column {column.name!r} has cells such as {odd[0]!r:.60}, and it had "
                f"{before} before. Convert the column to that form."
            )

    def texts(self, column: Column) -> NDArray[np.object_]:
        """Return a string for each row, which is empty for a gap."""
        try:
            return mapped(column, self.text, object)
        except TypeError:  # Lists cannot be told apart by a hash.
            return np.array(list(map(self.text, column.cells())), object)

    def text(self, cell: Any) -> str:
        """Return what a cell still is after a file or a container has changed it."""
        if type(cell) is str and not self.is_literal:
            return level_name(cell) if self.kind == "category" else cell
        if isinstance(cell, bytes):
            cell = cell.decode(errors="replace")
        elif isinstance(cell, list | np.ndarray):
            cell = ", ".join(map(self.text, cell))
        elif isinstance(cell, tuple | Set) and not self.is_literal:
            words = map(self.text, cell)
            cell = ", ".join(words if isinstance(cell, tuple) else sorted(words))
        elif not isinstance(cell, str):
            is_whole = isinstance(cell, float) and cell.is_integer()
            cell = "" if is_missing(cell) else str(int(cell) if is_whole else cell)
        if self.is_literal:
            return cell if cell.strip() else ""
        return level_name(cell) if self.kind == "category" else cell

    def vectors(self, column: Column) -> NDArray[Any]:
        """Return a matrix, with a row of NaN for each cell that has no vector."""
        with suppress(TypeError):
            matrix = column.vectors()
            if matrix is not None and matrix.shape[1] == self.width:
                return matrix
        cells = list(map(as_vector, column.cells()))
        matrix = np.full((len(cells), self.width), np.nan)
        for row, cell in enumerate(cells):
            if cell is not None and len(cell) != self.width:
                raise column.refusal(
                    f"its cells are not vectors of one length, {self.width}"
                )
            matrix[row] = np.nan if cell is None else cell
        return matrix

    def _number(self, cell: Any) -> float | None:
        if isinstance(cell, str) and not self.is_literal:
            unit = None if self.units and unit_of(cell) in self.units else self.unit
            number = read_number(cell, self.decimal, self.sizes, unit)
            # A column of booleans, once it has been through a CSV file.
            return _FLAGS.get(cell.lower()) if number is None else number
        return as_number(cell)

    def _seconds(self, cell: Any) -> float | None:
        if self.is_literal:
            return iso_seconds(cell) if isinstance(cell, str) else typed_seconds(cell)
        if isinstance(cell, str):
            seconds = read_time(cell, self.order, self.language)
        else:
            seconds = typed_seconds(cell)
        return serial_seconds(as_number(cell)) if seconds is None else seconds


#: The reading of nearly every column of a wide table.
NUMBER = Reading()


def mapped(column: Column, read: Callable[[Any], Any], dtype: Any) -> NDArray[Any]:
    """Return ``read`` of each row's cell, calling it once for each distinct one."""
    codes, cells = column.factorize()
    return np.array(list(map(read, [*cells, None])), dtype)[codes]


@lru_cache(maxsize=1 << 12)
def level_name(cell: str) -> str:
    """Give one spelling to what differs only by the program that saved it."""
    cell = unicodedata.normalize("NFKC", cell).strip()
    if cell.isdigit():  # A reader of CSV files makes 1037 of the postcode 01037.
        return cell.lstrip("0") or "0"
    return cell.lower() if cell.lower() in ("true", "false") else cell


def unit_of(cell: Any) -> str:
    """Return what stands around a cell's number, or in place of it."""
    if not isinstance(cell, str) or is_no_value(cell):
        return ""
    amount = split_amount(cell)
    return level_name(cell) if amount is None else amount.before + amount.after


def as_number(cell: Any) -> float | None:
    """Return a number, or a numeral of Python's, as a float, and else None."""
    try:
        return float(cell)
    except (OverflowError, TypeError, ValueError):
        return None


def is_number(cell: Any) -> bool:
    """Tell if a cell's type is that of a real number."""
    return isinstance(cell, Number | np.bool_) and not isinstance(cell, complex)


def as_vector(cell: Any) -> Floats | None:
    """Return a cell's numbers, if it lists some, perhaps as the text ``[1, 2]``."""
    if isinstance(cell, str):
        listed = _LISTED.fullmatch(cell)
        cell = listed[1].replace(",", " ").split() if listed else []
    elif isinstance(cell, list | tuple):
        if not is_vector([item for item in cell if item is not None]):
            return None
    elif not is_vector(cell):
        return None
    try:
        return np.array(cell, np.float64) if len(cell) else None
    except (OverflowError, ValueError):
        return None
