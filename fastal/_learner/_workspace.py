"""A learner's pool and strategy, with all that is cached for them."""

import copy
from collections.abc import Mapping
from typing import Any

from sklearn.base import clone

from fastal._data import OrderWatch, PoolFingerprint, Schema, as_pool
from fastal._data._diagnosis import refuse_several_inputs
from fastal._data._folders import listed
from fastal._data._pool_reader import PoolReader
from fastal._embedders import Embedder, check_embedder
from fastal._features import PoolFeatures
from fastal._features._names import check_descriptions
from fastal._labels import Hints, Task, refuse_index_labels
from fastal._learner._embedding import embedding_model, unreadable_rows, with_threads
from fastal._learner._state import RunState
from fastal._models import weights_mark
from fastal._parallel import thread_count
from fastal._positions import NO_ROWS
from fastal._selection import Query
from fastal._strategies import (
    Auto,
    Need,
    PoolCache,
    Round,
    Strategy,
    admit,
    check_strategy,
)
from fastal._validation import Positions, check_positions


class Workspace:
    """Makes the round for a state. Only one thread at a time may ask it for one.

    Another pool or strategy makes a new workspace, and leaves this one as it is.
    """

    strategy: Strategy
    #: The user's own, or None.
    estimator: Any
    #: That, or the default.
    model: Any
    last_round: Round | None

    def __init__(
        self,
        X: Any,
        seed: int,
        n_jobs: int | None,
        columns: Mapping[Any, str] | None,
        embedder: Embedder | None,
        classes: Any,
    ) -> None:
        thread_count(n_jobs)
        self.seed, self.n_jobs = seed, n_jobs
        self.columns = dict(columns) if isinstance(columns, Mapping) else columns
        self.embedder = check_embedder(embedder)
        self.descriptions = check_descriptions(classes)
        #: What tells the embedder's models from others, by the kind that each reads.
        self.embedded_by: dict[str, Any] = {}
        self._weights = b""
        self._hints: dict[str, Hints] = {}
        self._adopt_pool(X)

    def using(self, strategy: Any, estimator: Any, task: Task) -> "Workspace":
        """Return the workspace with this strategy and estimator, or refuse them."""
        twin = copy.copy(self)
        twin.strategy, twin.estimator = clone(check_strategy(strategy)), estimator
        twin._start(task, PoolCache())
        return twin

    def grown(self, X: Any, state: RunState) -> "Workspace":
        """Return the workspace for a pool that begins with this one, or refuse it."""
        twin = copy.copy(self)
        twin._adopt_pool(X)
        found = self.fingerprint.growth_difference(twin.fingerprint, state.taken())
        if found:
            raise ValueError(
                f"X must be the old pool with any new rows after it, but {found}. "
                "Stack the new rows below the old ones."
            )
        twin._start(state.task, self._cache.grown())
        return twin

    def positions(self, rows: Any, name: str = "rows", **options: bool) -> Positions:
        """Return the user's rows as checked positions."""
        refuse_index_labels(self.pool, rows, name)
        return check_positions(rows, self.pool.n_rows, name, **options)

    def excluded(self, exclude: Any) -> Positions:
        """Return the user's ``exclude`` as checked positions."""
        return NO_ROWS if exclude is None else self.positions(exclude, "exclude")

    def round(self, state: RunState) -> Round:
        """Return the round for a state, with the models of the last if they serve."""
        self._order.check()
        if (weights := weights_mark(self.model)) != self._weights:
            # The module has been trained since its features were kept.
            self._weights, self._cache, self.last_round = weights, PoolCache(), None
        if state.hints != self._hints:
            self._hints, self._cache, self.last_round = state.hints, PoolCache(), None
        # The model that is shipped and measured is the one whose answers are tested.
        labels = state.when_frozen if self.strategy._goal() else state.training
        last = self.last_round
        if last is None or not last.serves(state.task, labels):
            self.fingerprint.catch_up()
            self.pool.keep_only(state.training.rows)
            parts = self.seed, self.n_jobs, self._cache, self.features, state.hints
            last = self.last_round = Round(
                self.pool, state.task, self.model, labels, *parts
            )
        return last

    def query(
        self,
        state: RunState,
        size: int,
        exclude: Positions = NO_ROWS,
        progress: bool | None = False,
    ) -> Query:
        """Return the request for up to ``size`` of the rows that are still free."""
        blocked = state.taken(exclude)
        size = min(size, self.pool.n_rows - len(blocked))
        number, n_threads = len(state.training.rows), thread_count(self.n_jobs)
        return Query(size, self.seed, number, blocked, n_threads, progress)

    @property
    def schema(self) -> Schema:
        """How the model reads each column, if it is one of fastal's own."""
        return self.features.as_read_by(self.model).schema

    @property
    def model_classes(self) -> Any:
        """The classes that a frozen model has before any label."""
        return getattr(self.estimator, "classes_", [])

    def unreadable(self, rows: Positions, state: RunState) -> Positions:
        """Return the rows to skip, if some of these have images that cannot be read."""
        reading = self.features.as_read_by(self.model)
        return unreadable_rows(self.strategy, self.pool, reading, rows, state)

    def can_answer(self, current: Round) -> bool:
        """Say whether there is a model that can read the pool."""
        # A strategy that reads no rows takes pools that its default model cannot.
        if self.estimator is None and not self.strategy._needs():
            try:
                admit(Auto(), self.pool, None, current.task)
                self.features.check_readable_by(self.model)
            except (TypeError, ValueError):
                return False
        return current.can_answer

    def _adopt_pool(self, X: Any) -> None:
        refuse_several_inputs(X)
        X = listed(X)  # A folder's files may change later.
        self.X, self.pool = X, as_pool(X)
        self.fingerprint = PoolFingerprint(X, self.pool)
        told = self.columns, with_threads(self.embedder, self.n_jobs), self.descriptions
        self.features = PoolFeatures(self.pool, self.seed, *told)
        self._order = OrderWatch(X, self.pool)

    def _start(self, task: Task, cache: PoolCache) -> None:
        estimator = self.estimator
        if self.embedder is not None:
            estimator = embedding_model(self.strategy, estimator, task, self.features)
        self.model = admit(self.strategy, self.pool, estimator, task)
        self._check_columns()
        self.embedded_by = self.features.as_read_by(self.model).marks()
        self._cache = cache
        self.last_round = None

    def _check_columns(self) -> None:
        """Refuse columns that the model cannot read, or would read otherwise."""
        needs = self.strategy._needs()
        if self.features.as_read_by(self.model).embedder is not None:
            self.features.check_readable_by(self.model)
            return
        # A project converts its columns itself for whatever does not go by its schema.
        if self.columns and not isinstance(self.columns, Schema):
            reader = type(self.model).__name__
            if Need.DISTANCES in needs:
                reader = type(self.strategy).__name__
            if Need.DISTANCES in needs or not isinstance(self.model, PoolReader):
                raise ValueError(
                    f"columns= tells fastal's own models how to read X, but {reader} "
                    "takes X as it is. Drop or convert those columns in X, or in a "
                    "Pipeline, and leave columns= out."
                )
        if self.columns or needs & (Need.MODEL | Need.RESAMPLES):
            self.features.check_readable_by(self.model)
