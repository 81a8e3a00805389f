"""What a learner remembers of its pool, to know it again without reading it."""

import mmap
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastal._data._checksum import ENTRY, ROW, Words, checksums, weights
from fastal._data._pool import LocalPool, Pool, spread
from fastal._validation import Positions

_PROBES = 32
_BLOCK_BYTES = 1 << 22
_COMPARED_ROWS, _COMPARED_BYTES = 20_000, 1 << 23


class RowChecksums(NamedTuple):
    """The checksums of some rows, as a file holds them."""

    rows: Positions
    checksums: Words
    #: For each part in which these rows have large whole numbers, a sum over them.
    remainders: dict[int, int]

    @classmethod
    def of(cls, entries: NDArray[Any]) -> Self:
        """Sum up entries. Of a row that was read twice, the first reading counts."""
        entries = entries[np.lexsort((entries["row"], entries["part"]))]
        rows, parts = entries["row"], entries["part"]
        first = (np.diff(rows, prepend=-1) != 0) | (np.diff(parts, prepend=ROW) != 0)
        whole, rest = entries[first & (parts == ROW)], entries[first & (parts != ROW)]
        keys, starts = np.unique(rest["part"], return_index=True)
        sums = np.add.reduceat(rest["word"] * weights(rest["row"]), starts)
        remainders = dict(zip(keys.tolist(), sums.tolist(), strict=True))
        return cls(whole["row"], whole["word"], remainders)

    def difference(self, other: "RowChecksums") -> str | None:
        """Say how another reading of the same rows differs, if it does."""
        if len(changed := self.rows[self.checksums != other.checksums]):
            more = f", as do {len(changed) - 1:,} more" if len(changed) > 1 else ""
            return f"row {changed[0]} differs{more}"
        # Where only one has remainders, the other holds that column as rounded floats.
        for part in sorted(self.remainders.keys() & other.remainders.keys()):
            if self.remainders[part] != other.remainders[part]:
                return f"the large whole numbers in column {part // 2} differ"
        return None


class PoolFingerprint:
    """Checksums of a pool's rows, taken as they are labelled.

    Labels come first, so a pool that cannot be read is no error here: its rows wait.
    Any thread may call it, and none waits while another reads the pool.
    """

    def __init__(self, X: Any, pool: Pool) -> None:
        self._X, self.pool, self._lock = X, pool, threading.Lock()
        self._entries = bytearray()  # grows in place, as an array cannot
        self._waiting: list[Positions] = []
        self._ahead: Positions | None = None
        self._streak = 0
        # How many calls of `note` in a row each read at once. A row of a frame or a
        # file costs far more than a call of `teach`, and one of Dask a whole partition.
        self._prompt = 256 if pool.is_local else 4
        if isinstance(X, np.ndarray | list | tuple):
            self._prompt = 2**62
        self.probes = spread(pool.n_rows if pool.is_local else 0, _PROBES)
        self.note(self.probes)

    def difference(self, expected: RowChecksums) -> str | None:
        """Read the summary's rows now, and say how they differ from it, if they do."""
        return expected.difference(RowChecksums.of(self.read(expected.rows)))

    def read(self, rows: Positions) -> NDArray[Any]:
        """Read these rows now, keep their entries, and return them."""
        if is_cut_short(self._X):
            raise OSError("The file that X maps has been truncated.")
        pool, step = self.pool, max(1, len(rows))
        if isinstance(pool, LocalPool):
            step = max(1, _BLOCK_BYTES // pool.row_bytes)
        blocks = [rows[start : start + step] for start in range(0, len(rows), step)]
        data = b"".join(checksums(pool.take(at), at).tobytes() for at in blocks)
        with self._lock:
            self._entries += data
        return np.frombuffer(data, ENTRY)

    def note(self, rows: Positions, *, now: bool = True) -> None:
        """Learn that these rows matter. In a long streak, reads grow ever rarer."""
        if (ahead := self._ahead) is not None and np.isin(rows, ahead).all():
            return
        if not len(rows):
            return
        with self._lock:
            self._waiting.append(rows)
            self._streak += now
            prompt = self._streak <= self._prompt and len(self._waiting) == 1
        if now and (prompt or self._streak.bit_count() == 1):
            self._read_waiting()

    def complete(self, rows: Positions) -> None:
        """Read those of these rows that have not been read yet."""
        self.note(np.setdiff1d(rows, self.summary(rows).rows))

    @contextmanager
    def expecting(self, rows: Positions) -> Iterator[None]:
        """Note rows before an oracle labels them: their file may go in the meantime."""
        self.note(rows)
        self._ahead = rows
        try:
            yield
        finally:
            self._ahead = None

    def catch_up(self) -> None:
        """End a streak, reading any rows that wait."""
        self._streak = 0
        self._read_waiting()

    def summary(self, rows: Positions) -> RowChecksums:
        """Sum up those of these rows, and of the probes, that have been read."""
        with self._lock:
            entries = np.frombuffer(bytes(self._entries), ENTRY)
        wanted = np.concatenate([rows, self.probes])
        return RowChecksums.of(entries[np.isin(entries["row"], wanted)])

    def growth_difference(
        self, longer: "PoolFingerprint", rows: Positions
    ) -> str | None:
        """Say how the start of another pool differs from this one, if it does.

        Beside these ``rows``, it compares as many as can be read quickly.
        """
        old, new = self.pool, longer.pool
        if new.n_rows < old.n_rows or new.shape[1:] != old.shape[1:]:
            return f"its shape is {new.shape}, and the old pool's {old.shape}"
        self.catch_up()
        if difference := longer.difference(self.summary(rows)):
            return difference
        sample = spread(old.n_rows, _PROBES)
        if isinstance(old, LocalPool) and isinstance(new, LocalPool):
            fitting = _COMPARED_BYTES // max(old.row_bytes, new.row_bytes)
            sample = spread(old.n_rows, min(_COMPARED_ROWS, fitting))
        try:
            before = RowChecksums.of(PoolFingerprint(self._X, old).read(sample))
        except Exception:  # Its file may have made way for the longer one.
            return None
        return PoolFingerprint(None, new).difference(before)

    def _read_waiting(self) -> None:
        with self._lock:
            if not self._waiting:
                return
            self._waiting = [rows := np.concatenate(self._waiting)]
        with suppress(Exception):
            self.read(rows)
            with self._lock:
                self._waiting = [part for part in self._waiting if part is not rows]


def is_cut_short(X: Any) -> bool:
    """Say whether X maps more than its file holds: reading that kills the process."""
    while isinstance(X, np.ndarray):
        base: Any = X.base
        if isinstance(X, np.memmap) and isinstance(base, mmap.mmap):
            return base.size() < X.offset + X.nbytes
        X = base
    return False
