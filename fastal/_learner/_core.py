"""The loop of two verbs, query and teach."""

from collections.abc import Hashable
from threading import RLock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from fastal._data import as_pool
from fastal._data._diagnosis import warn_of_several_inputs
from fastal._learner._evidence import Evidence
from fastal._models import (
    check_estimator,
    copy_of,
    is_fitted,
    is_frozen,
    with_module_frozen,
)
from fastal._parallel import thread_count
from fastal._round import (
    Classification,
    ClassWatch,
    Ledger,
    Reading,
    Round,
    Task,
    as_task,
    warn_if_misaligned,
)
from fastal._selection import Query, map_blocks, map_rows
from fastal._strategies import BootstrapLV, Need, Strategy
from fastal._validation import (
    Floats,
    Positions,
    RandomStateLike,
    check_count,
    check_positions,
    resolve_seed,
    warn,
)


class Learner:
    """The labels and the present round, which the rest of the learner builds on."""

    def __init__(
        self,
        X: Any,
        strategy: Strategy | None = None,
        *,
        estimator: Any = None,
        y: ArrayLike | None = None,
        random_state: RandomStateLike = None,
        n_jobs: int | None = -1,
        task: str | None = None,
        classes: ArrayLike | None = None,
    ) -> None:
        thread_count(n_jobs)
        warn_of_several_inputs(X)
        self._X, self._pool, self._n_jobs = X, as_pool(X), n_jobs
        estimator = with_module_frozen(estimator, self._pool, task, classes)
        if estimator is not None:
            check_estimator(estimator)
        self._task = as_task(task, classes, estimator)
        if estimator is not None:
            self._task.check_estimator(estimator)
        self._estimator = None if estimator is None else copy_of(estimator)
        self._drops_a_fit = is_fitted(estimator) and not is_frozen(estimator)
        self._seed, self._lock = resolve_seed(random_state), RLock()
        self._ledger, self._evidence = Ledger(), Evidence(X, self._pool)
        self._watch: ClassWatch | None = None
        if isinstance(self._task, Classification) and classes is None:
            self._watch = ClassWatch(self._ledger.labels, task is None)
        self.strategy = BootstrapLV() if strategy is None else strategy
        if y is not None:
            reading = self._read(y, "y", None)
            if len(reading.known) != self._pool.n_rows:
                raise ValueError(
                    f"X and y differ in length: {self._pool.n_rows} rows and "
                    f"{len(reading.known)} labels. Put None or NaN where there is no "
                    "label."
                )
            self._record(np.flatnonzero(reading.known).astype(np.int64), reading)

    def query(
        self,
        batch_size: int = 1,
        *,
        exclude: ArrayLike | None = None,
        progress: bool | None = False,
    ) -> Positions:
        """Return the rows to label next.

        Asking again gives the same rows until something is taught or skipped. Until
        two classes have labels there is no model, so most strategies pick at random.

        Parameters
        ----------
        batch_size : int, default=1
            How many rows. Fewer come back only if fewer are left.
        exclude : array-like of int, optional
            Positions to leave out this time, such as those being labelled.
        progress : bool or None, default=False
            Show a bar while the pool is scanned; with None, only in a terminal.

        Returns
        -------
        ndarray of int64
            Distinct positions in ``X``, the best or first drawn first.
        """
        size = check_count(batch_size, "batch_size")
        with self._lock:
            query = self._query(size, exclude, progress)
            if not query.size:
                return np.empty(0, np.int64)
            self._warn_of_dropped_fit()
            return self._select(self._chooser(), query)

    def teach(self, rows: ArrayLike, labels: ArrayLike) -> None:
        """Record labels: all of them or, on an error, none.

        Teaching a row again corrects it and keeps its place in the order. Nothing is
        fitted until a model is needed.

        Parameters
        ----------
        rows : int or array-like of int
            Positions in ``X``.
        labels : array-like
            One for each row. Classes are all integers, all strings or all booleans.
            Tags are a 0/1 matrix, or a set for each row.
        """
        if len(getattr(rows, "shape", ())) > 1 or _holds_rows(rows):
            raise ValueError(
                "rows must be one-dimensional: positions in the pool, not the rows "
                "themselves. To use rows that were labelled elsewhere, stack them into "
                "the pool, and teach their positions or pass their labels as y."
            )
        positions = check_positions(rows, self._pool.n_rows, ordered=True)
        with self._lock:
            reading = self._read(labels, "labels", positions)
            if not reading.known.all():
                raise ValueError(
                    "labels has a missing value (None, NaN or NA) at index "
                    f"{(at := reading.known.argmin())}"
                    + "".join(f", for row {row}" for row in positions[at : at + 1])
                    + "."
                )
            self._record(positions, reading)

    def skip(self, rows: ArrayLike) -> None:
        """Stop offering these rows.

        Parameters
        ----------
        rows : int or array-like of int
            Positions in ``X``. A labelled one keeps its label.
        """
        with self._lock:
            positions = self._positions(rows)
            self._ledger = self._ledger.skip(positions)
            self._evidence.note(positions, now=self._pool.is_local)

    def forget(self, rows: ArrayLike) -> None:
        """Undo these rows' labels or skips, so that they can be offered again.

        Parameters
        ----------
        rows : int or array-like of int
            Positions in ``X``.
        """
        with self._lock:
            self._ledger = self._ledger.forget(self._positions(rows))

    def scores(self, *, progress: bool | None = False) -> Floats:
        """Return the scores that the next ``query`` selects by.

        Parameters
        ----------
        progress : bool or None, default=False
            Show a bar while the pool is scanned; with None, only in a terminal.

        Returns
        -------
        ndarray of shape (n_rows,)
            Unnormalised; higher is more wanted. NaN at labelled and skipped rows.
        """
        with self._lock:
            query = self._query(1, None, progress)
            if not query.size:
                return np.full(self._pool.n_rows, np.nan)
            return self._chooser()._scores(self._round(), query)

    def explain(self, rows: ArrayLike | None = None) -> Any:
        """Return rows' predicted labels, confidence and measures, under ``ACMS``.

        Parameters
        ----------
        rows : array-like of int, optional
            Positions in ``X``; by default, all.

        Returns
        -------
        explanation
            See ``ACMS`` for its fields.
        """
        positions = None if rows is None else self._positions(rows)
        with self._lock:
            return self._strategy._explain(self._round(), self._query(1), positions)

    @property
    def model(self) -> Any:
        """The estimator fitted on all labels so far.

        While only one class is known, it may be a constant stand-in.
        """
        with self._lock:
            return self._round().fitted()

    def predict_proba(self, X: Any) -> Floats:
        """Return the model's class probabilities.

        Parameters
        ----------
        X : rows like the pool's

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns follow ``model.classes_``, or the sorted ``classes`` if those
            were given. With tags, there is a column for each tag.
        """
        with self._lock:
            state = self._round()
            model = state.predictor()
            if self._task.name == "regression":
                raise TypeError("Regression has no probabilities: use predict.")
            if not (width := len(model.classes)):  # no row has had a tag
                return np.empty((as_pool(X).n_rows, 0))
            scorer = model.by_blocks(model.proba)
            found = map_rows(as_pool(X), scorer, width, state.n_threads)
            return self._task.probabilities(found, model)

    def predict(self, X: Any) -> Any:
        """Return the model's labels.

        Parameters
        ----------
        X : rows like the pool's

        Returns
        -------
        ndarray of shape (n_rows,)
            Tags come in the form in which they were taught.
        """
        with self._lock:
            state = self._round()
            model = state.predictor()
            blocks = map_blocks(
                as_pool(X), model.by_blocks(model.predict), state.n_threads
            )
            found = np.concatenate(blocks or [model.classes[:0]])
            return self._task.predictions(found, state.labels)

    @property
    def labeled_rows(self) -> Positions:
        """The labelled positions, in the order taught."""
        return self._ledger.rows.copy()

    @property
    def labels(self) -> Any:
        """The labels of ``labeled_rows``: classes, floats, or tags as they came."""
        return self._task.present(self._ledger.labels)

    @property
    def skipped_rows(self) -> Positions:
        """The skipped positions, sorted."""
        return self._ledger.skipped.copy()

    @property
    def strategy(self) -> Strategy:
        """A copy of the strategy. Assign another to change it and keep the labels."""
        strategy: Strategy = clone(self._strategy)
        return strategy

    @strategy.setter
    def strategy(self, strategy: Strategy) -> None:
        if not isinstance(strategy, Strategy):
            raise TypeError(
                "strategy must be an instance of a fastal strategy, such as "
                f"BootstrapLV(), got {strategy!r}. A classifier goes in estimator=."
            )
        with self._lock:
            own: Strategy = clone(strategy)
            self._working = own._admit(self._pool, self._estimator, self._task)
            self._strategy = own
            self._fitted: tuple[Ledger, Round] | None = None
            self._lasting: dict[Hashable, Any] = {}

    def __repr__(self) -> str:
        return (
            f"<ActiveLearner: {self._strategy!r}, {len(self._ledger.rows):,} of "
            f"{self._pool.n_rows:,} rows labelled>"
        )

    def _positions(self, rows: Any, name: str = "rows") -> Positions:
        return check_positions(rows, self._pool.n_rows, name)

    def _read(self, labels: Any, name: str, rows: Positions | None) -> Reading:
        reading = self._task.read(labels, name, rows)
        warn_if_misaligned(self._pool, rows, labels)
        return reading

    def _record(self, rows: Positions, reading: Reading) -> None:
        """The one way in for labels."""
        with self._lock:
            ledger = self._ledger.teach(rows, reading.labels)
            if self._watch is not None:
                self._watch.see(reading.labels)
            self._adopt(reading.task)
            self._ledger = ledger
            self._evidence.note(rows)

    def _adopt(self, task: Task) -> None:
        if task is not self._task:
            self._task, self._fitted = task, None

    def _chooser(self) -> Strategy:
        """Return what chooses the next batch."""
        return self._strategy

    def _select(self, strategy: Strategy, query: Query) -> Positions:
        return strategy._select(self._round(), query)

    def _warn_of_dropped_fit(self) -> None:
        asks = self._strategy._needs() & (Need.MODEL | Need.RESAMPLES)
        if self._drops_a_fit and asks and not len(self._ledger.rows):
            self._drops_a_fit = False
            warn(
                "The estimator is fitted, but the learner works on an unfitted clone, "
                "and has no labels yet to fit it on. To choose rows with the model as "
                "it is, pass sklearn.frozen.FrozenEstimator(model)."
            )

    def _round(self) -> Round:
        ledger = self._ledger
        if self._fitted is None or not self._fitted[0].same_labels(ledger):
            self._evidence.catch_up()
            self._pool.keep_only(ledger.rows)
            parts = self._pool, self._task, self._working, ledger
            self._fitted = (
                ledger,
                Round(*parts, self._seed, self._n_jobs, self._lasting),
            )
        return self._fitted[1]

    def _query(
        self, size: int, exclude: Any = None, progress: bool | None = False
    ) -> Query:
        excluded = self._positions([] if exclude is None else exclude, "exclude")
        blocked = self._ledger.blocked(excluded)
        return Query(
            min(size, self._pool.n_rows - len(blocked)),
            self._seed,
            len(self._ledger.rows),
            blocked,
            thread_count(self._n_jobs),
            progress,
        )


def _holds_rows(rows: Any) -> bool:
    if not isinstance(rows, list | tuple) or not rows:
        return False
    return isinstance(rows[0], list | tuple | dict) or np.ndim(rows[0]) > 0
