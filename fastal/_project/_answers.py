"""The steps from a project's files to its tally."""

from pathlib import Path
from typing import Any, TypeAlias

from fastal._labels import CellReader, Task
from fastal._progress import progress_bar
from fastal._project._ids import PoolIds
from fastal._project._marks import Marks
from fastal._project._matching import read_with_ids
from fastal._project._offers import Offers
from fastal._project._settings import Settings
from fastal._project._sheets import Sheet
from fastal._project._tally import Tally, given_labels, label_cells, split_labels
from fastal._tables._source import Source
from fastal._validation import OnFault, refuse

#: Each sheet, with the person whom it names.
Sheets: TypeAlias = list[tuple[Sheet, str | None]]

_MANY_SHEETS = 200


def checked_ids(
    source: Source, settings: Settings, offers: Offers, vectors: Any
) -> tuple[PoolIds, Marks]:
    """Return the pool's ids, unless they no longer stand for the rows that they did."""
    ids, notes = PoolIds(source, settings.id), offers.by_number.values()
    made = [*settings.marks, *(mark for offer in notes for mark in offer.marks)]
    ids.follow(offers.ids.union(str(mark[0]) for mark in made if mark))
    (marks := Marks(source, ids, settings.marked, vectors)).check(made)
    return ids, marks


def read_sheets(
    folder: Path,
    paths: list[Path],
    settings: Settings,
    offers: Offers,
    progress: bool | None,
    on_fault: OnFault = refuse,
    newcomer: str | None = None,
) -> Sheets:
    """Read the files in a project's ``sheets/``."""
    sheets, is_long = [], len(paths) > _MANY_SHEETS
    people = offers.owners(newcomer).of(paths, folder / "sheets")
    with progress_bar(is_long and progress, len(paths), "sheet") as advance:
        for path, by in zip(paths, people, strict=True):
            try:
                sheet = read_with_ids(path, settings.key, settings.encoding, offers.ids)
                sheets.append((sheet, by))
            except (OSError, ValueError) as error:
                on_fault(error)
            advance(1)
    return sheets


def tally_of(
    sheets: Sheets,
    settings: Settings,
    offers: Offers,
    ids: PoolIds | None,
    kind: type[Task],
    reader: CellReader,
    on_fault: OnFault = refuse,
) -> Tally:
    """Count the answers in the sheets and, if there is a pool, in its own column."""
    reader.accept(settings.accepted or ())
    if settings.accepted is None:
        if ids is not None:
            reader.accept(label_cells(ids.source, settings.label)[1], but_gaps=True)
        reader.accept(label for sheet, _ in sheets for label in sheet.labels)
    given = given_labels(ids.source, settings.label, reader, on_fault) if ids else {}
    split = split_labels(ids.source, settings.label, reader, on_fault) if ids else {}
    return Tally(sheets, offers.by_number, ids, given, reader, kind, on_fault, split)
