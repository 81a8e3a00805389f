"""Finding the cell that a model has choked on, and what is amiss in a sample."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastal._data._column import TIMES, Column, is_missing
from fastal._data._pool import LocalPool, Pool
from fastal._data._wrap import local_pool
from fastal._validation import Positions, warn

_FLOAT32_MAX = float(np.finfo(np.float32).max)
_FEWEST_TO_JUDGE = 50
_LEAVE_OUT = "or leave the row out with learner.skip, after forget if it has a label"


def as_number(cell: Any) -> float | None:
    """Return a number or a numeral as a float, and anything else as None."""
    try:
        return float(cell)
    except (OverflowError, TypeError, ValueError):
        return None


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
            return at, "is missing, not a document", 'Make it ""'
        return None
    for pattern, is_bad, remedy in _SYMPTOMS:
        if re.search(pattern, message):
            for at, name, cell in _bad_cells(block, is_bad):
                return at, f"has {cell!r} in column {name!r}", remedy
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


def warn_of_false_levels(pool: Pool, sample: LocalPool, chosen: list[int]) -> None:
    """Warn of those ``chosen`` columns that are text, but are no categories."""
    for j in chosen:
        column = sample.columns[j]
        codes, cells = column.factorize()
        counts = np.bincount(codes[codes >= 0], minlength=len(cells))
        counts[list(map(is_missing, cells))] = 0
        if (n_known := counts.sum()) < _FEWEST_TO_JUDGE:
            continue
        numerals = np.array([as_number(cell) is not None for cell in cells])
        whole = pool.pick([j])[0] if isinstance(pool, LocalPool) else column
        looks_numeric = counts[numerals].sum() > 0.8 * n_known and numerals.sum() > 20
        if looks_numeric and (stray := _first_word(whole)):
            warn(
                f"Column {column.name!r} holds numbers, but is read as text because "
                f"row {stray[0]} has {stray[1]!r}. The tree treats each value as a "
                "category. Convert the column, with NaN for such cells, or use Auto()."
            )
        elif np.count_nonzero(counts) > 0.5 * n_known:
            warn(
                f"Column {column.name!r} has different text in most rows, like an id "
                "or free text. The tree treats each value as a category, which spoils "
                "its scores. Drop the column, or use Auto()."
            )


def warn_of_times(pool: Pool, reader: str) -> None:
    """Warn of a column of dates or times in a frame, which ``reader`` cannot take."""
    if not isinstance(pool, LocalPool) or pool.names is None:
        return
    for column in local_pool(pool.take(pool.sample(_FEWEST_TO_JUDGE))).columns:
        with suppress(TypeError):  # Its cells are nested.
            if any(isinstance(c, TIMES) for c in column.factorize()[1]):
                break
    else:
        return
    warn(
        f"Column {column.name!r} holds dates or times, but {reader} needs numbers, and "
        "may fail at its first fit. Convert the column, to days since a start for "
        "instance, or drop it."
    )


def _first_word(column: Column) -> tuple[int, str] | None:
    codes, cells = column.factorize()
    code = next((i for i, cell in enumerate(cells) if _is_word(cell)), None)
    return None if code is None else (int((codes == code).argmax()), cells[code])


def warn_of_several_inputs(X: Any) -> None:
    """Warn of a list that holds a model's inputs, each with all the rows."""
    if not isinstance(X, list | tuple) or not 1 < len(X) <= 8:
        return
    shapes: list[Any] = [getattr(part, "shape", ()) for part in X]
    lengths = {shape[0] if len(shape) > 1 else 0 for shape in shapes}
    if len(lengths) == 1 and min(lengths) > len(X):
        warn(
            f"X is a list of {len(X)} arrays, so the pool has {len(X)} rows. If they "
            f"are {len(X)} inputs for the same {shapes[0][0]:,} rows, join them into "
            "one array, and split it again inside the model."
        )
