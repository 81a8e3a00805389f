"""A bound on the frozen answers' errors, which holds however often it is looked at.

Suppose that the answers hold ``E`` errors. A draw picks each row that is left in
proportion to its rate, which is at least 1. Its *loss* is one over that rate if the row
is wrong, and else 0. So the loss has the mean ``(E - errors gone) / total rate``,
whatever was labelled before and why, and a stake on ``mean - loss`` is a fair bet. By
Ville's inequality, a wealth that starts at ``risk`` ever reaches 1 with a chance of at
most ``risk``. The bound is the largest ``E`` whose wealth has not.

The stake is the least of three concave functions of the wealth, of which two keep the
next wealth from 0 to 1. So that wealth rises with the last one and with the mean, and
falls with the loss. It follows that an ``E`` that is ruled out takes all higher ones
with it, and that counting an unanswered row as wrong can only raise the bound.

The first of the three is the rule of Voráček and Orabona (2025), "STaR-Bets", which
aims to reach the target at a planned draw.
"""

from dataclasses import dataclass
from math import log, sqrt

_TINY, _NOTHING = 1e-12, 1e-200
# No one draw can take more of the wealth than this.
_MOST_LOST = 0.9


@dataclass(frozen=True)
class Bets:
    """An entry for each draw, in their order."""

    #: The chance of a false bound that these bets may run.
    risk: float
    #: The errors among the rows that could no longer be drawn.
    gone: list[int]
    #: The sum of the rates of those that could.
    totals: list[float]
    losses: list[float]
    #: How boldly to bet. It was fixed before the draw.
    paces: list[float]

    def wealth(self, n_errors: float) -> float:
        """Return the wealth of the bets against so many errors; 1 rules them out."""
        wealth = self.risk
        draws = zip(self.gone, self.totals, self.losses, self.paces, strict=True)
        # Plain comparisons take a third of the time that min and max do.
        for gone, total, loss, pace in draws:
            mean = (n_errors - gone) / total
            if not _TINY < mean < 1 - _TINY:
                mean = _TINY if mean < 0.5 else 1 - _TINY
            stake = pace * wealth * sqrt(-2 * log(wealth) / mean)
            if stake * (1 - mean) > _MOST_LOST * wealth:
                stake = _MOST_LOST * wealth / (1 - mean)
            if stake * mean >= 1 - wealth:
                if not loss:
                    return 1.0
                stake = (1 - wealth) / mean
            wealth += stake * (mean - loss)
            if wealth < _NOTHING:
                return 0.0
        return wealth

    def most_errors(self, least: int, most: int) -> int:
        """Return the largest count in this range that is not ruled out."""
        most += 1
        while most - least > 1:
            middle = (least + most) // 2
            if self.wealth(middle) < 1:
                least = middle
            else:
                most = middle
        return least
