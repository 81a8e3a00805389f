"""The record of labels and skips."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._data._labels import common_dtype
from fastal._validation import Positions


def _none() -> Positions:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Ledger:
    """A change makes a new ledger, so it happens whole or not at all."""

    #: Labelled positions in the order taught, and their labels.
    rows: Positions = field(default_factory=_none)
    labels: NDArray[Any] = field(default_factory=_none)
    #: How many of ``rows`` came with the first ``teach``.
    n_first: int = 0
    #: Sorted, and none of them labelled.
    skipped: Positions = field(default_factory=_none)

    def teach(self, rows: Positions, labels: NDArray[Any]) -> "Ledger":
        """Return the ledger with these labels added, or corrected in their place."""
        if len(rows) != len(labels):
            raise ValueError(
                f"rows and labels differ in length: {len(rows)} rows and "
                f"{len(labels)} labels."
            )
        dtype = common_dtype(self.labels, labels)
        rows, labels = _distinct(rows, labels)
        merged = self.labels.astype(dtype)
        corrected = np.flatnonzero(_among(self.rows, rows))
        new = np.ones(len(rows), dtype=bool)
        if len(corrected):
            order = rows.argsort()
            source = order[rows.searchsorted(self.rows[corrected], sorter=order)]
            merged[corrected], new[source] = labels[source], False
        return Ledger(
            np.concatenate([self.rows, rows[new]]),
            np.concatenate([merged, labels[new].astype(dtype)]),
            self.n_first if len(self.rows) else len(rows),
            _without(self.skipped, rows),
        )

    def skip(self, rows: Positions) -> "Ledger":
        """Return the ledger with these rows skipped; a labelled row keeps its label."""
        return replace(self, skipped=_union(self.skipped, _without(rows, self.rows)))

    def forget(self, rows: Positions) -> "Ledger":
        """Return the ledger without these rows' labels and skips."""
        kept = ~_among(self.rows, rows)
        return Ledger(
            self.rows[kept],
            self.labels[kept],
            int(kept[: self.n_first].sum()),
            _without(self.skipped, rows),
        )

    def blocked(self, exclude: Positions) -> Positions:
        """Return the sorted positions that are labelled, skipped or excluded."""
        return _union(self.skipped, np.concatenate([self.rows, exclude]))

    def same_labels(self, other: "Ledger") -> bool:
        """Say whether models fitted for one ledger serve for the other."""
        return (
            self.n_first == other.n_first
            and self.labels.dtype.kind == other.labels.dtype.kind
            and np.array_equal(self.rows, other.rows)
            and np.array_equal(self.labels, other.labels)
        )


# NumPy's set routines hash every value, which takes seconds on millions of positions.
def _among(rows: Positions, others: Positions) -> NDArray[np.bool_]:
    if not len(rows) or not len(others):
        return np.zeros(len(rows), dtype=bool)
    others = np.sort(others)
    found: NDArray[np.bool_] = others[others[:-1].searchsorted(rows)] == rows
    return found


def _without(rows: Positions, others: Positions) -> Positions:
    return rows[~_among(rows, others)]


def _union(ordered: Positions, others: Positions) -> Positions:
    if not len(others):
        return ordered
    rows = np.concatenate([ordered, np.sort(others)])
    # A stable sort merges two sorted runs in one pass.
    rows.sort(kind="stable")
    repeats = np.flatnonzero(rows[1:] == rows[:-1])
    return np.delete(rows, repeats) if len(repeats) else rows


def _distinct(rows: Positions, labels: NDArray[Any]) -> tuple[Positions, NDArray[Any]]:
    """Drop a row's repeats, unless they disagree: then either choice loses a label."""
    if np.diff(np.sort(rows)).all():
        return rows, labels
    _, first, inverse = np.unique(rows, return_index=True, return_inverse=True)
    earlier = labels[first][inverse]
    for index in np.flatnonzero(earlier != labels)[:1]:
        raise ValueError(
            f"Row {rows[index]} is given two labels at once, "
            f"{earlier[index].item()!r} and {labels[index].item()!r}."
        )
    first.sort()
    return rows[first], labels[first]
