"""Telling a column that numbers the rows from one that measures something.

Sorting tells nothing, since data is often sorted by a real measurement. What gives a
row number away is that no value repeats, where chance would have repeated many.
"""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._validation import Positions

FEWEST_ROWS = 16
# The repeats that chance must be expected to give, in a sorted column and in another.
_REPEATS_IF_SORTED, _REPEATS = 7, 12
_YEARS = 1500, 2200
_ID_NAME = re.compile(r"\b(id|idx|index|key|row|rowid|rownum|serial|unnamed 0)$")
# One row for each day or each depth is also without repeats.
_MEASURE_NAME = re.compile(
    r"\b(year|yr|quarter|month|week|day|date|hour|minute|second|time|timestamp|period"
    r"|age|tenure|duration|depth|height|length|width|distance|altitude|size|area|weight"
    r"|mass|dose|temp|temperature|pressure|speed|frequency|wavelength|angle|price|cost"
    r"|amount|income|salary|score|rank|level|percent|percentile|quantity|count)s?\b"
)


def _words(name: Any) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", str(name))
    return spaced.lower().strip()


def candidates(matrix: NDArray[Any]) -> list[int]:
    """Return the few columns of a matrix that could number its rows."""
    if len(matrix) < FEWEST_ROWS or matrix.dtype.kind == "b":
        return []
    first, second = matrix[:2]
    is_whole = (first == np.round(first)) | np.isnan(first)
    if not len(could := np.flatnonzero(is_whole & (first != second))):
        return []
    head = np.sort(matrix[:64, could], axis=0)  # which puts gaps last
    rises = (head[1:] > head[:-1]) | np.isnan(head[1:])
    return list(could[rises.all(axis=0) & np.isfinite(head[FEWEST_ROWS - 1])].tolist())


def numbers_rows(values: NDArray[Any], name: Any, rows: Positions, n_rows: int) -> bool:
    """Tell if the values, those of a random sample of rows, are row numbers or ids."""
    if not candidates(values[:, None]):
        return False
    values = values.astype(np.float64)
    is_known = np.isfinite(values)
    values, rows = values[is_known], rows[is_known]
    if (values != np.round(values)).any() or len(np.unique(values)) < len(values):
        return False
    words, span = _words(name), np.ptp(values) + 1
    if _MEASURE_NAME.search(words) and not words.endswith(" id"):
        return False
    if _ID_NAME.search(words) and not words.endswith(" index"):
        return True
    if _YEARS[0] <= values.min() and values.max() <= _YEARS[1]:
        return False
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    is_sorted = bool((steps > 0).all())
    if len(values) ** 2 / (2 * span) >= (_REPEATS_IF_SORTED if is_sorted else _REPEATS):
        return True
    # The sample of a very large pool is too thin for repeats.
    keeps_pace = span <= 4 * n_rows and (steps >= np.diff(rows)).all()
    return len(values) < n_rows and bool(keeps_pace or abs(span / n_rows - 1) < 0.002)
