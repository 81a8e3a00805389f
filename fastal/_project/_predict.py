"""The model's answer for every row of the pool, written a part at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastal._labels import Task
from fastal._progress import progress_bar
from fastal._project._state import State
from fastal._tables._write import check_kind, write_table


def check_output(path: Path, folder: Path) -> None:
    """Refuse a place for predictions before any work is done."""
    check_kind(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent}.")
    for own in "sheets", "offers":
        if path.resolve().is_relative_to((folder / own).resolve()):
            raise ValueError(f"{path} is inside {own}/, which is the project's record.")


def write_predictions(state: State, path: Path, *, labels: bool) -> None:
    """Replace ``path`` whole or not at all."""
    if state.is_pool_file(path):
        raise ValueError(f"{path} would be a file of the pool. Choose another name.")
    write_table(path, _predictions(state, labels), state.source.n_rows)


def _predictions(state: State, with_labels: bool) -> Iterator[pa.Table]:
    learner, task = state.learner, state.task
    if not task.can_fit(state.run.training.labels):
        raise ValueError(
            "There is no model until rows have two different labels, not counting the "
            "audit. Run fastal next, and label its sheet."
        )
    key, names = state.settings.key, state.tally.classes
    key = "id" if key in ("predicted", *(f"p_{name}" for name in names)) else key
    known, start = state.tally.labels, 0
    with progress_bar(state.progress, state.source.n_rows, "row") as advance:
        for block in state.features.blocks():
            columns = {key: state.ids.text.slice(start, len(block)).cast(pa.string())}
            if task.is_numeric:
                columns["predicted"] = learner.predict(block)
            else:
                proba = learner.predict_proba(block)
                texts, codes = task.decided(proba, names)
                columns["predicted"] = pa.array(texts, pa.string()).take(codes)
                columns |= {f"p_{n}": p for n, p in zip(names, proba.T, strict=True)}
            if with_labels:
                given = map(known.get, range(start, start + len(block)))
                columns["label"] = _given(given, task)
            yield pa.table(columns)
            start += len(block)
            advance(len(block))


def _given(labels: Any, task: Task) -> Any:
    if task.is_numeric:
        return pa.array(labels, pa.float64())
    return pa.array((x if x is None else task.written(x) for x in labels), pa.string())
