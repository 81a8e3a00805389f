"""Sets of positions. NumPy's routines hash every value, which is slow on millions."""

import numpy as np
from numpy.typing import NDArray

from fastal._validation import Positions

NO_ROWS: Positions = np.empty(0, np.int64)


def among(rows: Positions, others: Positions) -> NDArray[np.bool_]:
    """Say of each row whether it is one of the others."""
    if not len(rows) or not len(others):
        return np.zeros(len(rows), dtype=bool)
    others = np.sort(others)
    found: NDArray[np.bool_] = others[others[:-1].searchsorted(rows)] == rows
    return found


def without(rows: Positions, others: Positions) -> Positions:
    """Return the rows that are not among the others, in their order."""
    return rows[~among(rows, others)]


def union(ordered: Positions, others: Positions) -> Positions:
    """Return the sorted, distinct positions in either. The first are so already."""
    if not len(others):
        return ordered
    rows = np.concatenate([ordered, np.sort(others)])
    # A stable sort merges two sorted runs in one pass.
    rows.sort(kind="stable")
    repeats = np.flatnonzero(rows[1:] == rows[:-1])
    return np.delete(rows, repeats) if len(repeats) else rows


def places_of(rows: Positions, within: Positions) -> NDArray[np.intp]:
    """Return where each row stands in ``within``, which holds them all."""
    order = within.argsort()
    return order[within.searchsorted(rows, sorter=order)]


def are_distinct(rows: Positions) -> bool:
    """Say whether no position comes twice."""
    return len(rows) < 2 or bool(np.diff(np.sort(rows)).all())
