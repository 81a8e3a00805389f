"""What several people's answers come to."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastal._labels._record import Record
from fastal._labels._task import Task
from fastal._positions import NO_ROWS, among
from fastal._validation import Positions


class Consensus(NamedTuple):
    """One label for each row, in the order in which the rows were first answered."""

    rows: Positions
    labels: NDArray[Any]
    #: How many of the rows came with the first ``teach``.
    n_first: int = 0
    #: The rows whose votes tie, which therefore have no label.
    disputed: Positions = NO_ROWS

    def without(self, rows: Positions) -> "Consensus":
        """Return the labels of all other rows."""
        if not len(rows):
            return self
        kept = ~among(self.rows, rows)
        n_first = int(kept[: self.n_first].sum())
        return Consensus(self.rows[kept], self.labels[kept], n_first, self.disputed)

    def first(self, count: int) -> "Consensus":
        """Return the earliest labels."""
        n_first = min(self.n_first, count)
        return Consensus(self.rows[:count], self.labels[:count], n_first)

    def fits_alike(self, other: "Consensus") -> bool:
        """Say whether models fitted on one serve for the other."""
        return self is other or (
            self.n_first == other.n_first
            and self.labels.dtype.kind == other.labels.dtype.kind
            and np.array_equal(self.rows, other.rows)
            and np.array_equal(self.labels, other.labels)
        )


def consensus(record: Record, task: Task) -> Consensus:
    """Return each answered row's label, by the task's majority rule."""
    rows, labels, _ = record.answers
    if len(record.labelers) < 2 or not len(rows):
        return Consensus(rows, labels, record.n_first)
    order = rows.argsort(kind="stable")
    starts = np.flatnonzero(np.diff(rows[order], prepend=-1))
    stops, votes = np.append(starts[1:], len(rows)), labels[order]
    agreed, is_tied = votes[starts], np.zeros(len(starts), bool)
    dissents = np.logical_or.reduceat(votes != agreed.repeat(stops - starts), starts)
    for at in np.flatnonzero(dissents):
        verdict = task.verdict(votes[starts[at] : stops[at]].tolist())
        if verdict is None:
            is_tied[at] = True
        else:
            agreed[at] = verdict
    in_time = order[starts].argsort()
    places, agreed, is_tied = order[starts][in_time], agreed[in_time], is_tied[in_time]
    return Consensus(
        rows[places[~is_tied]],
        agreed[~is_tied],
        int(np.count_nonzero(places[~is_tied] < record.n_first)),
        rows[places[is_tied]],
    )
