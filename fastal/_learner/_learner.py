"""The public learner: the core, with long runs and saving."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from fastal._learner import _state
from fastal._learner._file import Files, PathLike, SavedRun
from fastal._learner._loop import Loop, StopReason
from fastal._learner._search import SearchingLearner
from fastal._strategies import Strategy
from fastal._validation import Positions, warn


class ActiveLearner(SearchingLearner):
    """Choose which rows of a pool to label next, and keep the labels.

    A batch depends only on the pool, the labels as they were taught and the seed.

    Parameters
    ----------
    X : array, sparse matrix, data frame, list of documents or Dask collection
        The whole pool, labelled rows included. Rows are named by their position. It is
        never changed, and must not change while the learner is in use.
    strategy : strategy, default=BootstrapLV()
        The rule that chooses rows. ``Auto()`` is the best one to start with.
    estimator : estimator, optional
        Any scikit-learn classifier, regressor or Pipeline. It is cloned, and any
        ``random_state`` left unset in it is seeded from the learner's. A
        ``FrozenEstimator`` or a torch module is used as it is. The default depends on
        the strategy: ``AutoClassifier`` for ``Auto``, a nearest-neighbour vote for
        ``ACMS``, and ``PETClassifier`` for most others. Regression defaults to
        ``AutoRegressor``, and tags to ``AutoClassifier``.
    y : array-like of shape (n_rows,), optional
        Labels known at the start, with None, NaN or ``pd.NA`` where there is none.
    random_state : int, RandomState, Generator or None, default=None
        Seeds every random choice.
    n_jobs : int, default=-1
        Threads for fastal's kernels; -1 is all usable cores.
    task : {"classification", "regression", "multilabel"}, optional
        Whether a row's label is a class, a number or a set of tags. By default it is
        a number if the estimator is a regressor, and otherwise a class.
    classes : array-like, optional
        The labels or tags that are allowed. Any other is refused, and
        ``predict_proba`` has a column for each, whether or not it has been taught.

    Examples
    --------
    >>> import fastal
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> learner = fastal.ActiveLearner(X, fastal.Auto(), random_state=0)
    >>> for _ in range(5):
    ...     rows = learner.query(20)
    ...     learner.teach(rows, y[rows])
    >>> learner.predict_proba(X).shape
    (569, 2)
    """

    def run(
        self,
        oracle: Callable[[Positions], Any],
        *,
        budget: int,
        batch_size: int = 1,
        tol: float | None = None,
        patience: int = 3,
        recall: float | None = None,
        confidence: float = 0.95,
        save_to: PathLike | None = None,
        progress: bool | None = None,
    ) -> StopReason:
        """Query, ask the oracle and teach, until there is a reason to stop.

        If the oracle raises or the user interrupts, every label given so far is kept,
        and saved if ``save_to`` is set, before the exception goes on.

        Parameters
        ----------
        oracle : callable
            From an array of positions to their labels. None or NaN skips a row. If it
            yields the labels one by one, those of an unfinished batch are kept too.
        budget : int
            The most rows to put to the oracle in this call.
        batch_size : int, default=1
            Rows for each call of the oracle.
        tol : float, optional
            Stop once ``patience`` batches in a row have each moved the predicted
            probabilities by at most this, as the mean total variation distance on a
            fixed sample of 2,000 rows.
        patience : int, default=3
            See ``tol``.
        recall : float, optional
            Under ``RelevanceSampling``, stop once ``recall_bound`` reaches this share.
        confidence : float, default=0.95
            The confidence of that bound.
        save_to : path, optional
            Save there after each batch. A file that holds labels which this learner
            lacks is not overwritten, and skips saved there by another are taken over.
        progress : bool or None, default=None
            Show a bar; with None, only in a terminal or a notebook.

        Returns
        -------
        {"budget", "exhausted", "settled", "recall"}
            Why it stopped: the budget is spent, no candidate is left, predictions
            have settled, or the recall is proved.
        """
        # Resolved now, since the oracle may change the working directory.
        path = None if save_to is None else Path(save_to).resolve()
        loop = Loop(self, tol, patience, partial(self._save_shared, path), self._asking)
        with self._proving(recall, confidence) as is_proved:
            return loop.run(oracle, budget, batch_size, progress, is_proved)

    def save(self, path: PathLike) -> None:
        """Write the labels, skips, strategy and seed to a JSON file, atomically.

        Parameters
        ----------
        path : path
            A file already there is replaced, with a warning if it holds labels or skips
            that this learner lacks. If the save fails or is killed, it stays whole.
        """
        target = Path(path).resolve()
        with self._lock:
            try:
                self._evidence.catch_up()
            finally:
                with self._files.locked(target):
                    state = _state.describe(self)
                    erased = self._files.erased(target, state)
                    self._files.write(target, state, self._pool.shape, self._summary())
        if erased:
            warn(f"{target} held {erased} that this learner lacks, and was replaced.")

    @classmethod
    def load(
        cls,
        path: PathLike,
        X: Any,
        *,
        strategy: Strategy | None = None,
        estimator: Any = None,
        n_jobs: int | None = -1,
        appended: bool = False,
        check_pool: bool = True,
    ) -> Self:
        """Resume a saved run, with the same next batch.

        Parameters
        ----------
        path : path
            A file that ``save`` wrote.
        X : pool
            The same rows in the same order, in any container. Every labelled row is
            checked, and another pool is refused.
        strategy, estimator : optional
            Used in place of the saved ones. The file rebuilds only fastal's own
            classes, so any other estimator or score function must be passed again.
        n_jobs : int, default=-1
            Threads for fastal's kernels.
        appended : bool, default=False
            Allow ``X`` to have more rows after the saved pool's, as ``grow`` does.
        check_pool : bool, default=True
            With False, the labels go to the same positions of ``X``, whatever it holds.
            Use it when rows have kept their places, but columns or values have changed.

        Returns
        -------
        ActiveLearner
        """
        saved = SavedRun(path)
        state = saved.state | {
            "strategy": saved.rebuild("strategy") if strategy is None else strategy,
            "estimator": saved.rebuild("estimator") if estimator is None else estimator,
        }
        learner = cls(X, n_jobs=n_jobs, **_state.arguments(state))
        pool, evidence = learner._pool, learner._evidence
        if check_pool:
            saved.check_pool(pool, evidence, appended)
        saved.check_room(pool)
        with saved.reading():
            _state.restore(learner, state)
        evidence.complete(learner._known_rows())
        learner._files.own(saved)
        return learner

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            # A frame as it was given, without any columns that were added since.
            X = self._X if self._pool.names is None else self._pool.whole()
            return _state.describe(self) | {"X": X, "n_jobs": self._n_jobs}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = _state.upgraded(state)
        arguments = _state.arguments(state)
        ActiveLearner.__init__(self, state["X"], n_jobs=state["n_jobs"], **arguments)
        _state.restore(self, state)
        self._evidence.note(self._known_rows(), now=self._pool.is_local)

    @cached_property
    def _files(self) -> Files:
        return Files()

    def _save_shared(self, path: Path | None) -> None:
        """Save, unless that would erase what another learner has saved there."""
        if path is None:
            return
        with self._lock, self._files.locked(path):
            state = _state.describe(self)
            skipped = self._files.check_shared(path, state, self._evidence)
            self.skip(skipped)
            self.save(path)

    @contextmanager
    def _asking(self, rows: Positions) -> Iterator[None]:
        # While the oracle takes its time, the pool's file may be moved or overwritten.
        with self._lock:
            self._evidence.expect(rows)
        try:
            yield
        finally:
            self._evidence.expect(None)
