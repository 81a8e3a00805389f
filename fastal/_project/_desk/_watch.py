"""A project's state, kept up with its files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import Any

from fastal._project._answers import read_sheets
from fastal._project._journal import Entry, stamps
from fastal._project._offers import Offers, note_files
from fastal._project._settings import NAME, Settings, files_at
from fastal._project._sheets import sheet_files
from fastal._project._state import State

# Listing the pool's files may mean a walk through a large folder, so it gets at most
# one part in so many of the time.
_PARTS = 20


class Watch:
    """Reads again only what has changed."""

    def __init__(self, state: State) -> None:
        self.state = state
        #: Why the sheets are not read as they now stand, if they are not.
        self.fault: Exception | None = None
        self._pool, self._due = self._pool_stamps(), 0.0
        self._sheets, self._notes = self._record_stamps()
        # The state was read before the stamps, so a file may have changed in between.
        self._read = {path: self._sheets.get(path) for path in state.paths}
        self._is_stale = [*self._sheets] != state.paths
        self._is_stale |= len(self._notes) != len(state.offers.by_number)

    def is_current(self) -> bool:
        """Say whether the sheets and their notes are as ``now`` last found them."""
        return (self._sheets, self._notes) == self._record_stamps()

    @contextmanager
    def own_change(self) -> Iterator[None]:
        """Let the settings be written in a way that calls for no new reading."""
        was_current = self._pool == self._pool_stamps()
        yield
        if was_current:
            self._pool = self._pool_stamps()

    def now(self, entries: list[Entry]) -> State:
        """Return the state with these answers from the page."""
        if monotonic() > self._due:
            self._follow_pool()
        state, (sheets, notes) = self.state, self._record_stamps()
        files = state.files._replace(entries=entries)
        if self._is_stale or notes != self._notes:
            files = files._replace(offers=Offers(state.folder))
        if self._is_stale or sheets != self._sheets:
            try:
                self.state = state.recounted(files._replace(sheets=self._anew(sheets)))
                self.fault, self._read = None, sheets
            except (OSError, ValueError) as error:
                # One person's slip in a sheet need not stop everyone on the page.
                self.fault, self.state = error, state.recounted(files)
        elif files.offers is not state.offers or entries != state.files.entries:
            self.state = state.recounted(files)
        self._sheets, self._notes, self._is_stale = sheets, notes, False
        return self.state

    def _anew(self, now: dict[Path, Any]) -> dict[Path, Any]:
        state = self.state
        changed = [path for path in now if self._read.get(path) != now[path]]
        offers = Offers(state.folder) if changed else state.offers
        known = state.files.sheets | read_sheets(changed, state.settings, offers, False)
        return {path: known[path] for path in now}

    def _follow_pool(self) -> None:
        start, now = monotonic(), self._pool_stamps()
        due = start + _PARTS * (monotonic() - start)
        if now != self._pool:
            settings = Settings.read(folder := self.state.folder)
            source = settings.open_pool(folder, False)
            self.state = State(folder, settings, source, False)
            self._read, self._is_stale = {}, True
        self._pool, self._due = now, due

    def _pool_stamps(self) -> dict[Path, Any]:
        folder, settings = self.state.folder, self.state.settings
        patterns = [*settings.pool, settings.embeddings or []]
        return stamps(
            [folder / NAME, *(x for at in patterns for x in files_at(at, folder))]
        )

    def _record_stamps(self) -> tuple[dict[Path, Any], dict[Path, Any]]:
        folder = self.state.folder
        return stamps(sheet_files(folder)), stamps(note_files(folder))
