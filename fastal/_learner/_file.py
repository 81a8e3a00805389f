"""The file that a run is saved in; docs/file-format.md has its format."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from fastal._data import Pool, row_digests
from fastal._learner import _recipe
from fastal._learner._evidence import Evidence, Summary
from fastal._learner._state import State
from fastal._storage import _atomic
from fastal._validation import Positions, check_count, check_positions

PathLike: TypeAlias = str | os.PathLike[str]

FORMAT, VERSION = "fastal-run", 2
_DAMAGE = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)
_REMEDY = (
    "Pass the same rows and columns, in the same order. If every row has kept its "
    "position, load(..., check_pool=False) takes the labels all the same."
)
_dump = json.JSONEncoder(default=lambda array: array.tolist()).encode


def encode(state: State, shape: tuple[int, ...], summary: Summary) -> bytes:
    """Return the file's contents, one key to a line."""
    rest = dict(state)
    fields = {
        "format": FORMAT,
        "version": VERSION,
        # As text, since many JSON readers round 64-bit integers.
        "seed": str(rest.pop("random_state")),
        "strategy": _recipe.describe(rest.pop("strategy")),
        "estimator": _recipe.describe(rest.pop("estimator")),
        **{key: value for key, value in rest.items() if value is not None},
        "pool": {
            "shape": shape,
            "rows": summary.rows,
            "checksums": [f"{word:016x}" for word in summary.checksums.tolist()],
            "remainders": {at: f"{sum:016x}" for at, sum in summary.remainders.items()},
        },
    }
    lines = [f"{_dump(key)}: {_dump(value)}" for key, value in fields.items()]
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def _audited(state: State) -> dict[int, Any]:
    """Return the labels of a state's audit, by row."""
    audit = (state.get("sampling") or {}).get("audit")
    return dict(zip(audit["labeled"], audit["labels"], strict=True)) if audit else {}


class SavedRun:
    """A file's contents, checked as far as they can be without a learner."""

    def __init__(self, path: PathLike, data: bytes | None = None) -> None:
        self.path = path = Path(path)
        self.data = path.read_bytes() if data is None else data
        with self.reading():
            fields = json.loads(self.data)
            if not isinstance(fields, dict) or fields.get("format") != FORMAT:
                raise ValueError(f'its "format" is not "{FORMAT}"')
            version = check_count(fields["version"], "version", minimum=1)
        if version > VERSION:
            raise ValueError(
                f"{path} has format version {version}, from a newer fastal; this one "
                f"reads up to version {VERSION}. Upgrade fastal to open it."
            )
        with self.reading():
            seed = check_count(int(fields["seed"]), "seed")
            self.state: State = fields | {"random_state": seed}
            self._read_pool(fields["pool"], version)
            rows = check_positions(fields["rows"], self._shape[0]).tolist()
            if len(rows) != len(labels := fields["labels"]):
                raise ValueError("its rows and labels differ in length")
            self.labels = dict(zip(rows, labels, strict=True)) | _audited(fields)
            skipped = check_positions(fields["skipped"], self._shape[0], "skipped")
            self.skipped: list[int] = skipped.tolist()

    def rebuild(self, part: str) -> Any:
        """Return the saved "strategy" or "estimator"."""
        with self.reading():
            try:
                return _recipe.rebuild(self.state[part])
            except _recipe.NotRebuildableError as error:
                name = str(error)
        raise ValueError(
            f"The {part} of the run in {self.path} used {name}, which the file cannot "
            f"rebuild. Pass it again: load(path, X, {part}=...)."
        )

    def check_pool(self, pool: Pool, evidence: Evidence, appended: bool) -> None:
        """Refuse a pool that is not the one the labels belong to."""
        wrong = f"X is not the pool that {self.path} was saved with"
        grown = self._has_grown(pool)
        if pool.shape != self._shape and not (grown and appended):
            remedy = "If rows were added at its end, pass appended=True."
            raise ValueError(
                f"{wrong}: its shape is {pool.shape}, not {self._shape}. "
                f"{remedy if grown else _REMEDY}"
            )
        if self._summary is not None:
            difference = evidence.difference(self._summary)
        else:
            now = row_digests(pool, np.array(list(self._digests), np.int64))
            pairs = zip(self._digests.items(), now, strict=True)
            changed = (f"row {row} differs" for (row, old), new in pairs if old != new)
            difference = next(changed, None)
        if difference:
            raise ValueError(f"{wrong}: {difference}. {_REMEDY}")

    def check_room(self, pool: Pool) -> None:
        """Refuse a pool that lacks one of the saved positions."""
        if (last := max([-1, *self.labels, *self.skipped])) >= pool.n_rows:
            raise ValueError(
                f"{self.path} names row {last}, but X has only {pool.n_rows} rows."
            )

    def may_be_of(self, evidence: Evidence) -> bool:
        """Say whether this could be the evidence's pool, without reading it."""
        if evidence.pool.shape != self._shape and not self._has_grown(evidence.pool):
            return False
        if self._summary is None:
            return True
        ours, theirs = evidence.summary(self._summary.rows), self._summary
        _, here, there = np.intersect1d(ours.rows, theirs.rows, return_indices=True)
        return np.array_equal(ours.checksums[here], theirs.checksums[there])

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Blame the file for what goes wrong in using its contents."""
        try:
            yield
        except _DAMAGE as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            if isinstance(error, RecursionError):
                cause = "it is nested too deeply"
            raise ValueError(
                f"{self.path} is truncated, damaged or not a saved fastal run: {cause}"
            ) from error

    def _has_grown(self, pool: Pool) -> bool:
        return pool.n_rows > self._shape[0] and pool.shape[1:] == self._shape[1:]

    def _read_pool(self, pool: dict[str, Any], version: int) -> None:
        self._shape = tuple(check_count(n, "shape") for n in pool["shape"])
        rows = check_positions(pool["rows"], self._shape[0])
        self._summary: Summary | None = None
        if version == 1:
            self._digests = dict(zip(rows.tolist(), pool["digests"], strict=True))
            return
        words = np.array([int(word, 16) for word in pool["checksums"]], np.uint64)
        if len(words) != len(rows) or (np.diff(rows) <= 0).any():
            raise ValueError("its checksums do not match its rows")
        sums = {int(at): int(word, 16) for at, word in pool["remainders"].items()}
        self._summary = Summary(rows, words, sums)


class Files:
    """The files that one learner has read or written, and what they held then."""

    def __init__(self) -> None:
        self._seen: dict[Path, bytes] = {}
        self._held: set[Path] = set()

    def own(self, saved: SavedRun) -> None:
        """Note that the learner knows all that this file holds."""
        self._seen[saved.path.resolve()] = saved.data

    @contextmanager
    def locked(self, path: Path) -> Iterator[None]:
        """Keep other learners from saving at ``path``. Calls may nest."""
        if path in self._held:
            yield
            return
        _atomic.check_target(path)
        with _atomic.locked(path):
            try:
                self._held.add(path)
                yield
            finally:
                self._held.discard(path)

    def write(
        self, path: Path, state: State, shape: tuple[int, ...], summary: Summary
    ) -> None:
        """Replace the file at ``path``, whole or not at all."""
        data = encode(state, shape, summary)
        _atomic.replace(path, data)
        self._seen[path] = data

    def check_shared(self, path: Path, state: State, evidence: Evidence) -> Positions:
        """Refuse to erase another learner's labels, and return its new skips."""
        if (saved := self._changed(path)) is None:
            return np.empty(0, np.int64)
        n_labels, skipped = self._news(saved, state)
        if n_labels:
            raise FileExistsError(
                f"{path} holds {n_labels} labels that this learner lacks. Resume with "
                "ActiveLearner.load, or save to another path: this learner has kept "
                "all of its own."
            )
        return np.array(skipped if saved.may_be_of(evidence) else [], np.int64)

    def erased(self, path: Path, state: State) -> str | None:
        """Say what work of another learner's the file holds, if it is a run at all."""
        try:
            # No other kind of file is worth reading whole.
            with path.open("rb") as file:
                saved = FORMAT.encode() in file.read(4096) and self._changed(path)
        except (OSError, ValueError):
            return None
        n_labels, skipped = self._news(saved, state) if saved else (0, [])
        counts = {"labels": n_labels, "skips": len(skipped)}
        return " and ".join(f"{n} {what}" for what, n in counts.items() if n) or None

    def _changed(self, path: Path) -> SavedRun | None:
        # By its contents: a file's size and time can stay the same over two saves.
        data = path.read_bytes() if path.exists() else b""
        return SavedRun(path, data) if data not in (b"", self._seen.get(path)) else None

    def _news(self, saved: SavedRun, state: State) -> tuple[int, list[int]]:
        """Count a file's labels, and list its skips, that the learner never knew."""
        labels = json.loads(_dump(state["labels"]))  # in the form that a file gives
        tables = [
            dict(zip(state["rows"].tolist(), labels, strict=True)) | _audited(state)
        ]
        settled = {*tables[0], *state["skipped"].tolist()}
        if data := self._seen.get(saved.path):
            # What it has corrected or forgotten since is no news.
            before = SavedRun(saved.path, data)
            tables.append(before.labels)
            settled.update(before.skipped)
        n_labels = sum(
            all(table.get(row) != label for table in tables)
            for row, label in saved.labels.items()
        )
        return n_labels, [row for row in saved.skipped if row not in settled]
