"""Aggregated Confidence Measure Selection."""

from collections.abc import Collection, Set
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from fastal._data import Pool
from fastal._labels import Task
from fastal._models import transformers_of
from fastal._neighbors import (
    MEASURES,
    WINDOW,
    Confidence,
    Explanation,
    NeighborVote,
    Settings,
    spread_batch,
)
from fastal._positions import NO_ROWS
from fastal._selection import Query, best_in_range, best_rows
from fastal._strategies._base import Need, Strategy
from fastal._strategies._coreset import CoreSet
from fastal._strategies._round import Round
from fastal._validation import Floats, Positions, check_count, check_number

_MAX_DENSITY = 10**6  # far above it, all ranks would round to the same score


class ACMS(Strategy):
    """Choose the rows whose nearest-neighbour vote is least confident.

    Three measures say how confident a vote is. Each looks at k neighbours, which are
    "like" if they have the predicted class and "unlike" if not. A k and a threshold are
    chosen for each measure and class, by predicting each labelled row from the others.
    Rows with no measure above its threshold come first, and score between 1 and 2.
    Confident rows score between 0 and 1. Neighbours are cached, so a new label costs
    about one pass over the pool.

    A batch is drawn from the first five times as many rows of the ranking. It passes
    over those that an earlier pick is likely to settle.

    If the learner's estimator is a Pipeline, similarities are measured after its
    transformers, which are fitted once on the whole pool without labels. Its classifier
    plays no part in choosing.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of voters.
    max_k : int, default=15
        The most neighbours that a measure may look at.
    metric : {"cosine", "euclidean"}, default="cosine"
        Similarity is the cosine, negative values counting as 0 in votes and ratios, or
        ``1 / (1 + distance)``. Under cosine, all-zero rows are offered last.
    measures : str or collection of str, default=all three
        Any of ``"avg_nun_index"``, the mean rank of the k nearest unlike neighbours;
        ``"sim_ratio"``, the similarity of the k nearest like ones over that of the k
        nearest unlike ones; and ``"sim_ratio_k"``, that ratio within the k nearest.
    n_initial : int, default=10
        Choose as ``CoreSet`` does until this many rows, and two classes, are labelled.
    density : float, default=0.0
        Favour rows in crowded regions: this times a row's standardised density is taken
        off its rank. Density is the mean similarity to the 10 nearest of a fixed sample
        of 1,000 rows.
    max_memory : int, optional
        The most bytes that the cache may take; by default, the machine's memory. One
        that needs more raises MemoryError, which gives the size. On a Dask cluster it
        bounds all the workers' caches together, and has no default.
    spread : bool, default=True
        With False, a batch is the top of the ranking, as in the paper. Its rows then
        tend to come from the same few regions. A batch of one is the same either way.

    Notes
    -----
    ``ActiveLearner.explain`` gives each row's vote and measures. "Confident" means that
    no labelled row with so high a value was misclassified, which says little while
    labels are few. For a document that shares no word with any labelled one,
    ``avg_nun_index`` reflects only the order of teaching, so shuffle labels that you
    already have before you teach them.

    With five voters, the cache takes ``10 * max_k + 51`` bytes a row for float32 and
    float16, and ``18 * max_k + 63`` for other dense types. ``density`` adds 8, and from
    65,536 labels on, ranks take another ``2 * max_k + 10``. ``NeighborCache`` has the
    cost of sparse rows, the time and the limits.

    On Dask, each partition stays on its worker with its cache until the learner is
    gone. With no ``Client``, they all stay in this process. Teaching a row loads its
    partition again, so ``persist()`` a pool that is slow to read.

    The paper has two classes, and leaves these points open:

    - Of equally near neighbours, the one taught first is nearer. A tied vote goes to
      the class with the nearest neighbour. A missing neighbour has similarity 0, and
      the rank after the last labelled row. Ratios add 0.0001 to their divisor, and
      ``sim_ratio`` adds it to both sides.
    - A class's threshold is the highest value among the wrong predictions of that
      class. If none is wrong, it is just under the lowest among the right ones. It is
      infinite if the class is never predicted, or is the only one known.
    - Each k up to ``max_k`` that is below the number of labels is tried. The one with
      the most right predictions above its threshold is kept, and the largest on a tie.
    - Rows that are not confident are ranked by their lowest measure, and confident ones
      by the highest that is above its threshold. Measures are compared as ``log(value +
      0.0001)``, standardised over the unlabelled rows. The seed orders equal ranks.
    - Pick n of a spread batch is among the ranking's first 5n rows. It is the one that
      most shortens their distances to their last voter or to an earlier pick. After
      every 64 picks, the rows passed over so far are dropped.

    References
    ----------
    R. Hu, S. J. Delany and B. Mac Namee, "Sampling with Confidence: Using k-NN
    Confidence Measures in Active Learning", UKDS Workshop at ICCBR 2009.

    Examples
    --------
    >>> import fastal
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> learner = fastal.ActiveLearner(X, fastal.ACMS(), random_state=0)
    >>> learner.run(lambda rows: y[rows], budget=150)
    'budget'
    >>> print((learner.explain().predicted == y).mean() > 0.9)
    True
    """

    spread = True  # for pickles from before the parameter

    def __init__(
        self,
        n_neighbors: int = 5,
        max_k: int = 15,
        metric: str = "cosine",
        measures: str | Collection[str] = MEASURES,
        n_initial: int = 10,
        density: float = 0.0,
        max_memory: int | None = None,
        *,
        spread: bool = True,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.max_k = max_k
        self.metric = metric
        self.measures = measures
        self.n_initial = n_initial
        self.density = density
        self.max_memory = max_memory
        self.spread = spread

    def _needs(self) -> Need:
        labels = Need.LABELS | Need.CLASSES | Need.ONE_LABEL
        return Need.DISTANCES | Need.EVERY_ROW | labels

    def _check(self, pool: Pool, estimator: Any) -> None:
        self._start()._check(pool, estimator)
        check_count(self.n_neighbors, "n_neighbors", minimum=1)
        check_count(self.max_k, "max_k", minimum=1)
        check_count(self.n_initial, "n_initial")
        if check_number(self.density, "density") > _MAX_DENSITY:
            raise ValueError(
                f"density must be at most {_MAX_DENSITY:,}, got {self.density!r}."
            )
        if not isinstance(self.spread, bool | np.bool_):
            raise TypeError(f"spread must be True or False, got {self.spread!r}.")
        # What transformers make of the pool is not known until the first query.
        is_known = pool.is_local and not transformers_of(estimator)
        layout = self._settings(pool.n_rows).layout
        layout.check_unread(pool.whole() if is_known else None)

    def _default_model(self, task: Task) -> Any:
        return NeighborVote(self.n_neighbors, metric=self.metric)

    def _select(self, state: Round, query: Query) -> Positions:
        if self._is_starting(state):
            return self._start()._select(state, query)
        n_threads = query.n_threads
        self._start()._traversal(state).release(n_threads)
        cache = self._confidence(state)
        is_spread = self.spread and query.size > 1
        length = WINDOW * query.size if is_spread else query.size
        choose = partial(best_in_range, replace(query, size=length, blocked=NO_ROWS))
        rows = best_rows(cache.search(choose, query.blocked, n_threads), length)
        if not is_spread:
            return rows
        shortlist = cache.parts.take(rows, n_threads)
        voters = self._settings(state.pool.n_rows).voters
        return rows[
            spread_batch(shortlist, cache.labeled, voters, query.size, n_threads)
        ]

    def _scores(self, state: Round, query: Query) -> Floats:
        if self._is_starting(state):
            return self._start()._scores(state, query)
        scores = self._confidence(state).scores(state.n_threads)
        scores[query.blocked] = np.nan
        return scores

    def _explain(
        self, state: Round, query: Query, rows: Positions | None
    ) -> Explanation:
        if not len(state.rows):
            raise NotFittedError(
                "There is nothing to explain: teach some labels first."
            )
        if rows is None:
            rows = np.arange(state.pool.n_rows)
        return self._confidence(state).explain(rows, query.n_threads)

    def _start(self) -> CoreSet:
        return CoreSet(self.metric)

    def _is_starting(self, state: Round) -> bool:
        # A cache that cannot fit is refused before any label is paid for.
        self._cache(state)
        return len(state.rows) < self.n_initial or len(state.classes) < 2

    def _confidence(self, state: Round) -> Confidence:
        cache = self._cache(state)
        cache.update(state.rows, state.labels, state.n_threads)
        return cache

    def _cache(self, state: Round) -> Confidence:
        def start() -> Confidence:
            settings = self._settings(state.pool.n_rows)
            if state.transformers:
                settings.layout.check_unread(state.features())
            traversal = self._start()._traversal(state, settings.layout)
            return Confidence(traversal.parts, settings)

        return state.per_pool(Confidence, start)

    def _settings(self, n_rows: int) -> Settings:
        voters, max_k = min(int(self.n_neighbors), n_rows), min(int(self.max_k), n_rows)
        density = float(self.density)
        return Settings(voters, max_k, self._measures(), density, self.max_memory)

    def _measures(self) -> list[int]:
        """Return the numbers of the measures in use, in the paper's order."""
        given: Any = self.measures
        names = np.ravel(list(given) if isinstance(given, Set) else given).tolist()
        if not names or any(name not in MEASURES for name in names):
            raise ValueError(
                f"measures must be one or more of {MEASURES}, got {self.measures!r}."
            )
        return [number for number, name in enumerate(MEASURES) if name in names]
