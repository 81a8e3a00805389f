"""A workbook's worksheets as typed columns."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from fastal._tables import _header
from fastal._tables._cells import cell_text, column_of
from fastal._tables._files import MAX_CELLS, check_area, check_size
from fastal._tables._header import Grid, Known, Line

_Row: TypeAlias = tuple[int, list[Any]]
#: How a workbook stores a control character, such as _x000D_ for a carriage return.
_ESCAPE = re.compile("_x(00[01][0-9A-F])_", re.IGNORECASE)


def read_workbook(path: Path, known: Known, limit: int) -> list[Grid]:
    """Return each worksheet that is a sheet, or the one that is the pool."""
    found = []
    for title, rows in worksheets(path, limit, known):
        lines = ((number, list(map(cell_text, cells))) for number, cells in rows)
        if head := _header.first_lines(lines, known):
            found.append((title, rows, head, _header.named_header(head, known)))
    if known.is_sheet:
        found = [each for each in found if each[3] is not None]
    elif found:
        found = [max(found, key=lambda each: (each[3] is not None, len(each[1])))]
    return [_grid(path, known, *each) for each in found]


def _grid(
    path: Path,
    known: Known,
    title: str,
    rows: list[_Row],
    head: list[Line],
    at: int | None,
) -> Grid:
    at = _header.likely_header(head) if at is None else at
    _header.check_depth(path, head, at)
    rows = rows[at:]
    used = sorted({i for _, row in rows for i, x in enumerate(row) if x is not None})
    check_area(path, len(rows), len(used))
    names, columns = [], []
    for index in used:
        name, *values = (row[index] if index < len(row) else None for _, row in rows)
        names.append(cell_text(name))
        if known.is_pool_id(names[-1]):  # An id such as 1.5 is a name.
            values = [cell_text(x) if isinstance(x, float) else x for x in values]
        columns.append(column_of(values))
    numbers = np.array([number for number, _ in rows[1:]], np.int64)
    return Grid(names, columns, numbers, rows[0][0], title)


def worksheets(
    path: Path, limit: int, known: Known
) -> Iterator[tuple[str, list[_Row]]]:
    """Yield the title and the filled rows of each worksheet that counts."""
    import openpyxl

    with _unreadable(path), zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    check_size(f"{path}, once unpacked,", size, limit)
    with _unreadable(path):
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    with closing(book):
        left = MAX_CELLS
        for sheet in book.worksheets:
            # Hiding a worksheet says that it is not the pool, but withdraws no label.
            is_hidden = sheet.sheet_state != "visible"
            if is_hidden and not (known.is_sheet or known.verbatim):
                continue
            sheet.reset_dimensions()  # Some programs state them wrongly.
            rows = []
            with _unreadable(path):
                for number, row in enumerate(sheet.iter_rows(), 1):
                    if (left := left - len(row) - 1) < 0:
                        break
                    cells = [_value(cell, known.verbatim) for cell in row]
                    if cells.count(None) < len(cells):
                        rows.append((number, cells))
            if left < 0:
                raise ValueError(
                    f"{path} has more than the limit of {MAX_CELLS:,} cells."
                )
            yield sheet.title + " (hidden)" * is_hidden, rows


@contextmanager
def _unreadable(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles that it drops
            yield
    except (PermissionError, FileNotFoundError, MemoryError):
        raise
    except Exception as error:  # openpyxl has no error type of its own
        raise ValueError(
            f"{path} cannot be read as a workbook: {error}. Save it again as .xlsx, "
            "with no password."
        ) from error


def _value(cell: Any, verbatim: bool) -> Any:
    value = cell.value
    if isinstance(value, str):
        if "_x00" in value and not verbatim:
            value = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
        return value.replace("\r\n", "\n").replace("\r", "\n").strip() or None
    if isinstance(value, datetime) and value.time() == time():
        return value.date()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    if type(value) is int and (digits := _digits_shown(cell.number_format)) > 1:
        return str(value).zfill(digits)  # It is a code, such as a postcode.
    return value


@lru_cache(maxsize=256)
def _digits_shown(number_format: str | None) -> int:
    """Return how many digits a format such as 00000 or 000-000 always shows."""
    first = (number_format or "").partition(";")[0]
    bare = re.sub(r'"[^"]*"|\[[^]]*]|[\\_*].|[-/ ()]', "", first)
    return len(bare) if set(bare) == {"0"} else 0
