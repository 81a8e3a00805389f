"""The record of all answers in the files, and where it leaves every row."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastal._labels import SKIP, CellReader, Record, Task, consensus
from fastal._project._ids import PoolIds
from fastal._project._matching import Match, Matcher
from fastal._project._offers import Offer
from fastal._project._sheets import Sheet
from fastal._project._votes import POOL, Answer, Ballot, ballot
from fastal._tables._source import Source
from fastal._text import quoted
from fastal._validation import OnFault, Positions, refuse


class Tally:
    """The pool's rows that have been offered or answered, by position.

    Each is in one of ``labels``, ``disputed``, ``skipped`` and ``pending``. With no
    pool, every answer is in ``left``.
    """

    def __init__(
        self,
        sheets: Sequence[tuple[Sheet, str | None]],
        offers: dict[int, Offer],
        ids: PoolIds | None,
        given: dict[int, Any],
        reader: CellReader,
        kind: type[Task],
        on_fault: OnFault = refuse,
    ) -> None:
        self._offers, self._given, self._ids = offers, given, ids
        self._on_fault = on_fault
        #: For each file, how many of its rows are answered and how many it has.
        self.progress: dict[str, tuple[int, int]] = {}
        by_id: dict[str, list[Answer]] = defaultdict(list)
        blank: dict[str, str] = {}
        matcher = Matcher(ids, {number: offer.ids for number, offer in offers.items()})
        matches = matcher.match([sheet for sheet, _ in sheets])
        for (sheet, by), match in zip(sheets, matches, strict=True):
            self._read(sheet, by, match, reader, by_id, blank)
        if on_fault is refuse:  # A label that only looks like a mistake is no loss.
            reader.check()
        #: The classes or tags, sorted.
        self.classes = sorted(reader.classes)
        self.task = kind(self.classes if len(self.classes) > 1 else None)

        # The order in which rows were chosen, so that sorting a sheet changes nothing.
        offered = [own for offer in offers.values() for own in offer.ids]
        order = list(dict.fromkeys([*offered, *sorted(by_id.keys() - offered)]))
        self._positions = positions = ids.find([*order, *blank]) if ids else {}
        #: Answers whose ids are not in the pool.
        self.left = {own: by_id[own] for own in by_id if own not in positions}
        #: For each row that a sheet leaves blank, the last place where one does.
        self.blank = {positions[k]: at for k, at in blank.items() if k in positions}
        self._answers: dict[int, list[Answer]] = {}
        for own in order:
            if own in by_id and own in positions:
                self._answers.setdefault(positions[own], []).extend(by_id[own])
        #: The votes on each row that has several answers.
        self.ballots: dict[int, Ballot] = {}
        self.record = self._record()
        agreed = consensus(self.record, self.task)
        self.labels = dict(
            zip(agreed.rows.tolist(), agreed.labels.tolist(), strict=True)
        )
        self.disputed: list[int] = agreed.disputed.tolist()
        self.skipped: set[int] = set(self.record.skipped.tolist())
        self.pending = self.blank.keys() - self._answers.keys() - given.keys()

    def answers(self, row: int) -> list[Answer]:
        """Return what every file says of a row, the pool included."""
        found = self._answers.get(row, [])
        if row not in self._given or self._ids is None:
            return found
        file, _, line = self._ids.source.place(row).rpartition(", ")
        return [*found, Answer(self._given[row], POOL, 0, file, line)]

    def searched(self) -> Record:
        """Return the record as a search's, which began with the rows on no sheet."""
        offers, record = self._offers.values(), self.record
        offered = [
            self._positions.get(own, -1) for offer in offers for own in offer.ids
        ]
        is_chosen = np.isin(record.answers.rows, offered)
        answers = record.answers.take(is_chosen.argsort(kind="stable"))
        return Record(answers, record.labelers, int((~is_chosen).sum()), record.skipped)

    def blind(self) -> Positions:
        """Return the rows that a search offered before it had found anything."""
        ids = (own for x in self._offers.values() if x.blind for own in x.ids)
        return np.array([self._positions.get(own, -1) for own in ids], np.int64)

    def left_labels(self) -> dict[str, Any]:
        """Return the label of each id that is not in the pool, or None for a tie."""
        votes = {own: ballot(its, self.task).votes for own, its in self.left.items()}
        return {k: self.task.verdict([*v.values()]) for k, v in votes.items() if v}

    def unasked(self) -> list[int]:
        """Return the disputed rows that no sheet is asking about yet."""
        asked = {
            self._positions.get(own): n_answers
            for offer in self._offers.values()
            for own, n_answers in offer.again.items()
        }
        return [
            row
            for row in self.disputed
            if row not in self.blank or asked.get(row) != len(self.answers(row))
        ]

    def unknown(self, rows: Iterable[int]) -> list[int]:
        """Return those of the rows that neither have an answer nor wait for one."""
        kinds = self._answers, self._given, self.pending
        return [row for row in rows if not any(row in kind for kind in kinds)]

    def _read(
        self,
        sheet: Sheet,
        by: str | None,
        match: Match,
        reader: CellReader,
        by_id: dict[str, list[Answer]],
        blank: dict[str, str],
    ) -> None:
        """Add a file's answers, and the places of the ids that it leaves blank."""
        labels = reader.read(sheet.labels, sheet.place, self._on_fault)
        file = str(sheet.path)
        again = self._offers[match.number].again if match.number else {}
        again = again if again and match.is_reply(again) else {}
        answered: dict[str, int] = {}
        seen: set[str] = set()
        for index, ids in enumerate(match.settled(labels, self._on_fault)):
            seen.update(ids)
            if (label := labels[index]) is None or not ids:
                blank.update(dict.fromkeys(ids, f"{file}, {sheet.rows[index]}"))
            elif (first := answered.setdefault(own := ids[0], index)) == index:
                turn = match.number if own in again else 0
                by_id[own].append(Answer(label, by, turn, file, sheet.rows[index]))
            elif label != labels[first]:
                self._on_fault(
                    ValueError(
                        f"{sheet.place(index)}: the id {quoted(own)} has another label "
                        f"in {sheet.rows[first]}. A file gives a row one label."
                    )
                )
                by_id[own] = [answer for answer in by_id[own] if answer.file != file]
                if not by_id[own]:
                    del by_id[own]
        self.progress[file] = len(answered), len(seen)

    def _record(self) -> Record:
        entries: list[tuple[int, str | None, Any]] = [
            (row, POOL, label)
            for row, label in self._given.items()
            if row not in self._answers and label != SKIP
        ]
        skipped = [row for row, label in self._given.items() if label == SKIP]
        for row in self._answers:
            if len(answers := self.answers(row)) > 1:
                self.ballots[row] = ballot(answers, self.task)
                entries += [(row, *vote) for vote in self.ballots[row].votes.items()]
            elif answers[0].label != SKIP:
                entries.append((row, answers[0].by, answers[0].label))
            if answers[0].label == SKIP:  # The record lets any label beat a skip.
                skipped.append(row)
        record = Record()
        if entries:
            rows, by, given = zip(*entries, strict=True)
            labels, _, self.task = self.task.read(list(given), "The sheets")
            record = Record.of(np.array(rows, np.int64), labels, by)
        return record.skip(np.array(skipped, np.int64))


def label_cells(source: Source, name: str | None) -> tuple[list[int], list[Any]]:
    """Return the filled rows of the pool's own column of labels, and their cells."""
    if name is None:
        return [], []
    column = source.column(source.name_of(name))
    is_filled = column.is_valid()
    if column.type in (pa.string(), pa.large_string()):
        is_filled = pc.not_equal(column, "").fill_null(False)
    cells = column.filter(is_filled)
    if cells.type == pa.float32():  # whose 0.1 would come out as 0.10000000149
        cells = cells.cast(pa.string()).cast(pa.float64())
    return np.flatnonzero(is_filled.to_numpy()).tolist(), cells.to_pylist()


def given_labels(
    source: Source,
    name: str | None,
    reader: CellReader,
    on_fault: OnFault = refuse,
    *,
    is_complete: bool = False,
) -> dict[int, Any]:
    """Return the answers in the pool's own column of labels, by position.

    ``is_complete`` says that rows are expected to have one.
    """
    rows, cells = label_cells(source, name)

    def place(index: int) -> str:
        return source.place(rows[index])

    answers = reader.read(cells, place, on_fault)
    if not is_complete and len(rows) == source.n_rows and None not in answers:
        reader.check_column(cells, answers, place)
    pairs = zip(rows, answers, strict=True)
    return {row: answer for row, answer in pairs if answer is not None}
