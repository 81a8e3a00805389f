"""An export as RIS: every record as it came, with its paper's label in notes."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fastal._labels import Task
from fastal._project._ids import PoolIds
from fastal._project._reviews import decision_words
from fastal._project._settings import Settings
from fastal._tables._cells import cell_text
from fastal._tables._reviews._as_ris import from_table
from fastal._tables._reviews._source import ReviewSource
from fastal._tables._reviews._tagged import Fields
from fastal._tables._reviews._write import noted, write_ris
from fastal._tables._source import Source
from fastal._text import folded


def write_review(
    path: Path,
    ids: PoolIds,
    parts: Iterable[pa.Table],
    settings: Settings,
    task: Task,
    *,
    only_labeled: bool = False,
) -> None:
    """``parts`` begin with an export's id, label, source and confidence."""
    records = _records(ids.source)
    answers: dict[str, list[Any]] = {}
    for part in parts:
        columns = (cells.to_pylist() for cells in part.columns[:4])
        answers |= {own: rest for own, *rest in zip(*columns, strict=True)}
    given = sorted({x for x, by, _ in answers.values() if by == "person"})
    classes = settings.classes or ([] if task.is_numeric else given)
    hit, miss = map(folded, decision_words(settings.find, classes))
    names = ids.text.to_pylist()

    def decision(label: str) -> str | None:
        if task.has_tags and settings.find is not None:
            return "relevant" if hit in folded(label).split("; ") else "irrelevant"
        return {miss: "irrelevant", hit: "relevant"}.get(folded(label))

    def annotated() -> Iterator[Fields]:
        for row, fields, is_duplicate in records:
            label, by, confidence = answers.get(names[row], (None, None, None))
            if only_labeled and label is None:
                continue
            notes = {"id": names[row], "label": cell_text(label), "source": by}
            notes["confidence"] = cell_text(confidence) * (by == "model")
            notes["duplicate"] = "yes" * is_duplicate
            # ASReview would take a model's guess for a screener's decision.
            is_decided = by == "person" and not task.is_numeric
            yield noted(fields, decision(str(label)) if is_decided else None, notes)

    write_ris(path, annotated())


def _records(source: Source) -> list[tuple[int, Fields, bool]]:
    """Return each record's row and fields, and whether another stands for it."""
    if not isinstance(source, ReviewSource):
        table = source.cells(np.arange(source.n_rows))
        found = enumerate(from_table(table, source.paths[0]))
        return [(row, fields, False) for row, fields in found]
    rows = {at: row for row, group in enumerate(source.groups) for at in group}
    return [
        (rows[at], record.fields, source.groups[rows[at]][0] != at)
        for at, record in enumerate(source.records)
    ]
