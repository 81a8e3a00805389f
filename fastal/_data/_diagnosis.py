"""Finding the cell that a model has choked on, and refusing what it would choke on."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import narwhals as nw
import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array

from fastal._data._column import is_missing
from fastal._data._pool import LocalPool, Pool
from fastal._data._reading import as_number
from fastal._data._schema import Schema
from fastal._data._wrap import local_pool
from fastal._validation import Positions

_FLOAT32_MAX = float(np.finfo(np.float32).max)
_TRIED_ROWS = 50
_LEAVE_OUT = "or leave the row out with learner.skip, after forget if it has a label"


def _is_huge(cell: Any) -> bool:
    return abs(as_number(cell) or 0) > _FLOAT32_MAX


def _is_word(cell: Any) -> bool:
    return isinstance(cell, str) and as_number(cell) is None


# What a library's message sounds like, the cells that it is about, and the remedy.
_SYMPTOMS: list[tuple[str, Callable[[Any], bool], str]] = [
    ("contains nan|missing values", is_missing, "Fill it in, add an imputer"),
    (r"\binf|too large", _is_huge, "Make it a finite number or NaN"),
    ("could not convert|holds text", _is_word, "Make it a number or NaN"),
]


@contextmanager
def naming_the_row(block: Any, rows: Positions | slice) -> Iterator[None]:
    """Put the cell at fault, if there is one, at the head of an error's message."""
    try:
        yield
    except (AttributeError, TypeError, ValueError) as error:
        message = str(error)
        with suppress(Exception):
            found = _culprit(local_pool(block), message.lower())
            if found and not re.search(r"\b[Rr]ow \d", message):
                at, what, remedy = found
                row = rows.start + at if isinstance(rows, slice) else rows[at]
                cause = f"Row {row} of X {what}. {remedy}, {_LEAVE_OUT}."
                error.args = (f"{cause}\n{message}",)
        raise


def _culprit(block: LocalPool, message: str) -> tuple[int, str, str] | None:
    if len(block.shape) == 1 and not block.holds_vectors:
        codes, cells = block.columns[0].factorize()
        gaps = [i for i, cell in enumerate(cells) if is_missing(cell)]
        for at in np.flatnonzero(np.isin(codes, [-1, *gaps]))[:1]:
            return int(at), "is missing, not a document", 'Make it ""'
        return None
    for pattern, is_bad, remedy in _SYMPTOMS:
        if re.search(pattern, message):
            for row, name, cell in _bad_cells(block, is_bad):
                return row, f"has {cell!r} in column {name!r}", remedy
    return None


def _bad_cells(
    block: LocalPool, is_bad: Callable[[Any], bool]
) -> Iterator[tuple[int, Any, Any]]:
    if sp.issparse(block.X):
        cells = block.whole().tocoo()
        for i in np.flatnonzero(~(abs(cells.data) <= _FLOAT32_MAX)):
            if is_bad(cell := cells.data[i].item()):
                yield cells.row[i], int(cells.col[i]), cell
        return
    for column in block.columns:
        codes, cells = column.factorize()
        cells.append(np.nan)  # for the code -1
        bad = np.array(list(map(is_bad, cells)))[codes]
        # A column of words is no stray cell.
        if bad.any() and not (is_bad is _is_word and bad.mean() > 0.5):
            yield int(bad.argmax()), column.name, cells[codes[bad.argmax()]]


def refuse_times(pool: Pool, reader: str) -> None:
    """Refuse a frame with times that ``reader`` cannot convert."""
    if not isinstance(pool, LocalPool) or pool.names is None or not pool.n_rows:
        return
    sample = local_pool(pool.take(pool.sample(_TRIED_ROWS)))
    if all(column.is_real for column in sample.columns):
        return
    schema = Schema.of(sample)
    if not (times := schema.positions("time")):
        return
    # Some libraries' dates do become numbers. Categories are the estimator's affair.
    tried = sorted(times + [j for j, c in enumerate(sample.columns) if c.is_real])
    frame = sample.X
    part = (
        frame.iloc[:, tried]
        if hasattr(frame, "iloc")
        else nw.from_native(frame)[:, tried].to_native()
    )
    try:
        check_array(part, dtype=np.float64, ensure_all_finite=False)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"Column {pool.names[times[0]]!r} holds dates or times, but {reader} needs "
            "numbers. Convert the column, to days since a start for instance, or drop "
            "it, or use Auto's model, which reads it."
        ) from error


def refuse_several_inputs(X: Any) -> None:
    """Refuse a list that holds a model's inputs, each with all the rows."""
    if not isinstance(X, list | tuple) or not 1 < len(X) <= 8:
        return
    shapes: list[Any] = [getattr(part, "shape", ()) for part in X]
    lengths = {shape[0] if len(shape) > 1 else 0 for shape in shapes}
    if len(lengths) == 1 and min(lengths) > len(X):
        raise ValueError(
            f"X is a list of {len(X)} arrays, which would be a pool of {len(X)} rows. "
            f"If they are {len(X)} inputs for the same {shapes[0][0]:,} rows, join "
            "them into one array, and split it again inside the model. If each is a "
            "row, pass np.stack(X)."
        )
