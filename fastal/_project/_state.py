"""A project as it is now: its pool, its sheets and what they come to."""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fastal import _strategies
from fastal._cached import cached_property
from fastal._data import Schema
from fastal._labels import TASKS, CellReader
from fastal._learner import ActiveLearner, embedded_by, present_round, resume
from fastal._learner._predicting import predictions, probabilities
from fastal._learner._state import RunState
from fastal._project._answers import Files, checked_ids, read_sheets, tally_of
from fastal._project._columns import entries_of, image_columns, stored_schema
from fastal._project._commands import command_line
from fastal._project._counting import Run
from fastal._project._embedding import embedder_for
from fastal._project._features import Features, open_embeddings
from fastal._project._goal import check_goal
from fastal._project._hint_columns import all_of, hint_columns
from fastal._project._hints import PoolHints
from fastal._project._images import with_images
from fastal._project._journal import read_journals
from fastal._project._offers import Offers
from fastal._project._proof_classes import with_classes
from fastal._project._reviews import keep_ids
from fastal._project._settings import NAME, Settings
from fastal._project._sheets import sheet_files
from fastal._strategies import RelevanceSampling, Strategy
from fastal._tables._cells import is_vector
from fastal._tables._source import Source
from fastal._text import folded, listed, quoted, suggestion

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
    """Each command reads it all anew. The page keeps it current by ``recounted``."""

    n_jobs = -1

    def __init__(
        self,
        folder: Path,
        settings: Settings,
        source: Source,
        progress: bool | None,
        newcomer: str | None = None,
    ) -> None:
        """``newcomer`` is about to get a sheet, so files that name them are theirs."""
        self.folder, self.settings, self.progress = folder, settings, progress
        if (kind := TASKS.get(settings.task)) is None:
            raise ValueError(f"{folder / NAME}: 'task' must be one of {listed(TASKS)}.")
        check_goal(settings, folder / NAME)
        # Sheets are listed first: each has its note by then, even while `next` runs.
        self.paths = sheet_files(folder)
        # Likewise, the draws behind an answer on the page are noted before it is given.
        entries, self.offers = read_journals(folder), Offers(folder)
        if images := image_columns(settings.columns):
            if not settings.embed:
                raise ValueError(
                    f'{folder / NAME}: "embed" must be set for {listed(images)}.'
                )
            source = with_images(source, images, progress)
        self.source = source
        self._vectors = None
        if settings.embeddings:
            path = settings.files(settings.embeddings, folder, "embeddings")[0]
            self._vectors = open_embeddings(path, self.source.n_rows)
        self.ids, self.marks = checked_ids(
            source, settings, self.offers, entries, self._vectors
        )
        self._kind, self._hinted = kind, hint_columns(source, settings)
        #: The columns of hints and their confidence.
        self._hint_columns = all_of(self._hinted)
        sheets = read_sheets(self.paths, settings, self.offers, progress)
        self._read_hints(
            self._count(Files(folder, sheets, entries, self.offers, newcomer))
        )

    def recounted(self, files: Files) -> "State":
        """Return the state with other answers, and with all else that still holds."""
        new = copy(self)
        new.offers, new.paths = files.offers, [*files.sheets]
        reader, known = new._count(files), vars(new)
        known.pop("run", None)
        if new.tally.classes != self.tally.classes:
            new._read_hints(reader)
            known.pop("learner", None)
        elif new.offers is self.offers:
            new.run = new._undrawn().with_draws_of(self.run)
        if "learner" in known:
            resume(new.learner, new.run)
        return new

    def _count(self, files: Files) -> CellReader:
        reader, find = self._kind.cell_reader(self.settings.classes), self.settings.find
        #: What a search looks for.
        self.target = None if find is None else reader.target(find)
        self.tally = tally_of(files, self.settings, self.ids, self._kind, reader)
        self.files, self._accepted = files, reader.accepted
        return reader

    def _read_hints(self, reader: CellReader) -> None:
        are_listed = self.settings.classes is not None
        self.hints = PoolHints(
            self.source, self._hinted, reader, self.tally, are_listed=are_listed
        )
        self.task, self.classes = self.hints.task, self.hints.classes

    def _undrawn(self) -> Run:
        record = self.tally.record if self.target is None else self.tally.searched()
        clashes = np.array(self.tally.clashes, np.int64)
        return Run(self.task, record, hints=self.hints.by_name, clashes=clashes)

    @cached_property
    def run(self) -> RunState:
        """The record, with the random draws for the audit, a search and a proof."""
        state = self._undrawn()
        if (sampling := self.offers.sampling(self.ids)) is None:
            return state
        try:
            state = state.with_sampling(sampling[0], self.source.n_rows, sampling[1])
        except (LookupError, TypeError, ValueError) as error:
            raise self.offers.damaged_draws(f"are damaged ({error})") from error
        # A goal that is taken away may come back, so its answers are kept.
        limit = self.settings.max_error or 1
        return replace(state, proof=with_classes(state.proof, self.classes, limit))

    @cached_property
    def schema(self) -> Schema:
        """How each of the pool's columns is read."""
        # A column that the model read may since have been named in "hints".
        hidden, entries = set(map(folded, self._hint_columns)), self.settings.columns
        entries = {k: x for k, x in entries.items() if folded(k) not in hidden}
        return stored_schema(self.source, entries)

    @cached_property
    def strategy(self) -> Strategy:
        """The rule that chooses rows."""
        settings = self.settings
        if self.target is not None:
            if settings.phrase is not None and (
                settings.embeddings or "text" not in self.schema.kinds_used
            ):
                raise ValueError(
                    "--phrase is compared with the rows' text, and the model reads "
                    "none. Name a column with --column NAME=text, or leave it out."
                )
            return RelevanceSampling(
                self.target, recall=settings.wanted_recall, phrase=settings.phrase
            )
        named = strategy_named(settings.strategy)
        if settings.max_error is None:
            return named
        return _strategies.LabelAll(
            settings.max_error,
            confidence=settings.confidence,
            tolerance=settings.tolerance,
            # Its own choice of training rows suits the proof better than Auto's.
            strategy=None if type(named) is _strategies.Auto else named,
        )

    @cached_property
    def features(self) -> Features:
        """What the model reads."""
        schema = self.schema if self._vectors is None else Schema(0, (), {})
        is_embedded = bool(self.settings.embed)
        return Features(
            self.source, schema, self._vectors, self.strategy, is_embedded=is_embedded
        )

    @cached_property
    def learner(self) -> ActiveLearner:
        """A learner that knows all that the project does."""
        settings, schema, embedder = self.settings, self.features.schema, None
        classes: Any = self.task.classes
        if settings.embed:
            embedder = embedder_for(settings, schema, self.folder)
        if settings.embed and classes is not None:
            classes = settings.described(map(str, classes))
        learner = ActiveLearner(
            self.features.pool(),
            self.strategy,
            random_state=self.settings.seed,
            n_jobs=self.n_jobs,
            task=self.task.name,
            classes=classes,
            columns=schema,  # type: ignore[arg-type]
            embedder=embedder,
        )
        resume(learner, self.run)
        return learner

    @property
    def has_model(self) -> bool:
        """Whether the labels, hints or classes' names are enough for a model."""
        if self.task.can_fit(self.run.training.labels):
            return True
        has_help = bool(self.hints.by_name or self.settings.embed)
        return has_help and present_round(self.learner).can_answer

    @property
    def is_proved(self) -> bool:
        """Whether the project has a goal and has met it, which takes no learner."""
        settings, n_rows = self.settings, self.source.n_rows
        if (goal := self.strategy._goal()) is not None:
            return self.run.standing(goal, n_rows).is_proved
        if self.target is None or self.task.is_numeric:
            return False
        if not self.task.hits(self.run.agreed.labels, self.target).any():
            return False
        bound = self.run.recall_bound(self.target, n_rows, settings.confidence)
        return bound >= settings.wanted_recall

    @property
    def is_blind(self) -> bool:
        """Whether a search has nothing to rank by yet, so that rows come at random."""
        strategy = self.strategy
        if not isinstance(strategy, RelevanceSampling) or self.task.is_numeric:
            return False
        if self.task.hits(self.run.training.labels, self.target).any():
            return False
        return strategy._phrase(present_round(self.learner)) is None

    @property
    def shown_columns(self) -> list[str]:
        """The columns that whoever labels a row may see."""
        source, settings = self.source, self.settings
        own = {source.name_of(name) for name in (settings.id, settings.label) if name}
        own |= self._hint_columns  # People who see a hint tend to copy it.
        own |= source.unshown
        return [
            field.name
            for field in source.schema
            if not (field.name in own or field.name.startswith("__index_level_"))
            and not is_vector(field.type)
        ]

    def keep_guesses(self) -> None:
        """Store what the settings and a review's ids left open, so that it stays so."""
        if self.source.n_records:
            keep_ids(self.folder, self.ids.text.to_pylist())
        settings = copy(self.settings)
        if None in settings.columns.values() and not settings.embeddings:
            settings.columns = entries_of(self.schema)
        if settings.embed:
            settings.embedded_by = settings.embedded_by | embedded_by(self.learner)
        if settings.accepted is None:
            settings.accepted = self._accepted
        if settings != self.settings:
            with suppress(PermissionError):
                settings.write(self.folder)

    def pool_answers(self, start: int, X: Any, *, proba: bool = False) -> Any:
        """Return the answers, helped by hints, for the pool's rows from ``start``."""
        answer = probabilities if proba else predictions
        return answer(present_round(self.learner), X, start)

    def check_has_model(self) -> None:
        """Refuse to go on without a model."""
        if not self.has_model:
            raise ValueError(
                "There is no model until rows have two different labels, not counting "
                f"the audit. Label a sheet from: {self.command('next')}"
            )

    def command(self, name: str, options: str = "") -> str:
        """Return a command for this project, as it would be typed."""
        return command_line(name, self.folder, options)
