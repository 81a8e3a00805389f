"""The labels that come with the pool, in a column of its own."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastal._labels import CellReader
from fastal._project._votes import POOL, Answer
from fastal._tables._cells import is_text
from fastal._tables._source import Source
from fastal._validation import OnFault, refuse


def label_cells(source: Source, name: str | None) -> tuple[list[int], list[Any]]:
    """Return the filled rows of the pool's own column of labels, and their cells."""
    if name is None:
        return [], []
    column = source.column(source.name_of(name))
    is_filled = column.is_valid()
    if is_text(column.type):
        is_filled = pc.not_equal(column, "").fill_null(False)
    cells = column.filter(is_filled)
    if cells.type == pa.float32():  # whose 0.1 would come out as 0.10000000149
        cells = cells.cast(pa.string()).cast(pa.float64())
    return np.flatnonzero(is_filled.to_numpy()).tolist(), cells.to_pylist()


def split_labels(
    source: Source, name: str | None, reader: CellReader, on_fault: OnFault
) -> dict[int, list[Answer]]:
    """Return the answers in that column for each paper whose records disagree."""
    found = {}
    for row, made in ({} if name is None else source.clashes(name)).items():
        cells, places = zip(*made, strict=True)
        labels = reader.read(cells, places.__getitem__, on_fault)
        if None not in labels:
            found[row] = [
                Answer(label, POOL, 0, *place.rpartition(", ")[::2])
                for label, place in zip(labels, places, strict=True)
            ]
    return found


def given_labels(
    source: Source,
    name: str | None,
    reader: CellReader,
    on_fault: OnFault = refuse,
    *,
    is_complete: bool = False,
) -> dict[int, Any]:
    """Return the answers in the pool's own column of labels, by position.

    ``is_complete`` says that rows are expected to have one.
    """
    rows, cells = label_cells(source, name)

    def place(index: int) -> str:
        return source.place(rows[index])

    answers = reader.read(cells, place, on_fault)
    if not is_complete and len(rows) == source.n_rows and None not in answers:
        reader.check_column(cells, answers, place)
    pairs = zip(rows, answers, strict=True)
    return {row: answer for row, answer in pairs if answer is not None}
