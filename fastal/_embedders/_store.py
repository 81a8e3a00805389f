"""Where vectors are kept. Losing any of them costs only time."""

import os
import sqlite3
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from threading import Lock
from typing import TypeAlias

from fastal._parallel import spans
from fastal._text import one_line
from fastal._validation import warn

Entries: TypeAlias = dict[bytes, bytes]

_MOST_BYTES, _ENTRY_BYTES = 1 << 29, 200
_KEYS_A_QUERY, _PATIENCE = 900, 60.0
_DAMAGED = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB
_TABLE = "CREATE TABLE IF NOT EXISTS kept (key BLOB PRIMARY KEY, value BLOB, crc INT)"


class Store:
    """Values in memory, of which the oldest make room for new ones."""

    def __init__(self) -> None:
        self._entries: Entries = {}
        self._size, self._lock = 0, Lock()

    def get(self, keys: Sequence[bytes]) -> Entries:
        """Return the values that are kept."""
        with self._lock:
            return {key: self._entries[key] for key in keys if key in self._entries}

    def put(self, entries: Mapping[bytes, bytes]) -> None:
        """Keep these values."""
        with self._lock:
            self._entries |= entries
            self._size += sum(len(x) + _ENTRY_BYTES for x in entries.values())
            if self._size > _MOST_BYTES:
                newer = list(self._entries.items())[len(self._entries) // 2 :]
                self._entries, self._size = dict(newer), self._size // 2


class DiskStore(Store):
    """Values in an SQLite file, or in memory if that cannot be written.

    No connection outlasts a call, so the file may be deleted or the process forked.
    """

    def __init__(self, path: Path, mode: int = 0o777) -> None:
        super().__init__()
        self._path, self._mode, self._has_failed = path, mode, False

    def get(self, keys: Sequence[bytes]) -> Entries:
        found = super().get(keys)
        if keys and os.path.exists(self._path):
            self._use(partial(_read, keys, found))
        return found

    def put(self, entries: Mapping[bytes, bytes]) -> None:
        if entries and (self._has_failed or not self._use(partial(_write, entries))):
            super().put(entries)

    def _use(self, work: Callable[[sqlite3.Connection], None]) -> bool:
        for is_last in False, True:
            try:
                self._path.parent.mkdir(self._mode, parents=True, exist_ok=True)
                file = sqlite3.connect(self._path, timeout=_PATIENCE)
                with closing(file), file:
                    # A kill rolls back. What a power cut spoils fails its checksum.
                    file.execute("PRAGMA synchronous = OFF")
                    file.execute(_TABLE)
                    work(file)
                return True
            except (OSError, sqlite3.Error) as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED:
                    with suppress(OSError):
                        self._path.unlink()
                if is_last and not self._has_failed:
                    self._has_failed = True
                    warn(
                        f"Vectors cannot be kept in {self._path} ({one_line(error)}), "
                        "so they will be made again in the next process. Give the "
                        "Embedder another cache=."
                    )
        return False


def _read(keys: Sequence[bytes], found: Entries, file: sqlite3.Connection) -> None:
    for span in spans(len(keys), _KEYS_A_QUERY):
        places = ",".join("?" * len(some := keys[span]))
        query = f"SELECT key, value, crc FROM kept WHERE key IN ({places})"
        for key, value, crc in file.execute(query, some):
            if type(key) is type(value) is bytes and zlib.crc32(key + value) == crc:
                found[key] = value


def _write(entries: Mapping[bytes, bytes], file: sqlite3.Connection) -> None:
    rows = ((key, value, zlib.crc32(key + value)) for key, value in entries.items())
    file.executemany("INSERT OR REPLACE INTO kept VALUES (?, ?, ?)", rows)
