"""The file that a run is saved in; docs/saving.md has its format."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastal._data import Pool, row_digests
from fastal._data._labels import check_labels
from fastal._learner import _recipe
from fastal._round import Ledger
from fastal._validation import check_count, check_positions

PathLike: TypeAlias = str | os.PathLike[str]
Stamp: TypeAlias = tuple[int, int, int]

FORMAT, VERSION = "fastal-run", 1
_PROBES = 32


class Run(NamedTuple):
    """What a learner stores."""

    ledger: Ledger
    seed: int
    strategy: Any
    estimator: Any


def write(path: PathLike, run: Run, pool: Pool) -> None:
    """Replace the file at ``path`` with this run, whole or not at all."""
    ledger = run.ledger
    # Labelled rows catch a change where it matters; the rest, anywhere in the pool.
    labeled = ledger.rows[:: -(-len(ledger.rows) // _PROBES) or 1]
    spread = np.linspace(0, pool.n_rows - 1, min(_PROBES, pool.n_rows), dtype=np.int64)
    probes = np.union1d(labeled, spread)
    fields = {
        "format": FORMAT,
        "version": VERSION,
        # As text, since many JSON readers round 64-bit integers.
        "seed": str(run.seed),
        "strategy": _recipe.describe(run.strategy),
        "estimator": _recipe.describe(run.estimator),
        "rows": ledger.rows.tolist(),
        "labels": ledger.labels.tolist(),
        "first_teach": ledger.n_first,
        "skipped": ledger.skipped.tolist(),
        "pool": {
            "shape": list(map(int, pool.shape)),
            "rows": probes.tolist(),
            "digests": row_digests(pool, probes),
        },
    }
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in fields.items()]
    _replace(Path(path).resolve(), "{\n" + ",\n".join(lines) + "\n}\n")


def _replace(path: Path, text: str) -> None:
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        with temporary.open("x", encoding="utf-8") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            file.write(text)
            file.flush()
            # Without this, a power cut could leave the new name on an empty file.
            os.fsync(file.fileno())
        temporary.replace(path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


class SavedRun:
    """A file's contents, checked."""

    def __init__(self, path: PathLike) -> None:
        self._path = path = Path(path)
        self.stamp = stamp(path)
        with self._reading():
            self._fields = fields = json.loads(path.read_bytes())
            if not isinstance(fields, dict) or fields.get("format") != FORMAT:
                raise ValueError(f'its "format" is not "{FORMAT}"')
            version = check_count(fields["version"], "version", minimum=1)
        if version > VERSION:
            raise ValueError(
                f"{path} has format version {version}, from a newer fastal; this one "
                f"reads up to version {VERSION}. Upgrade fastal to open it."
            )
        with self._reading():
            self.seed = check_count(int(fields["seed"]), "seed")
            self._shape = tuple(
                check_count(n, "shape") for n in fields["pool"]["shape"]
            )
            n_rows = self._shape[0]
            probes = check_positions(fields["pool"]["rows"], n_rows).tolist()
            self._digests = dict(zip(probes, fields["pool"]["digests"], strict=True))
            rows = check_positions(fields["rows"], n_rows)
            ledger = Ledger().teach(rows, check_labels(fields["labels"]))
            ledger = ledger.skip(check_positions(fields["skipped"], n_rows, "skipped"))
            n_first = check_count(fields["first_teach"], "first_teach")
            self.ledger = Ledger(ledger.rows, ledger.labels, n_first, ledger.skipped)

    def rebuild(self, part: str) -> Any:
        """Return the saved "strategy" or "estimator"."""
        with self._reading():
            try:
                return _recipe.rebuild(self._fields[part])
            except _recipe.NotRebuildableError as error:
                name = str(error)
        raise ValueError(
            f"The {part} of the run in {self._path} used {name}, which the file cannot "
            f"rebuild. Pass it again: load(path, X, {part}=...)."
        )

    def check_pool(self, pool: Pool) -> None:
        """Refuse a pool that is not the one the labels belong to."""
        wrong = f"X is not the pool that {self._path} was saved with"
        if pool.shape != self._shape:
            raise ValueError(f"{wrong}: its shape is {pool.shape}, not {self._shape}.")
        probes = np.array(list(self._digests), np.int64)
        for row, digest in zip(self._digests, row_digests(pool, probes), strict=True):
            if digest != self._digests[row]:
                raise ValueError(
                    f"{wrong}: row {row} differs. Pass the same rows and columns, in "
                    "the same order."
                )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(
                f"{self._path} is truncated, damaged or not a saved fastal run: {cause}"
            ) from error


class Files:
    """The files that one learner has read or written, as they were then."""

    def __init__(self) -> None:
        self._stamps: dict[Path, Stamp] = {}

    def own(self, path: PathLike, seen: Stamp) -> None:
        """Note that the learner knows all that the file held at this stamp."""
        self._stamps[Path(path).resolve()] = seen

    def check_replaceable(self, path: PathLike, ledger: Ledger) -> None:
        """Refuse to go on if saving at ``path`` would destroy another's labels."""
        path = Path(path).resolve()
        if not path.is_file() or not path.stat().st_size:
            return
        if self._stamps.get(path) == stamp(path):
            return
        if lost := _pairs(SavedRun(path).ledger) - _pairs(ledger):
            raise FileExistsError(
                f"{path} holds {len(lost)} labels that this learner lacks. Resume with "
                "ActiveLearner.load, or save to another path."
            )


def stamp(path: PathLike) -> Stamp:
    """Return what changes whenever a file is written or replaced."""
    status = Path(path).stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _pairs(ledger: Ledger) -> set[tuple[int, Any]]:
    return set(zip(ledger.rows.tolist(), ledger.labels.tolist(), strict=True))
