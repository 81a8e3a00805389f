"""What the learner asks of a strategy."""

from abc import ABC, abstractmethod
from enum import Flag, auto
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from fastal._data import LocalPool, Pool, local_pool
from fastal._models import (
    KINDS,
    Model,
    check_probabilities,
    is_frozen,
    own_committee,
    transformers_of,
    will_have_members,
)
from fastal._pet import BaggedPETClassifier
from fastal._round import Round, Task
from fastal._selection import Query, Scorer, score_all, select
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
    #: Every row within reach of this process.
    ONE_PLACE = auto()
    #: The labels' values, and not only which rows have one.
    LABELS = auto()


class Strategy(BaseEstimator, ABC):
    """A set of parameters that chooses rows. Any state belongs to the ``Round``."""

    #: Its distances come after transformers that are fitted on the whole pool.
    _transforms_the_pool = True

    @abstractmethod
    def _needs(self) -> Need:
        """Return what it needs, with its present parameters."""

    def _check(self, pool: Pool, estimator: Any) -> None:
        """Refuse bad parameters. ``estimator`` is None if the user gave none."""

    def _default_model(self, task: Task) -> Any:
        """Return the estimator to use when the user gives none; None for the task's."""

    def _admit(self, pool: Pool, estimator: Any, task: Task) -> Any:
        """Return the estimator to use, or refuse, before any label is paid for."""
        self._check(pool, estimator)
        needs, name = self._needs(), type(self).__name__
        if (Need.CLASSES in needs and task.name == "regression") or (
            Need.ONE_LABEL in needs and task.name == "multilabel"
        ):
            wanted = "one class for each row" if Need.ONE_LABEL in needs else "classes"
            raise ValueError(
                f"{name} needs {wanted}, but the task is {task.name}. "
                "Auto, BootstrapLV and QueryByCommittee serve every task."
            )
        if estimator is None:
            estimator = self._default_model(task)
            estimator = task.default_model() if estimator is None else estimator
            if needs:
                _check_table(pool, estimator)
        if Need.PROBABILITIES in needs and task.name != "regression":
            check_probabilities(estimator, name)
        if Need.RESAMPLES in needs and not _can_vary(estimator, task):
            raise TypeError(
                f"{name} refits its estimator on resamples, so it cannot use a "
                'FrozenEstimator. Pass an unfitted one, or n_estimators="own" for a '
                "fitted forest, or use UncertaintySampling. A torch module needs "
                "torch.nn.Dropout layers to serve as a committee."
            )
        if Need.MEMBERS in needs and not _has_members(estimator, task):
            raise _no_members(estimator)
        if Need.ONE_PLACE in needs or (
            Need.DISTANCES in needs
            and self._transforms_the_pool
            and transformers_of(estimator, nested=False)
        ):
            pool.whole()  # a Dask pool refuses
        return estimator

    @abstractmethod
    def _select(self, state: Round, query: Query) -> Positions:
        """Return ``query.size`` rows that are not blocked, best first; at least one."""

    @abstractmethod
    def _scores(self, state: Round, query: Query) -> Floats:
        """Return a new array of the scores that ``_select`` goes by; NaN if blocked."""

    def _explain(self, state: Round, query: Query, rows: Positions | None) -> Any:
        """Return what lies behind the scores of these rows, or of all."""
        raise TypeError(
            f"{type(self).__name__} has nothing to explain beyond scores(); ACMS has."
        )


def _can_vary(estimator: Any, task: Task) -> bool:
    if not is_frozen(estimator):
        return True
    return task.model(estimator).perturbed(2, np.random.default_rng(0)) is not None


def _has_members(estimator: Any, task: Task) -> bool:
    if is_frozen(estimator):
        return own_committee(task.model(estimator)) is not None
    return will_have_members(estimator, tags=task.name == "multilabel")


def _no_members(estimator: Any) -> TypeError:
    return TypeError(
        'n_estimators="own" needs an estimator with at least two members that each '
        "predict alone, such as a random forest, a bag or a voting ensemble, a torch "
        "module with Dropout layers, or a "
        f"regressor whose predict takes return_std. {estimator!r} is none of these. "
        "With a number, such as n_estimators=10, clones are fitted on resamples."
    )


def _check_table(pool: Pool, estimator: Any) -> None:
    """Refuse a pool that a default model could not read."""
    if len(pool.shape) == 2 or get_tags(estimator).input_tags.string:
        return
    if not (isinstance(pool, LocalPool) and pool.holds_vectors):
        raise ValueError(
            f"X has shape {pool.shape}, not (rows, features). For documents, use "
            "Auto(), or pass a Pipeline that starts with a vectorizer as estimator; "
            "for a single feature, use X.reshape(-1, 1)."
        )


def preflight(state: Round) -> None:
    """Say, once, what is wrong between the pool and the estimator."""
    state.per_pool(
        "preflight",
        lambda: [kind.preflight(state.estimator, state.pool) for kind in KINDS],
    )


class RowwiseStrategy(Strategy):
    """Scores each row by itself, and so gets chunking, the early stop and Dask."""

    def _needs(self) -> Need:
        return Need.MODEL | Need.PROBABILITIES

    @abstractmethod
    def _scorer(self, state: Round) -> Scorer:
        """Return this round's score. The model is frozen, or knows two classes."""

    def _select(self, state: Round, query: Query) -> Positions:
        pool, scorer = self._source(state)
        return select(pool, scorer, query)

    def _scores(self, state: Round, query: Query) -> Floats:
        pool, scorer = self._source(state)
        return score_all(pool, scorer, query)

    def _source(self, state: Round) -> tuple[Pool, Scorer]:
        preflight(state)
        if state.has_model:
            return state.pool, self._scorer(state)
        return equal_weights(state), UNIFORM


UNIFORM = Scorer(np.asarray, sampled=True, bound=1.0, concurrent=True)


def equal_weights(state: Round) -> Pool:
    """Return a stand-in for the pool, so that ``UNIFORM`` draws read no rows."""
    return local_pool(np.broadcast_to(1.0, state.pool.n_rows))


class CommitteeStrategy(RowwiseStrategy):
    """Scores a row by the disagreement of members: resampled clones, or its own."""

    n_estimators: int | str
    selection: str

    def _needs(self) -> Need:
        if self._is_own:
            return Need.MODEL | Need.PROBABILITIES | Need.MEMBERS
        return Need.PROBABILITIES | Need.RESAMPLES | Need.LABELS

    def _check(self, pool: Pool, estimator: Any) -> None:
        if not self._is_own:
            check_count(self.n_estimators, 'n_estimators, if not "own",', minimum=2)
        is_sampled(self.selection)

    @property
    def _is_own(self) -> bool:
        return isinstance(self.n_estimators, str) and self.n_estimators == "own"

    def _default_model(self, task: Task) -> Any:
        is_bagged = self._is_own and task.name != "regression"
        return BaggedPETClassifier() if is_bagged else None

    def _committee(self, state: Round) -> Model:
        if not self._is_own:
            return state.committee(int(self.n_estimators))
        if (members := state.members()) is None:
            raise _no_members(state.estimator)
        return members


def is_sampled(selection: str) -> bool:
    """Check a ``selection`` parameter, and say whether it asks for sampling."""
    return check_choice(selection, "selection", ("sample", "top")) == "sample"
