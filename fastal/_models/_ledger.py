"""The record of labels and skips."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._labels import common_dtype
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
        corrected = np.flatnonzero(np.isin(self.rows, rows))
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
        return replace(
            self, skipped=np.union1d(self.skipped, _without(rows, self.rows))
        )

    def forget(self, rows: Positions) -> "Ledger":
        """Return the ledger without these rows' labels and skips."""
        kept = ~np.isin(self.rows, rows)
        return Ledger(
            self.rows[kept],
            self.labels[kept],
            int(kept[: self.n_first].sum()),
            _without(self.skipped, rows),
        )

    def blocked(self, exclude: Positions) -> Positions:
        """Return the sorted positions that are labelled, skipped or excluded."""
        rows = np.sort(np.concatenate([self.rows, self.skipped, exclude]))
        return rows[np.diff(rows, prepend=-1) > 0] if len(exclude) else rows

    def same_labels(self, other: "Ledger") -> bool:
        """Say whether models fitted for one ledger serve for the other."""
        return (
            self.n_first == other.n_first
            and self.labels.dtype.kind == other.labels.dtype.kind
            and np.array_equal(self.rows, other.rows)
            and np.array_equal(self.labels, other.labels)
        )


def _without(rows: Positions, others: Positions) -> Positions:
    return rows[~np.isin(rows, others)] if len(rows) else rows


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
