"""A project as it is now: its pool, its sheets and what they come to."""

from functools import cached_property
from pathlib import Path

from fastal._progress import progress_bar
from fastal._project._features import Features, open_embeddings
from fastal._project._ids import PoolIds
from fastal._project._labels import Labels
from fastal._project._offers import Offers
from fastal._project._settings import Settings
from fastal._project._sheets import read_sheet, sheet_files
from fastal._project._tally import Tally, given_labels
from fastal._tables._files import PARQUET
from fastal._tables._source import Source

_MANY_SHEETS = 200


class State:
    """Everything is read again for each command, so nothing can be out of date."""

    def __init__(
        self,
        folder: Path,
        settings: Settings,
        source: Source,
        progress: bool | None,
    ) -> None:
        self.folder, self.settings, self.progress = folder, settings, progress
        # Sheets are listed first: each has its note by then, even while `next` runs.
        self.paths = sheet_files(folder / "sheets")
        self.offers = Offers(folder)
        self.source = source
        self.ids = PoolIds(self.source, settings.id)
        self.reader = Labels(settings.task, settings.classes)
        vectors = None
        if settings.embeddings:
            path = settings.files(settings.embeddings, folder, "embeddings")[0]
            vectors = open_embeddings(path, self.source.n_rows)
        self.features = Features(
            self.source, settings.columns, vectors, by_order=settings.id is None
        )
        notes = self.offers.by_number.values()
        marks = [*settings.marks, *(mark for offer in notes for mark in offer.marks)]
        self.features.check(marks, self.ids)
        if settings.find is not None and settings.task != "regression":
            settings.find = self.reader.spelling(settings.find)
        given = given_labels(self.source, settings.label, self.reader)
        sheets, is_long = [], len(self.paths) > _MANY_SHEETS
        with progress_bar(is_long and progress, len(self.paths), "sheet") as advance:
            for path in self.paths:
                sheets.append(read_sheet(path, settings.key, settings.encoding))
                advance(1)
        self.tally = Tally(sheets, self.offers.by_number, self.ids, given, self.reader)

    @cached_property
    def classes(self) -> list[str]:
        """The classes or tags, sorted."""
        return sorted(self.reader.classes)

    def is_pool_file(self, path: Path) -> bool:
        """Say whether a file at this path is in the pool, or would be."""
        path = path.resolve()
        places = [place for places in self.settings.pool for place in places]
        for place in (self.folder.resolve() / place for place in places):
            if path.match(str(place := place.resolve())):
                return True
            if path.is_relative_to(place) and path.suffix.lower() in PARQUET:
                return True
        return path in map(Path.resolve, self.source.paths)
