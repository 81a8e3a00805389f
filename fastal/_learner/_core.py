"""The loop of two verbs, query and teach."""

import warnings
from collections.abc import Hashable
from threading import RLock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from fastal._data import as_pool
from fastal._data._labels import check_labels, suspicion
from fastal._models import check_estimator
from fastal._parallel import thread_count
from fastal._round import Ledger, Round, Task
from fastal._selection import Query, map_blocks, map_rows
from fastal._strategies import BootstrapLV, Strategy
from fastal._validation import (
    Floats,
    Positions,
    RandomStateLike,
    check_count,
    check_positions,
    resolve_seed,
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
    ) -> None:
        if not isinstance(strategy, Strategy | None):
            raise TypeError(
                "strategy must be an instance of a fastal strategy, such as "
                f"BootstrapLV(), got {strategy!r}. A classifier goes in estimator=."
            )
        if estimator is not None:
            check_estimator(estimator)
        thread_count(n_jobs)
        self._X, self._pool, self._n_jobs = X, as_pool(X), n_jobs
        self._strategy: Strategy = (
            BootstrapLV() if strategy is None else clone(strategy)
        )
        self._estimator = None if estimator is None else clone(estimator)
        self._task = Task()
        self._working = self._strategy._admit(self._pool, self._estimator, self._task)
        self._seed = resolve_seed(random_state)
        self._ledger = Ledger()
        self._fitted: tuple[Ledger, Round] | None = None
        self._lasting: dict[Hashable, Any] = {}
        self._lock = RLock()
        if y is not None:
            labels, known = self._task.read(y, "y")
            if len(known) != self._pool.n_rows:
                raise ValueError(
                    f"X and y differ in length: {self._pool.n_rows} rows and "
                    f"{len(known)} labels. Put None or NaN where there is no label."
                )
            self._record(np.flatnonzero(known).astype(np.int64), labels)

    def query(
        self,
        batch_size: int = 1,
        *,
        exclude: ArrayLike | None = None,
        progress: bool | None = False,
    ) -> Positions:
        """Return the rows to label next.

        Asking again gives the same rows until something is taught or skipped. While
        fewer than two classes are known, the strategy explores.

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
            return self._strategy._select(self._round(), query)

    def teach(self, rows: ArrayLike, labels: ArrayLike) -> None:
        """Record labels: all of them or, on an error, none.

        Teaching a row again corrects it and keeps its place in the order. Nothing is
        fitted until a model is needed.

        Parameters
        ----------
        rows : int or array-like of int
            Positions in ``X``.
        labels : array-like
            One for each row: all integers, all strings or all booleans.
        """
        positions = check_positions(rows, self._pool.n_rows, ordered=True)
        self._record(positions, check_labels(labels))

    def skip(self, rows: ArrayLike) -> None:
        """Stop offering these rows.

        Parameters
        ----------
        rows : int or array-like of int
            Positions in ``X``. A labelled one keeps its label.
        """
        with self._lock:
            self._ledger = self._ledger.skip(self._positions(rows))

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
            return self._strategy._scores(self._round(), query)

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
            The columns follow ``model.classes_``.
        """
        with self._lock:
            state = self._round()
            model = state.predictor()
            scorer, width = model.by_blocks(model.proba), len(model.classes)
            return map_rows(as_pool(X), scorer, width, state.n_threads)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the model's labels.

        Parameters
        ----------
        X : rows like the pool's

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        with self._lock:
            state = self._round()
            model = state.predictor()
            blocks = map_blocks(
                as_pool(X), model.by_blocks(model.predict), state.n_threads
            )
            return np.concatenate(blocks or [model.classes[:0]])

    @property
    def labeled_rows(self) -> Positions:
        """The labelled positions, in the order taught."""
        return self._ledger.rows.copy()

    @property
    def labels(self) -> NDArray[Any]:
        """The labels of ``labeled_rows``: int64, bool or str."""
        return self._ledger.labels.copy()

    @property
    def skipped_rows(self) -> Positions:
        """The skipped positions, sorted."""
        return self._ledger.skipped.copy()

    @property
    def strategy(self) -> Strategy:
        """A copy of the strategy."""
        strategy: Strategy = clone(self._strategy)
        return strategy

    def __repr__(self) -> str:
        return (
            f"<ActiveLearner: {self._strategy!r}, {len(self._ledger.rows):,} of "
            f"{self._pool.n_rows:,} rows labelled>"
        )

    def _positions(self, rows: Any, name: str = "rows") -> Positions:
        return check_positions(rows, self._pool.n_rows, name)

    def _record(self, rows: Positions, labels: NDArray[Any]) -> None:
        with self._lock:
            ledger = self._ledger.teach(rows, labels)
            if message := suspicion(self._ledger.labels, labels):
                warnings.warn(message, stacklevel=3)
            self._ledger = ledger

    def _round(self) -> Round:
        ledger = self._ledger
        if self._fitted is None or not self._fitted[0].same_labels(ledger):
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
