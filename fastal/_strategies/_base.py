"""What the learner asks of a strategy."""

from abc import ABC, abstractmethod
from enum import Flag, auto
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from fastal._data import Pool, local_pool
from fastal._labels import Task
from fastal._models import Model, preflight
from fastal._pet import BaggedPETClassifier
from fastal._proof import Goal
from fastal._selection import Query, Scorer, score_all, select
from fastal._strategies._reach import candidates, draw_among, with_first_bar
from fastal._strategies._round import Round
from fastal._validation import Floats, Positions, check_choice, check_count


class Need(Flag):
    """What a strategy cannot choose without."""

    NOTHING = 0
    #: The answers of a model that is fitted on all labels.
    MODEL = auto()
    #: From a classifier, probabilities and not only a decision function.
    PROBABILITIES = auto()
    #: Labels that are classes or tags, not numbers.
    CLASSES = auto()
    #: One label a row, not tags.
    ONE_LABEL = auto()
    #: Members: clones of the estimator, fitted on resamples.
    RESAMPLES = auto()
    #: Members that the estimator has by itself, such as a forest's trees.
    MEMBERS = auto()
    #: Numbers to measure distances between: the rows, or a Pipeline's output.
    DISTANCES = auto()
    #: The rows as the model's last step sees them.
    MODEL_FEATURES = auto()
    #: Every row, again in each round.
    EVERY_ROW = auto()
    #: The labels' values, and not only which rows have one.
    LABELS = auto()


class Search(NamedTuple):
    """What a strategy looks for."""

    target: Any
    #: The share of the targets that is to be proved found, if the user said.
    recall: float | None


class Strategy(BaseEstimator, ABC):
    """The protocol of a strategy: parameters that choose rows, with no state.

    Its methods are private only to keep them out of the public API. A strategy that
    holds another derives from ``Wrapper``, which forwards them all.
    """

    @abstractmethod
    def _needs(self) -> Need:
        """Return what it needs, with its present parameters."""

    @abstractmethod
    def _select(self, state: Round, query: Query) -> Positions:
        """Return ``query.size`` rows that are not blocked, best first; at least one."""

    @abstractmethod
    def _scores(self, state: Round, query: Query) -> Floats:
        """Return a new array of the scores that ``_select`` goes by; NaN if blocked."""

    def _explain(self, state: Round, query: Query, rows: Positions | None) -> Any:
        """Return what lies behind these rows' scores; None if only the model does."""
        return None

    def _target(self) -> Search | None:
        """Return what it looks for, if it is a search."""
        return None

    def _goal(self) -> Goal | None:
        """Return what it is to prove, if it labels the whole pool."""
        return None

    def _inner(self) -> "Strategy":
        """Return the strategy that gives the scores."""
        return self

    def _check(self, pool: Pool, estimator: Any) -> None:
        """Refuse bad parameters. ``estimator`` is None if the user gave none."""

    def _check_task(self, task: Task, estimator: Any) -> None:
        """Refuse parameters that do not suit the task, or the estimator in use."""

    def _default_model(self, task: Task) -> Any:
        """Return the estimator to use when the user gives none; None for Auto's."""


class Wrapper(Strategy):
    """A strategy that does as the one it holds, until a subclass says otherwise."""

    @property
    @abstractmethod
    def _wrapped(self) -> Strategy:
        """The strategy that it holds."""

    def _needs(self) -> Need:
        return self._wrapped._needs()

    def _select(self, state: Round, query: Query) -> Positions:
        return self._wrapped._select(state, query)

    def _scores(self, state: Round, query: Query) -> Floats:
        return self._wrapped._scores(state, query)

    def _explain(self, state: Round, query: Query, rows: Positions | None) -> Any:
        return self._wrapped._explain(state, query, rows)

    def _target(self) -> Search | None:
        return self._wrapped._target()

    def _goal(self) -> Goal | None:
        return self._wrapped._goal()

    def _inner(self) -> Strategy:
        return self._wrapped._inner()

    def _check(self, pool: Pool, estimator: Any) -> None:
        self._wrapped._check(pool, estimator)

    def _check_task(self, task: Task, estimator: Any) -> None:
        self._wrapped._check_task(task, estimator)

    def _default_model(self, task: Task) -> Any:
        return self._wrapped._default_model(task)


def no_members(estimator: Any) -> TypeError:
    """Return the error for an estimator that is no committee by itself."""
    return TypeError(
        'n_estimators="own" needs an estimator with at least two members that each '
        "predict alone, such as a random forest, a bag or a voting ensemble, a torch "
        "module with Dropout layers, or a "
        f"regressor whose predict takes return_std. {estimator!r} is none of these. "
        "With a number, such as n_estimators=10, clones are fitted on resamples."
    )


def check_pool(state: Round) -> None:
    """Say, once, what is wrong between the pool and the estimator."""
    state.per_pool(check_pool, lambda: preflight(state.estimator, state.pool))


class RowwiseStrategy(Strategy):
    """Scores each row by itself, and so gets chunking, the early stop and Dask."""

    def _needs(self) -> Need:
        return Need.MODEL | Need.PROBABILITIES

    @abstractmethod
    def _scorer(self, state: Round) -> Scorer:
        """Return this round's score. The model is frozen, or knows two classes."""

    def _select(self, state: Round, query: Query) -> Positions:
        pool, scorer = self._source(state)
        if pool is state.pool:
            if not scorer.sampled:
                query = with_first_bar(state, query)
            elif (rows := candidates(state, query, pool.n_rows)) is not None:
                return draw_among(state, scorer, rows, query)[0]
        return select(pool, scorer, query)

    def _scores(self, state: Round, query: Query) -> Floats:
        pool, scorer = self._source(state)
        return score_all(pool, scorer, query)

    def _source(self, state: Round) -> tuple[Pool, Scorer]:
        check_pool(state)
        if state.has_model:
            return state.pool, self._scorer(state)
        return equal_weights(state), UNIFORM


UNIFORM = Scorer(np.asarray, sampled=True, bound=1.0, concurrent=True)


def equal_weights(state: Round) -> Pool:
    """Return a stand-in for the pool, so that ``UNIFORM`` draws read no rows."""
    return local_pool(np.broadcast_to(1.0, state.pool.n_rows))


def at_random(state: Round, query: Query) -> Positions:
    """Return rows that are drawn with equal chances."""
    return select(equal_weights(state), UNIFORM, query)


class CommitteeStrategy(RowwiseStrategy):
    """Scores a row by the disagreement of members: resampled clones, or its own."""

    n_estimators: int | str
    selection: str

    def _needs(self) -> Need:
        if self._uses_members:
            return Need.MODEL | Need.PROBABILITIES | Need.MEMBERS
        return Need.PROBABILITIES | Need.RESAMPLES | Need.LABELS

    def _check(self, pool: Pool, estimator: Any) -> None:
        if not self._uses_members:
            check_count(self.n_estimators, 'n_estimators, if not "own",', minimum=2)
        is_sampled(self.selection)

    @property
    def _uses_members(self) -> bool:
        return isinstance(self.n_estimators, str) and self.n_estimators == "own"

    def _default_model(self, task: Task) -> Any:
        is_bagged = self._uses_members and not task.is_numeric
        return BaggedPETClassifier() if is_bagged else task.committee_model()

    def _committee(self, state: Round) -> Model:
        if not self._uses_members:
            return state.committee(int(self.n_estimators))
        if (members := state.members()) is None:
            raise no_members(state.estimator)
        return members


def is_sampled(selection: str) -> bool:
    """Check a ``selection`` parameter, and say whether it asks for sampling."""
    return check_choice(selection, "selection", ("sample", "top")) == "sample"
