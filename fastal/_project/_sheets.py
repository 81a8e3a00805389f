"""The sheets that people fill in: writing a new one, and reading what comes back."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fastal._project._labels import SKIP
from fastal._tables import _files
from fastal._tables._files import HEAD, MAX_SHEET_BYTES, Line
from fastal._text import PLAIN_NUMBER, folded, guarded, quoted, visible

LABEL = "label"
#: Excel holds 32,767 UTF-16 units in a cell, and a character may take two.
MAX_SHOWN = 16_000
MAX_ROWS = 100_000


class Sheet(NamedTuple):
    """The two columns of a file that matter, in the rows where either is filled."""

    path: Path
    #: Where each row is, such as "row 7".
    rows: list[str]
    ids: list[str]
    labels: list[str]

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


def read_sheet(path: Path, key: str, encoding: str) -> Sheet:
    """Read a file's ids and labels, wherever in it they are."""
    sheet, has_header = Sheet(path, [], [], []), False
    for name, lines, separator in _tables(path, key, encoding):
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
        sheet.ids.append(own)
        sheet.labels.append(label)


def _is_shifted(cells: list[str], width: int, at_label: int) -> bool:
    """Say whether a separator may have been typed into a cell, as in 3,5."""
    return bool("".join(cells[width:]).strip()) or (
        len(cells) > width and bool(cells[at_label].strip() and cells[at_label + 1])
    )


def as_csv(rows: Iterable[Sequence[str]]) -> bytes:
    """Return a new sheet as CSV."""

    def field(cell: str) -> str:
        cell = guarded(_cut(cell))
        # Spreadsheets also split at separators other than the file's own.
        is_plain = not re.search('[,;|"\t\r\n]|^ ', cell)
        return cell if is_plain else '"{}"'.format(cell.replace('"', '""'))

    text = "".join(",".join(map(field, row)) + "\r\n" for row in rows)
    # Without the mark, Excel reads UTF-8 as the local code page.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def as_workbook(rows: Sequence[Sequence[str]], choices: Sequence[str]) -> bytes:
    """Return a new sheet as a workbook, whose label cells offer these choices."""
    import openpyxl
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("labels")
    sheet.freeze_panes = "C2"
    for index, column in enumerate(zip(*rows[:200], strict=True), 1):
        width = min(max(10, *map(len, column)) + 2, 80)
        sheet.column_dimensions[get_column_letter(index)].width = width
    options = ",".join([*choices, SKIP])
    if choices and len(options) < 255 and re.fullmatch(r"\w[\w .-]*", "".join(choices)):
        menu = DataValidation("list", formula1=f'"{options}"', allow_blank=True)
        menu.add(f"B2:B{len(rows)}")
        sheet.data_validations.append(menu)
    bold, wrapped = Font(bold=True), Alignment(wrap_text=True, vertical="top")

    def cell(text: str, row: int, column: int) -> object:
        if row and column > 1 and _is_number(text):
            return float(text)
        made = WriteOnlyCell(sheet, visible(_cut(text)) or None)
        if text:
            made.data_type = "s"  # Otherwise openpyxl makes a formula of "=...".
        if column != 1 or not choices:
            made.number_format = "@"
        if not row:
            made.font = bold
        if len(text) > 80:
            made.alignment = wrapped
        return made

    for number, row in enumerate(rows):
        sheet.append([cell(text, number, at) for at, text in enumerate(row)])
    book.save(data := io.BytesIO())
    return data.getvalue()


def _is_number(text: str) -> bool:
    """Say whether a spreadsheet would show this number as it is written here."""
    if len(text) > 11 or not re.match(PLAIN_NUMBER, text) or "," in text:
        return False
    return text == f"{float(text):.11g}"


def _cut(text: str) -> str:
    return text if len(text) <= MAX_SHOWN else text[: MAX_SHOWN - 3] + "..."
