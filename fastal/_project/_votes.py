"""From the answers in files to one vote for each person."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from fastal._labels import SKIP, Task

#: Who gave the labels in the pool's own column. No file can name this person.
POOL = "(the pool)"
_TIE_BREAK = "(sheet "


class Answer(NamedTuple):
    """What one cell says of one row."""

    label: Any
    #: The person whom its file names, if any.
    by: str | None
    #: The sheet on which the row was put to another vote, or 0 if this is not one. A
    #: vote on the page comes half a turn after the latest sheet.
    turn: float
    file: str
    #: Where in the file, such as "row 7".
    line: str
    #: Whether it corrects all that nobody has put a name to: it names nobody and is
    #: from a recheck, or it is from a review on the page.
    settles: bool = False

    @property
    def place(self) -> str:
        return f"{self.file}, {self.line}"


class Ballot(NamedTuple):
    """The votes on one row."""

    #: By each voter's name in the record. There are none while answers clash.
    votes: dict[str | None, Any]
    #: The answers behind them, and any that are still in question.
    standing: list[Answer]
    #: Those among them in which one person's files differ, if that keeps it undecided.
    clashing: list[Answer]
    #: Those in which they differ, if the others' majority stands either way.
    moot: Sequence[Answer] = ()

    def undecided(self) -> "Ballot":
        """Return the ballot if the moot answers turn out to matter."""
        return Ballot({}, self.standing, list(self.moot))


def ballot(answers: Sequence[Answer], task: Task) -> Ballot:
    """Return each person's vote on a row, however many files hold it."""
    answers = [answer for answer in answers if answer.label != SKIP]
    since = max((x.turn for x in answers if x.settles), default=0)
    answers = [x for x in answers if x.turn >= since or x.by not in (None, POOL)]
    by_voter: dict[str | None, list[Answer]] = defaultdict(list)
    for answer in sorted(answers, key=lambda answer: answer.turn):
        own = by_voter[voter(answer)]
        if own and own[0].turn < answer.turn:
            own.clear()  # Asked again, this person has had the last word.
        own.append(answer)
    votes, split = {}, []
    last_turn = max((answer.turn for answer in answers), default=0)
    for name, own in list(by_voter.items()):
        if all(answer.label == own[0].label for answer in own):
            votes[name] = own[0].label
        elif own[0].turn == last_turn:
            split.append(own)
        else:  # The row has been asked about since, and whoever answered decides.
            del by_voter[name]
    standing = [answer for own in by_voter.values() for answer in own]
    if not split:
        return Ballot(votes, standing, [])
    if len(split) == 1 and _is_moot(split[0], [*votes.values()], task):
        return Ballot(votes, standing, [], split[0])
    # Nothing says which copy is the stale one.
    return Ballot({}, standing, [answer for own in split for answer in own])


def voter(answer: Answer) -> str | None:
    """Return the name under which an answer is in the record."""
    # Whoever fills in a tie-break in place must add a vote, or no tie would ever end.
    if answer.by is None and answer.turn and not answer.settles:
        return f"{_TIE_BREAK}{answer.turn})"
    return answer.by


def is_tie_break(name: str | None) -> bool:
    """Say whether a voter only stands for the nameless answers to one sheet's ties."""
    return name is not None and name.startswith(_TIE_BREAK)


def _is_moot(own: list[Answer], others: list[Any], task: Task) -> bool:
    """Say whether the others decide a row, whichever of these answers is meant."""
    if not others or (label := task.verdict(others)) is None:
        return False
    return all(task.verdict([*others, answer.label]) == label for answer in own)
