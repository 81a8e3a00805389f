"""Text files and workbooks as rows of cells, within the stated limits."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from pathlib import Path
from typing import Any, TypeAlias

from charset_normalizer import from_bytes

#: A row's number, as a spreadsheet shows it, and its cells.
Line: TypeAlias = tuple[int, list[str]]

MAX_CELL = 1_000_000
MAX_SHEET_BYTES = 100 * 10**6
MAX_POOL_BYTES = 10**9
MAX_WORKBOOK_CELLS = 20 * 10**6
#: The header is among this many rows from the top.
HEAD = 50
SEPARATORS = ",;\t|"
DELIMITED = ".csv", ".tsv", ".txt"
WORKBOOKS = ".xlsx", ".xlsm"


def is_litter(name: str) -> bool:
    """Say whether an editor or a file manager left this file, and not a person."""
    name = name.lower()
    return (
        name.startswith((".", "~"))
        or name.endswith(("~", ".tmp", ".bak"))
        or name in ("thumbs.db", "desktop.ini", "__macosx")
    )


def check_size(name: object, size: int, limit: int) -> None:
    """Refuse a file that is too large to be read whole."""
    if size > limit:
        advice = " Parquet pools have no limit." * (limit == MAX_POOL_BYTES)
        raise ValueError(
            f"{name} holds {size / 1e6:,.0f} MB, and the limit is "
            f"{limit / 1e6:,.0f} MB.{advice}"
        )


def read_text(path: Path, encoding: str, limit: int) -> str:
    """Return a file's text. It is in Unicode, or else in ``encoding``."""
    check_size(path, path.stat().st_size, limit)
    known = ["utf_8", "utf_16", "utf_32", encoding]
    # Tables are not prose, so none is too chaotic, and no steps are sampled to tell.
    match = from_bytes(
        path.read_bytes(),
        steps=1,
        chunk_size=1,
        threshold=10.0,
        cp_isolation=known,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in (text := str(match))[:4]:
        raise ValueError(
            f"{path} is not text in UTF-8 or {encoding}. Save it as CSV UTF-8."
        )
    return text


def split(
    source: io.StringIO, separator: str, path: Path, *, strict: bool = True
) -> Iterator[Line]:
    """Yield the rows of delimited text, from its start."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    source.seek(0)
    reader = csv.reader(
        iter(source.readline, ""),
        delimiter=separator,
        skipinitialspace=True,
        strict=strict,
    )
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        if not strict:
            return
        cause = "a quotation mark is not closed, or has text after it"
        if "limit" in str(error):
            cause = f"a cell is longer than the limit of {MAX_CELL:,} characters"
        raise ValueError(f"{path}, row {number + 1}: {cause}.") from None


def worksheets(path: Path, limit: int) -> Iterator[tuple[str, list[Line]]]:
    """Yield the name and the filled rows of each worksheet, with cells as text."""
    import openpyxl

    with _unreadable(path), zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    check_size(f"{path}, once unpacked,", size, limit)
    with _unreadable(path):
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    with closing(book):
        left = MAX_WORKBOOK_CELLS
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs state them wrongly.
            lines = []
            with _unreadable(path):
                for number, row in enumerate(sheet.iter_rows(), 1):
                    if (left := left - len(row) - 1) < 0:
                        break
                    if any(cells := list(map(_shown, row))):
                        lines.append((number, cells))
            if left < 0:
                raise ValueError(
                    f"{path} has more than the limit of {MAX_WORKBOOK_CELLS:,} cells."
                )
            yield sheet.title, lines


@contextmanager
def _unreadable(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles that it drops
            yield
    except (PermissionError, FileNotFoundError):
        raise
    except Exception as error:  # openpyxl has no error type of its own
        raise ValueError(f"{path} cannot be read as a workbook: {error}") from error


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return str(value)
