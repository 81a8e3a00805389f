"""Sheets and results as files that a spreadsheet opens as they were meant."""

import codecs
import io
import json
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from fastal._storage._atomic import replacing
from fastal._tables._cells import as_text, cell_text, decoded, is_text
from fastal._tables._files import PARQUET
from fastal._text import CONTROLS, PLAIN_NUMBER, visible

OUTPUTS = ".csv", *PARQUET, ".jsonl", ".ndjson", ".xlsx"
#: Excel holds 32,767 UTF-16 units in a cell, and a character may take two.
MAX_SHOWN = 16_000
MAX_WORKSHEET_ROWS = 2**20 - 1
MAX_WORKSHEET_COLUMNS = 2**14
_SPOOLED_BYTES = 32 << 20
# How a cell that a spreadsheet would compute begins.
_FORMULA = "^[\\s\xa0]*[-=+@\uff1d\uff0b\uff0d\uff20]"


def guarded(cells: Any) -> Any:
    """Return a column of text that no spreadsheet computes and no terminal obeys."""
    cells = pc.replace_substring_regex(cells.cast(pa.string()), CONTROLS, "\ufffd")
    is_formula = pc.and_not(
        pc.match_substring_regex(cells, _FORMULA),
        pc.match_substring_regex(cells, PLAIN_NUMBER),
    )
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", cells, ""), cells)


def sheet_csv(rows: Sequence[Sequence[str]]) -> bytes:
    """Return a header and its rows as CSV, for people to fill in."""
    # Spreadsheets also split at separators other than the file's own, and Excel takes
    # a file that starts with ID for another format.
    needs_quotes = re.compile('[,;|"\t\r\n]|^ |^ID').search
    cells = pa.array((_cut(cell) for row in rows for cell in row), pa.string())
    fields = [
        '"{}"'.format(cell.replace('"', '""')) if needs_quotes(cell) else cell
        for cell in guarded(cells).to_pylist()
    ]
    starts = range(0, len(fields), width := len(rows[0]))
    text = "".join(",".join(fields[at : at + width]) + "\r\n" for at in starts)
    # Without the mark, Excel reads UTF-8 as the local code page.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def sheet_workbook(rows: Sequence[Sequence[str]], choices: Sequence[str]) -> bytes:
    """Return a header and its rows as a workbook, with a menu in the second column."""
    from openpyxl.styles import Alignment
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    wrapped = Alignment(wrap_text=True, vertical="top")
    with _worksheet(data := io.BytesIO(), "labels", len(rows[0])) as sheet:
        sheet.freeze_panes = "C2"
        for index, column in enumerate(zip(*rows[:200], strict=True), 1):
            width = min(max(10, *map(len, column)) + 2, 80)
            sheet.column_dimensions[get_column_letter(index)].width = width
        options = ",".join(choices)
        if len(options) < 255 and re.fullmatch(r"\w[\w ./?-]*", "".join(choices)):
            menu = DataValidation("list", formula1=f'"{options}"', allow_blank=True)
            menu.add(f"B2:B{len(rows)}")
            sheet.data_validations.append(menu)

        def cell(text: str, column: int) -> object:
            if column > 1 and _is_number(text):
                return float(text)
            made = _text_cell(sheet, _cut(text))
            if len(text) > 80:
                made.alignment = wrapped
            return made

        sheet.append(_header(sheet, map(_cut, rows[0])))
        for row in rows[1:]:
            sheet.append([cell(text, at) for at, text in enumerate(row)])
    return data.getvalue()


def check_kind(path: Path, n_rows: int = 0, also: str = "") -> None:
    """Refuse a name that ``write_table`` has no format for, or too many rows for it."""
    if (suffix := path.suffix.lower()) not in OUTPUTS:
        last = f", .xlsx or {also}" if also else " or .xlsx"
        raise ValueError(f"{path} must end in .csv, .parquet, .jsonl{last}.")
    if suffix == ".xlsx" and n_rows > MAX_WORKSHEET_ROWS:
        raise ValueError(
            f"{path} would have {n_rows:,} rows, and a workbook's limit is "
            f"{MAX_WORKSHEET_ROWS:,}. Write .csv or .parquet."
        )


def write_table(path: Path, parts: Iterable[pa.Table], n_rows: int) -> None:
    """Replace a file, whole or not at all, by one or more parts of one schema."""
    check_kind(path, n_rows)
    first = next(parts := iter(parts))
    parts, suffix = chain([first], parts), path.suffix.lower()
    with replacing(path.resolve() if path.is_symlink() else path) as file:
        if suffix == ".csv":
            _write_marked(file, _csv_parts(parts), path.parent)
        elif suffix == ".xlsx":
            _write_workbook(file, first.column_names, parts)
        elif suffix in (".jsonl", ".ndjson"):
            file.writelines(map(_json_line, _records(parts)))
        else:
            with pq.ParquetWriter(file, first.schema) as writer:
                for part in parts:
                    writer.write_table(part)


def _csv_parts(parts: Iterable[pa.Table]) -> Iterator[bytes]:
    for index, part in enumerate(parts):
        columns = [_csv_column(decoded(cells)) for cells in part]
        names = guarded(pa.array(part.column_names)).to_pylist()
        # Arrow quotes every name, so the file never starts with ID.
        options = csv.WriteOptions(include_header=not index)
        csv.write_csv(pa.table(columns, names), data := io.BytesIO(), options)
        yield data.getvalue()


def _csv_column(cells: Any) -> Any:
    if pa.types.is_nested(cells.type):
        return guarded(as_text(cells))
    return guarded(cells) if is_text(cells.type) else cells


def _write_marked(file: BinaryIO, parts: Iterator[bytes], folder: Path) -> None:
    """Write UTF-8, with the mark that Excel needs only if it is not all ASCII."""
    with SpooledTemporaryFile(_SPOOLED_BYTES, dir=str(folder)) as held:
        for part in parts:
            held.write(part)
            if not part.isascii():
                file.write(codecs.BOM_UTF8)
                break
        held.seek(0)
        shutil.copyfileobj(held, file)
    file.writelines(parts)


def _records(parts: Iterable[pa.Table]) -> Iterator[dict[str, Any]]:
    for part in parts:
        columns = [
            pc.if_else(pc.is_finite(x), x, None) if pa.types.is_floating(x.type) else x
            for x in part
        ]
        for batch in pa.table(columns, part.column_names).to_batches(4096):
            yield from batch.to_pylist()


def _json_line(record: dict[str, Any]) -> bytes:
    return json.dumps(record, ensure_ascii=False, default=cell_text).encode() + b"\n"


def _write_workbook(
    file: BinaryIO, names: Sequence[str], parts: Iterable[pa.Table]
) -> None:
    with _worksheet(file, "results", len(names)) as sheet:
        sheet.freeze_panes = "A2"
        sheet.append(_header(sheet, names))
        for record in _records(parts):
            sheet.append([_typed_cell(sheet, value) for value in record.values()])


@contextmanager
def _worksheet(file: BinaryIO, title: str, n_columns: int) -> Iterator[Any]:
    import openpyxl

    if n_columns > MAX_WORKSHEET_COLUMNS:
        raise ValueError(
            f"A workbook's limit is {MAX_WORKSHEET_COLUMNS:,} columns, and this one "
            f"would have {n_columns:,}. Write a CSV file."
        )
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet(title)
    try:
        yield sheet
    except BaseException:
        with suppress(Exception):  # Left open, it would complain when it is collected.
            sheet.close()
        raise
    book.save(file)


def _header(sheet: Any, names: Iterable[str]) -> list[Any]:
    from openpyxl.styles import Font

    cells, bold = [_text_cell(sheet, name) for name in names], Font(bold=True)
    for cell in cells:
        cell.font = bold
    return cells


def _typed_cell(sheet: Any, value: Any) -> Any:
    # A spreadsheet keeps 15 digits of a number, and has no lists or time zones.
    is_long = isinstance(value, int) and abs(value) >= 10**15
    stays_text = isinstance(value, str | bytes | list | dict)
    if is_long or stays_text or getattr(value, "tzinfo", None):
        return _text_cell(sheet, cell_text(value))
    return value


def _text_cell(sheet: Any, text: str) -> Any:
    """Return a cell in which text stays text, even what a person types there later."""
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(sheet, visible(text) or None)
    cell.number_format = "@"
    if text:
        cell.data_type = "s"  # Otherwise openpyxl makes a formula of "=...".
    return cell


def _is_number(text: str) -> bool:
    """Say whether a spreadsheet would show this number as it is written here."""
    if len(text) > 11 or not re.match(PLAIN_NUMBER, text) or "," in text:
        return False
    return text == f"{float(text):.11g}"


def _cut(text: str) -> str:
    return text if len(text) <= MAX_SHOWN else text[: MAX_SHOWN - 3] + "..."
