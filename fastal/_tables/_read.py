"""The one reader of pools and sheets that are not Parquet."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fastal._tables import _files
from fastal._tables._cells import column_of
from fastal._tables._delimited import read_delimited
from fastal._tables._encoding import as_utf8
from fastal._tables._files import MAX_CELL
from fastal._tables._header import Grid, Known
from fastal._tables._json import read_json
from fastal._tables._margins import data_rows
from fastal._tables._workbook import read_workbook
from fastal._text import folded, quoted


class FileTable(NamedTuple):
    """A table in a file, without its empty rows.

    A CSV file's cells are strings, and an empty one is "". Elsewhere cells keep their
    types, in a union if a column has several, and an empty one is null.
    """

    table: pa.Table
    #: Each row's number in the file.
    numbers: NDArray[np.int64]
    worksheet: str | None
    encoding: str | None
    #: The bytes of a text file, unpacked. 0 for a workbook.
    size: int


def read_tables(path: Path, known: Known, encoding: str | None) -> list[FileTable]:
    """Return a file's table, or none if it has no header.

    Of a sheet, only the id and the label are returned, in that order, from each
    worksheet that has them.
    """
    grids, encoding, size = _grids(path, known, encoding)
    tidy = _sheet_columns if known.is_sheet else _pool_columns
    tables = []
    for grid in grids:
        columns, is_kept = tidy(path, grid, known)
        table = pa.table(list(columns.values()), list(columns))
        if not is_kept.all():
            table = pa.table([_kept(cells, is_kept) for cells in table], list(columns))
        numbers = grid.numbers[is_kept]
        tables.append(FileTable(table, numbers, grid.worksheet, encoding, size))
    return tables


def _kept(cells: Any, is_kept: Any) -> Any:
    cells = cells.filter(is_kept)
    # A total or a repeated header may have been the only text among numbers.
    return column_of(cells.to_pylist()) if pa.types.is_union(cells.type) else cells


def _grids(
    path: Path, known: Known, encoding: str | None
) -> tuple[list[Grid], str | None, int]:
    limit = _files.MAX_SHEET_BYTES if known.is_sheet else _files.MAX_POOL_BYTES
    if path.suffix.lower() in _files.WORKBOOKS:
        return read_workbook(path, known, limit), None, 0
    # A packed file among the sheets is more likely a backup than someone's answers.
    suffix = path.suffix.lower() if known.is_sheet else _files.format_of(path)
    if suffix not in (*_files.DELIMITED, *_files.JSON):
        if known.is_sheet:
            raise ValueError(
                f"{path} is not a .csv or .xlsx file. Save it as one, and move this "
                "file out of sheets/."
            )
        raise ValueError(
            f"{path} is not a .csv, .tsv, .txt, .parquet, .json, .jsonl, .xlsx, .ris "
            "or .nbib file. Save it as one of those."
        )
    size = len(data := _files.contents(path, limit))
    data, encoding = as_utf8(path, data, encoding)
    read = read_json if suffix in _files.JSON else read_delimited
    grid = read(path, data, known)
    return [] if grid is None else [grid], encoding, size


def _pool_columns(path: Path, grid: Grid, known: Known) -> tuple[dict[str, Any], Any]:
    counts = np.zeros(len(grid.numbers), np.int32)
    wanted = []
    for index, name in enumerate(grid.names):
        counts += (is_filled := _trim(path, grid, index))
        if name.strip() or is_filled.any():
            wanted.append(index)
    is_kept = counts > 0 if known.verbatim else data_rows(path, grid, counts)
    columns: dict[str, Any] = {}
    for index in wanted:
        name = grid.names[index].strip() or f"column {index + 1}"
        if name in columns:
            raise ValueError(
                f"{path} has two columns named {quoted(name)}. Rename one of them."
            )
        columns[name] = grid.columns[index]
    return columns, is_kept


def _sheet_columns(path: Path, grid: Grid, known: Known) -> tuple[dict[str, Any], Any]:
    names = list(map(folded, grid.names))
    is_kept = np.zeros(len(grid.numbers), bool)
    columns = {}
    for name in (folded(known.id or ""), folded(known.label or "")):
        if names.count(name) > 1:
            where = f"worksheet {quoted(grid.worksheet)}, " if grid.worksheet else ""
            raise ValueError(
                f"{path}, {where}row {grid.header or 1}: two columns are named "
                f"{quoted(name)}. Give each person a file of their own."
            )
        if name not in names:  # Only JSON has no header to look for.
            raise ValueError(
                f"{path}: none of its objects has the key {quoted(name)}. Put it back, "
                "or move the file out of sheets/."
            )
        is_kept |= _trim(path, grid, names.index(name))
        columns[name] = grid.columns[names.index(name)]
    return columns, is_kept


def _trim(path: Path, grid: Grid, index: int) -> Any:
    """Take the spaces off a column's texts in place, and return which are filled."""
    if (cells := grid.columns[index]).type != pa.string():
        return np.asarray(cells.is_valid())
    grid.columns[index] = cells = pc.utf8_trim_whitespace(cells)
    sizes = np.asarray(pc.binary_length(cells).fill_null(0))
    for row in np.flatnonzero(sizes > MAX_CELL).tolist():
        if len(cells[row].as_py()) > MAX_CELL:
            raise ValueError(
                f"{path}, row {grid.numbers[row]}: {quoted(grid.names[index])} is "
                f"longer than the limit of {MAX_CELL:,} characters."
            )
    return sizes > 0
