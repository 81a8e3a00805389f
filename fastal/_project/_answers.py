"""The steps from a project's files to its tally."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fastal._labels import CellReader, Task
from fastal._progress import progress_bar
from fastal._project._given import given_labels, label_cells, split_labels
from fastal._project._ids import PoolIds
from fastal._project._journal import Entry
from fastal._project._marks import Marks
from fastal._project._matching import read_with_ids
from fastal._project._offers import Offers
from fastal._project._owners import Owners
from fastal._project._settings import Settings
from fastal._project._sheets import Sheet
from fastal._project._tally import Tally
from fastal._tables._source import Source
from fastal._validation import OnFault, refuse

_MANY_SHEETS = 200


def checked_ids(
    source: Source,
    settings: Settings,
    offers: Offers,
    entries: Sequence[Entry],
    vectors: Any,
) -> tuple[PoolIds, Marks]:
    """Return the pool's ids, unless they no longer stand for the rows that they did."""
    ids, notes = PoolIds(source, settings.id), offers.by_number.values()
    made = [*settings.marks, *(mark for offer in notes for mark in offer.marks)]
    made += [[entry.id, *entry.mark] for entry in entries if entry.mark]
    ids.follow(offers.ids.union(str(mark[0]) for mark in made if mark))
    (marks := Marks(source, ids, settings.marked, vectors)).check(made)
    return ids, marks


def read_sheets(
    paths: list[Path],
    settings: Settings,
    offers: Offers,
    progress: bool | None,
    on_fault: OnFault = refuse,
) -> dict[Path, Sheet]:
    """Read files of a project's ``sheets/``."""
    sheets, is_long = {}, len(paths) > _MANY_SHEETS
    with progress_bar(is_long and progress, len(paths), "sheet") as advance:
        for path in paths:
            try:
                parts = settings.key, settings.encoding, offers.ids
                sheets[path] = read_with_ids(path, *parts)
            except (OSError, ValueError) as error:
                on_fault(error)
            advance(1)
    return sheets


class Files(NamedTuple):
    """All that people have answered, and all that went out to them."""

    folder: Path
    sheets: dict[Path, Sheet]
    entries: Sequence[Entry]
    offers: Offers
    #: Someone who is about to get a sheet, so that files which name them are theirs.
    newcomer: str | None = None

    def owners(self) -> Owners:
        """Return the people whose names have been typed."""
        return self.offers.owners([*(x.by for x in self.entries), self.newcomer])


def tally_of(
    files: Files,
    settings: Settings,
    ids: PoolIds | None,
    kind: type[Task],
    reader: CellReader,
    on_fault: OnFault = refuse,
) -> Tally:
    """Count the answers in the files and, if there is a pool, in its own column."""
    owners, notes = files.owners(), files.offers.by_number
    people = owners.of([*files.sheets], files.folder / "sheets")
    sheets = list(zip(files.sheets.values(), people, strict=True))
    names = {name: owners.spelt(name) for name in {x.by for x in files.entries}}
    entries = [
        x if names[x.by] == x.by else x._replace(by=names[x.by]) for x in files.entries
    ]
    reader.accept(settings.accepted or ())
    if settings.accepted is None:
        if ids is not None:
            reader.accept(label_cells(ids.source, settings.label)[1], but_gaps=True)
        reader.accept(label for sheet, _ in sheets for label in sheet.labels)
    # On the page, a class is added on purpose, so it is no slip.
    reader.accept(dict.fromkeys(entry.label for entry in entries))
    given = given_labels(ids.source, settings.label, reader, on_fault) if ids else {}
    split = split_labels(ids.source, settings.label, reader, on_fault) if ids else {}
    return Tally(sheets, entries, notes, ids, given, reader, kind, on_fault, split)
