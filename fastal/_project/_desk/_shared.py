"""What the desk's threads have in common."""

from threading import Event, Lock
from typing import Any

from fastal._project._desk._log import Log
from fastal._project._desk._seats import Seats
from fastal._project._state import State


class Shared:
    """The log and the seats change in place, under the lock. The rest is swapped."""

    def __init__(self, state: State) -> None:
        self.lock, self.log, self.seats = Lock(), Log(state.folder), Seats()
        self.log.refresh()
        #: These wake the chooser and the gauge.
        self.to_choose, self.to_measure = Event(), Event()
        self.state, self.is_proved = state, False
        self.project = state.offers.page.project
        #: The ids that were out before a restart, some of which may have left the pool.
        self.earlier = set(state.offers.page.out)
        #: Whether the last choice found no row, and whether any has been shown yet.
        self.is_dry = self.has_shown = False
        #: In the order of their buttons, which a new one does not disturb.
        self.classes = state.offers.page.classes
        #: What each thread has to complain of.
        self.faults: dict[str, Exception | None] = {}

        #: The gauge's findings.
        self.figures: dict[str, Any] = {}
        self.curve = state.offers.page.curve
        self.suspects: list[dict[str, Any]] | None = None
        #: Whether someone has asked for the suspects since they were last looked for.
        self.wants_suspects = False

    def adopt(self, state: State, is_proved: bool, fault: Exception | None) -> None:
        """Take a later state. The caller holds the lock."""
        if state is not self.state:
            self.to_measure.set()
        self.state, self.is_proved, self.faults["sheets"] = state, is_proved, fault
        names = {*state.classes}
        if state.settings.classes is not None:
            reader = state.task.cell_reader(state.settings.classes)
            self.classes = reader.classes
        elif len(self.log.entries) == len(state.files.entries):
            self.classes = [
                *dict.fromkeys(x for x in [*self.classes, *state.classes] if x in names)
            ]
