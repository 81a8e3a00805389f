"""A CSV file, a JSON Lines file or a workbook as a table of text."""

import io
import json
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from fastal._tables import _files
from fastal._tables._files import HEAD, MAX_CELL, MAX_POOL_BYTES, Line
from fastal._text import folded, quoted

JSON_LINES = ".jsonl", ".ndjson"


class TextTable(NamedTuple):
    """A file's rows, without the empty ones."""

    table: pa.Table
    #: Each row's number in the file.
    numbers: NDArray[np.int64]


def read_table(path: Path, key: str | None, encoding: str) -> TextTable:
    """Read a file. ``key`` names a column, which helps to find the header."""
    suffix = path.suffix.lower()
    if suffix in _files.WORKBOOKS:
        table, numbers = _workbook(path, key)
    elif suffix in JSON_LINES:
        table, numbers = _json_lines(path, encoding)
    elif suffix in _files.DELIMITED:
        table, numbers = _delimited(path, key, encoding)
    else:
        raise ValueError(
            f"{path} is not a .csv, .tsv, .parquet, .jsonl or .xlsx file. Save it as "
            "one of those."
        )
    columns: dict[str, Any] = {}
    filled = np.zeros(len(numbers), bool)
    for index, (name, cells) in enumerate(zip(table.column_names, table, strict=True)):
        if cells.type == pa.string():
            cells = pc.utf8_trim_whitespace(cells).fill_null("")
            lengths = pc.utf8_length(cells).to_numpy()
            for row in np.flatnonzero(lengths > MAX_CELL)[:1]:
                raise ValueError(
                    f"{path}, row {numbers[row]}: {quoted(name)} is longer than the "
                    f"limit of {MAX_CELL:,} characters."
                )
            if not name.strip() and not lengths.any():
                continue
            filled |= lengths > 0
        else:
            filled |= cells.is_valid().to_numpy()
        name = name.strip() or f"column {index + 1}"
        if name in columns:
            raise ValueError(f"{path} has two columns named {quoted(name)}.")
        columns[name] = cells
    table = pa.table(columns)
    return TextTable(table if filled.all() else table.filter(filled), numbers[filled])


def _header(lines: list[Line], key: str | None) -> int:
    """Return the index of the line that names the columns, below any title."""
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in lines]
    wide = [at for at, count in enumerate(filled) if 2 * count > max(filled)]
    if key is not None:
        for at, (_, cells) in enumerate(lines):
            if folded(key) in map(folded, cells) and at in wide:
                return at
    # A title may fill two cells, but it seldom reaches the last column.
    reach = [max(np.flatnonzero(cells), default=0) for cells in _filled(lines)]
    usual = Counter(reach[at] for at in wide).most_common(1)[0][0]
    return next(at for at in wide if reach[at] >= usual)


def _filled(lines: list[Line]) -> list[list[bool]]:
    return [[bool(cell.strip()) for cell in cells] for _, cells in lines]


def _head(source: io.StringIO, separator: str, path: Path) -> list[Line]:
    lines = _files.split(source, separator, path, strict=False)
    return list(islice((line for line in lines if "".join(line[1]).strip()), 2 * HEAD))


def _evenness(lines: list[Line]) -> tuple[float, int]:
    """Return the share of lines with the usual number of cells, and that number."""
    widths = Counter(len(cells) for _, cells in lines)
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    share = widths[width] / max(len(lines), 1)
    return (share if width > 1 else min(share, 0.3)), width


def _delimited(path: Path, key: str | None, encoding: str) -> TextTable:
    text = _files.read_text(path, encoding, MAX_POOL_BYTES)
    source = io.StringIO(text[: 4 * MAX_CELL], newline="")
    heads = {mark: _head(source, mark, path) for mark in _files.SEPARATORS}
    separator = max(heads, key=lambda mark: _evenness(heads[mark]))
    if not (head := heads[separator]):
        list(_files.split(source, separator, path))  # This names a cell that is long.
        raise ValueError(f"{path} is empty.")
    number, names = head[_header(head, key)]
    list(islice(_files.split(source, separator, path), number))
    body = (text[source.tell() :] + "\n").encode()
    del text
    blank: list[int] = []
    faults: list[str] = []

    def on_uneven(row: Any) -> str:
        if not row.text.replace(separator, "").strip():
            blank.append(row.number - 1)
            return "skip"
        faults.append(
            f"{path}, row {number + row.number}: it has {row.actual_columns} cells, "
            f"but the header in row {number} has {row.expected_columns}."
        )
        return "error"

    # A row of its own after the last shows whether a quotation mark swallowed the rest.
    body += separator.join("." * len(names)).encode()
    keys = list(map(str, range(len(names))))
    try:
        table = csv.read_csv(
            pa.BufferReader(body),
            csv.ReadOptions(
                use_threads=False, block_size=16 * MAX_CELL, column_names=keys
            ),
            csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_uneven,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid as error:
        cause = f"a quotation mark is not closed, or a cell is over {MAX_CELL:,} long"
        raise ValueError(faults[0] if faults else f"{path}: {cause}.") from error
    numbers = np.delete(np.arange(len(table) + len(blank)), blank) + number + 1
    if table[-1][-1].as_py() != ".":
        raise ValueError(f"{path}, row {numbers[-1]}: a quotation mark is not closed.")
    return TextTable(table[:-1].rename_columns(names), numbers[:-1])


def _workbook(path: Path, key: str | None) -> TextTable:
    """Read the longest worksheet, of those that have the key if any has."""

    def merit(lines: list[Line]) -> tuple[bool, int]:
        names = {folded(cell) for _, cells in lines[:HEAD] for cell in cells}
        return key is not None and folded(key) in names, len(lines)

    every = (lines for _, lines in _files.worksheets(path, MAX_POOL_BYTES))
    lines = max(every, key=merit, default=[])
    if not (lines := [line for line in lines if "".join(line[1]).strip()]):
        raise ValueError(f"{path} is empty.")
    lines = lines[_header(lines[: 2 * HEAD], key) :]
    used = sorted({at for _, cells in lines for at, cell in enumerate(cells) if cell})
    _check_area(path, len(lines), len(used))
    columns = [[row[at] if at < len(row) else "" for _, row in lines] for at in used]
    arrays = [pa.array(cells[1:], pa.string()) for cells in columns]
    numbers = np.array([number for number, _ in lines[1:]], np.int64)
    return TextTable(pa.table(arrays, [cells[0] for cells in columns]), numbers)


def _check_area(path: Path, n_rows: int, n_columns: int, filled: int = 0) -> None:
    if n_rows * n_columns > max(_files.MAX_WORKBOOK_CELLS, 10 * filled):
        raise ValueError(
            f"{path} makes a table of {n_rows:,} rows and {n_columns:,} columns, which "
            f"is past the limit of {_files.MAX_WORKBOOK_CELLS:,} cells."
        )


class _Number(str):
    """A JSON number as it was written, since an id of 20 digits fits no float."""

    __slots__ = ()


def _json_lines(path: Path, encoding: str) -> TextTable:
    decode = json.JSONDecoder(
        parse_int=_Number, parse_float=_Number, parse_constant=_Number
    ).decode
    text = _files.read_text(path, encoding, MAX_POOL_BYTES)
    records, numbers = [], []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                records.append(_flat(decode(line)))
            except (ValueError, AttributeError, RecursionError):
                raise ValueError(
                    f"{path}, row {number}: it is not a JSON object on one line."
                ) from None
            numbers.append(number)
    names = dict.fromkeys(name for record in records for name in record)
    if not names:
        raise ValueError(f"{path} is empty.")
    _check_area(path, len(records), len(names), sum(map(len, records)))
    columns = [_column([record.get(name) for record in records]) for name in names]
    return TextTable(pa.table(columns, list(names)), np.array(numbers, np.int64))


def _flat(record: Any, prefix: str = "") -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict):
            cells |= _flat(value, f"{prefix}{name}.")
        else:
            cells[prefix + name] = value
    return cells


def _column(cells: list[Any]) -> Any:
    if all(isinstance(cell, list) for cell in cells):
        kinds = {type(item) for cell in cells for item in cell}
        if kinds == {_Number} and len(set(map(len, cells))) == 1:
            return pa.array(list(np.array(cells, np.float32)))
    texts = (None if cell is None else _written(cell) for cell in cells)
    # JSON may hold half of a surrogate pair, which UTF-8 cannot.
    data = [text and text.encode(errors="replace") for text in texts]
    return pa.array(data, pa.string())


def _written(cell: Any) -> str:
    if isinstance(cell, list):
        return "; ".join(map(_written, cell)) or "none"
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
