"""A label for every row, from people or the model, written a part at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastal._extras import require
from fastal._labels import Task
from fastal._learner import labeling, resume, standing
from fastal._progress import progress_bar
from fastal._project._outputs import check_outside
from fastal._project._salvage import DAMAGE, salvage
from fastal._project._settings import NAME, Settings
from fastal._project._state import State
from fastal._tables._source import Source
from fastal._tables._write import check_kind, write_table
from fastal._text import count, folded
from fastal._validation import warn

_BLOCK = 1 << 16
_COLUMNS = "label", "source", "confidence"


class Export(NamedTuple):
    """What has been written."""

    n_by_people: int
    n_by_model: int
    settings: Settings
    #: Whether the file has every row of the pool.
    is_whole: bool = False
    error_bound: float | None = None
    are_amounts: bool = False


class _UnreadableError(Exception):
    """A fault in what is read, as against one in the file that is being written."""


def export(
    folder: Path, path: Path, *, people: bool, progress: bool | None = None
) -> Export:
    """Write all rows if that can be done, and else people's labels with a warning."""
    if not ((folder / NAME).exists() or (folder / "sheets").is_dir()):
        Settings.read(folder)  # It says that this is no project.
    if not _is_ris(path):
        check_kind(path, also=".ris")
    check_outside(path, folder, settings := Settings.salvaged(folder))
    fault = None
    if not people:
        try:
            return _write_all(folder, path, progress)
        except _UnreadableError as error:
            fault = error.__cause__
    key, task, labels, notes, pool = salvage(folder, settings, progress)
    if fault is not None:
        if not labels and path.exists():
            raise fault  # An earlier export must not give way to an empty one.
        is_noted = any(str(fault) in note for note in notes)
        cause = "because of what follows." if is_noted else f"for this reason: {fault}"
        notes.insert(0, f"The model's labels are left out, {cause}")
    n_rows, ids = len(labels), pa.array(labels, pa.string())
    given = label_column(list(labels.values()), task)
    part = _part(key, ids, given, np.zeros(n_rows, bool), np.ones(n_rows))
    rows = pool.find(labels) if pool else {}
    if not _is_ris(path):
        at = pa.array([rows.get(own) for own in labels], pa.int64())
        write_table(path, [_described(part, pool.source, at) if pool else part], n_rows)
    elif pool is None:
        raise ValueError(
            "RIS needs the pool's records. People's labels can still be exported as "
            f".csv. {' '.join(notes[-1:] if fault is None else [str(fault)])}"
        )
    else:
        _write_ris(path, pool, [part], settings, task, only_labeled=people)
        if n_left := n_rows - len(rows):
            notes.append(_left_out(n_left, path))
        n_rows = len(rows)
    for note in notes:
        warn(note)
    return Export(n_rows, 0, settings)


def label_column(labels: Any, task: Task) -> Any:
    """Return a record's labels, or None, as amounts or as people would type them."""
    if task.is_numeric:
        return pa.array(labels, pa.float64())
    return pa.array((x if x is None else task.written(x) for x in labels), pa.string())


def _write_all(folder: Path, path: Path, progress: bool | None) -> Export:
    try:
        settings = Settings.read(folder)
        state = State(folder, settings, settings.open_pool(folder, progress), progress)
        n_rows, n_known = state.source.n_rows, len(state.tally.labels)
        # Even one class for every row will do, once that has a bound.
        if not state.has_model and n_known < n_rows and not _has_bound(state):
            state.check_has_model()
        if settings.max_error is None:  # An earlier goal's answers are not the model's.
            resume(state.learner, state.run.unproved())
        found = labeling(state.learner, progress)
    except DAMAGE as error:
        raise _UnreadableError from error
    if _is_ris(path):
        _write_ris(path, state.ids, _parts(state, found), settings, state.task)
    else:
        write_table(path, with_papers(_parts(state, found), state.source), n_rows)
    if n_left := len(state.tally.left_labels()):
        warn(_left_out(n_left, path))
    proof = found.error_bound, state.task.is_numeric
    return Export(n_known, n_rows - n_known, settings, True, *proof)


def with_papers(parts: Iterable[pa.Table], source: Source) -> Iterator[pa.Table]:
    """Yield results for all rows in turn, each with what says which paper it is."""
    start = 0
    for part in parts:
        yield _described(part, source, np.arange(start, start := start + len(part)))


def _described(part: pa.Table, source: Source, rows: Any) -> pa.Table:
    for name in source.described_by:
        part = part.append_column(name, source.column(name).take(rows))
    return part


def _is_ris(path: Path) -> bool:
    return path.suffix.lower() == ".ris"


def _write_ris(*arguments: Any, only_labeled: bool = False) -> None:
    require("RIS", "rispy")
    from fastal._project._ris import write_review

    write_review(*arguments, only_labeled=only_labeled)


def _left_out(n_left: int, path: Path) -> str:
    return (
        f"Left out: {count(n_left, 'answered row')} that the pool no longer has. With "
        f"--people, {'a .csv' if _is_ris(path) else 'the'} file holds them too."
    )


def _has_bound(state: State) -> bool:
    has_goal = state.settings.max_error is not None
    return has_goal and standing(state.learner).error_bound is not None


def _parts(state: State, found: Any) -> Iterator[pa.Table]:
    n_rows = state.source.n_rows
    with progress_bar(state.progress, n_rows, "row") as advance:
        for start in range(0, n_rows, _BLOCK):
            try:
                some = found.rows(start, min(start + _BLOCK, n_rows))
            except DAMAGE as error:
                raise _UnreadableError from error
            ids = state.ids.text.slice(start, _BLOCK).cast(pa.string())
            labels = label_column(some.labels.tolist(), state.task)
            yield _part(state.settings.key, ids, labels, some.by_model, some.confidence)
            advance(len(ids))


def _part(key: str, ids: Any, labels: Any, by_model: Any, confidence: Any) -> pa.Table:
    sources = pa.array(["person", "model"]).take(by_model.astype(np.int8))
    # More digits would only show the rounding of narrow floats.
    shares = pa.array(confidence.astype(np.float64).round(4), from_pandas=True)
    names = ["id" if folded(key) in _COLUMNS else key, *_COLUMNS]
    return pa.table([ids, labels, sources, shares], names)
