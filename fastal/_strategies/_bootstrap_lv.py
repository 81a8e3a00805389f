"""Bootstrap-LV."""

from typing import Any

from fastal._round import Round
from fastal._selection import Scorer
from fastal._strategies._base import CommitteeStrategy, is_sampled


class BootstrapLV(CommitteeStrategy):
    """Sample rows by the local variance of their class probabilities.

    Clones of the estimator are fitted on bootstrap samples of the labelled rows. A
    row's score is the clones' squared deviations from their mean probability of a
    minority class, over that mean, summed over the minority classes. It aims at good
    probabilities and rankings, more than at accuracy.

    Parameters
    ----------
    n_estimators : int, default=10
        The number of clones, at least 2.
    selection : {"sample", "top"}, default="sample"
        Draw rows in proportion to their scores, which needs only a few of them scored,
        or take the highest: the paper's direct selection.
    majority_class : label, optional
        By default, the commonest of the first 30 labels or of the whole first
        ``teach``, whichever is more.

    References
    ----------
    M. Saar-Tsechansky and F. Provost, "Active Sampling for Class Probability
    Estimation and Ranking", Machine Learning 54, 2004.
    """

    def __init__(
        self,
        n_estimators: int = 10,
        selection: str = "sample",
        majority_class: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.selection = selection
        self.majority_class = majority_class

    def _scorer(self, state: Round) -> Scorer:
        majority = state.majority(self.majority_class)
        return state.committee(self.n_estimators).scorer(
            "local_variance", sampled=is_sampled(self.selection), majority=majority
        )
