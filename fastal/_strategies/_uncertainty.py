"""Uncertainty sampling, direct and weighted."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from fastal._data import Pool
from fastal._selection import Scorer
from fastal._strategies._base import Need, RowwiseStrategy, is_sampled
from fastal._strategies._round import Round
from fastal._validation import Floats, check_choice, check_number

# Beyond this, ordinary scores underflow to 0 and the draw would turn uniform.
_MAX_POWER = 100


class UncertaintySampling(RowwiseStrategy):
    """Choose the rows that the model is least sure of.

    A ``FrozenEstimator`` is never refitted, so it needs no labels to start from.

    Parameters
    ----------
    measure : {"margin", "least_confident", "entropy"}, default="margin"
        The score is ``1 - (highest probability - second highest)``, or
        ``1 - highest probability``, or the entropy in nats. A classifier with no
        probabilities, such as ``LinearSVC``, has only the margin. Its score is
        ``1 / (1 + gap)``, where the gap is between its two highest decision values.
        With tags, a row's score is the mean of its tags' scores.
    selection : {"top", "sample"}, default="top"
        Take the highest scores, or draw rows in proportion to ``score ** power``.
    power : float, default=1.0
        From 0, which draws at random, to 100, which comes close to "top". Used only
        with "sample".

    References
    ----------
    D. D. Lewis and W. A. Gale, "A Sequential Algorithm for Training Text
    Classifiers", SIGIR 1994.
    """

    def __init__(
        self, measure: str = "margin", selection: str = "top", power: float = 1.0
    ) -> None:
        self.measure = measure
        self.selection = selection
        self.power = power

    def _needs(self) -> Need:
        needs = Need.MODEL | Need.CLASSES
        return needs if self.measure == "margin" else needs | Need.PROBABILITIES

    def _check(self, pool: Pool, estimator: Any) -> None:
        check_choice(self.measure, "measure", ("margin", "least_confident", "entropy"))
        is_sampled(self.selection)
        if check_number(self.power, "power") > _MAX_POWER:
            raise ValueError(
                f"power must be at most {_MAX_POWER}, got {self.power}. "
                'For its limit, use selection="top".'
            )

    def _scorer(self, state: Round) -> Scorer:
        sampled = is_sampled(self.selection)
        scorer = state.chooser().scorer(self.measure, sampled=sampled)
        if scorer.bound is None or self.power == 1:
            return scorer
        power = float(self.power)
        score = partial(_raised, scorer.score, power)
        return replace(scorer, score=score, bound=scorer.bound**power)


class WeightedUncertaintySampling(RowwiseStrategy):
    """Draw rows at random, in proportion to the model's doubt.

    A row's weight is 1 minus its highest class probability. With two classes, that is
    ``0.5 - abs(0.5 - p)``. A ``FrozenEstimator`` needs no labels to start from.

    References
    ----------
    M. Saar-Tsechansky and F. Provost, "Active Sampling for Class Probability
    Estimation and Ranking", Machine Learning 54, 2004.
    """

    def _needs(self) -> Need:
        return Need.MODEL | Need.CLASSES | Need.PROBABILITIES

    def _scorer(self, state: Round) -> Scorer:
        return state.chooser().scorer("least_confident", sampled=True)


def _raised(score: Callable[[Any], Floats], power: float, X: Any) -> Floats:
    return score(X) ** power
