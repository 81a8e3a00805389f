"""The sheets that people fill in: writing a new one, and reading what comes back."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from fastal._tables import _files
from fastal._tables._files import HEAD, MAX_SHEET_BYTES, Line
from fastal._text import folded, quoted

LABEL = "label"
MAX_ROWS = 100_000


class Sheet(NamedTuple):
    """The two columns of a file that matter, in the rows where either is filled."""

    path: Path
    #: Where each row is, such as "row 7".
    rows: list[str]
    #: As the file holds them: str, int, float, bool, date, list or dict. Text has no
    #: spaces around it, and an empty cell is None.
    ids: list[Any]
    labels: list[Any]

    def place(self, index: int) -> str:
        """Return the file and the row, for a message."""
        return f"{self.path}, {self.rows[index]}"


def sheet_files(folder: Path) -> list[Path]:
    """Return every file that counts, in a fixed order."""
    return sorted(
        path
        for path in folder.rglob("*")
        if not any(map(_files.is_litter, path.relative_to(folder).parts))
        and path.is_file()
    )


def number_of(path: Path) -> int | None:
    """Return the number in a name such as 0007.csv or 0007-ann.xlsx."""
    match = re.match(r"0[0-9]{3}(?![0-9])", path.name)
    return int(match[0]) if match else None


def read_sheet(path: Path, key: str, encoding: str | None) -> Sheet:
    """Read a file's ids and labels, wherever in it they are."""
    sheet, has_header = Sheet(path, [], [], []), False
    for name, lines, separator in _tables(path, key, encoding or "cp1252"):
        if header := _header(lines, key):
            has_header = True
            _add(sheet, name, header, lines, key, separator)
    if not has_header:
        raise ValueError(
            f"{path}: none of its first {HEAD} rows names the columns {quoted(key)} "
            f"and {quoted(LABEL)}. Put them back, or move the file out of sheets/."
        )
    return sheet


def _tables(
    path: Path, key: str, encoding: str
) -> Iterator[tuple[str, Iterator[Line], str | None]]:
    if path.suffix.lower() in _files.WORKBOOKS:
        for name, lines in _files.worksheets(path, MAX_SHEET_BYTES):
            yield f"worksheet {quoted(name)}, ", iter(lines), None
    elif path.suffix.lower() in _files.DELIMITED:
        text = _files.read_text(path, encoding, MAX_SHEET_BYTES)
        source = io.StringIO(text, newline="")
        for separator in _files.SEPARATORS:
            if _header(_files.split(source, separator, path, strict=False), key):
                yield "", _files.split(source, separator, path), separator
                return
    else:
        raise ValueError(
            f"{path} is not a .csv or .xlsx file. Save it as one, and move this file "
            "out of sheets/."
        )


def _header(lines: Iterator[Line], key: str) -> Line | None:
    """Read up to the row that names both columns, and return it folded."""
    for number, cells in islice(lines, HEAD):
        if {folded(key), LABEL} <= set(names := list(map(folded, cells))):
            return number, names
    return None


def _add(
    sheet: Sheet,
    name: str,
    header: Line,
    lines: Iterator[Line],
    key: str,
    separator: str | None,
) -> None:
    number, names = header
    wanted = [folded(key), LABEL]
    for column in wanted:
        if names.count(column) > 1:
            raise ValueError(
                f"{sheet.path}, {name}row {number}: two columns are named "
                f"{quoted(column)}. Give each person a file of their own."
            )
    at_id, at_label = map(names.index, wanted)
    for number, cells in lines:
        cells += [""] * (len(names) - len(cells))
        own, label = cells[at_id].strip(), cells[at_label].strip()
        if not (own or label) or (folded(label) == LABEL and folded(own) == wanted[0]):
            continue  # Sheets that were pasted together repeat the header.
        if separator and _is_shifted(cells, len(names), at_label):
            raise ValueError(
                f"{sheet.path}, row {number}: it has more cells than the header. Put "
                f"quotation marks around a cell that holds {separator!r}."
            )
        sheet.rows.append(f"{name}row {number}")
        sheet.ids.append(own or None)
        sheet.labels.append(label or None)


def _is_shifted(cells: list[str], width: int, at_label: int) -> bool:
    """Say whether a separator may have been typed into a cell, as in 3,5."""
    return bool("".join(cells[width:]).strip()) or (
        len(cells) > width and bool(cells[at_label].strip() and cells[at_label + 1])
    )
