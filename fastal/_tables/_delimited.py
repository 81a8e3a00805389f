"""A CSV, TSV or text file as columns of raw strings."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fastal._tables._dialect import (
    NO_SEPARATOR,
    SEPARATORS,
    Layout,
    find_layout,
    reader,
    text_lines,
)
from fastal._tables._files import MAX_CELL, check_area
from fastal._tables._header import Grid, Known
from fastal._tables._quoting import Quoting, find_quoting, too_long
from fastal._text import folded

#: Arrow is the faster parser from this size on, but reads only regular files.
_ARROW_BYTES = 1 << 16
_BATCH_CELLS = 1 << 19
_BATCH_CHARACTERS = 1 << 24


def read_delimited(path: Path, data: bytes, known: Known) -> Grid | None:
    """Return the table in these UTF-8 bytes, or None if it has no header."""
    if (layout := find_layout(path, data, known)) is None:
        if len(data) > MAX_CELL and not re.search(rb"[\r\n]", data[:MAX_CELL]):
            raise too_long(path, 1)
        return None
    # Rows that are known by their order must not move.
    is_fixed = known.verbatim and known.id is None
    quoting = Quoting.STANDARD if is_fixed else find_quoting(path, data, layout)
    columns, short = None, list[int]()
    if len(data) - layout.start > _ARROW_BYTES and quoting is not Quoting.LOOSE:
        columns = _regular_columns(data, layout, quoting)
    if columns is None:
        rows = _rows(path, data, layout, quoting, known)
        columns, short = _columns(path, rows, len(layout.names))
    if not known.verbatim and data.find(b'="', layout.start) >= 0:
        # This is how exports make a spreadsheet keep an id's zeros.
        columns = [
            pc.replace_substring_regex(cells, '^="([^"]*)"$', r"\1")
            if pc.any(pc.starts_with(cells, '="')).as_py()
            else cells
            for cells in columns
        ]
    numbers = np.arange(len(columns[0]), dtype=np.int64) + layout.number + 1
    if known.is_sheet:
        _check_was_split(path, layout, columns[-1])
    return Grid(layout.names, columns, numbers, layout.number, short=short)


def _check_was_split(path: Path, layout: Layout, last: Any) -> None:
    """Refuse a sheet that was opened as one column, and filled in beside that."""
    if (other := layout.names[-1][-1:]) and other in SEPARATORS:
        is_beside = pc.match_substring_regex(last, f"[{other}][^{other}]+[{other}]*$")
        for row in np.flatnonzero(np.asarray(is_beside))[:1]:
            raise ValueError(
                f"{path}, row {layout.number + 1 + row}: a spreadsheet showed the "
                "whole row in one cell, and this was typed beside it. Split the first "
                f"column at {layout.separator!r}, and move the answers under the label."
            )


def _regular_columns(data: bytes, layout: Layout, quoting: Quoting) -> list[Any] | None:
    """Return the columns, or None unless each row has one cell for each name."""
    keys = list(map(str, range(len(layout.names))))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data).slice(layout.start)),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=16 * MAX_CELL, column_names=keys
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                quote_char=quoting is not Quoting.NONE and '"',
                newlines_in_values=quoting is not Quoting.NONE,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(keys, pa.string())
            ),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.columns)


def _rows(
    path: Path, data: bytes, layout: Layout, quoting: Quoting, known: Known
) -> Iterator[list[str]]:
    """Yield the rows, none with more cells than the header."""
    separator, width, number = layout.separator, len(layout.names), layout.number
    style = csv.QUOTE_NONE if quoting is Quoting.NONE else csv.QUOTE_MINIMAL
    lines = text_lines(data, layout.start)
    rows = reader(lines, separator, quoting=style, skipinitialspace=not known.verbatim)
    label = None
    if known.is_sheet and separator != "\t":
        label = list(map(folded, layout.names)).index(folded(known.label or ""))
    # A separator typed into a label, as in 3,5, pushes an empty last cell off the row.
    pushed, has_exact_rows = None, False
    try:
        for number, cells in enumerate(rows, layout.number + 1):
            if len(cells) > width and separator == NO_SEPARATOR:
                cells = [separator.join(cells)]
            elif len(cells) > width:
                if "".join(cells[width:]).strip():
                    raise _too_wide(path, layout, number, len(cells))
                if label is not None and cells[label].strip() and cells[label + 1]:
                    pushed = pushed or _too_wide(path, layout, number, len(cells))
                    if cells[label][-1].isdigit() and cells[label + 1].isdigit():
                        raise pushed
                del cells[width:]
            elif len(cells) == width:
                has_exact_rows = True
            elif len(cells) == 1:
                _check_alone(path, layout, number, cells[0])
            yield cells
    except csv.Error:
        raise too_long(path, number + 1) from None
    if pushed and has_exact_rows:
        raise pushed


def _check_alone(path: Path, layout: Layout, number: int, cell: str) -> None:
    """Refuse a row's only cell if it is a whole row, separated in another way."""
    for other in SEPARATORS:
        if cell.count(other) - cell.count(other + " ") >= min(len(layout.names) - 1, 2):
            raise ValueError(
                f"{path}, row {number}: it is one cell that holds {other!r}, but the "
                f"header has {len(layout.names)} cells. Separate them by "
                f"{layout.separator!r}, as the other rows do."
            )


def _too_wide(path: Path, layout: Layout, number: int, n_cells: int) -> ValueError:
    return ValueError(
        f"{path}, row {number}: it has {n_cells} cells, but the header in row "
        f"{layout.number} has {len(layout.names)}. Put quotation marks around a cell "
        f"that holds {layout.separator!r}, or give a second table a file of its own."
    )


def _columns(
    path: Path, rows: Iterator[list[str]], width: int
) -> tuple[list[Any], list[int]]:
    """Return rows as columns, and which rows left out their last, empty cells."""
    short = []
    chunks: list[list[Any]] = [[] for _ in range(width)]
    batch: list[str] = []
    n_rows = n_given = size = 0

    def flush() -> None:
        for at, column in enumerate(chunks):
            column.append(pa.array(batch[at::width], pa.string()))
        batch.clear()

    for cells in rows:
        batch += cells
        if len(cells) < width:
            batch += [""] * (width - len(cells))
            short.append(n_rows)
        n_rows, n_given = n_rows + 1, n_given + len(cells)
        size += sum(map(len, cells))
        # A batch of wide rows has many, so that the chunks stay few.
        if len(batch) > max(_BATCH_CELLS, 100 * width) or size > _BATCH_CHARACTERS:
            check_area(path, n_rows, width, n_given)
            flush()
            size = 0
    flush()
    return [pa.chunked_array(column) for column in chunks], short
