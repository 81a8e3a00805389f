"""Replay the labelling of data whose labels are known."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.parallel import Parallel, delayed

from fastal._data import Pool, as_pool
from fastal._evaluation._arms import (
    check_arms,
    check_learnable,
    default_models,
    has_auto,
)
from fastal._evaluation._choice import check_metrics
from fastal._evaluation._repeat import Protocol
from fastal._evaluation._result import Simulation
from fastal._features._names import check_descriptions
from fastal._labels import Task, aligned, as_task
from fastal._measure import Split
from fastal._models import transformers_of
from fastal._neighbors import check_features
from fastal._parallel import spans, thread_count
from fastal._progress import progress_bar
from fastal._strategies import CoreSet, RandomSampling, Strategy
from fastal._validation import (
    Positions,
    RandomStateLike,
    check_choice,
    check_count,
    check_number,
    resolve_seed,
)

_STARTS = {"random": RandomSampling, "furthest_first": CoreSet}
_CHECKED_ROWS, _SAMPLE = 1 << 14, 256


def simulate(
    X: Any,
    y: ArrayLike,
    strategies: Mapping[str, Any],
    *,
    estimator: Any = None,
    n_phases: int = 20,
    batch_size: int | None = None,
    n_initial: int | None = None,
    start: str | Strategy = "random",
    test_size: float = 0.25,
    max_rows: int | None = None,
    n_repeats: int = 10,
    metrics: Any = None,
    random_state: RandomStateLike = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
    task: str | None = None,
    descriptions: Mapping[Any, str] | None = None,
) -> Simulation:
    """Compare strategies on labelled data, by hiding labels until they are asked for.

    Each repeat shuffles the rows into a test set and a pool. Every strategy gets that
    split and the same first labels, and its model is measured after each batch.

    Parameters
    ----------
    X : array, sparse matrix, data frame, list of documents or Dask collection
        As for ``ActiveLearner``. A repeat's rows are copied into memory.
    y : array-like of shape (n_rows,)
        Every row's label: a class, a number, or tags as ``teach`` takes them.
    strategies : dict
        From names to arms. An arm is a strategy, or a pair ``(strategy, estimator)``.
    estimator : estimator, optional
        The model of every arm that names none. By default they all get the same one:
        Auto's beside ``Auto``; otherwise the vote of ``ACMS`` or a committee's tree, if
        one of them is among the arms; and otherwise Auto's. An arm with
        ``n_estimators="own"`` keeps its bag of trees, and several ``ACMS`` arms keep
        their own votes.
    n_phases : int, default=20
        The number of batches after the start.
    batch_size : int, optional
        By default, the largest that the pool allows.
    n_initial : int, optional
        The labels at the start; by default, one batch.
    start : {"random", "furthest_first"} or strategy, default="random"
        What picks those, such as ``TypicalSampling()`` or ``CoreSet("cosine")``.
    test_size : float or int, default=0.25
        The test set's share of the rows, or its number of rows. It may be 0.
    max_rows : int, optional
        Give each repeat its own random sample of at most this many rows.
    n_repeats : int, default=10
        The number of splits.
    metrics : name, function, sequence of those, or dict of functions, optional
        See Notes. For classes the default is the first five there or, with no test
        set, labelling accuracy. BMAE is then left out beside ``Auto``, or if arms name
        their own models, and AUC, with a warning, if a test set has one class. For
        numbers it is RMSE, and for tags, average precision, macro F1 and the Brier
        score.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the splits and the learners.
    n_jobs : int, default=-1
        Repeats to run at once, through joblib. The result does not depend on it.
    progress : bool or None, default=None
        Show a bar; with None, only in a terminal or a notebook.
    task : {"classification", "regression", "multilabel"}, optional
        As for ``ActiveLearner``.
    descriptions : dict, optional
        Words for each class or tag, which start an estimator that has an embedder.

    Returns
    -------
    result
        Has ``n_labels``; ``curves[name][metric]``, with a row for each repeat;
        ``label_ratio(name, baseline, metric)``; ``savings(name, baseline, metric)``;
        ``table(baseline, metric)``; and ``plot(metric, ax=None)``.

    Notes
    -----
    ``"bmae"``
        The mean absolute difference from the probabilities of a best estimator: 30
        copies of ``estimator`` (30 trees, for bagged PETs) bagged on the whole pool.
    ``"brier"``
        The mean squared error of the probabilities. Like BMAE, it is half the sum over
        the classes, which for two classes is the figure of either one.
    ``"auc"``
        The area under the ROC curve; with more classes, its one-against-rest mean.
    ``"log_loss"``, ``"accuracy"``
        As in scikit-learn.
    ``"labeling_accuracy"``
        The share of the pool that has the right label, taught or predicted.
    ``"average_precision"``
        That of the second of two classes. With more classes it is the one-against-rest
        mean, and with tags the micro average.
    ``"f1_macro"``, ``"mae"``, ``"rmse"``
        As in scikit-learn.
    ``"found"``
        The share of the pool's targets that have been labelled. The target is that of
        a ``RelevanceSampling`` arm, or else the rarest class or tag. In regression the
        targets are the highest hundredth of the pool, or with "min" the lowest.

    A function gets the test labels and the predictions, as in ``f(y_true, y_pred)``.
    If its second parameter's name has "prob" or "score" in it, it gets probabilities:
    of two classes, only the second's. Tags come as 0/1 matrices. Its curves go under
    its name. Higher is better if that name ends in "score", and lower if in "loss" or
    "error"; otherwise the better way is the one in which the curves move.

    Examples
    --------
    >>> import fastal
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> strategies = {"lv": fastal.BootstrapLV(), "random": fastal.RandomSampling()}
    >>> result = fastal.simulate(X, y, strategies, random_state=0, n_jobs=1)
    >>> result.curves["lv"]["auc"].shape
    (10, 21)
    >>> saved = result.savings("lv", "random", "bmae").mean_relative_saving
    >>> saved.low < saved.value < saved.high
    True
    """
    pool = as_pool(X)
    strategies, models = check_arms(strategies)
    kind = as_task(task, None, next(iter(models.values()), estimator))
    labels, classes, kind = _check_y(aligned(pool, None, y), pool.n_rows, kind)
    others = {name: s for name, s in strategies.items() if name not in models}
    if estimator is None:
        models |= default_models(others, kind)
    else:
        models |= dict.fromkeys(others, check_learnable(estimator))
    # BMAE holds each model to its own best estimator, so it cannot compare two. And
    # thirty fits of Auto's model on the whole pool would take longer than all the rest.
    with_bmae = len(others) == len(strategies) or len(strategies) == 1
    with_bmae &= estimator is not None or not has_auto(others)
    if not isinstance(start, Strategy):
        start = _STARTS[check_choice(start, "start, if not a strategy,", _STARTS)]()
    n_rows = pool.n_rows
    if max_rows is not None:
        n_rows = min(n_rows, check_count(max_rows, "max_rows", minimum=1))
    n_test = _count_test_rows(test_size, n_rows)
    measures = check_metrics(metrics, kind, n_test > 0, with_bmae)
    protocol = Protocol(
        strategies,
        start,
        {name: models[name] for name in strategies},
        measures,
        kind,
        classes if len(classes) else None,
        _target(strategies, labels, classes) if "found" in measures else None,
        *_schedule(n_rows - n_test, n_initial, batch_size, n_phases),
        check_descriptions(dict(descriptions or {})),
    )
    n_repeats = check_count(n_repeats, "n_repeats", minimum=1)
    n_workers = min(thread_count(n_jobs), n_repeats)
    rngs = np.random.default_rng(resolve_seed(random_state)).spawn(n_repeats)
    orders = [rng.choice(pool.n_rows, n_rows, replace=False) for rng in rngs]
    _check_learners(protocol, pool, orders)
    tested = (labels[order[:n_test]] for order in orders)
    if "auc" in protocol.metrics and any((y == y[0]).all() for y in tested):
        problem = f"AUC needs two classes, but a test set of {n_test} rows has one."
        if metrics is not None:
            raise ValueError(f'{problem} Raise test_size, or leave "auc" out.')
        warnings.warn(f"{problem} It is not measured.", stacklevel=2)
        del protocol.metrics["auc"]
    splits = _splits(pool, labels, classes, orders, n_test)

    repeats = []
    with progress_bar(progress, n_repeats, "repeat") as advance:
        tasks = map(delayed(protocol.run), splits, rngs)
        for repeat in Parallel(n_workers, return_as="generator")(tasks):
            repeats.append(repeat)
            advance(1)
    curves = {
        name: dict(zip(protocol.metrics, taken, strict=True))
        for name, taken in zip(strategies, np.stack(repeats, axis=2), strict=True)
    }
    steps = np.arange(protocol.n_phases + 1, dtype=np.int64)
    return Simulation(protocol.n_initial + protocol.batch_size * steps, curves)


def _check_learners(protocol: Protocol, pool: Pool, orders: list[Positions]) -> None:
    """Check what can be checked before any fit."""
    sample = pool.take(orders[0][:_SAMPLE])
    protocol.starter(sample, 0)
    for name in protocol.strategies:
        protocol.learner(sample, name, 0)
    if any(map(transformers_of, protocol.estimators.values())):
        return
    # Inside a repeat, an error would name a row by its place in the shuffle.
    strategies = protocol.start, *protocol.strategies.values()
    for metric in sorted({s.metric for s in strategies if hasattr(s, "metric")}):
        used = np.unique(orders)
        for span in spans(len(used), _CHECKED_ROWS):
            check_features(pool.take(used[span]), metric, rows=used[span])


def _splits(
    pool: Pool,
    labels: NDArray[Any],
    classes: NDArray[Any],
    orders: list[Positions],
    n_test: int,
) -> Iterator[Split]:
    """Copy each split when it is due."""

    def split(order: Positions) -> Split:
        test, rest = order[:n_test], order[n_test:]
        X_test = pool.take(test) if n_test else None
        return Split(pool.take(rest), labels[rest], X_test, labels[test], classes)

    return map(split, orders)


def _check_y(
    y: Any, n_rows: int, task: Task
) -> tuple[NDArray[Any], NDArray[Any], Task]:
    """Return every row's label, the classes and the task. Tags become a matrix."""
    labels, known, task = task.read(y, "y")
    if not known.all():
        raise ValueError(
            f"y has a missing value (None, NaN or NA) at index {known.argmin()}."
        )
    if len(labels) != n_rows:
        raise ValueError(
            f"X and y differ in length: {n_rows} rows and {len(labels)} labels."
        )
    if not task.can_fit(labels):
        kinds = "different labels" if task.is_numeric or task.has_tags else "classes"
        raise ValueError(f"y must hold at least two {kinds}.")
    return *task.table(labels), task


def _target(
    strategies: dict[str, Strategy], labels: NDArray[Any], classes: NDArray[Any]
) -> Any:
    """Return what the strategies search for, or else the rarest class or tag."""
    sought = {search.target for s in strategies.values() if (search := s._target())}
    allowed = classes.tolist() or ["max", "min"]
    if len(sought) > 1 or not sought <= set(allowed):
        raise ValueError(
            f'"found" needs one target among {allowed}, but the strategies search for '
            f"{sought}."
        )
    if sought or not len(classes):
        return next(iter(sought), "max")
    is_matrix = labels.ndim == 2
    counts = labels.sum(0) if is_matrix else np.unique(labels, return_counts=True)[1]
    return allowed[np.where(counts, counts, np.inf).argmin()]


def _count_test_rows(test_size: float, n_rows: int) -> int:
    size = check_number(test_size, "test_size")
    is_count = isinstance(test_size, int | np.integer)
    n_test = int(size) if is_count else max(round(size * n_rows), int(size > 0))
    if n_test >= n_rows:
        raise ValueError(
            f"test_size={test_size} leaves none of the {n_rows} rows for the pool. "
            "Give a share below 1, or a number of rows."
        )
    return n_test


def _schedule(
    n_pool: int, n_initial: int | None, batch_size: int | None, n_phases: int
) -> tuple[int, int, int]:
    n_phases = check_count(n_phases, "n_phases", minimum=1)
    if n_initial is not None:
        n_initial = check_count(n_initial, "n_initial", minimum=1)
    if batch_size is not None:
        batch_size = check_count(batch_size, "batch_size", minimum=1)
    elif n_initial is None:
        batch_size = max(1, n_pool // (n_phases + 1))
    else:
        batch_size = max(1, (n_pool - n_initial) // n_phases)
    n_initial = n_initial or batch_size
    if (total := n_initial + n_phases * batch_size) > n_pool:
        raise ValueError(
            f"A start of {n_initial} and {n_phases} phases of {batch_size} take "
            f"{total} labels, but the pool has {n_pool} rows. Lower n_phases, "
            "batch_size or n_initial."
        )
    return n_initial, batch_size, n_phases
