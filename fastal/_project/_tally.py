"""Where every row stands, by all the answers given so far."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from fastal._project._ids import PoolIds
from fastal._project._labels import SKIP, Labels
from fastal._project._matching import Matcher
from fastal._project._offers import Offer
from fastal._project._sheets import Sheet
from fastal._tables._cells import as_text, cell_text
from fastal._tables._source import Source
from fastal._tables._values import NO_NUMBER
from fastal._text import quoted


class Vote(NamedTuple):
    """One file's answer for one row."""

    answer: Any
    sheet: Sheet
    at: int


class Tally:
    """The pool's rows that have been offered or answered, by position.

    Each is in one of ``labels``, ``disputed``, ``skipped`` and ``pending``.
    """

    def __init__(
        self,
        sheets: Sequence[Sheet],
        offers: dict[int, Offer],
        ids: PoolIds,
        given: dict[int, Any],
        reader: Labels,
    ) -> None:
        sheets = [
            sheet._replace(
                ids=list(map(cell_text, sheet.ids)),
                labels=list(map(cell_text, sheet.labels)),
            )
            for sheet in sheets
        ]
        matcher = Matcher(ids, {number: offer.ids for number, offer in offers.items()})
        self._votes: dict[str, list[Vote]] = defaultdict(list)
        #: For each file, how many of its rows are answered and how many it has.
        self.progress: dict[str, tuple[int, int]] = {}
        blank: set[str] = set()
        for sheet, rows in zip(sheets, matcher.match(sheets), strict=True):
            blank |= self._count(sheet, rows, reader)
        offered = [own for offer in offers.values() for own in offer.ids]
        self.positions = ids.find([*offered, *self._votes, *blank])
        #: Answers whose ids are not in the pool.
        self.left = {k: v for k, v in self._votes.items() if k not in self.positions}
        self.labels = {row: label for row, label in given.items() if label != SKIP}
        self.skipped = given.keys() - self.labels.keys()
        self.disputed: dict[int, list[Any]] = {}
        self.pending: set[int] = set()
        # The order in which rows were chosen, so that sorting a sheet changes nothing.
        order = [*offered, *sorted(self.positions)]
        for own in dict.fromkeys(order):
            if (row := self.positions.get(own)) is not None:
                answers = [vote.answer for vote in self._votes.get(own, ())]
                answers += [given[row]] if row in given else []
                self._place(row, answers, own in blank, reader)
        asked = {k: n for offer in offers.values() for k, n in offer.again.items()}
        waiting = {
            self.positions.get(own): n for own, n in asked.items() if own in blank
        }
        #: Disputed rows that no sheet is asking about yet.
        self.again = [
            row
            for row, votes in self.disputed.items()
            if waiting.get(row) != len(votes)
        ]
        drawn = (own for offer in offers.values() for own in offer.audit)
        self.audit = [
            self.positions[own] for own in dict.fromkeys(drawn) if own in self.positions
        ]

    def is_known(self, row: int) -> bool:
        """Say whether a row has an answer, or is waiting for one."""
        kinds = self.labels, self.disputed, self.skipped, self.pending
        return any(row in kind for kind in kinds)

    def _count(self, sheet: Sheet, rows: list[list[str]], reader: Labels) -> set[str]:
        """Add a file's votes, and return the ids that it leaves blank."""
        blank, answered = set(), {}
        answers = reader.read(sheet.labels, sheet.place)
        for index, (ids, answer) in enumerate(zip(rows, answers, strict=True)):
            if answer is None:
                blank.update(ids)
            elif ids[0] not in answered:
                answered[ids[0]] = index
                self._votes[ids[0]].append(Vote(answer, sheet, index))
            elif answer != answers[first := answered[ids[0]]]:
                raise ValueError(
                    f"{sheet.place(index)}: the id {quoted(ids[0])} has another label "
                    f"in {sheet.rows[first]}. A file gives a row one label."
                )
        self.progress[str(sheet.path)] = len(answered), len(blank | answered.keys())
        return blank

    def _place(
        self, row: int, answers: list[Any], is_out: bool, reader: Labels
    ) -> None:
        self.labels.pop(row, None)
        self.skipped.discard(row)
        if votes := [answer for answer in answers if answer != SKIP]:
            if (label := reader.verdict(votes)) is None:
                self.disputed[row] = answers
            else:
                self.labels[row] = label
        elif answers:
            self.skipped.add(row)
        elif is_out:
            self.pending.add(row)


def given_labels(source: Source, name: str | None, reader: Labels) -> dict[int, Any]:
    """Return the answers in the pool's own column of labels, by position."""
    if name is None:
        return {}
    cells = as_text(source.column(source.name_of(name)))
    if reader.task == "regression":
        cells = pc.if_else(pc.match_substring_regex(cells, NO_NUMBER), "", cells)
    is_filled = pc.not_equal(cells, "")
    rows = np.flatnonzero(is_filled.to_numpy()).tolist()
    texts = cells.filter(is_filled).to_pylist()
    answers = reader.read(texts, lambda index: source.place(rows[index]))
    pairs = zip(rows, answers, strict=True)
    return {row: answer for row, answer in pairs if answer is not None}
