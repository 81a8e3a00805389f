"""From a table of text to the numbers and categories that it spells."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastal._tables._cells import as_text
from fastal._text import number_pattern

#: What programs write where they have no number, the errors of spreadsheets included.
NO_NUMBER = r"(?i)^(|-|\?|n/?a|nan|null|none|\\n|[-+]?inf(inity)?|#n/a|#[a-z/0]+[!?])$"
_GLANCE = 1000


def typed(table: pa.Table) -> pa.Table:
    """Return the table with numbers in each column that holds nothing else."""
    columns = [
        as_text(cells).cast(pa.string()) if pa.types.is_union(cells.type) else cells
        for cells in table
    ]
    columns = [_normal(cells) if _is_text(cells) else cells for cells in columns]
    marks = [_marks(cells) if _is_text(cells) else None for cells in columns]
    # In a column such as 5 and 1.838, the mark is the one that other columns show.
    usual = "," if "," in marks and "." not in marks else "."
    for index, (cells, own) in enumerate(zip(columns, marks, strict=True)):
        if own:
            columns[index] = _numbers(cells, usual if usual in own else own)
        elif own is not None:
            columns[index] = pc.if_else(pc.equal(cells, ""), None, cells)
    return pa.table(columns, table.column_names)


def _is_text(cells: Any) -> bool:
    return bool(cells.type == pa.string())


def _normal(cells: Any) -> Any:
    """Give one spelling to what differs only by the program that saved it."""
    if not _all(pc.string_is_ascii(cells)):
        cells = pc.utf8_normalize(cells, "NFKC")
    if _all(pc.match_substring_regex(cells[:_GLANCE], "(?i)^(true|false|)$")):
        cells = pc.utf8_lower(cells)
    return cells


def _all(flags: Any) -> bool:
    return bool(pc.all(flags, min_count=0).as_py())


def _given(cells: Any) -> Any:
    distinct = pc.unique(cells)
    return distinct.filter(pc.invert(pc.match_substring_regex(distinct, NO_NUMBER)))


def _marks(cells: Any) -> str:
    """Return the decimal marks under which every filled cell is a number."""
    marks = ".,"
    for part in cells[:_GLANCE], cells:  # Most text shows itself in the first rows.
        given = _given(part) if marks else None
        marks = "".join(
            mark
            for mark in marks
            if _all(pc.match_substring_regex(given, number_pattern(mark)))
        )
    return marks


def _numbers(cells: Any, mark: str) -> Any:
    plain = pc.replace_substring(given := _given(cells), "\u2212", "-")
    plain = pc.replace_substring_regex(plain, f"[^-+0-9eE{mark}]", "")
    values = pc.replace_substring(plain, ",", ".").cast(pa.float64())
    return values.take(pc.index_in(cells, given))
