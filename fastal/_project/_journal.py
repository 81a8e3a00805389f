"""The answers given on the page: a file for each person, which only ever grows."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from fastal._project._json_files import conforms
from fastal._project._owners import in_file_name
from fastal._storage._atomic import make_folder, share, sync_folder
from fastal._tables._finding import is_litter
from fastal._validation import OnFault, refuse

FOLDER = "page"


class Entry(NamedTuple):
    """One line. A person's last line about a row is their answer."""

    id: str
    #: As in a sheet's cell. None takes the answer back.
    label: str | float | None
    by: str
    #: Its place among all people's lines, and the latest sheet at that time.
    n: int = 0
    after: int = 0
    time: str = ""
    #: Made up by the browser, so that a request which is repeated counts once.
    key: str = ""
    #: Whether the row had other answers, and whether this was given in sight of them.
    again: bool = False
    review: bool = False
    mark: list[Any] | None = None
    #: Where it was read from, which is not stored.
    file: str = ""
    line: int = 0


_STORED = dict(list(Entry.__annotations__.items())[:-2])


def journal_files(project: Path) -> list[Path]:
    """Return the people's files."""
    paths = (project / FOLDER).glob("*.jsonl")
    return sorted(path for path in paths if not is_litter(path.name))


def read_journals(project: Path, on_fault: OnFault = refuse) -> list[Entry]:
    """Return all lines in the order given. A copy of a file adds nothing."""
    entries: dict[object, Entry] = {}
    for path in journal_files(project):
        try:
            data = path.read_bytes()
        except OSError as error:
            on_fault(error)
            continue
        for number, line in enumerate(data[: _whole(data)].split(b"\n"), 1):
            if not line.strip():
                continue
            if entry := _parsed(line, str(path), number):
                entries.setdefault(entry.key or (path, number), entry)
            else:
                on_fault(
                    ValueError(
                        f'{path}, line {number} is not an answer with "id", "label" '
                        'and "by", as JSON in UTF-8. Correct that line, or delete it.'
                    )
                )
    return sorted(entries.values(), key=lambda entry: entry.n)


class Journals:
    """Appends to the files. Only the process that serves the page does so."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self._stamps: dict[Path, Any] | None = None
        self._lines: dict[Path, int] = {}

    def changed(self) -> list[Entry] | None:
        """Return all lines, unless nothing but ``append`` has changed them."""
        if (now := stamps(journal_files(self._project))) == self._stamps:
            return None
        entries = read_journals(self._project)
        self._stamps, self._lines = now, {}
        return entries

    def append(self, entry: Entry) -> Entry:
        """Put a line on the disk, or raise and leave the file as it was."""
        path = self._project / FOLDER / f"by-{in_file_name(entry.by)}.jsonl"
        stored = dict(zip(_STORED, entry, strict=False))
        stored = {k: x for k, x in stored.items() if x or k in ("id", "label")}
        data = json.dumps(stored, ensure_ascii=False).encode() + b"\n"
        is_as_known = stamps([path])[path] == (self._stamps or {}).get(path)
        if not (is_as_known and path in self._lines):
            self._lines[path] = _made_ready(path)
        with path.open("ab", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            try:
                while data:
                    data = data[file.write(data) :]
                os.fsync(file.fileno())
            except OSError:
                del self._lines[path]
                with suppress(OSError):
                    file.truncate(size)
                raise
        self._lines[path] += 1
        if is_as_known and self._stamps is not None:
            self._stamps |= stamps([path])
        return entry._replace(file=str(path), line=self._lines[path])


def stamps(paths: Iterable[Path]) -> dict[Path, Any]:
    """Return for each file what changes whenever it does, or None if it is missing."""
    found: dict[Path, Any] = {}
    for path in paths:
        found[path] = None
        with suppress(OSError):
            about = path.stat()
            found[path] = about.st_ino, about.st_size, about.st_mtime_ns
    return found


def _made_ready(path: Path) -> int:
    """Leave a file that is sure to exist and ends with a whole line; count those."""
    make_folder(path.parent)
    with path.open("a+b") as file:
        file.seek(0)
        data = file.read()
        file.truncate(end := _whole(data))
        if is_open := bool(end and data[end - 1 : end] != b"\n"):
            file.write(b"\n")
    share(path)
    sync_folder(path.parent)
    sync_folder(path.parent.parent)
    return data.count(b"\n", 0, end) + is_open


def _whole(data: bytes) -> int:
    """Return the length without a last line that a crash has torn."""
    start = data.rfind(b"\n", 0, -1) + 1
    last = data[start:]
    # After a power cut, a part that never reached the disk reads as zeros.
    is_suspect = not last.endswith(b"\n") or b"\0" in last
    return start if is_suspect and not _parsed(last, "", 0) else len(data)


def _parsed(line: bytes, file: str, number: int) -> Entry | None:
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        stored = json.loads(line.decode("utf-8-sig"))
        if all(conforms(value, _STORED.get(key)) for key, value in stored.items()):
            return Entry(**stored, file=file, line=number)
    return None
