"""Replay the labelling of data whose labels are known."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.parallel import Parallel, delayed

from fastal._data import Pool, as_pool
from fastal._data._labels import check_labels
from fastal._evaluation._metrics import Split, check_metrics
from fastal._evaluation._repeat import Protocol
from fastal._evaluation._result import Simulation
from fastal._models import check_estimator, is_frozen, transformers_of
from fastal._neighbors import check_features
from fastal._parallel import spans, thread_count
from fastal._progress import progress_bar
from fastal._round import Classification
from fastal._strategies import BootstrapLV, CoreSet, RandomSampling, Strategy
from fastal._validation import (
    Positions,
    RandomStateLike,
    check_choice,
    check_count,
    check_number,
    resolve_seed,
)

_STARTS = {"random": RandomSampling, "furthest_first": CoreSet}
_CHECKED_ROWS = 1 << 14


def simulate(
    X: Any,
    y: ArrayLike,
    strategies: Mapping[str, Strategy],
    *,
    estimator: Any = None,
    n_phases: int = 20,
    batch_size: int | None = None,
    n_initial: int | None = None,
    start: str | Strategy = "random",
    test_size: float = 0.25,
    max_rows: int | None = None,
    n_repeats: int = 10,
    metrics: str | Sequence[str] | None = None,
    random_state: RandomStateLike = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Simulation:
    """Compare strategies on labelled data, by hiding labels until they are asked for.

    Each repeat shuffles the rows into a test set and a pool. Every strategy gets that
    split and the same first labels, and its model is measured after each batch.

    Parameters
    ----------
    X : array, sparse matrix, data frame, list of documents or Dask collection
        As for ``ActiveLearner``. A repeat's rows are copied into memory.
    y : array-like of shape (n_rows,)
        Every row's label.
    strategies : dict
        From names to strategies.
    estimator : classifier, optional
        The model of every strategy. The default is ``PETClassifier()`` or, with
        ``ACMS`` among the strategies, its nearest-neighbour vote. If several vote
        differently, each keeps its own, and other strategies get the first one's.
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
    metrics : str or sequence of str, optional
        Any of those under Notes. By default the first five or, with no test set, the
        last. AUC is then left out, with a warning, if a test set has one class.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the splits and the learners.
    n_jobs : int, default=-1
        Repeats to run at once, through joblib. The result does not depend on it.
    progress : bool or None, default=None
        Show a bar; with None, only in a terminal or a notebook.

    Returns
    -------
    result
        Has ``n_labels``; ``curves[name][metric]``, with a row for each repeat;
        ``savings(name, baseline, metric)``; ``table(baseline, metric)``; and
        ``plot(metric, ax=None)``.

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
    labels = _check_y(y, pool.n_rows)
    strategies = _check_strategies(strategies)
    if not isinstance(start, Strategy):
        start = _STARTS[check_choice(start, "start, if not a strategy,", _STARTS)]()
    n_rows = pool.n_rows
    if max_rows is not None:
        n_rows = min(n_rows, check_count(max_rows, "max_rows", minimum=1))
    n_test = _count_test_rows(test_size, n_rows)
    protocol = Protocol(
        strategies,
        start,
        _estimators(estimator, strategies, pool),
        check_metrics(metrics, n_test > 0),
        *_schedule(n_rows - n_test, n_initial, batch_size, n_phases),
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
        others = tuple(name for name in protocol.metrics if name != "auc")
        protocol = replace(protocol, metrics=others)
    splits = _splits(pool, labels, orders, n_test)

    repeats = []
    with progress_bar(progress, n_repeats, "repeat") as advance:
        tasks = map(delayed(protocol.run), splits, rngs)
        for repeat in Parallel(n_workers, return_as="generator")(tasks):
            repeats.append(repeat)
            advance(1)
    curves = {
        name: dict(zip(protocol.metrics, measures, strict=True))
        for name, measures in zip(strategies, np.stack(repeats, axis=2), strict=True)
    }
    steps = np.arange(protocol.n_phases + 1, dtype=np.int64)
    return Simulation(protocol.n_initial + protocol.batch_size * steps, curves)


def _check_learners(protocol: Protocol, pool: Pool, orders: list[Positions]) -> None:
    """Check what can be checked before any fit."""
    row = pool.take(orders[0][:1])
    protocol.starter(row, 0)
    for name in protocol.strategies:
        protocol.learner(row, name, 0)
    if any(map(transformers_of, protocol.estimators.values())):
        return
    # Inside a repeat, an error would name a row by its place in the shuffle.
    strategies = protocol.start, *protocol.strategies.values()
    for metric in sorted({s.metric for s in strategies if hasattr(s, "metric")}):
        used = np.unique(orders)
        for span in spans(len(used), _CHECKED_ROWS):
            check_features(pool.take(used[span]), metric, rows=used[span])


def _splits(
    pool: Pool, labels: NDArray[Any], orders: list[Positions], n_test: int
) -> Iterator[Split]:
    """Copy each split when it is due."""
    classes = np.unique(labels)

    def split(order: Positions) -> Split:
        test, rest = order[:n_test], order[n_test:]
        X_test = pool.take(test) if n_test else None
        return Split(pool.take(rest), labels[rest], X_test, labels[test], classes)

    return map(split, orders)


def _check_y(y: ArrayLike, n_rows: int) -> NDArray[Any]:
    labels = check_labels(y, "y")
    if len(labels) != n_rows:
        raise ValueError(
            f"X and y differ in length: {n_rows} rows and {len(labels)} labels."
        )
    if not n_rows or (labels == labels[0]).all():
        raise ValueError("y must hold at least two classes.")
    return labels


def _check_strategies(strategies: Any) -> dict[str, Strategy]:
    if not isinstance(strategies, Mapping):
        raise TypeError(
            "strategies must map names to strategies, as in "
            f'{{"lv": BootstrapLV(), "random": RandomSampling()}}, got {strategies!r}.'
        )
    if not strategies:
        raise ValueError("strategies is empty.")
    for name, strategy in strategies.items():
        if not isinstance(name, str):
            raise TypeError(f"The names in strategies must be strings, got {name!r}.")
        if not isinstance(strategy, Strategy):
            raise TypeError(
                f"strategies[{name!r}] must be an instance of a fastal strategy, such "
                f"as BootstrapLV(), got {strategy!r}."
            )
    return dict(strategies)


def _estimators(
    estimator: Any, strategies: dict[str, Strategy], pool: Pool
) -> dict[str, Any]:
    """Share a model where possible, so that curves differ only by the rows chosen."""
    if estimator is None:
        task = Classification()
        plain = BootstrapLV()._admit(pool, None, task)  # the defaults need a table
        own = {name: s._default_model(task) for name, s in strategies.items()}
        votes = {repr(model): model for model in own.values() if model is not None}
        shared = next(iter(votes.values()), plain)
        return {name: votes.get(repr(model), shared) for name, model in own.items()}
    check_estimator(estimator)
    if is_frozen(estimator):
        raise TypeError("estimator is frozen, so no label would change it.")
    return dict.fromkeys(strategies, estimator)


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
