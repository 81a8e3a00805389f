"""What several people's answers come to."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastal._labels._ballots import ballots
from fastal._labels._confusion import MOST_CLASSES, class_chances
from fastal._labels._record import Answers, Record
from fastal._labels._reliability import Reliability
from fastal._labels._task import Task
from fastal._positions import NO_ROWS, among
from fastal._validation import Floats, Positions


class Consensus(NamedTuple):
    """One label for each row, in the order in which the rows were first answered."""

    rows: Positions
    labels: NDArray[Any]
    #: How many of the rows came with the first ``teach``.
    n_first: int = 0
    #: The rows whose votes tie, which therefore have no label.
    disputed: Positions = NO_ROWS
    #: The answers behind the labels and the ties, if several people gave them.
    votes: Answers | None = None
    #: How much each label counts in a fit, if that is fixed and not left to the votes.
    weights: Floats | None = None

    def without(self, rows: Positions) -> "Consensus":
        """Return the labels of all other rows."""
        if not len(rows):
            return self
        kept = ~among(self.rows, rows)
        n_first = int(kept[: self.n_first].sum())
        votes = self.votes and self.votes.take(~among(self.votes.rows, rows))
        return Consensus(
            self.rows[kept], self.labels[kept], n_first, self.disputed, votes
        )

    def first(self, count: int) -> "Consensus":
        """Return the earliest labels."""
        if count >= len(self.rows):
            return self._replace(disputed=NO_ROWS)
        rows, n_first = self.rows[:count], min(self.n_first, count)
        if votes := self.votes:
            # Those that had been given when the last of these rows got its first.
            last = np.flatnonzero(among(votes.rows, rows[-1:]))[:1] + 1
            votes = _if_several(votes.take(slice(last.sum())))
        weights = None if self.weights is None else self.weights[:count]
        return Consensus(rows, self.labels[:count], n_first, NO_ROWS, votes, weights)

    def fits_alike(self, other: "Consensus") -> bool:
        """Say whether models fitted on one serve for the other."""
        return self is other or (
            self.n_first == other.n_first
            and self.labels.dtype.kind == other.labels.dtype.kind
            and np.array_equal(self.rows, other.rows)
            and np.array_equal(self.labels, other.labels)
            and self.weights is other.weights
            and (self.votes is None) == (other.votes is None)
            and all(map(np.array_equal, self.votes or (), other.votes or ()))
        )


def consensus(record: Record, task: Task) -> Consensus:
    """Return each answered row's label. It depends on nothing but the record."""
    rows, labels, _ = answers = record.answers
    if len(record.labelers) < 2 or _if_several(answers) is None:
        return Consensus(rows, labels, record.n_first)
    order = rows.argsort(kind="stable")
    starts = np.flatnonzero(np.diff(rows[order], prepend=-1))
    stops, votes = np.append(starts[1:], len(rows)), answers.take(order)
    agreed, is_tied = votes.labels[starts], np.zeros(len(starts), bool)
    differs = votes.labels != agreed.repeat(stops - starts)
    if len(contested := np.flatnonzero(np.logical_or.reduceat(differs, starts))):
        jury = _Jury(task, votes.take((stops - starts > 1).repeat(stops - starts)))
        for at in contested:
            verdict = jury.verdict(votes.take(slice(starts[at], stops[at])))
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
        answers,
    )


class _Jury:
    """What the rows that several people answered show of those people."""

    def __init__(self, task: Task, votes: Answers) -> None:
        self._task, self._best = task, None
        self._rows, at = np.unique(votes.rows, return_inverse=True)
        self._people, by = np.unique(votes.by, return_inverse=True)
        found = Reliability(ballots(task, at, votes.labels), by, len(self._people))
        # Once some are known to differ, weaker signs of it are worth heeding too.
        is_uneven = bool(found.clearly_better().any())
        self._weights = found.weights
        self._is_better = found.clearly_better(alone=is_uneven)
        if self._is_better.any() and not (task.is_numeric or task.has_tags):
            classes, codes = np.unique(votes.labels, return_inverse=True)
            if len(classes) <= MOST_CLASSES:
                chances = class_chances(at, codes, by, len(classes))
                self._best = classes, chances

    def verdict(self, votes: Answers) -> Any:
        """Return the majority's label, unless people who differ clearly say another."""
        labels, by = votes.labels.tolist(), self._people.searchsorted(votes.by)
        plain = self._task.verdict(labels)
        if not self._is_better[np.ix_(by, by)].any():
            return plain
        weights = self._weights[by]
        if self._best is None:
            weighed = self._task.verdict(labels, weights.tolist())
        else:
            classes, chances = self._best
            row = chances[self._rows.searchsorted(votes.rows[0])]
            weighed = labels[row[classes.searchsorted(votes.labels)].argmax()]
        if weighed is None or plain is not None:
            return plain if weighed is None else weighed
        # A tie needs someone on each side whom the record tells apart.
        is_for = np.array([label == weighed for label in labels])
        is_for |= ~is_for.any() & (weights == weights.max())
        rival = labels[np.where(is_for, -1, weights).argmax()]
        is_against = np.array([label == rival for label in labels])
        sides = np.ix_(by[is_for], by[is_against])
        return weighed if self._is_better[sides].any() else None


def _if_several(votes: Answers | None) -> Answers | None:
    return votes if votes is not None and (votes.by != votes.by[:1]).any() else None
