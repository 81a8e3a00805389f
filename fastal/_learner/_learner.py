"""The public learner: the core, with long runs and saving."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

from fastal._learner import _file
from fastal._learner._core import Learner
from fastal._learner._loop import Loop, StopReason
from fastal._round import Ledger
from fastal._strategies import Strategy
from fastal._validation import (
    Positions,
)


class ActiveLearner(Learner):
    """Choose which rows of a pool to label next, and keep the labels.

    A batch depends only on the pool, the labels as they were taught and the seed.

    Parameters
    ----------
    X : array, sparse matrix, data frame, list of documents or Dask collection
        The whole pool, labelled rows included. Rows are named by their position. It is
        never changed, and must not change while the learner is in use.
    strategy : strategy, default=BootstrapLV()
        How to choose.
    estimator : classifier, optional
        Any scikit-learn classifier or Pipeline with ``predict_proba``. It is cloned,
        and any ``random_state`` left unset in it is seeded from the learner's. The
        default is ``PETClassifier()``, or for ``ACMS`` its nearest-neighbour vote.
    y : array-like of shape (n_rows,), optional
        Labels known at the start, with None, NaN or ``pd.NA`` where there is none.
    random_state : int, RandomState, Generator or None, default=None
        Seeds every random choice.
    n_jobs : int, default=-1
        Threads for fastal's kernels; -1 is all usable cores.

    Examples
    --------
    >>> import fastal
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> learner = fastal.ActiveLearner(X, random_state=0)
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
        save_to: _file.PathLike | None = None,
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
        save_to : path, optional
            Save there after each batch. Another run's file is not overwritten.
        progress : bool or None, default=None
            Show a bar; with None, only in a terminal or a notebook.

        Returns
        -------
        {"budget", "exhausted", "settled"}
            Why it stopped: the budget is spent, no candidate is left, or predictions
            have settled.
        """

        def save() -> None:
            if save_to is not None:
                self._files.check_replaceable(save_to, self._ledger)
                self.save(save_to)

        loop = Loop(self, self._pool, self._seed, tol, patience, save)
        return loop.run(oracle, budget, batch_size, progress)

    def save(self, path: _file.PathLike) -> None:
        """Write the labels, skips, strategy and seed to a JSON file, atomically.

        Parameters
        ----------
        path : path
            If the save fails or is killed, a file already there stays whole.
        """
        with self._lock:
            run = _file.Run(self._ledger, self._seed, self._strategy, self._estimator)
            _file.write(path, run, self._pool)
            self._files.own(path, _file.stamp(path))

    @classmethod
    def load(
        cls,
        path: _file.PathLike,
        X: Any,
        *,
        strategy: Strategy | None = None,
        estimator: Any = None,
        n_jobs: int | None = -1,
    ) -> Self:
        """Resume a saved run, with the same next batch.

        Parameters
        ----------
        path : path
            A file that ``save`` wrote.
        X : pool
            The same rows in the same order, in any container. Another is refused.
        strategy, estimator : optional
            Used in place of the saved ones. The file rebuilds only fastal's own
            classes, so any other estimator or score function must be passed again.
        n_jobs : int, default=-1
            Threads for fastal's kernels.

        Returns
        -------
        ActiveLearner
        """
        saved = _file.SavedRun(path)
        strategy = saved.rebuild("strategy") if strategy is None else strategy
        estimator = saved.rebuild("estimator") if estimator is None else estimator
        learner = cls(
            X, strategy, estimator=estimator, random_state=saved.seed, n_jobs=n_jobs
        )
        saved.check_pool(learner._pool)
        learner._ledger = saved.ledger
        learner._files.own(path, saved.stamp)
        return learner

    def __getstate__(self) -> dict[str, Any]:
        # Only the arguments and plain arrays, so that internals are free to change.
        return {
            "X": self._X,
            "strategy": self._strategy,
            "estimator": self._estimator,
            "random_state": self._seed,
            "n_jobs": self._n_jobs,
            "ledger": dict(vars(self._ledger)),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        arguments = dict(state)
        ledger = Ledger(**arguments.pop("ledger"))
        ActiveLearner.__init__(self, **arguments)
        self._ledger = ledger

    @cached_property
    def _files(self) -> _file.Files:
        return _file.Files()
