"""Query by committee."""

from typing import Any

from fastal._data import Pool
from fastal._selection import Scorer
from fastal._strategies._base import CommitteeStrategy, is_sampled
from fastal._strategies._round import Round
from fastal._validation import check_choice


class QueryByCommittee(CommitteeStrategy):
    """Choose the rows on which a bootstrap committee disagrees most.

    The committee is the one that ``BootstrapLV`` would fit. In regression a row's score
    is the variance of the members' predictions, whatever ``measure`` is. With tags it
    is the mean of the tags' scores.

    Parameters
    ----------
    n_estimators : int or "own", default=10
        The number of members, at least 2, or "own" for the estimator's own members, as
        in ``BootstrapLV``.
    measure : {"kl", "vote_entropy"}, default="kl"
        The members' mean Kullback-Leibler divergence from their mean probabilities, or
        the entropy of their votes. Both are in nats.
    selection : {"top", "sample"}, default="top"
        Take the highest scores, or draw rows in proportion to them.

    References
    ----------
    H. S. Seung, M. Opper and H. Sompolinsky, "Query by Committee", COLT 1992.
    """

    def __init__(
        self, n_estimators: int | str = 10, measure: str = "kl", selection: str = "top"
    ) -> None:
        self.n_estimators = n_estimators
        self.measure = measure
        self.selection = selection

    def _check(self, pool: Pool, estimator: Any) -> None:
        super()._check(pool, estimator)
        check_choice(self.measure, "measure", ("kl", "vote_entropy"))

    def _scorer(self, state: Round) -> Scorer:
        measure = state.task.disagreement(self.measure)
        sampled = is_sampled(self.selection)
        return self._committee(state).scorer(measure, sampled=sampled)
