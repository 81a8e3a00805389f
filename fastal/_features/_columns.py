"""What a column holds, judged by a sample of it, and how to read it as numbers."""

from collections import Counter
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._data._column import Column, is_missing
from fastal._data._diagnosis import as_number
from fastal._validation import Floats

MAX_LEVELS = 64
_DAY = 86_400


def kind_of(column: Column) -> str:
    """Return "number", "time", "level", "text", or "id" for what tells nothing."""
    if column.is_real:
        return "number"
    codes, cells = column.factorize()
    counts = np.bincount(codes[codes >= 0], minlength=len(cells)).tolist()
    known = [(c, n) for c, n in zip(cells, counts, strict=True) if n and not _blank(c)]
    if not (total := sum(n for _, n in known)):
        return "id"

    def share(test: Callable[[Any], bool]) -> float:
        return sum(n for cell, n in known if test(cell)) / total

    if not column.is_level and share(lambda cell: isinstance(cell, Number)) == 1:
        return "number"
    if share(lambda cell: _seconds(cell) is not None) > 0.8:
        return "time"
    # A few numerals are more likely codes than amounts.
    if len(known) > 12 and share(lambda cell: as_number(cell) is not None) > 0.8:
        return "number"
    repeated = sorted((n for _, n in known if n > 1), reverse=True)
    covered = sum(repeated[:MAX_LEVELS]) / total
    if covered < 0.8 and share(lambda c: isinstance(c, str) and c.count(" ") > 1) > 0.4:
        return "text"
    return "level" if covered > 0.2 else "id"


def _blank(cell: Any) -> bool:
    return is_missing(cell) or (isinstance(cell, str) and not cell.strip())


def _seconds(cell: Any) -> float | None:
    """Return a date, a time or a span in seconds, and anything else as None."""
    if isinstance(cell, str) and len(cell) >= 10 and cell[4] == cell[7] == "-":
        try:
            cell = datetime.fromisoformat(cell)
        except ValueError:
            return None
    if is_missing(cell) or not isinstance(cell, date | time | timedelta):
        return None
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, time):
        cell = datetime.combine(date(1970, 1, 1), cell)
    elif not isinstance(cell, datetime):
        cell = datetime.combine(cell, time())
    return float((cell if cell.tzinfo else cell.replace(tzinfo=UTC)).timestamp())


def _mapped(column: Column, read: Callable[[Any], Any], dtype: Any) -> NDArray[Any]:
    codes, cells = column.factorize()
    return np.array(list(map(read, [*cells, None])), dtype)[codes]


def numbers(column: Column) -> NDArray[Any]:
    """Return amounts, with NaN for any cell that is not one."""
    return column.numbers() if column.is_real else _mapped(column, as_number, float)


def times(column: Column) -> list[Floats]:
    """Return the seconds since 1970, and since the day, week and year began."""
    seconds = _mapped(column, _seconds, float)
    return [seconds, *(seconds % (days * _DAY) for days in (1, 7, 365.25))]


def texts(column: Column) -> NDArray[np.object_]:
    """Return a string for each row."""
    return _mapped(column, _text, object)


def _text(cell: Any) -> str:
    """Return what a cell still is after a file or another container has changed it."""
    if _blank(cell):
        return ""
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


class Levels:
    """A column's commonest values. A gap is a value like any other."""

    def __init__(self, column: Column) -> None:
        counts = Counter(texts(column).tolist())
        ranked = sorted(counts, key=lambda level: (-counts[level], level))
        self._codes = {level: i for i, level in enumerate(ranked[:MAX_LEVELS])}

    def __call__(self, column: Column) -> NDArray[np.float32]:
        """Return a 0/1 column for each level. A rare or new value has only zeros."""
        n_levels = len(self._codes)
        marks = np.eye(n_levels + 1, n_levels, dtype=np.float32)
        # Of two levels, one tells all.
        marks = marks[:, :1] * np.float32(2**0.5) if n_levels == 2 else marks
        return marks[_mapped(column, lambda c: self._codes.get(_text(c), -1), np.intp)]
