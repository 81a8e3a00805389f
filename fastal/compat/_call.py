"""One query from a caller that keeps the labels itself."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_random_state

from fastal._cached import cached_property
from fastal._data import LocalPool, local_pool, row_checksums
from fastal._data._wrap import check_same_width, stack
from fastal._labels import Consensus, Tags, as_task
from fastal._models import (
    as_model,
    is_fitted,
    is_frozen,
    is_regression,
    member_committee,
)
from fastal._parallel import thread_count
from fastal._selection import Query, Scorer, score_all, select
from fastal._strategies import (
    Auto,
    Need,
    PoolCache,
    Round,
    Strategy,
    admit,
)
from fastal._strategies._base import UNIFORM, RowwiseStrategy
from fastal._validation import Floats, Positions, RandomStateLike, resolve_seed

# Rows read to tell one set of candidates from another.
_PROBES = 8


@dataclass(frozen=True)
class Call:
    """Labelled rows and candidates, as a peer's protocol hands them over."""

    #: Holds the labelled rows, at ``rows``. ``labels`` are as the user gave them.
    known: LocalPool
    rows: Positions
    labels: Any
    #: Holds the candidates: ``known`` itself, or other rows.
    pool: LocalPool
    #: The sorted positions in ``pool`` that are not candidates.
    blocked: Positions
    seed: int
    n_jobs: int | None
    #: How many labels came at once at the start, if that is known.
    n_first: int = 0
    cache: PoolCache = field(default_factory=PoolCache)
    #: Seeds the variates in place of ``seed``, which still seeds the fits.
    draw_seed: int | None = None
    #: The task's name; by default, what the estimator and the labels show.
    task: str | None = None
    #: False for rows that only the model can read, which have no distances.
    has_space: bool = True

    @property
    def n_candidates(self) -> int:
        return self.pool.n_rows - len(self.blocked)

    def query(self, size: int = 1) -> Query:
        """Return the request for ``size`` candidates, numbered by the label count."""
        n_threads = thread_count(self.n_jobs)
        return Query(size, self._draw_seed, len(self.rows), self.blocked, n_threads)

    def state(self, strategy: Strategy, estimator: Any) -> Round:
        """Return the round that a strategy chooses from."""
        reads = _reads_labels(strategy, estimator)
        is_tags = holds_tags(self.labels) and (reads or uses_one_model(strategy))
        task = Tags() if is_tags else as_task(self.task, None, estimator)
        estimator = admit(strategy, self.known, estimator, task)
        # Labels that are never read may be anything, such as a regression's targets.
        labels: Any = np.zeros(len(self.rows), np.int64)
        if reads or is_tags:
            labels, known, task = task.read(self.labels, "y")
            if not known.all():
                raise ValueError(
                    "y has a missing value (None, NaN or NA) at index "
                    f"{known.argmin()}."
                )
        agreed = Consensus(self.rows, labels, self.n_first)
        state = Round(
            self.known, task, estimator, agreed, self.seed, self.n_jobs, self.cache
        )
        state.space = self.known if self.has_space else None
        return state

    def scorer(self, strategy: RowwiseStrategy, estimator: Any) -> Scorer:
        """Return a strategy's score; ``UNIFORM`` while it explores."""
        return strategy._source(self.state(strategy, estimator))[1]

    def select(self, scorer: Scorer, size: int, weights: Any = None) -> Positions:
        """Return the best candidates by their scores times any ``weights``."""
        return select(*self._source(scorer, weights), self.query(size))

    def scores(self, scorer: Scorer, weights: Any = None) -> Floats:
        """Return what ``select`` goes by, and NaN where there is no candidate."""
        return score_all(*self._source(scorer, weights), self.query())

    def choose(self, strategy: Strategy, estimator: Any, size: int) -> "Choice":
        """Return any strategy's batch, and a function that gives its rows' scores."""
        if isinstance(strategy, RowwiseStrategy):
            scorer = self.scorer(strategy, estimator)
            picks = self.select(scorer, size)
            return picks, lambda: self.scores_of(scorer, picks)
        call = self.joined()
        state, query = call.state(strategy, estimator), call.query(size)
        picks = strategy._select(state, query)
        if isinstance(inner := strategy._inner(), RowwiseStrategy):
            return picks, lambda: self.scores_of(inner._source(state)[1], picks)
        is_auto, n_rows = isinstance(inner, Auto), call.pool.n_rows

        def scores() -> Floats:
            # Auto's score of a row depends on no other, so no other is scored.
            blocked = complement(picks, n_rows) if is_auto else query.blocked
            return strategy._scores(state, replace(query, blocked=blocked))[picks]

        return picks, scores

    def scores_of(self, scorer: Scorer, rows: Positions) -> Floats:
        """Return a few rows' scores."""
        if scorer is UNIFORM:
            return np.ones(len(rows))
        return scorer(self.pool, rows)

    def joined(self) -> "Call":
        """Return the call with all rows in one pool; candidates keep their places."""
        if self.pool is self.known:
            return self
        pool = self.pool
        if len(self.rows):
            pool = local_pool(stack(pool.whole(), self.known.take(self.rows)))
        rows = np.arange(self.pool.n_rows, pool.n_rows, dtype=np.int64)
        return replace(
            self,
            known=pool,
            rows=rows,
            pool=pool,
            blocked=rows,
            draw_seed=self._draw_seed,
        )

    def __post_init__(self) -> None:
        shapes = self.known.shape, self.pool.shape
        if len(self.rows) and min(map(len, shapes)) > 1:
            check_same_width(*shapes)

    @cached_property
    def _draw_seed(self) -> int:
        if self.pool is self.known:
            return self.seed if self.draw_seed is None else self.draw_seed
        # Variates go by position. Candidates that come as rows of their own, such as
        # the chunks of a pool or a pool with rows deleted, must not share them.
        n_rows = self.pool.n_rows
        probes = np.linspace(0, n_rows - 1, min(n_rows, _PROBES), dtype=np.int64)
        words = row_checksums(self.pool.take(probes), len(probes)).tolist()
        text = repr((self.seed, n_rows, words))
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "little")

    def _source(self, scorer: Scorer, weights: Any) -> tuple[LocalPool, Scorer]:
        pool = self.pool
        if scorer is UNIFORM:
            pool = local_pool(np.broadcast_to(1.0, pool.n_rows))
        if weights is None:
            return pool, scorer

        def score(X: Any, rows: Positions | slice) -> Any:
            return scorer.score(X) * weights[rows]

        row_bytes = scorer.row_bytes + 32
        return pool, replace(scorer, score=score, row_bytes=row_bytes, positional=True)


Choice = tuple[Positions, Callable[[], Floats]]


def uses_one_model(strategy: Strategy) -> bool:
    """Say whether a strategy scores by a model that may be fitted already."""
    return Need.MODEL in strategy._needs()


def estimator_for(strategy: Strategy, model: Any) -> Any:
    """Return the caller's model, frozen if it is fitted and the strategy can use it."""
    if not uses_one_model(strategy):
        return model
    serves = len(getattr(model, "classes_", ())) > 1
    if is_regression(model) and is_fitted(model):
        # One with no spread of its own is refitted on resamples, which give one.
        is_rowwise = isinstance(strategy._inner(), RowwiseStrategy)
        serves = is_rowwise or member_committee(as_model(model)) is not None
    return FrozenEstimator(model) if serves else model


def holds_tags(labels: Any) -> bool:
    """Say whether labels are a matrix with a column for each tag."""
    shape = np.shape(labels)
    return len(shape) == 2 and shape[1] > 1


def seed_of(random_state: RandomStateLike) -> int:
    """Return a seed; None draws it from NumPy's global state, as the peers do."""
    return resolve_seed(
        check_random_state(None) if random_state is None else random_state
    )


def complement(rows: Positions, n_rows: int, also: Any = slice(0)) -> Positions:
    """Return the sorted positions that are not among ``rows``, or are in ``also``."""
    others = np.ones(n_rows, bool)
    others[rows], others[also] = False, True
    return np.flatnonzero(others).astype(np.int64, copy=False)


def _reads_labels(strategy: Strategy, estimator: Any) -> bool:
    fits = uses_one_model(strategy) and not is_frozen(estimator)
    return fits or Need.LABELS in strategy._needs()
