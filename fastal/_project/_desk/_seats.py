"""Which tab holds which row, and for how long."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from time import monotonic
from typing import Any

#: A tab keeps its rows for so many seconds after it was last heard from.
LEASE = 60.0
# A tab that is reloaded says goodbye too.
_GOODBYE = 3.0
#: A row that is put off comes back after so many answers.
LATER = 20
#: The row on the screen and the next, and the most that a tab is given.
FEWEST, MOST = 2, 64
_turns = count(1)

#: A tab and its person.
Place = tuple[str, str]


@dataclass
class Slot:
    """A row that has been chosen, and has no answer yet."""

    card: dict[str, Any]
    mark: list[Any]
    #: Who holds it. With nobody, it is spare, and the next to be given out.
    by: str | None = None
    tab: str | None = None
    #: Whether it is out for a second opinion.
    is_again: bool = False
    #: Its place in the queue. One whose answer was undone goes first, below zero.
    turn: int = field(default_factory=_turns.__next__)
    #: How many more answers it is put off for.
    wait: int = 0


@dataclass
class Seat:
    """An open tab."""

    name: str
    until: float = 0.0
    #: The seconds that an answer takes, and when the last one came.
    pace: float = 2.0
    answered: float = field(default_factory=monotonic)


class Seats:
    """Its caller holds the desk's lock."""

    def __init__(self) -> None:
        #: By id.
        self.slots: dict[str, Slot] = {}
        self.tabs: dict[str, Seat] = {}
        # After a restart, people have this long to come back for their rows.
        self._grace = monotonic() + LEASE

    def visit(self, tab: str, name: str, holding: Iterable[str]) -> None:
        """Renew a tab's lease, and give it back what it had if nobody has taken it."""
        if (seat := self.tabs.get(tab)) and seat.name != name:
            self._release(tab)
        self.tabs.setdefault(tab, Seat(name)).until = monotonic() + LEASE
        for own in holding:
            if (slot := self.slots.get(own)) and slot.by is None:
                slot.by = name
        for slot in self.slots.values():
            if slot.by == name and slot.tab is None:
                slot.tab = tab

    def leave(self, tab: str) -> None:
        """Cut a tab's lease short."""
        if seat := self.tabs.get(tab):
            seat.until = monotonic() + _GOODBYE

    def expire(self) -> None:
        """Take back the rows of tabs that have gone."""
        now = monotonic()
        for tab in [tab for tab, seat in self.tabs.items() if seat.until < now]:
            self._release(tab)
        if now > self._grace:
            self._release(None)

    def give(self, slot: Slot, tab: str) -> None:
        """Put a row at the end of a tab's queue."""
        slot.by, slot.tab, slot.turn = self.tabs[tab].name, tab, next(_turns)

    def answered(self, tab: str, own: str) -> None:
        """Note an answer, which brings the rows that were put off a step nearer."""
        self.slots.pop(own, None)
        for slot in self._of(tab):
            if slot.wait:
                slot.wait, slot.turn = slot.wait - 1, next(_turns)
        self._time(tab)

    def put_off(self, tab: str, own: str) -> None:
        """Move a row out of a tab's queue for a while."""
        if (slot := self.slots.get(own)) and slot.tab == tab:
            slot.wait, slot.turn = LATER, next(_turns)
            self._time(tab)

    def recall(self, own: str, slot: Slot) -> None:
        """Put a row first in its holder's queue, unless someone else has it."""
        if self.slots.get(own, slot).by in (None, slot.by):
            slot.turn, slot.wait = -next(_turns), 0
            self.slots[own] = slot

    def queue(self, tab: str, *, is_dry: bool = False) -> list[Slot]:
        """Return a tab's rows. Once no other is left, those put off are among them."""
        held = sorted(self._of(tab), key=lambda slot: slot.turn)
        if is_dry and held and all(slot.wait for slot in held):
            held[0].wait = 0
        return [slot for slot in held if not slot.wait]

    def wanted(self, delay: float) -> list[Place]:
        """Return a tab and its person for each row that is lacking, the neediest first.

        A longer queue would be chosen by an older model, so each is just long enough
        to last while new rows take ``delay`` seconds.
        """
        places = []
        for tab, seat in self.tabs.items():
            length = min(MOST, FEWEST + math.ceil(delay / seat.pace))
            places += [(n, tab, seat.name) for n in range(len(self.queue(tab)), length)]
        return [place[1:] for place in sorted(places)]

    def _of(self, tab: str | None) -> list[Slot]:
        return [slot for slot in self.slots.values() if slot.tab == tab]

    def _time(self, tab: str) -> None:
        if seat := self.tabs.get(tab):
            taken, seat.answered = monotonic() - seat.answered, monotonic()
            # It is quick to believe in a spurt, since a wait is what people notice.
            share = 0.4 if taken < seat.pace else 0.1
            seat.pace += share * (min(max(taken, 0.005), 5.0) - seat.pace)

    def _release(self, tab: str | None) -> None:
        self.tabs.pop(tab or "", None)
        for own, slot in list(self.slots.items()):
            if slot.tab == tab and slot.is_again:
                del self.slots[own]
            elif slot.tab == tab:
                slot.by, slot.tab, slot.wait, slot.turn = None, None, 0, abs(slot.turn)
