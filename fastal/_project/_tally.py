"""The record of all answers in the files, and where it leaves every row."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from fastal._labels import CellReader, Record, Task
from fastal._project._counting import Count
from fastal._project._ids import PoolIds
from fastal._project._journal import Entry
from fastal._project._matching import Match, Matcher
from fastal._project._offers import Offer
from fastal._project._sheets import Sheet
from fastal._project._votes import POOL, Answer
from fastal._text import quoted
from fastal._validation import OnFault, Positions, refuse

_RENAMING = "If a class has been renamed, replace its name throughout page/ too."


class Tally:
    """The pool's rows that have been offered or answered, by position.

    Each is in one of ``labels``, ``disputed``, ``skipped`` and ``pending``. With no
    pool, every answer is in ``left``.
    """

    def __init__(
        self,
        sheets: Sequence[tuple[Sheet, str | None]],
        entries: Sequence[Entry],
        offers: dict[int, Offer],
        ids: PoolIds | None,
        given: dict[int, Any],
        reader: CellReader,
        kind: type[Task],
        on_fault: OnFault,
        split: dict[int, list[Answer]],
    ) -> None:
        """``split`` has the pool's own labels for rows whose records differ."""
        self._offers, self._given, self._ids = offers, given, ids
        self._on_fault = on_fault
        #: For each file, how many of its rows are answered and how many it has.
        self.progress: dict[str, tuple[int, int]] = {}
        by_id: dict[str, list[Answer]] = defaultdict(list)
        blank: dict[str, str] = {}
        # Each id that a sheet asks about again and leaves blank, with its number.
        self._open: set[tuple[str, int]] = set()
        matcher = Matcher(ids, {number: offer.ids for number, offer in offers.items()})
        matches = matcher.match([sheet for sheet, _ in sheets])
        for (sheet, by), match in zip(sheets, matches, strict=True):
            self._read(sheet, by, match, reader, by_id, blank)
        self._entries = entries
        self._read_page(reader, by_id)
        if on_fault is refuse:  # A label that only looks like a mistake is no loss.
            reader.check()
        #: The classes or tags, sorted.
        self.classes = sorted(reader.classes)
        self.task = kind(self.classes if len(self.classes) > 1 else None)

        # The order in which rows were chosen, so that sorting a sheet changes nothing.
        turns = [(n, own) for n, offer in offers.items() for own in offer.ids]
        turns += [(entry.after, entry.id) for entry in entries]
        offered = [own for _, own in sorted(turns, key=itemgetter(0))]
        order = list(dict.fromkeys([*offered, *sorted(by_id.keys() - offered)]))
        self._positions = positions = ids.find([*order, *blank]) if ids else {}
        #: Answers whose ids are not in the pool.
        self.left = {own: by_id[own] for own in by_id if own not in positions}
        #: For each row that a sheet leaves blank, the last place where one does.
        self.blank = {positions[k]: at for k, at in blank.items() if k in positions}
        self._answers: dict[int, list[Answer]] = dict(split)
        for own in order:
            if own in by_id and own in positions:
                self._answers.setdefault(positions[own], []).extend(by_id[own])
        self._every = {row: self.answers(row) for row in self._answers}
        count = Count(self._every, given, self.task)
        self.task, self.record, self.labels = count.task, count.record, count.labels
        self.ballots, self.clashes = count.ballots, count.clashes
        self.disputed = count.disputed
        self.skipped: set[int] = set(self.record.skipped.tolist())
        #: The answered rows that a later sheet still leaves blank.
        self.asked_again = {
            positions[own]
            for own, turn in self._open
            if own in positions and self._is_awaited(own, turn)
        }
        #: The rows whose labels a recheck or a review has corrected or confirmed.
        self.rechecked = {
            row
            for row, own in self._answers.items()
            if any(answer.settles for answer in own)
        }
        self.pending = self.blank.keys() - self._answers.keys() - given.keys()

    @property
    def are_all_given(self) -> bool:
        """Whether the pool's own column answers every row."""
        return self._ids is not None and len(self._given) == self._ids.source.n_rows

    def answers(self, row: int) -> list[Answer]:
        """Return what every file says of a row, the pool included."""
        found = self._answers.get(row, [])
        if row not in self._given or self._ids is None:
            return found
        file, _, line = self._ids.source.place(row).rpartition(", ")
        return [*found, Answer(self._given[row], POOL, 0, file, line)]

    def searched(self) -> Record:
        """Return the record as a search's, which began with the rows on no sheet."""
        record, offered = self.record, self._first_offered(self._offers.values())
        on_page = [self._positions.get(x.id, -1) for x in self._entries if not x.again]
        is_chosen = np.isin(record.answers.rows, np.append(offered, on_page))
        answers = record.answers.take(is_chosen.argsort(kind="stable"))
        return Record(answers, record.labelers, int((~is_chosen).sum()), record.skipped)

    def blind(self) -> Positions:
        """Return the rows that a search offered before it had found anything."""
        return self._first_offered(x for x in self._offers.values() if x.blind)

    def seen_by(self, name: str) -> set[int]:
        """Return the rows that a person has answered or skipped, in any file."""
        every = self._answers.items()
        return {row for row, own in every if any(x.by == name for x in own)}

    def left_labels(self) -> dict[str, Any]:
        """Return the label of each id that is not in the pool, or None for a tie."""
        if not self.left:
            return {}
        # They go after the pool's rows, whose votes say what each person's is worth.
        start = self._ids.source.n_rows if self._ids else 0
        ids = dict(enumerate(self.left, start))
        answers = self._every | {row: self.left[own] for row, own in ids.items()}
        count = Count(answers, {}, self.task)
        known = dict.fromkeys(count.disputed) | count.labels
        return {own: known[row] for row, own in ids.items() if row in known}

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
            if row not in self.asked_again
            if row not in self.blank or asked.get(row) != len(self.answers(row))
        ]

    def unknown(self, rows: Iterable[int]) -> list[int]:
        """Return those of the rows that neither have an answer nor wait for one."""
        kinds = self._answers, self._given, self.pending
        return [row for row in rows if not any(row in kind for kind in kinds)]

    def _is_awaited(self, own: str, turn: int) -> bool:
        answers, offer = self.answers(self._positions[own]), self._offers[turn]
        if offer.by is None:  # Anyone's new answer will do, in any file.
            return len(answers) == offer.again[own]
        replies = (x.turn == turn or x.by == offer.by for x in answers)
        return bool(answers) and not any(replies)

    def _first_offered(self, offers: Iterable[Offer]) -> Positions:
        ids = (own for x in offers for own in x.ids if own not in x.again)
        return np.array([self._positions.get(own, -1) for own in ids], np.int64)

    def _read_page(self, reader: CellReader, by_id: dict[str, list[Answer]]) -> None:
        """Add each person's last word on the page about each row."""
        # A row's id may have been respelt between two of its lines.
        rows = self._ids.find(x.id for x in self._entries) if self._ids else {}
        last = [*{(x.by, rows.get(x.id, x.id)): x for x in self._entries}.values()]
        labels = reader.read(
            [entry.label for entry in last],
            lambda at: f"{last[at].file}, line {last[at].line}",
            lambda error: self._on_fault(ValueError(f"{error} {_RENAMING}")),
        )
        for x, label in zip(last, labels, strict=True):
            if label is not None:
                turn, line = (x.after + 0.5) * x.again, f"line {x.line}"
                by_id[x.id].append(Answer(label, x.by, turn, x.file, line, x.review))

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
        offer = self._offers.get(match.number) if match.number else None
        if offer is None or not match.is_reply(offer.again):
            offer = Offer([])
        again, recheck = offer.again, set(offer.recheck)
        answered: dict[str, int] = {}
        seen: set[str] = set()
        for index, ids in enumerate(match.settled(labels, self._on_fault)):
            seen.update(ids)
            if (label := labels[index]) is None or not ids:
                blank.update(dict.fromkeys(ids, f"{file}, {sheet.rows[index]}"))
                self._open.update((own, match.number) for own in ids if own in again)
            elif (first := answered.setdefault(own := ids[0], index)) == index:
                turn = match.number if own in again else 0
                # A person's sheet stays theirs under a name such as "done.csv".
                name = by or (None if index in match.added else offer.by)
                place, settles = (file, sheet.rows[index]), own in recheck and not name
                by_id[own].append(Answer(label, name, turn, *place, settles))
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
