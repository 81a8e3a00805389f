"""Telling a column that numbers the rows from one that measures something.

To drop a measurement is the worse error. So whole numbers are row numbers only if their
name says so, if they count the rows in order, or if they are a frame's 0 to n - 1.
"""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._validation import Positions

FEWEST_ROWS = 16
#: The rows that ``candidates`` looks at.
HEAD = 64
# The repeats that chance must be expected to give a sorted measurement.
_REPEATS = 7
# The rows that may share an id, and so the files that may have been joined.
_SHARED = 4
# Years, dates such as 20210813, and seconds since 1970.
_TIMES = (1500, 2200), (19000101, 22000101), (9e8, 2.2e9)
_EXACT = 2**53
_ID_NAME = re.compile(
    r"\b(id|idx|key|serial|row ?(id|no|nr|num|number|count|index)?|unnamed 0)$"
    r"|^(index|level 0|index level \d)$"
)


def _words(name: Any) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", str(name))
    return spaced.lower().strip()


def candidates(matrix: NDArray[Any]) -> list[int]:
    """Return the few columns of a matrix that could number its rows."""
    if len(matrix) < FEWEST_ROWS or matrix.dtype.kind == "b":
        return []
    first = matrix[0]
    is_whole = (first == np.round(first)) | np.isnan(first)
    is_huge = np.isfinite(first) & (first.astype(np.float64) >= _EXACT)
    could = np.flatnonzero(is_whole & (first != matrix[FEWEST_ROWS - 1]) | is_huge)
    if not len(could):
        return []
    head = matrix[:HEAD, could]
    ordered = np.sort(head, axis=0)  # which puts gaps last
    n_repeats = (ordered[1:] == ordered[:-1]).sum(axis=0)
    rises = (head == ordered).all(axis=0)
    is_filled = np.isfinite(ordered[FEWEST_ROWS - 1])
    return list(could[((n_repeats <= 1) | rises | is_huge[could]) & is_filled].tolist())


def numbers_rows(values: NDArray[Any], name: Any, rows: Positions, n_rows: int) -> bool:
    """Tell if the values, those of a random sample of rows, are row numbers or ids.

    The name is None unless the pool is a frame.
    """
    is_known = np.isfinite(values)
    values, rows = values[is_known], rows[is_known]
    if len(values) < FEWEST_ROWS or (values != np.round(values)).any():
        return False
    low, high = float(values.min()), float(values.max())
    # Taking away the least keeps integers apart that floats cannot tell apart.
    values = (values - values.min() if low > 0 else values).astype(np.float64)
    span, n_distinct = np.ptp(values) + 1, len(np.unique(values))
    steps = np.diff(values)
    steps *= np.sign(np.sign(steps).sum())
    is_wide = _SHARED * span >= n_rows
    if name is not None and _ID_NAME.search(_words(name)):
        is_in_order = is_wide and np.mean(steps >= 0) > 0.95
        return bool(is_in_order or n_distinct >= 0.99 * len(values) or low >= _EXACT)
    if any(first <= low and high <= last for first, last in _TIMES):
        return False
    # A counter may stall or start again, and may give each number to a few rows.
    if is_wide and np.mean(steps == np.diff(rows)) > 0.95:
        return True
    if any(np.ptp(k * values - rows) < k for k in range(2, _SHARED + 1)):
        return True
    if (steps > 0).all():
        # The sample of a very large pool is too thin for repeats.
        keeps_pace = span <= _SHARED * n_rows and (steps >= np.diff(rows)).all()
        is_thin = len(values) < n_rows
        return bool(
            len(values) ** 2 / (2 * span) >= _REPEATS or (is_thin and keeps_pace)
        )
    unseen = 8 * (n_rows / len(values) - 1)  # what a sample may miss at the two ends
    is_range = low >= 0 and high <= n_rows and n_rows - unseen <= span <= n_rows
    return bool(name is not None and is_range and n_distinct == len(values))
