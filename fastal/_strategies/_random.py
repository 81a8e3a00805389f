"""Random sampling, the baseline."""

from typing import Any

from fastal._data import Pool
from fastal._round import Round
from fastal._selection import Scorer
from fastal._strategies._base import UNIFORM, RowwiseStrategy, equal_weights


class RandomSampling(RowwiseStrategy):
    """Choose rows uniformly at random.

    It fits nothing and reads no rows. Every candidate's score is 1.
    """

    def _check(self, pool: Pool, estimator: Any) -> None:
        """Take any pool, since no model is needed to choose."""

    def _explores(self, state: Round) -> bool:
        return True

    def _source(self, state: Round) -> tuple[Pool, Scorer]:
        return equal_weights(state), self._scorer(state)

    def _scorer(self, state: Round) -> Scorer:
        return UNIFORM
