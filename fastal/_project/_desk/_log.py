"""What people have done on the page, in memory and on the disk alike."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path

from fastal._project._journal import Entry, Journals


class Log:
    """Its caller holds the desk's lock."""

    def __init__(self, project: Path) -> None:
        self._journals = Journals(project)
        self.entries: list[Entry] = []
        self.keys: set[str] = set()
        #: How many rows each person has answered.
        self.counts: Counter[str] = Counter()
        # For each person and id, their lines. The id that changed last comes last.
        self._lines: dict[str, dict[str, list[Entry]]] = defaultdict(dict)

    def refresh(self) -> None:
        """Read the files again, if someone has edited them."""
        if (entries := self._journals.changed()) is not None:
            self.entries, self.keys = [], set()
            self.counts.clear()
            self._lines.clear()
            for entry in entries:
                self._note(entry)

    def add(self, entry: Entry) -> None:
        """Put a line on the disk, or raise OSError."""
        number = self.entries[-1].n + 1 if self.entries else 1
        time = datetime.now(UTC).isoformat(timespec="seconds")
        self._note(self._journals.append(entry._replace(n=number, time=time)))

    def answer(self, name: str, own: str) -> Entry | None:
        """Return a person's answer to a row, if they have one."""
        lines = self._lines[name].get(own)
        return lines[-1] if lines and lines[-1].label is not None else None

    def before(self, name: str, own: str, key: str) -> Entry | None:
        """Return the line that would undo the one with this key, if there is that."""
        lines = self._lines[name].get(own, [])
        for at, line in enumerate(lines):
            if line.key == key:
                return lines[at - 1] if at else line._replace(label=None)
        return None

    def history(self, name: str) -> list[Entry]:
        """Return a person's answers, the latest first."""
        last = (lines[-1] for lines in reversed(self._lines[name].values()))
        return [entry for entry in last if entry.label is not None]

    def _note(self, entry: Entry) -> None:
        had_one = self.answer(entry.by, entry.id) is not None
        self.counts[entry.by] += (entry.label is not None) - had_one
        own = self._lines[entry.by]
        own[entry.id] = [*own.pop(entry.id, []), entry]
        self.entries.append(entry)
        self.keys.add(entry.key)
