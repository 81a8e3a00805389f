"""The file that a run is saved in; docs/reference/formats.md has its format."""

import json
import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from fastal._data import Pool, PoolFingerprint, RowChecksums
from fastal._positions import NO_ROWS, without
from fastal._storage import _atomic, _estimator_json
from fastal._storage._migrations._digests import digest_difference
from fastal._storage._migrations._runs import upgraded_run
from fastal._validation import Positions, check_count, check_positions

PathLike: TypeAlias = str | os.PathLike[str]
#: A learner as built-ins and arrays. None is left out of a file, so read with ``get``.
State: TypeAlias = dict[str, Any]

FORMAT, VERSION = "fastal-run", 3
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
_ANSWER_KEYS = "rows", "labels", "by", "labelers"
_ELSEWHERE = (
    "save to another path: this learner has kept all of its own labels. "
    "save(path, overwrite=True) replaces the file."
)
_dump = json.JSONEncoder(default=lambda array: array.tolist()).encode


def encode(state: State, shape: tuple[int, ...], summary: RowChecksums) -> bytes:
    """Return the file's contents, one key to a line."""
    rest = state | {"embedder": _estimator_json.describe(state.get("embedder"))}
    fields = {
        "format": FORMAT,
        "version": VERSION,
        # As text, since many JSON readers round 64-bit integers.
        "seed": str(rest.pop("random_state")),
        "strategy": _estimator_json.describe(rest.pop("strategy")),
        "estimator": _estimator_json.describe(rest.pop("estimator")),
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


def _answers(state: State) -> set[tuple[int, str | None, Hashable]]:
    """Return each answer's row, labeller and label, in the form that a file gives."""
    rows, labels, by = (
        json.loads(_dump(state.get(k))) for k in ("rows", "labels", "by")
    )
    names = map(state["labelers"].__getitem__, by or [0] * len(rows))
    return set(zip(rows, names, map(_hashable, labels), strict=True))


def _hashable(label: Any) -> Hashable:
    return tuple(label) if isinstance(label, list) else label


def _audited(state: State) -> set[int]:
    return set((state.get("sampling") or {}).get("audit", {}).get("rows", ()))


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
            self.state: State = upgraded_run(fields) | {"random_state": seed}
            self._read_pool(fields["pool"])
            self.rows = check_positions(self.state["rows"], self._shape[0])
            if len(self.rows) != len(self.state["labels"]):
                raise ValueError("its rows and labels differ in length")
            self.skipped = check_positions(fields["skipped"], self._shape[0], "skipped")

    def rebuild(self, part: str) -> Any:
        """Return the saved "strategy", "estimator" or "embedder"."""
        with self.reading():
            recipe = ({"embedder": None} | self.state)[part]
            if part == "strategy" and not isinstance(recipe, dict | None):
                raise ValueError("its strategy is not an object")
            try:
                return _estimator_json.rebuild(recipe)
            except _estimator_json.NotRebuildableError as error:
                name = str(error)
        raise ValueError(
            f"The {part} of the run in {self.path} used {name}, which the file cannot "
            f"rebuild. Pass it again: load(path, X, {part}=...)."
        )

    def check_pool(
        self, pool: Pool, fingerprint: PoolFingerprint, appended: bool
    ) -> None:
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
            difference = fingerprint.difference(self._summary)
        else:
            difference = digest_difference(pool, self._digests)
        if difference:
            raise ValueError(f"{wrong}: {difference}. {_REMEDY}")

    def check_room(self, pool: Pool) -> None:
        """Refuse a pool that lacks one of the saved positions."""
        if (last := np.append(self.rows, self.skipped).max(initial=-1)) >= pool.n_rows:
            raise ValueError(
                f"{self.path} names row {last}, but X has only {pool.n_rows} rows."
            )

    def may_be_of(self, fingerprint: PoolFingerprint) -> bool:
        """Say whether this could be the fingerprint's pool, without reading it."""
        if fingerprint.pool.shape != self._shape and not self._has_grown(
            fingerprint.pool
        ):
            return False
        if self._summary is None:
            return True
        ours, theirs = fingerprint.summary(self._summary.rows), self._summary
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

    def _read_pool(self, pool: dict[str, Any]) -> None:
        self._shape = tuple(check_count(n, "shape") for n in pool["shape"])
        rows = check_positions(pool["rows"], self._shape[0])
        self._summary: RowChecksums | None = None
        if "digests" in pool:
            self._digests = dict(zip(rows.tolist(), pool["digests"], strict=True))
            return
        words = np.array([int(word, 16) for word in pool["checksums"]], np.uint64)
        if len(words) != len(rows) or (np.diff(rows) <= 0).any():
            raise ValueError("its checksums do not match its rows")
        sums = {int(at): int(word, 16) for at, word in pool["remainders"].items()}
        self._summary = RowChecksums(rows, words, sums)


class RunFiles:
    """The files that one learner has read or written, and what they held then."""

    def __init__(self) -> None:
        self._seen: dict[Path, bytes] = {}
        self._start: State | None = None

    def note_start(self, state: State) -> None:
        """Learn what the learner was restored from, which any copy may still hold."""
        self._start = {key: state.get(key) for key in _ANSWER_KEYS}

    def note(self, saved: SavedRun) -> None:
        """Learn that the learner knows all that this file holds."""
        self._seen[saved.path.resolve()] = saved.data

    def write(
        self, path: Path, state: State, shape: tuple[int, ...], summary: RowChecksums
    ) -> None:
        """Replace the file at ``path``, whole or not at all."""
        data = encode(state, shape, summary)
        _atomic.replace(path, data)
        self._seen[path] = data

    def news(
        self, path: Path, describe: Callable[[], State], fingerprint: PoolFingerprint
    ) -> Positions:
        """Refuse to erase another's work, and return the skips that it has saved."""
        if (saved := self._changed(path)) is None:
            return NO_ROWS
        state = describe()
        known, skips = _answers(state), [state["skipped"], state["rows"]]
        # What it has corrected or forgotten since is no news.
        if self._start is not None:
            known |= _answers(self._start)
        if data := self._seen.get(path):
            before = SavedRun(path, data)
            known |= _answers(before.state)
            skips.append(before.skipped)
        with saved.reading():
            answers, audited = _answers(saved.state), _audited(saved.state)
        is_ours = saved.may_be_of(fingerprint)
        # Equal labels at equal positions of another pool are other labels.
        is_foreign = not is_ours and path not in self._seen and self._start is None
        lacking: dict[str, set[Any]] = {
            "labels": answers if is_foreign else answers - known,
            "audit rows": audited - _audited(state),
        }
        for what in filter(lacking.get, lacking):
            raise FileExistsError(
                f"{path} holds {len(lacking[what]):,} {what} that this learner lacks. "
                f"Resume with ActiveLearner.load, or {_ELSEWHERE}"
            )
        return without(saved.skipped, np.concatenate(skips)) if is_ours else NO_ROWS

    def _changed(self, path: Path) -> SavedRun | None:
        """Return the file, unless it is absent, empty or as this learner left it."""
        if not path.exists() or not path.stat().st_size:
            return None
        with path.open("rb") as file:
            # No other kind of file is worth reading whole.
            data = file.read(4096)
            data += file.read() if data.lstrip().startswith(b"{") else b""
        # By its contents: a file's size and time can stay the same over two saves.
        if data == self._seen.get(path):
            return None
        try:
            return SavedRun(path, data)
        except ValueError as error:
            cause = str(error).rstrip(".")
            raise FileExistsError(f"{cause}. To keep it, {_ELSEWHERE}") from error
