"""Random sampling, the baseline."""

from fastal._data import Pool
from fastal._selection import Scorer
from fastal._strategies._base import UNIFORM, Need, RowwiseStrategy, equal_weights
from fastal._strategies._round import Round


class RandomSampling(RowwiseStrategy):
    """Choose rows uniformly at random.

    It fits nothing and reads no rows. Every candidate's score is 1.
    """

    def _needs(self) -> Need:
        return Need.NOTHING

    def _source(self, state: Round) -> tuple[Pool, Scorer]:
        return equal_weights(state), self._scorer(state)

    def _scorer(self, state: Round) -> Scorer:
        return UNIFORM
