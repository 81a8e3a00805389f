"""The record of answers: which row, what label, who gave it, and in what order."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastal._data._labels import common_dtype
from fastal._positions import NO_ROWS, among, are_distinct, union, without
from fastal._validation import Positions


class Answers(NamedTuple):
    """Each labeller's latest label for a row, where they first answered it."""

    rows: Positions
    labels: NDArray[Any]
    #: Who gave each, as an index into the record's ``labelers``.
    by: NDArray[np.int32]

    def take(self, index: Any) -> "Answers":
        """Return some of the answers."""
        return Answers(self.rows[index], self.labels[index], self.by[index])


_NO_ANSWERS = Answers(NO_ROWS, NO_ROWS, np.empty(0, np.int32))


class _Change(NamedTuple):
    """Rows that were taught or, with no labels, skipped, and the change before."""

    rows: Positions
    labels: NDArray[Any] | None
    by: int
    before: "_Change | None"


class Record:
    """Answers and skips. A change makes a new record, so it is whole or not made.

    Changes wait in a chain until the record is read. So many small ones cost no more
    than one large one.
    """

    def __init__(
        self,
        answers: Answers = _NO_ANSWERS,
        labelers: tuple[str | None, ...] = (),
        n_first: int = 0,
        skipped: Positions = NO_ROWS,
    ) -> None:
        #: Everyone's name. None is whoever gives no name.
        self.labelers = labelers
        #: How many of the answers came with the first ``teach``.
        self.n_first = n_first
        # One of the labels, if there is any, to show their type.
        self._example = answers.labels[:1]
        self._parts: tuple[Answers, Positions, _Change | None] = answers, skipped, None

    @classmethod
    def of(
        cls,
        rows: Positions,
        labels: NDArray[Any],
        by: Sequence[str | None],
        n_first: int | None = None,
    ) -> Self:
        """Return the record of these answers, of which a later may correct an earlier.

        By default they count as having come all at once.
        """
        if not len(rows) == len(labels) == len(by):
            raise ValueError("The answers' rows, labels and names differ in length.")
        code = {name: at for at, name in enumerate(dict.fromkeys(by))}
        codes = np.fromiter(map(code.__getitem__, by), np.int32, len(by))
        answers = _latest(Answers(rows, labels, codes), len(code))
        n_first = len(rows) if n_first is None else n_first
        names = tuple(map(check_labeler, code))
        return cls(answers, names, min(n_first, len(answers.rows)))

    @property
    def answers(self) -> Answers:
        return self._settled()[0]

    @property
    def skipped(self) -> Positions:
        """Sorted, and none of them answered."""
        return self._settled()[1]

    def teach(
        self, rows: Positions, labels: NDArray[Any], by: str | None = None
    ) -> "Record":
        """Return the record with one labeller's answers added, or corrected."""
        if len(rows) != len(labels):
            raise ValueError(
                f"rows and labels differ in length: {len(rows)} rows and "
                f"{len(labels)} labels."
            )
        common_dtype(self._example, labels)
        if not len(rows):
            return self
        rows, labels = _distinct(rows, labels)
        labelers = self.labelers if by in self.labelers else (*self.labelers, by)
        record = self._with(rows, labels, labelers.index(by))
        record.labelers = labelers
        if not len(self._example):
            record.n_first, record._example = len(rows), labels[:1]
        return record

    def skip(self, rows: Positions) -> "Record":
        """Return the record with these rows skipped; any answers to them stay."""
        return self._with(rows, None, -1) if len(rows) else self

    def forget(self, rows: Positions) -> "Record":
        """Return the record without these rows' answers and skips."""
        if not len(rows):
            return self
        kept = ~among(self.answers.rows, rows)
        return Record(
            self.answers.take(kept),
            self.labelers,
            int(kept[: self.n_first].sum()),
            without(self.skipped, rows),
        )

    def answered_by(self, name: str | None) -> Positions:
        """Return the rows that one labeller has answered."""
        if name not in self.labelers:
            return NO_ROWS
        return self.answers.rows[self.answers.by == self.labelers.index(name)]

    def first_answers(self) -> NDArray[np.bool_]:
        """Say of each answer whether it is its row's first."""
        is_first = np.zeros(len(self.answers.rows), bool)
        is_first[np.unique(self.answers.rows, return_index=True)[1]] = True
        return is_first

    def _with(self, rows: Positions, labels: NDArray[Any] | None, by: int) -> "Record":
        record = Record(labelers=self.labelers, n_first=self.n_first)
        answers, skipped, before = self._parts
        record._example = self._example
        record._parts = answers, skipped, _Change(rows, labels, by, before)
        return record

    def _settled(self) -> tuple[Answers, Positions]:
        answers, skipped, change = self._parts
        if change is None:
            return answers, skipped
        taught, skips = [], [NO_ROWS]
        while change is not None:
            if change.labels is None:
                skips.append(change.rows)
            else:
                by = np.full(len(change.rows), change.by, np.int32)
                taught.append(Answers(change.rows, change.labels, by))
            change = change.before
        if taught:
            if len(answers.rows):
                taught.append(answers)
            joined = Answers(*map(np.concatenate, zip(*taught[::-1], strict=True)))
            answers = _latest(joined, len(self.labelers))
        skipped = without(union(skipped, np.concatenate(skips)), answers.rows)
        self._parts = answers, skipped, None
        return answers, skipped


def check_labeler(name: Any) -> str | None:
    """Return a labeller's name as text, without the spaces around it."""
    if name is None:
        return None
    if isinstance(name, bool) or not isinstance(name, str | int | np.integer):
        raise TypeError(f"by must be one labeller's name or number, got {name!r}.")
    if not (text := str(name).strip()):
        raise ValueError("by is blank. Give a name, or leave it out.")
    return text


def _latest(answers: Answers, n_labelers: int) -> Answers:
    """Keep each labeller's answer to a row in its first place, with its last label."""
    keys = answers.rows * n_labelers + answers.by if n_labelers > 1 else answers.rows
    if are_distinct(keys):
        return answers
    first = np.unique(keys, return_index=True)[1]
    last = len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1]
    return answers.take(last[first.argsort()])


def _distinct(rows: Positions, labels: NDArray[Any]) -> tuple[Positions, NDArray[Any]]:
    """Drop a row's repeats, unless they disagree: then either choice loses a label."""
    if are_distinct(rows):
        return rows, labels
    _, first, inverse = np.unique(rows, return_index=True, return_inverse=True)
    earlier = labels[first][inverse]
    for index in np.flatnonzero(earlier != labels)[:1]:
        raise ValueError(
            f"Row {rows[index]} is given two labels at once, "
            f"{earlier.item(index)!r} and {labels.item(index)!r}. If they are two "
            "people's, teach each person's labels with by=."
        )
    first.sort()
    return rows[first], labels[first]
