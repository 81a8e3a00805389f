"""From every row's answers to a record, and the labels that it comes to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from fastal._cached import cached_property
from fastal._labels import SKIP, Consensus, Record, Task, consensus
from fastal._learner import RunState
from fastal._positions import NO_ROWS
from fastal._project._votes import POOL, Answer, Ballot, ballot, voter
from fastal._validation import Positions

_Entry: TypeAlias = tuple[int, str | None, Any]


class Count:
    """The votes on some rows, weighed as the learner weighs them."""

    def __init__(
        self, answers: Mapping[int, Sequence[Answer]], given: dict[int, Any], task: Task
    ) -> None:
        """``given`` has the pool's own labels, which ``answers`` may repeat."""
        self.task = task
        #: The votes on each row that has several answers.
        self.ballots: dict[int, Ballot] = {}
        entries: list[_Entry] = [
            (row, POOL, label)
            for row, label in given.items()
            if row not in answers and label != SKIP
        ]
        skipped = [row for row, label in given.items() if label == SKIP]
        for row, own in answers.items():
            if len(own) > 1:
                self.ballots[row] = ballot(own, task)
                entries += [(row, *vote) for vote in self.ballots[row].votes.items()]
            elif own[0].label != SKIP:
                entries.append((row, own[0].by, own[0].label))
            if own[0].label == SKIP:  # The record lets any label beat a skip.
                skipped.append(row)
        record, agreed = self._weighed(entries)
        if swayed := self._swayed(entries, _labels(agreed)):
            self.ballots |= {row: self.ballots[row].undecided() for row in swayed}
            record, agreed = self._weighed([x for x in entries if x[0] not in swayed])
        #: The rows that one person's differing files keep out of the record.
        self.clashes = [row for row, cast in self.ballots.items() if cast.clashing]
        self.record = record.skip(np.setdiff1d(skipped, self.clashes).astype(np.int64))
        self.labels = _labels(agreed)
        ties = {*agreed.disputed.tolist(), *self.clashes}
        self.disputed = [row for row in self.ballots if row in ties]

    def _weighed(self, entries: list[_Entry]) -> tuple[Record, Consensus]:
        record = Record()
        if entries:
            rows, by, given = zip(*entries, strict=True)
            labels, _, self.task = self.task.read(list(given), "The sheets")
            record = Record.of(np.array(rows, np.int64), labels, by)
        return record, consensus(record, self.task)

    def _swayed(self, entries: list[_Entry], labels: dict[int, Any]) -> set[int]:
        """Return the rows on which a reliable person's copy could beat the majority."""
        doubts = {
            row: list(dict.fromkeys((row, voter(x), x.label) for x in cast.moot))
            for row, cast in self.ballots.items()
            if cast.moot
        }
        swayed = set()
        for at in range(max(map(len, doubts.values()), default=0)):
            meant = [own[at % len(own)] for own in doubts.values()]
            found = _labels(self._weighed([*entries, *meant])[1])
            swayed |= {row for row in doubts if found.get(row) != labels.get(row)}
        return swayed


@dataclass(frozen=True)
class Run(RunState):
    """A learner's state, in which some rows are disputed though they have no votes.

    Two made-up voters could tie such a row, but they would be weighed like people.
    """

    clashes: Positions = field(default_factory=NO_ROWS.copy)

    @cached_property
    def agreed(self) -> Consensus:
        """Every row's label, the audit's too."""
        found = consensus(self.record, self.task)
        return found._replace(disputed=np.append(found.disputed, self.clashes))

    def taken(self, *others: Positions) -> Positions:
        """Return the sorted rows that are answered, skipped, audited, or these."""
        return super().taken(self.clashes, *others)


def _labels(agreed: Consensus) -> dict[int, Any]:
    return dict(zip(agreed.rows.tolist(), agreed.labels.tolist(), strict=True))
