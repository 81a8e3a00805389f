"""What the learner asks of a strategy."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from fastal._data import Pool, local_pool
from fastal._models import is_frozen
from fastal._pet import BaggedPETClassifier, PETClassifier, check_column_types
from fastal._round import Round
from fastal._selection import Query, Scorer, score_all, select
from fastal._validation import Floats, Positions, check_choice, check_count


class Strategy(BaseEstimator, ABC):
    """A set of parameters that chooses rows. Any state belongs to the ``Round``."""

    def _check(self, pool: Pool, estimator: Any) -> None:
        """Refuse bad parameters, or a pool or estimator that cannot serve.

        This runs as the learner is built, before any label is paid for. ``estimator``
        is None if the user gave none.
        """
        if estimator is None and len(pool.shape) != 2:
            raise ValueError(
                f"X has shape {pool.shape}, not (rows, features). For documents, pass "
                "a Pipeline that starts with a vectorizer as estimator; for a single "
                "feature, use X.reshape(-1, 1)."
            )

    def _default_model(self) -> Any:
        """Return the estimator to use when the user gives none."""
        return PETClassifier()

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


class RowwiseStrategy(Strategy):
    """Scores each row by itself, and so gets chunking, the early stop and Dask."""

    @abstractmethod
    def _scorer(self, state: Round) -> Scorer:
        """Return this round's score. The model is frozen, or knows two classes."""

    def _explores(self, state: Round) -> bool:
        return len(state.classes) < 2 and not is_frozen(state.estimator)

    def _select(self, state: Round, query: Query) -> Positions:
        pool, scorer = self._source(state)
        return select(pool, scorer, query)

    def _scores(self, state: Round, query: Query) -> Floats:
        pool, scorer = self._source(state)
        return score_all(pool, scorer, query)

    def _source(self, state: Round) -> tuple[Pool, Scorer]:
        if not self._explores(state):
            return state.pool, self._scorer(state)
        if type(model := state.estimator) in (PETClassifier, BaggedPETClassifier):
            # Otherwise this would show only once the first labels were paid for.
            check_column_types(state.pool.header(), model.categorical_features)
        return equal_weights(state), UNIFORM


UNIFORM = Scorer(np.asarray, sampled=True, bound=1.0, native=True)


def equal_weights(state: Round) -> Pool:
    """Return a stand-in for the pool, so that ``UNIFORM`` draws read no rows."""
    return local_pool(np.broadcast_to(1.0, state.pool.n_rows))


class CommitteeStrategy(RowwiseStrategy):
    """Scores a row by the disagreement of clones fitted on bootstrap samples."""

    n_estimators: int
    selection: str

    def _check(self, pool: Pool, estimator: Any) -> None:
        super()._check(pool, estimator)
        check_count(self.n_estimators, "n_estimators", minimum=2)
        is_sampled(self.selection)
        if is_frozen(estimator):
            raise TypeError(
                f"{type(self).__name__} refits its estimator on resamples, so it "
                "cannot use a FrozenEstimator. Pass an unfitted one, or use "
                "UncertaintySampling."
            )


def is_sampled(selection: str) -> bool:
    """Check a ``selection`` parameter, and say whether it asks for sampling."""
    return check_choice(selection, "selection", ("sample", "top")) == "sample"
