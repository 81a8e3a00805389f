"""The record of labels and skips."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastal._data._labels import common_dtype
from fastal._validation import Positions

_NONE: Positions = np.empty(0, np.int64)


class _Change(NamedTuple):
    """Rows that were taught or, with no labels, skipped, and the change before."""

    rows: Positions
    labels: NDArray[Any] | None
    before: "_Change | None"


class Ledger:
    """A change makes a new ledger, so it happens whole or not at all.

    Changes wait in a chain until the ledger is read. So many small ones cost no more
    than one large one.
    """

    def __init__(
        self,
        rows: Positions = _NONE,
        labels: NDArray[Any] = _NONE,
        n_first: int = 0,
        skipped: Positions = _NONE,
    ) -> None:
        #: How many of ``rows`` came with the first ``teach``.
        self.n_first = n_first
        #: One of the labels, if there is any, to show their type.
        self.example = labels[:1]
        self._state: tuple[Positions, NDArray[Any], Positions, _Change | None]
        self._state = rows, labels, skipped, None

    @property
    def rows(self) -> Positions:
        """The labelled positions, in the order taught."""
        return self._settled()[0]

    @property
    def labels(self) -> NDArray[Any]:
        return self._settled()[1]

    @property
    def skipped(self) -> Positions:
        """Sorted, and none of them labelled."""
        return self._settled()[2]

    def teach(self, rows: Positions, labels: NDArray[Any]) -> "Ledger":
        """Return the ledger with these labels added, or corrected in their place."""
        if len(rows) != len(labels):
            raise ValueError(
                f"rows and labels differ in length: {len(rows)} rows and "
                f"{len(labels)} labels."
            )
        common_dtype(self.example, labels)
        rows, labels = _distinct(rows, labels)
        ledger = self._with(rows, labels)
        if not len(self.example):
            ledger.n_first, ledger.example = len(rows), labels[:1]
        return ledger

    def skip(self, rows: Positions) -> "Ledger":
        """Return the ledger with these rows skipped; a labelled row keeps its label."""
        return self._with(rows, None)

    def forget(self, rows: Positions) -> "Ledger":
        """Return the ledger without these rows' labels and skips."""
        if not len(rows):
            return self
        kept = ~among(self.rows, rows)
        return Ledger(
            self.rows[kept],
            self.labels[kept],
            int(kept[: self.n_first].sum()),
            _without(self.skipped, rows),
        )

    def blocked(self, exclude: Positions) -> Positions:
        """Return the sorted positions that are labelled, skipped or excluded."""
        return union(self.skipped, np.concatenate([self.rows, exclude]))

    def same_labels(self, other: "Ledger") -> bool:
        """Say whether models fitted for one ledger serve for the other."""
        return self is other or (
            self.n_first == other.n_first
            and self.labels.dtype.kind == other.labels.dtype.kind
            and np.array_equal(self.rows, other.rows)
            and np.array_equal(self.labels, other.labels)
        )

    def _with(self, rows: Positions, labels: NDArray[Any] | None) -> "Ledger":
        ledger = Ledger(n_first=self.n_first)
        ledger.example, ledger._state = self.example, self._state
        if len(rows):
            ledger._state = *self._state[:3], _Change(rows, labels, self._state[3])
        return ledger

    def _settled(self) -> tuple[Positions, NDArray[Any], Positions]:
        rows, labels, skipped, change = self._state
        if change is None:
            return rows, labels, skipped
        taught, skips = [], [_NONE]
        while change is not None:
            if change.labels is None:
                skips.append(change.rows)
            else:
                taught.append((change.rows, change.labels))
            change = change.before
        if taught:
            if len(rows):
                taught.append((rows, labels))
            rows, labels = map(np.concatenate, zip(*taught[::-1], strict=True))
            rows, labels = _latest(rows, labels)
        skipped = _without(union(skipped, np.concatenate(skips)), rows)
        self._state = rows, labels, skipped, None
        return rows, labels, skipped


# NumPy's set routines hash every value, which takes seconds on millions of positions.
def among(rows: Positions, others: Positions) -> NDArray[np.bool_]:
    """Say of each row whether it is one of the others."""
    if not len(rows) or not len(others):
        return np.zeros(len(rows), dtype=bool)
    others = np.sort(others)
    found: NDArray[np.bool_] = others[others[:-1].searchsorted(rows)] == rows
    return found


def _without(rows: Positions, others: Positions) -> Positions:
    return rows[~among(rows, others)]


def union(ordered: Positions, others: Positions) -> Positions:
    """Return the sorted, distinct positions in either."""
    if not len(others):
        return ordered
    rows = np.concatenate([ordered, np.sort(others)])
    # A stable sort merges two sorted runs in one pass.
    rows.sort(kind="stable")
    repeats = np.flatnonzero(rows[1:] == rows[:-1])
    return np.delete(rows, repeats) if len(repeats) else rows


def _latest(rows: Positions, labels: NDArray[Any]) -> tuple[Positions, NDArray[Any]]:
    """Keep each row in its first place, with its last label."""
    if np.diff(np.sort(rows)).all():
        return rows, labels
    first = np.unique(rows, return_index=True)[1]
    last = len(rows) - 1 - np.unique(rows[::-1], return_index=True)[1]
    order = first.argsort()
    return rows[first[order]], labels[last[order]]


def _distinct(rows: Positions, labels: NDArray[Any]) -> tuple[Positions, NDArray[Any]]:
    """Drop a row's repeats, unless they disagree: then either choice loses a label."""
    if len(rows) < 2 or np.diff(np.sort(rows)).all():
        return rows, labels
    _, first, inverse = np.unique(rows, return_index=True, return_inverse=True)
    earlier = labels[first][inverse]
    for index in np.flatnonzero(earlier != labels)[:1]:
        raise ValueError(
            f"Row {rows[index]} is given two labels at once, "
            f"{earlier.item(index)!r} and {labels.item(index)!r}."
        )
    first.sort()
    return rows[first], labels[first]
