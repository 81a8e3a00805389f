"""The learner: it checks what users give it, and holds the state and the locks."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import RLock
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from fastal._data import LocalPool
from fastal._embedders import Embedder
from fastal._labels import (
    Labeler,
    Suspects,
    aligned,
    are_paired,
    check_labeler,
    task_type,
)
from fastal._learner._auditing import next_audit
from fastal._learner._choosing import is_drawing, next_batch, search_of
from fastal._learner._embedding import check_embedded_by
from fastal._learner._explaining import explanation
from fastal._learner._goal import Labeling, forecast_of, is_proved
from fastal._learner._hinting import sources_of, with_hints
from fastal._learner._loop import Loop, StopReason
from fastal._learner._measuring import answer, curve, question_of
from fastal._learner._predicting import predictions, probabilities
from fastal._learner._reviewing import (
    disagreement,
    people_of,
    rows_to_ask_again,
    suspects_of,
)
from fastal._learner._searching import search_forecast
from fastal._learner._settling import Settling
from fastal._learner._state import RunState
from fastal._learner._stored import arguments_in, describe, described
from fastal._learner._teaching import (
    ORACLE,
    PAIRED,
    TEACH,
    Origin,
    Y,
    refuse_whole_rows,
    with_labels,
)
from fastal._learner._workspace import Workspace
from fastal._measure import AllLabels, Estimate, Forecast, LearningCurve
from fastal._models import (
    check_estimator,
    copy_of,
    is_fitted,
    is_frozen,
    with_module_frozen,
)
from fastal._positions import NO_ROWS, without
from fastal._storage import _atomic
from fastal._storage._migrations._runs import upgraded_run
from fastal._storage._run_file import PathLike, RunFiles, SavedRun, State
from fastal._strategies import Auto, Need, RandomSampling, Strategy
from fastal._validation import (
    Floats,
    Positions,
    RandomStateLike,
    check_count,
    check_share,
    resolve_seed,
    warn,
)


class ActiveLearner:
    """Choose which rows of a pool to label next, and keep the labels.

    A batch depends only on the pool, the labels as they were taught and the seed.

    Parameters
    ----------
    X : array, sparse matrix, data frame, list of documents, folder or Dask collection
        The whole pool, labelled rows included. Rows are named by their position. It is
        never changed, and must not change while the learner is in use. A folder
        stands for the paths of its images, sorted.
    strategy : strategy, default=Auto()
        The rule that chooses rows.
    estimator : estimator, optional
        Any scikit-learn classifier, regressor or Pipeline. It is cloned, and any
        ``random_state`` left unset in it is seeded from the learner's. A
        ``FrozenEstimator`` or a torch module is used as it is. The default is
        ``AutoClassifier`` or ``AutoRegressor``. For classes, ``BootstrapLV`` and
        ``QueryByCommittee`` default to ``PETClassifier``, and ``ACMS`` to a
        nearest-neighbour vote.
    y : array-like of shape (n_rows,), optional
        Labels known at the start, with None, NaN or ``pd.NA`` where there is none. A
        pandas Series is aligned with a pandas ``X`` by its index.
    random_state : int, RandomState, Generator or None, default=None
        Seeds every random choice.
    n_jobs : int, default=-1
        Threads for fastal's kernels; -1 is all usable cores.
    task : {"classification", "regression", "multilabel"}, optional
        Whether a row's label is a class, a number or a set of tags. By default it is
        a number if the estimator is a regressor, and otherwise a class.
    classes : array-like or mapping, optional
        The labels or tags that are allowed. Any other is refused, and
        ``predict_proba`` has a column for each, whether or not it has been taught.
        A label that could mark a gap, such as -1 or "NA", is a class only if listed.
        A mapping gives each a description. With an embedder, those, or else the labels'
        own words, start Auto's model of texts before any label.
    columns : mapping, optional
        From a column's name, or an array's column number, to "number", "category",
        "time", "text", "vector", "image" or "ignore". It overrides the guess that
        ``columns`` shows, for fastal's own models.
    embedder : Embedder, optional
        A pretrained model for the texts and images. Auto's model weighs its vectors
        beside the terms and the other columns. Any other estimator is fitted on the
        vectors and the other columns, and distances are measured among them.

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

    _state: RunState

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
        classes: ArrayLike | Mapping[Any, str | None] | None = None,
        columns: Mapping[Any, str] | None = None,
        embedder: Embedder | None = None,
    ) -> None:
        seed = resolve_seed(random_state)
        work = Workspace(X, seed, n_jobs, columns, embedder, classes)
        classes = list(classes) if isinstance(classes, Mapping) else classes
        named = task_type(task)
        estimator = with_module_frozen(
            estimator,
            work.pool,
            classes,
            is_regressor=named.is_numeric,
            has_tags=named.has_tags,
        )
        if estimator is not None:
            check_estimator(estimator)
        kind = task_type(task, estimator)(classes)
        self._drops_a_fit = is_fitted(estimator) and not is_frozen(estimator)
        if estimator is not None:
            kind.check_estimator(estimator)
            estimator = copy_of(estimator)
        self._work = work.using(
            Auto() if strategy is None else strategy, estimator, kind
        )
        self._is_task_declared, self._files = task is not None, RunFiles()
        # The first is held only to swap the state. Fits and scans take turns under the
        # second, and saves under the third, so `teach` waits for neither.
        self._lock, self._working, self._saving = RLock(), RLock(), RLock()
        self._adopt(RunState(kind))
        if y is not None:
            self._record(None, y, Y)

    def query(
        self,
        batch_size: int = 1,
        *,
        exclude: ArrayLike | None = None,
        progress: bool | None = False,
        by: str | None = None,
    ) -> Positions:
        """Return the rows to label next.

        Asking again gives the same rows until something is taught or skipped. Until
        two classes have labels there is no model, so most strategies pick at random.
        A smaller batch is usually the start of a larger one, except under strategies
        that plan a batch as a whole, such as ``Auto`` and ``DiverseBatch``.

        Parameters
        ----------
        batch_size : int, default=1
            How many rows. Fewer come back only if fewer are left or, under
            ``LabelAll``, needed.
        exclude : array-like of int, optional
            Positions to leave out this time, such as those being labelled.
        progress : bool or None, default=False
            Show a bar while the pool is scanned; with None, only in a terminal.
        by : str, optional
            Who will label the batch. It then begins with any rows on which other
            people's votes tie, and any whose label is so doubtful that a second opinion
            is worth more than a new row. This person has answered none of them.

        Returns
        -------
        ndarray of int64
            Distinct positions in ``X``, the best or first drawn first.
        """
        size = check_count(batch_size, "batch_size")
        return self._query(size, exclude, progress, check_labeler(by))

    def teach(
        self, rows: ArrayLike, labels: ArrayLike, *, by: str | None = None
    ) -> None:
        """Record labels: all of them or, on an error, none.

        Teaching a row again corrects it and keeps its place in the order. Nothing is
        fitted until a model is needed, and it does not wait for another thread's query.

        Parameters
        ----------
        rows : int or array-like of int
            Positions in ``X``.
        labels : array-like
            One for each row. Classes are all integers, all strings or all booleans.
            Tags are a 0/1 matrix, or a set for each row.
        by : str, optional
            Who gave these labels. The same person corrects a label, and another adds a
            vote. People who have proved more reliable count for more, and a row whose
            votes tie has no label. All answers that name nobody count as one person's.
        """
        refuse_whole_rows(rows)
        positions = self._work.positions(rows, ordered=True)
        origin = PAIRED if are_paired(rows, labels) else TEACH
        self._record(positions, labels, origin, check_labeler(by))

    def hint(
        self, labels: Any, *, confidence: ArrayLike | None = None, by: str = "hint"
    ) -> None:
        """Give cheap, unreliable labels, as from a language model or from rules.

        The model learns from them, and trusts them as far as people's labels bear them
        out. They never count as labels, so their rows are still offered.
        Hints are saved with the run, and rows that ``grow`` adds have none.

        Parameters
        ----------
        labels : array-like of shape (n_rows,) or None
            One for each row of the pool, with None or NaN where there is none. Letter
            case and stray spaces do not matter. A hint outside the classes counts as
            none, with a warning. None in place of them all withdraws the source.
        confidence : array-like of shape (n_rows,), optional
            Any score that is higher where a hint is likelier to be right.
        by : str, default="hint"
            The source's name. Its earlier hints are replaced, and other sources' stay.

        Examples
        --------
        >>> import fastal
        >>> from sklearn.datasets import load_breast_cancer
        >>> X, y = load_breast_cancer(return_X_y=True)
        >>> learner = fastal.ActiveLearner(X, random_state=0)
        >>> learner.hint(1 * (X[:, 0] < 15), by="small radius")
        >>> print((learner.predict() == y).mean() > 0.85)
        True
        """
        name, pool = check_labeler(by) or "hint", self._work.pool
        labels, confidence = (aligned(pool, None, x) for x in (labels, confidence))
        with self._lock:
            self._state = with_hints(self._state, name, labels, confidence, pool.n_rows)

    def suspects(self, n: int | None = None) -> Suspects:
        """Return the labels that are probably wrong, the likeliest first.

        Each is judged by the other people's votes, and by a model that has not seen it.
        That takes five more fits, or with Auto's model none, unless amounts are so far
        off that they spoil it. No label is changed: look at the rows again, and
        ``teach`` what you find.
        The chances are only as good as the model, and a single tree's run high.

        Parameters
        ----------
        n : int, optional
            How many. By default, all whose chance of being wrong is above one half.

        Returns
        -------
        suspects
            With ``rows``, ``labels``, ``suggested`` and ``chance``. An audit's rows are
            never among them, since mending only those that the model doubts would
            flatter it.
        """
        size = None if n is None else check_count(n, "n")
        with self._snapshot() as (work, state):
            return suspects_of(work, state, size)

    def labelers(self) -> dict[str | None, Labeler]:
        """Estimate how often each person, and each source of hints, is right.

        Returns
        -------
        dict
            By name, a result with ``count``, ``accuracy``, ``low`` and ``high``.
            Answers that name nobody are under None. If a source has a person's name,
            " (hint)" is added to it.
        """
        with self._snapshot() as (work, state):
            people = people_of(work, state)
            return people | {
                name + " (hint)" * (name in people): found
                for name, found in sources_of(work, state).items()
            }

    def skip(self, rows: ArrayLike) -> None:
        """Stop offering these rows.

        Parameters
        ----------
        rows : int or array-like of int
            Positions in ``X``. A labelled one keeps its label.
        """
        with self._lock:
            work, at = self._work, self._work.positions(rows)
            self._state = replace(self._state, record=self._state.record.skip(at))
        work.fingerprint.note(at, now=work.pool.is_local)

    def forget(self, rows: ArrayLike) -> None:
        """Undo all answers and skips of these rows, so that they can be offered again.

        Parameters
        ----------
        rows : int or array-like of int
            Positions in ``X``.
        """
        with self._lock:
            record = self._state.record.forget(self._work.positions(rows))
            self._state = replace(self._state, record=record)

    def take(self, rows: ArrayLike) -> Any:
        """Return some rows of the pool, to show to whoever labels them.

        Parameters
        ----------
        rows : int or array-like of int
            Positions in ``X``.

        Returns
        -------
        rows
            In the pool's own kind of container. A Dask collection gives the kind of its
            partitions, and an array on disk gives a NumPy array.
        """
        pool, positions = self._work.pool, self._work.positions(rows)
        return (pool.stored if isinstance(pool, LocalPool) else pool.take)(positions)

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
        with self._snapshot() as (work, state):
            if not (query := work.query(state, 1, progress=progress)).size:
                return np.full(work.pool.n_rows, np.nan)
            strategy = (
                RandomSampling() if is_drawing(work, state, None) else work.strategy
            )
            return strategy._scores(work.round(state), query)

    def explain(self, rows: ArrayLike | None = None) -> Any:
        """Say why the model answers as it does for some rows of the pool.

        It serves Auto's model under any strategy, and ``ACMS``.

        Parameters
        ----------
        rows : array-like of int, optional
            Positions in ``X``; by default, all.

        Returns
        -------
        explanation
            For Auto's model, each row's nearest labelled ``neighbors``, and as
            ``reasons`` the words or columns that moved its answer most. Under ``ACMS``,
            its confidence and measures.
        """
        with self._snapshot() as (work, state):
            at = None if rows is None else work.positions(rows)
            return explanation(work, state, at)

    @property
    def model(self) -> Any:
        """The estimator fitted on all labels so far.

        It has learnt from any hints, but needs none on new rows. While only one class
        is known, it may be a constant stand-in.
        """
        with self._snapshot() as (work, state):
            return work.round(state).fitted()

    def predict_proba(self, X: Any = None) -> Floats:
        """Return the model's class probabilities.

        Parameters
        ----------
        X : rows like the pool's, optional
            By default the pool itself, whose hints then help.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns follow ``model.classes_``, or the sorted ``classes`` if those
            were given. With tags, there is a column for each tag.
        """
        with self._snapshot() as (work, state):
            return probabilities(work.round(state), X)

    def predict(self, X: Any = None) -> Any:
        """Return the model's labels.

        Parameters
        ----------
        X : rows like the pool's, optional
            By default the pool itself, whose hints then help.

        Returns
        -------
        ndarray of shape (n_rows,)
            Tags come in the form in which they were taught.
        """
        with self._snapshot() as (work, state):
            return predictions(work.round(state), X)

    @property
    def labeled_rows(self) -> Positions:
        """The labelled positions, in the order taught."""
        return self._state.training.rows.copy()

    @property
    def labels(self) -> Any:
        """The labels of ``labeled_rows``: classes, floats, or tags as they came.

        Where several people have answered a row, its label is their consensus.
        """
        state = self._state
        return state.task.present(state.training.labels)

    @property
    def skipped_rows(self) -> Positions:
        """The skipped positions, sorted."""
        return self._state.record.skipped.copy()

    @property
    def columns(self) -> dict[Any, str]:
        """The kind of each of the pool's columns, as fastal's own models read it."""
        return dict(self._work.schema.kinds)

    @property
    def strategy(self) -> Strategy:
        """A copy of the strategy. Assign another to change it and keep the labels."""
        strategy: Strategy = clone(self._work.strategy)
        return strategy

    @strategy.setter
    def strategy(self, strategy: Strategy) -> None:
        with self._snapshot() as (work, state):
            self._work = work.using(strategy, work.estimator, state.task)

    def grow(self, X: Any) -> None:
        """Add rows to the pool, keeping the labels and skips.

        The next batch is the one that a learner made on ``X`` would give. Caches, such
        as the neighbours of ``ACMS``, are extended rather than rebuilt.

        Parameters
        ----------
        X : pool
            The old pool with the new rows after it, in any container. Anything else is
            refused, and the learner stays as it was.

        Examples
        --------
        >>> import fastal
        >>> from sklearn.datasets import load_breast_cancer
        >>> X, y = load_breast_cancer(return_X_y=True)
        >>> learner = fastal.ActiveLearner(X[:400], random_state=0)
        >>> learner.teach(range(50), y[:50])
        >>> learner.grow(X)
        >>> learner.scores().shape
        (569,)
        """
        with self._snapshot() as (work, state):
            longer = work.grown(X, state)
            with self._lock:
                state = self._state.grown(work.pool.n_rows, longer.pool.n_rows)
                self._work, self._state = longer, state
            longer.fingerprint.complete(state.taken())

    def audit(self, size: int, *, exclude: ArrayLike | None = None) -> Positions:
        """Return a random sample of rows, whose labels will measure the model.

        Label them all and ``teach`` them as usual. They are kept out of every fit and
        of ``labeled_rows``, and no query offers them. Each call draws further rows, and
        ``estimate`` uses those of all calls. Once there is a model, rows that it doubts
        are drawn more often, and ``estimate`` corrects for that.

        Parameters
        ----------
        size : int
            How many rows. Fewer come back only if fewer are left.
        exclude : array-like of int, optional
            Positions to leave out, such as a batch that is being labelled.

        Returns
        -------
        ndarray of int64
            Distinct positions in ``X``, in the order drawn.
        """
        size = check_count(size, "size")
        rows = self._audit(size, exclude, is_even=False)
        return without(rows, self._skip_unreadable(rows))

    def estimate(
        self, metric: str, *, positive: Any = None, confidence: float = 0.95
    ) -> Estimate:
        """Estimate how the present model does on the whole pool, from the audit.

        The figure is the one that labelling every row would give. Rows that the model
        was fitted on are among them, and skipped rows are not. The interval allows for
        any label at an audit row that was skipped or passed over.

        Parameters
        ----------
        metric : str
            For classes: "accuracy", "brier", or of the ``positive`` class "precision",
            "recall", "f1", "auc" or "prevalence". Tags have the same, and
            their accuracy asks for all of a row's tags. For regression: "mae", "rmse".
        positive : label or tag, optional
            By default a search's ``target``, or else 1 or True, or else the rarer of
            two classes. The result names it.
        confidence : float, default=0.95
            How often the interval should hold the true value.

        Returns
        -------
        estimate
            With ``value``, ``low`` and ``high``; the counts of audit rows
            ``n_audited``, ``n_pending`` and ``n_skipped``; and the audit's ``rows``,
            ``labels`` and ``pending`` rows.

        Examples
        --------
        >>> import fastal
        >>> from sklearn.datasets import load_breast_cancer
        >>> X, y = load_breast_cancer(return_X_y=True)
        >>> learner = fastal.ActiveLearner(X, random_state=0)
        >>> learner.run(lambda rows: y[rows], budget=60, batch_size=20)
        'budget'
        >>> rows = learner.audit(100)
        >>> learner.teach(rows, y[rows])
        >>> accuracy = learner.estimate("accuracy")
        >>> bool(accuracy.low <= (learner.predict(X) == y).mean() <= accuracy.high)
        True
        """
        with self._snapshot() as (work, state):
            question = question_of(work, state, metric, positive, confidence)
            found = answer(question, work, work.round(state))
            return replace(found, disagreement=disagreement(state))

    def learning_curve(
        self,
        metric: str,
        *,
        positive: Any = None,
        confidence: float = 0.95,
        n_labels: ArrayLike | None = None,
    ) -> LearningCurve:
        """Estimate how the model did with fewer labels, to see if more still help.

        Each point fits the model on the first so many labels, and takes one scan.

        Parameters
        ----------
        metric, positive, confidence
            As for ``estimate``.
        n_labels : array-like of int, optional
            The label counts. By default up to eight, of which the last is the present.

        Returns
        -------
        curve
            With the arrays ``n_labels``, ``value``, ``low`` and ``high``, and
            ``plot(ax=None)``.
        """
        with self._snapshot() as (work, state):
            question = question_of(work, state, metric, positive, confidence)
            return curve(question, work, work.round(state), n_labels)

    def recall_bound(self, confidence: float = 0.95) -> float:
        """Return a share of the targets that has, with this confidence, been found.

        It may be looked at after every batch: the chance that it is ever above the
        true recall is at most ``1 - confidence``. It assumes that the labels are right,
        but nothing about the model. It rises once ``RelevanceSampling`` has turned to
        random draws; until then it allows that every unread row is a target. Skipped
        rows are left out of the count.

        Parameters
        ----------
        confidence : float, default=0.95

        Returns
        -------
        float
            From 0 to 1.
        """
        confidence = check_share(confidence, "confidence")
        with self._lock:
            work, state = self._work, self._state
        if (search := search_of(work, state)) is None:
            raise TypeError(
                "Recall is the share of one class or tag that has been found, so it "
                "needs the strategy RelevanceSampling(target), and labels that are not "
                f"amounts. This is {work.strategy!r}, in {state.task.name}."
            )
        return state.recall_bound(search.target, work.pool.n_rows, confidence)

    def all_labels(self, *, progress: bool | None = None) -> AllLabels:
        """Return a label for every row: a person's if there is one, else the model's.

        It works under any strategy, but only ``LabelAll`` proves a bound. A goal that
        it has proved stays proved under another strategy.

        Parameters
        ----------
        progress : bool or None, default=None
            Show a bar if the pool has to be scanned; with None, only in a terminal.

        Returns
        -------
        result
            With ``labels``, ``by_model`` and ``confidence`` for each row, and the
            pool's ``error_bound``, which is None until something is proved.
        """
        with self._snapshot() as (work, state):
            result = Labeling(work, state, progress).rows(0, work.pool.n_rows)
            if state.task.has_tags:
                return replace(result, labels=state.task.present(result.labels))
            return result

    def labels_needed(self) -> Forecast:
        """Forecast how many more labels the goal will take. It is no proof.

        The goal is that of ``LabelAll``, or the ``recall`` of ``RelevanceSampling``.
        A search is forecast at 95% confidence. Its first ``teach`` counts as targets
        found, but says nothing of the rate at which they come.

        Returns
        -------
        forecast
            With ``value``, ``low`` and ``high``, which are 0 once the goal is proved.
        """
        with self._snapshot() as (work, state):
            if (goal := work.strategy._goal()) is not None:
                return forecast_of(work, state, goal)
            return search_forecast(work, state)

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
        by: str | None = None,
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
            Stop once ``patience`` steps in a row have each moved the predicted
            probabilities by at most this, as the mean total variation distance on a
            fixed sample of 2,000 rows. A step lasts until the labels have grown by a
            fifth, and by at least 10.
        patience : int, default=3
            See ``tol``.
        recall : float, optional
            Under ``RelevanceSampling``, stop once ``recall_bound`` reaches this share.
            By default it is the strategy's own ``recall``, if that is set.
        confidence : float, default=0.95
            The confidence of that bound.
        save_to : path, optional
            Call ``save`` with it, before the first batch and after each.
        progress : bool or None, default=None
            Show a bar; with None, only in a terminal or a notebook.
        by : str, optional
            The oracle's name, as for ``query`` and ``teach``.

        Returns
        -------
        {"budget", "exhausted", "settled", "recall", "proved"}
            Why it stopped: the budget is spent, no candidate is left, predictions
            have settled, or the recall or the goal of ``LabelAll`` is proved.
        """
        # Resolved now, since the oracle may change the working directory.
        path = None if save_to is None else Path(save_to).resolve()
        by, confidence = check_labeler(by), check_share(confidence, "confidence")
        if recall is None and (search := search_of(self._work, self._state)):
            recall = search.recall
        goal = None if recall is None else check_share(recall, "recall", one=True)
        settling = Settling(tol, patience)

        def has_settled() -> bool:
            with self._snapshot() as (work, state):
                return settling.has_settled(work.round(state))

        def proved() -> StopReason | None:
            if goal is not None:
                return "recall" if self.recall_bound(confidence) >= goal else None
            return "proved" if is_proved(self._work, self._state) else None

        # Only a proof's rare scans of a large pool are worth a bar of their own.
        is_long = self._work.strategy._goal() and self._work.pool.n_rows >= 10**6
        loop = Loop(
            partial(
                self._query, progress=progress if is_long else False, by=by, recall=goal
            ),
            lambda rows: self._work.fingerprint.expecting(rows),
            partial(self._record, origin=ORACLE, by=by),
            lambda: None if path is None else self.save(path),
            proved,
            lambda: tol is not None and has_settled(),
        )
        return loop.run(oracle, budget, batch_size, progress)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the answers, skips, strategy and seed to a JSON file, atomically.

        It does not read the pool, so it works even if the pool's file has gone. A file
        that is replaced keeps its permissions and group, and a read-only one is
        refused.

        Parameters
        ----------
        path : path
            If the save fails or is killed, a file that is already there stays whole.
            Skips that another learner has saved there are taken over.
        overwrite : bool, default=False
            Replace the file whatever it holds.

        Raises
        ------
        FileExistsError
            If the file holds labels that this learner lacks, or is not a saved run.
        """
        _atomic.check_target(target := Path(path).resolve())
        with self._saving, _atomic.locked(target):
            if not overwrite:
                self.skip(
                    self._files.news(target, self._describe, self._work.fingerprint)
                )
            try:
                self._work.fingerprint.catch_up()
            finally:
                with self._lock:
                    work, stored = self._work, self._describe()
                    rows = self._state.taken()
                summary = work.fingerprint.summary(rows)
                self._files.write(target, stored, work.pool.shape, summary)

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
        task: str | None = None,
        classes: ArrayLike | Mapping[Any, str | None] | None = None,
        embedder: Embedder | None = None,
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
        task, classes : optional
            Used in place of the saved ones, as when a label has been refused because
            it could be meant in two ways. The saved labels must suit them.
        embedder : Embedder, optional
            Needed if the saved one was a function, or its folder has moved. Any other
            model than the one that made the run's vectors is refused.

        Returns
        -------
        ActiveLearner
        """
        saved = SavedRun(path)
        stored = saved.state | {
            "strategy": saved.rebuild("strategy") if strategy is None else strategy,
            "estimator": saved.rebuild("estimator") if estimator is None else estimator,
            "embedder": saved.rebuild("embedder") if embedder is None else embedder,
        }
        with saved.reading():
            arguments = arguments_in(stored)
        given = {"task": task, "classes": described(classes, stored)}
        arguments |= {name: value for name, value in given.items() if value is not None}
        check_embedded_by(stored)
        learner = cls(X, n_jobs=n_jobs, **arguments)
        if task is not None or classes is not None:
            learner._state.task.restore(stored)  # A misfit is not the file's fault.
            stored["task_is_guessed"] = False
        pool, fingerprint = learner._work.pool, learner._work.fingerprint
        if check_pool:
            saved.check_pool(pool, fingerprint, appended)
        saved.check_room(pool)
        with saved.reading():
            learner._restore(stored)
        fingerprint.complete(learner._state.taken())
        learner._files.note(saved)
        return learner

    def __repr__(self) -> str:
        work, labels = self._work, self._state.training
        ties = f", {len(labels.disputed):,} disputed" if len(labels.disputed) else ""
        return (
            f"<ActiveLearner: {work.strategy!r}, {len(labels.rows):,} of "
            f"{work.pool.n_rows:,} rows labelled{ties}>"
        )

    def __getstate__(self) -> State:
        with self._lock:
            work, stored = self._work, self._describe()
        # A frame as it was given, without any columns that were added since.
        X = work.X if work.pool.names is None else work.pool.whole()
        return stored | {"X": X, "n_jobs": work.n_jobs}

    def __setstate__(self, state: State) -> None:
        check_embedded_by(state := upgraded_run(state))
        ActiveLearner.__init__(
            self, state["X"], n_jobs=state["n_jobs"], **arguments_in(state)
        )
        self._restore(state)
        self._work.fingerprint.note(self._state.taken(), now=self._work.pool.is_local)

    @contextmanager
    def _snapshot(self) -> Iterator[tuple[Workspace, RunState]]:
        """Yield what a fit or a scan works on. Only such a holder may draw rows."""
        with self._working:
            yield self._work, self._state

    def _adopt(self, state: RunState) -> None:
        """Take a state whose classes are meant, whatever they look like."""
        meant = state.task.known_classes(
            state.record.answers.labels, self._work.model_classes
        )
        self._checks = state.task.label_checks(meant, self._is_task_declared)
        if self._checks and (search := search_of(self._work, state)):
            self._checks.expect(search.target)
        self._state = state

    def _record(
        self, rows: Positions | None, labels: Any, origin: Origin, by: str | None = None
    ) -> None:
        """The one way in for labels. With no ``rows``, there is an entry for each."""
        pool = self._work.pool
        labels = labels if origin.is_paired else aligned(pool, rows, labels)
        with self._lock:
            parts = rows, labels, by, origin, self._checks, pool.n_rows
            self._state, taken = with_labels(self._state, *parts)
        self._work.fingerprint.note(taken)

    def _query(
        self,
        size: int,
        exclude: Any = None,
        progress: bool | None = False,
        by: str | None = None,
        recall: float | None = None,
        out: Positions = NO_ROWS,
    ) -> Positions:
        while True:
            rows = self._batch(size, exclude, progress, by, recall, out)
            if "image" not in self._work.embedded_by:
                return rows
            # A row that is up for another opinion would come back, skipped or not.
            new = without(rows, self._state.taken())
            if not len(self._skip_unreadable(new)):
                return rows

    def _batch(
        self,
        size: int,
        exclude: Any,
        progress: bool | None,
        by: str | None,
        recall: float | None,
        out: Positions,
    ) -> Positions:
        with self._snapshot() as (work, state):
            excluded = work.excluded(exclude)
            again = rows_to_ask_again(work, state, by, size, excluded)
            query = work.query(state, size - len(again), excluded, progress)
            if not query.size:
                return again
            self._warn_of_dropped_fit(work.strategy, state)
            rows, drawn = next_batch(work, state, replace(query, out=out), recall)
            with self._lock:
                if drawn is not state:
                    self._state = self._state.with_draws_of(drawn)
            return np.concatenate([again, rows])

    def _audit(self, size: int, exclude: Any, *, is_even: bool) -> Positions:
        with self._snapshot() as (work, state):
            if not (query := work.query(state, size, work.excluded(exclude))).size:
                return NO_ROWS.copy()
            rows, weights = next_audit(work, state, query, is_even)
            work.fingerprint.note(rows, now=work.pool.is_local)
            audit = state.audit.extended(rows, weights)
            with self._lock:
                self._state = replace(self._state, audit=audit)
            return rows

    def _skip_unreadable(self, rows: Positions) -> Positions:
        """Skip rows whose images cannot be read, if there are any among these."""
        if len(bad := self._work.unreadable(rows, self._state)):
            self.skip(bad)
        return bad

    def _warn_of_dropped_fit(self, strategy: Strategy, state: RunState) -> None:
        asks = strategy._needs() & (Need.MODEL | Need.RESAMPLES)
        if self._drops_a_fit and asks and not len(state.training.rows):
            self._drops_a_fit = False
            warn(
                "The estimator is fitted, but the learner works on an unfitted clone, "
                "and has no labels yet to fit it on. To choose rows with the model as "
                "it is, pass sklearn.frozen.FrozenEstimator(model)."
            )

    def _describe(self) -> State:
        with self._lock:
            return describe(self._work, self._state, self._is_task_declared)

    def _restore(self, stored: State) -> None:
        self._files.note_start(stored)
        self._is_task_declared = not stored.get("task_is_guessed")
        self._adopt(RunState.restored(stored, self._state.task, self._work.pool.n_rows))
