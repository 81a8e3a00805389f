"""A column's cells, as a reader takes them."""

import os
from typing import Any

from fastal._data import as_rows, local_pool
from fastal._data._column import Column, is_missing
from fastal._data._schema import Schema


def image_cells(column: Column) -> list[str | bytes]:
    """Return a path or a file's bytes for each row, and "" for a gap."""
    cells: list[str | bytes] = []
    for cell in column.cells():
        if isinstance(cell, str | os.PathLike):
            cells.append(path if (path := os.fsdecode(cell)).strip() else "")
        elif isinstance(cell, bytes) or is_missing(cell):
            cells.append(cell if isinstance(cell, bytes) else "")
        else:
            raise column.refusal(f"{cell!r:.60} is not the path of an image")
    return cells


def columns_of(X: Any) -> list[Column]:
    """Return the columns of what a transformer is given."""
    if isinstance(X, str | bytes) and not os.path.isdir(X):
        raise TypeError(
            "X must be a list of texts or of images' paths, not one string."
        )
    rows = as_rows(X)
    if rows.n_rows and not rows.may_hold_objects:
        raise TypeError(
            "An Embedder takes texts or images' paths, but X holds numbers."
        )
    return list(rows.columns)


def kind_of(columns: list[Column]) -> str:
    """Return "image" for one column of images' paths, and else "text"."""
    if len(columns) != 1 or not (cells := columns[0].cells()):
        return "text"
    return "image" if "image" in Schema.of(local_pool(cells)).kinds_used else "text"


def items_of(columns: list[Column], kind: str) -> list[Any]:
    """Return each row's image, or its columns as one text."""
    if kind == "image":
        if len(columns) != 1:
            raise ValueError(f"Pass one column of images, not {len(columns)}.")
        return image_cells(columns[0])
    rows = zip(*map(_texts, columns), strict=True)
    return [" ".join(filter(None, row)) for row in rows]


def _texts(column: Column) -> list[str]:
    texts = []
    for cell in column.cells():
        if isinstance(cell, bytes):
            cell = cell.decode(errors="replace")
        if not isinstance(cell, str) and not is_missing(cell):
            raise column.refusal(f"{cell!r:.60} is not text")
        texts.append(cell if isinstance(cell, str) else "")
    return texts
