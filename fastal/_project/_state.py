"""A project as it is now: its pool, its sheets and what they come to."""

from functools import cached_property
from pathlib import Path

from fastal import _strategies
from fastal._data import Schema
from fastal._labels import TASKS
from fastal._learner import ActiveLearner, resume
from fastal._learner._state import RunState
from fastal._progress import progress_bar
from fastal._project._columns import stored_schema
from fastal._project._features import Features, open_embeddings
from fastal._project._ids import PoolIds
from fastal._project._labelers import labelers_of
from fastal._project._marks import Marks
from fastal._project._matching import read_with_ids
from fastal._project._offers import Offers
from fastal._project._settings import NAME, Settings
from fastal._project._sheets import sheet_files
from fastal._project._tally import Tally, given_labels, label_cells
from fastal._strategies import Strategy
from fastal._tables._files import PARQUET
from fastal._tables._source import Source
from fastal._text import folded, listed, quoted, suggestion

#: The share of its rows that a search sets out to find.
RECALL = 0.95
_MANY_SHEETS = 200
STRATEGIES = {
    "auto": "Auto",
    "random": "RandomSampling",
    "uncertainty": "UncertaintySampling",
    "weighted-uncertainty": "WeightedUncertaintySampling",
    "bootstrap-lv": "BootstrapLV",
    "committee": "QueryByCommittee",
    "diverse": "DiverseBatch",
    "badge": "BADGE",
    "acms": "ACMS",
    "coreset": "CoreSet",
    "typical": "TypicalSampling",
}


def strategy_named(name: str) -> Strategy:
    """Return a strategy by its short name, or by its class's."""
    for short, long in STRATEGIES.items():
        if folded(name).replace("_", "-") in (short, long.lower()):
            inner = [_strategies.UncertaintySampling()] * (short == "diverse")
            strategy: Strategy = getattr(_strategies, long)(*inner)
            return strategy
    raise ValueError(
        f"There is no strategy {quoted(name)}.{suggestion(name, STRATEGIES)} Choose "
        f"from {listed(STRATEGIES)}."
    )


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
        if (kind := TASKS.get(settings.task)) is None:
            raise ValueError(f"{folder / NAME}: 'task' must be one of {listed(TASKS)}.")
        # Sheets are listed first: each has its note by then, even while `next` runs.
        self.paths = sheet_files(folder / "sheets")
        self.offers = Offers(folder)
        self.source = source
        self.ids = PoolIds(self.source, settings.id)
        self._vectors = None
        if settings.embeddings:
            path = settings.files(settings.embeddings, folder, "embeddings")[0]
            self._vectors = open_embeddings(path, self.source.n_rows)
        notes = self.offers.by_number.values()
        marks = [*settings.marks, *(mark for offer in notes for mark in offer.marks)]
        offered = {own for offer in notes for own in offer.ids}
        self.ids.follow(offered.union(str(mark[0]) for mark in marks if mark))
        self.marks = Marks(source, self.ids, settings.marked, self._vectors)
        self.marks.check(marks)

        sheets, is_long = [], len(self.paths) > _MANY_SHEETS
        with progress_bar(is_long and progress, len(self.paths), "sheet") as advance:
            for path in self.paths:
                sheets.append(
                    read_with_ids(path, settings.key, settings.encoding, offered)
                )
                advance(1)
        reader = kind.cell_reader(settings.classes)
        #: What a search looks for.
        self.target = None if settings.find is None else reader.target(settings.find)
        reader.accept(settings.accepted or ())
        if settings.accepted is None:
            reader.accept(label_cells(source, settings.label)[1], but_gaps=True)
            reader.accept(label for sheet in sheets for label in sheet.labels)
        self.accepted = reader.accepted
        given = given_labels(self.source, settings.label, reader)
        named = list(
            zip(sheets, labelers_of(self.paths, folder / "sheets"), strict=True)
        )
        self.tally = Tally(
            named, self.offers.by_number, self.ids, given, reader, kind, source
        )
        self.task = self.tally.task

    @cached_property
    def run(self) -> RunState:
        """The record, with the random draws for the audit and for a search."""
        state = RunState(self.task, self.tally.record)
        if (sampling := self.offers.sampling(self.ids)) is None:
            return state
        try:
            return state.with_sampling(sampling[0], self.source.n_rows, sampling[1])
        except (LookupError, TypeError, ValueError) as error:
            raise self.offers.damaged_draws(f"are damaged ({error})") from error

    @cached_property
    def schema(self) -> Schema:
        """How each of the pool's columns is read."""
        return stored_schema(self.source, self.settings.columns)

    @cached_property
    def strategy(self) -> Strategy:
        """The rule that chooses rows."""
        if self.target is None:
            return strategy_named(self.settings.strategy)
        return _strategies.RelevanceSampling(self.target, recall=RECALL)

    @cached_property
    def features(self) -> Features:
        """What the model reads."""
        schema = self.schema if self._vectors is None else Schema(0, (), {})
        return Features(self.source, schema, self._vectors, self.strategy)

    @cached_property
    def learner(self) -> ActiveLearner:
        """A learner that knows all that the project does."""
        learner = ActiveLearner(
            self.features.pool(),
            self.strategy,
            random_state=self.settings.seed,
            task=self.task.name,
            classes=self.task.classes,
            columns=self.features.schema,  # type: ignore[arg-type]
        )
        resume(learner, self.run)
        return learner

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
