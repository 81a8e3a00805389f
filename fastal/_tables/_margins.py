"""Rows below a pool's header that are no part of its table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fastal._data._numerals import is_no_value, number_readings
from fastal._tables._cells import as_text, cell_text
from fastal._tables._header import Grid, shape
from fastal._text import folded, quoted

_Array: TypeAlias = NDArray[Any]
_TOTAL = re.compile(r"(grand )?totals?|sum|summe|gesamt|totale|итого|合计|合計")
_UNIT = re.compile(r"\D{1,15}[23]?[])]?")
#: More empty rows than this are for looks, and more rows of one cell are data.
_FEW = 5


def data_rows(path: Path, grid: Grid, counts: _Array) -> NDArray[np.bool_]:
    """Return which rows are data, given how many cells each fills.

    Empty rows, units, repeats of the header, and totals or notes at the end are not. A
    second table is refused.
    """
    is_data = counts > 0
    if len(grid.columns) < 2 or not grid.header:
        return is_data
    is_data[_repeated_headers(grid)] = False
    rows = np.flatnonzero(is_data)
    follows_gap = np.diff(grid.numbers[rows], prepend=grid.numbers[rows[:1]]) > 1
    is_short = np.isin(rows, grid.short)
    is_heading = _headings(grid, rows, counts[rows] == 1, follows_gap, is_short)
    end = len(rows)
    while end and is_heading[end - 1]:
        end -= 1
    end -= _ends_in_total(grid, rows[:end])
    is_data[rows[end:]] = False
    starts = np.flatnonzero(is_heading[:end]).tolist()
    if len(gaps := np.flatnonzero(follows_gap[:end]).tolist()) <= _FEW:
        starts += [at for at in gaps if _is_header(grid, rows[:end], at)]
    if starts:
        row = int(rows[min(starts)])
        start = next(filter(None, _texts(grid, row)))
        raise ValueError(
            f"{path}, row {grid.numbers[row]}: a second table starts here, with "
            f"{quoted(start)}. Give each of the two tables a file of its own or, if "
            "they have the same columns, delete this row."
        )
    _check_unbroken(path, grid, rows[:end], is_short[:end])
    if end > 2 and _is_units(grid, rows[:end]):
        is_data[rows[0]] = False
    return is_data


def is_unit(text: str) -> bool:
    """Say whether a cell could name the unit of a column of numbers."""
    return bool(_UNIT.fullmatch(text))


def _is_gap(text: str) -> bool:
    key = folded(text)
    return is_no_value(key) or key in ("unknown", "missing") or key.startswith("#")


def _texts(grid: Grid, row: int) -> list[str]:
    return [cell_text(cells[row].as_py()) for cells in grid.columns]


def _repeated_headers(grid: Grid) -> list[int]:
    """Return the rows where files that were pasted together name the columns again."""
    names = [name.strip() for name in grid.names]
    at = next((at for at, name in enumerate(names) if name), 0)
    if (cells := grid.columns[at]).type != pa.string():
        if not pa.types.is_union(cells.type):
            return []
        cells = as_text(cells)
    # Each file may have brought its own byte order mark.
    is_name = pc.is_in(cells, pa.array([names[at], "\ufeff" + names[at]], cells.type))
    rows = np.flatnonzero(np.asarray(is_name))
    for name, cells in zip(names, grid.columns, strict=True):
        if len(rows):
            texts = as_text(cells.take(rows)).to_pylist()
            rows = rows[[folded(text).strip('"') == folded(name) for text in texts]]
    return list(rows)


def _headings(
    grid: Grid, rows: _Array, is_alone: _Array, follows_gap: _Array, is_short: _Array
) -> _Array:
    """Return which rows are only a phrase, in a first column that has no others."""
    if not 0 < is_alone.sum() <= min(_FEW, len(rows) / 2):
        return np.zeros(len(rows), bool)
    first = as_text(grid.columns[0]).take(rows)
    is_rule = _match(first, r"^(```|[-=_*]{3,})$")
    if (has_space := _match(first, r"\s"))[~is_alone].any():
        return np.asarray(is_alone & is_rule)
    are_ids = _match(first, r"\d")[~is_alone].all()
    # Of two cells, one is often empty.
    is_phrase = _match(first, r"\s\S+\s") & (is_short | (len(grid.columns) > 2))
    is_apart = follows_gap | (is_short & are_ids) | is_phrase
    return np.asarray(is_alone & (is_rule | (has_space & is_apart)))


def _match(cells: Any, pattern: str) -> _Array:
    return np.asarray(pc.match_substring_regex(cells, pattern))


def _check_unbroken(path: Path, grid: Grid, rows: _Array, is_short: _Array) -> None:
    """Refuse a short row that starts with a word, where whole rows start with ids."""
    if is_short.any() and (~is_short).sum() > 1:
        has_digit = _match(grid.columns[0].take(rows), r"\d|^$")
        for row in rows[~has_digit][:1] if has_digit[~is_short].all() else ():
            raise ValueError(
                f"{path}, row {grid.numbers[row]}: it has too few cells, and seems to "
                "be the rest of the row above. Put quotation marks around a cell that "
                "holds a line break."
            )


def _is_units(grid: Grid, rows: _Array) -> bool:
    """Say whether the first row has only units, each above a column of numbers."""
    texts = _texts(grid, int(rows[0]))
    if texts[0] or all(map(_is_gap, texts)):
        return False
    for cells, text in zip(grid.columns, texts, strict=True):
        if text:
            below = filter(None, as_text(cells.take(rows[1:50])).to_pylist())
            if not is_unit(text) or set(map(shape, below)) != {"0"}:
                return False
    return True


def _ends_in_total(grid: Grid, rows: _Array) -> bool:
    """Say whether the last row is called a total, and is the sum of those above."""
    if len(rows) < 3:
        return False
    texts = _texts(grid, int(rows[-1]))
    if not any(_TOTAL.fullmatch(folded(text).rstrip(":")) for text in texts[:3]):
        return False
    if len(list(filter(None, texts))) == 1:
        return True
    for cells, text in zip(grid.columns, texts, strict=True):
        for mark, total in number_readings(text).items():
            above = as_text(cells.take(rows[:-1])).to_pylist()
            found = sum(number_readings(cell).get(mark, 0) for cell in above)
            if total and np.isclose(float(found), float(total), rtol=1e-3):
                return True
    return False


def _is_header(grid: Grid, rows: _Array, at: int) -> bool:
    """Say whether a row is all words, in a column of numbers too, with rows below."""
    texts = _texts(grid, int(rows[at]))
    words = list(filter(None, texts))
    if at == len(rows) - 1 or len(words) < 2 or any(shape(x) == "0" for x in words):
        return False
    above: Sequence[int] = rows[max(at - 50, 0) : at].tolist()
    return len(above) > 1 and any(
        "0" not in shape(text)
        and not _is_gap(text)
        and all("0" in shape(x) for x in as_text(cells.take(above)).to_pylist())
        for cells, text in zip(grid.columns, texts, strict=True)
    )
