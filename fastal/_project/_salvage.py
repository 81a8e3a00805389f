"""People's labels, from whichever of a project's files can still be read."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from fastal._labels import TASKS, Task
from fastal._project._answers import Files, checked_ids, read_sheets, tally_of
from fastal._project._ids import PoolIds
from fastal._project._journal import Entry, read_journals
from fastal._project._offers import Offers
from fastal._project._settings import Settings
from fastal._project._sheets import LABEL, sheet_files
from fastal._tables._header import Known
from fastal._tables._read import read_tables
from fastal._text import count, listed, quoted

#: What a damaged or missing file may raise.
DAMAGE = OSError, ValueError, TypeError, LookupError, MemoryError, ImportError
_MOST_FAULTS = 20


class Salvage(NamedTuple):
    """The labels by id, and a sentence for each thing that they lack."""

    key: str
    task: Task
    labels: dict[str, Any]
    notes: list[str]
    #: The pool's, if it can be read.
    ids: PoolIds | None


def salvage(folder: Path, settings: Settings, progress: bool | None) -> Salvage:
    """Read past every fault. Answers whose ids have left the pool count too."""
    notes: list[str] = []
    faults: list[Exception] = []
    paths = sheet_files(folder, faults.append)
    offers = Offers(folder, lambda error: notes.append(f"Read without it: {error}"))
    entries = read_journals(folder, faults.append)
    ids = _ids(folder, settings, offers, entries, progress, notes)
    if not settings.pool:
        settings = replace(settings, key=_first_column(paths) or settings.key)
    kind = TASKS.get(settings.task, TASKS[Settings.task])
    try:
        reader = kind.cell_reader(settings.classes)
    except ValueError:
        reader = kind.cell_reader(None)
    sheets = read_sheets(paths, settings, offers, progress, faults.append)
    files = Files(folder, sheets, entries, offers)
    tally = tally_of(files, settings, ids, kind, reader, faults.append)
    notes += [f"Left out: {fault}" for fault in faults[:_MOST_FAULTS]]
    if (n_more := len(faults) - _MOST_FAULTS) > 0:
        notes.append(f"Left out: {n_more:,} more answers or files that cannot be read.")

    known = dict.fromkeys(tally.disputed) | tally.labels
    labels = {ids.at([row])[0]: known[row] for row in sorted(known)} if ids else {}
    labels |= tally.left_labels()
    if ties := [own for own, label in labels.items() if label is None]:
        notes.append(
            f"Left out: {count(len(ties), 'disputed row')}, {listed(ties, 5)}."
        )
    labels = {own: label for own, label in labels.items() if label is not None}
    return Salvage(settings.key, tally.task, labels, notes, ids)


def _ids(
    folder: Path,
    settings: Settings,
    offers: Offers,
    entries: list[Entry],
    progress: bool | None,
    notes: list[str],
) -> PoolIds | None:
    """Return the pool's ids, if it can be trusted with the labels."""
    cause: object = "The settings do not name it."
    try:
        if settings.pool:
            source = settings.open_pool(folder, progress)
            if settings.label is not None:
                source.name_of(settings.label)
            return checked_ids(source, settings, offers, entries, None)[0]
    except DAMAGE as error:
        cause = error
    notes.append(f"Read without the pool, so ids are as on the sheets: {cause}")
    if settings.label is not None:
        notes.append(f"Left out: the pool's own labels, in {quoted(settings.label)}.")
    return None


def _first_column(paths: list[Path]) -> str | None:
    """Return the name of the id column, which fastal puts first on a sheet."""
    for path in paths:
        with suppress(*DAMAGE):
            for file in read_tables(path, Known(label=LABEL, verbatim=True), None):
                if (names := file.table.column_names)[1:2] == [LABEL]:
                    return str(names[0])
    return None
