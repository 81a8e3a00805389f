"""The cheapest way to a proof: which rows to label outright, and how to draw others.

This decides only how many labels a proof takes, and not if it is valid.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from fastal._proof._bets import Bets
from fastal._validation import Floats

# Levels whose doubt is below one of these multiples of the allowed share of errors are
# all drawn at the lowest rate.
_FLOORS = np.array([0.05, 0.15, 0.5, 1.5, 1e9])
# A test takes this share of the draws that a steady bet would: it aims at its end.
_EASE = 0.4
_GROUPS, _TIMES = 24, 28


class Wealth(NamedTuple):
    """The log of the bets' wealth against the goal, as more errors are mended."""

    mended: Floats
    logs: Floats

    @classmethod
    def at_first(cls, risk: float) -> Self:
        """Return that of an attempt that has had no draw."""
        return cls(np.zeros(1), np.log([risk]))

    @classmethod
    def of(cls, bets: Bets, least: int, n_rows: int) -> Self:
        """Return that of some bets, if ``least`` errors would now miss the goal."""
        top = bets.most_errors(least - 1, least + n_rows) + 1 - least
        near = top * np.array([0.2, 0.4, 0.6, 0.8, 0.93, 1])
        mended = np.unique(np.append(near, np.geomspace(1, top + 1, 6)[:-1] - 1))
        return cls(mended, np.log([bets.wealth(least + x) + 1e-300 for x in mended]))


class Outlook(NamedTuple):
    """The rows that are free, and what is asked of them."""

    #: For each level, its rows and their chance of being wrong.
    counts: Floats
    doubts: Floats
    #: How many errors may be left.
    allowed: float
    wealth: Wealth

    def most_doubtful(self, size: float) -> Floats:
        """Return how many of so many rows of the most doubt each level has."""
        order, top = np.argsort(-self.doubts, kind="stable"), np.empty(len(self.counts))
        counts = self.counts[order]
        top[order] = (size - counts.cumsum() + counts).clip(0, counts)
        return top


class Plan(NamedTuple):
    n_outright: float
    n_draws: float
    #: Rows of less doubt than this are drawn as if they had it.
    floor: float

    @property
    def cost(self) -> float:
        return self.n_outright + self.n_draws


def rates_of(doubts: Floats, floor: float | Floats) -> Floats:
    """Return how often to draw rows of each doubt, which is at least 1."""
    rates: Floats = np.sqrt(np.maximum(doubts / floor, 1))
    return rates


def best_plan(outlook: Outlook) -> Plan:
    """Return the plan that is expected to take the fewest labels."""
    allowed, n_rows = outlook.allowed, outlook.counts.sum()
    if n_rows <= allowed or allowed < 1:
        return Plan(max(0.0, n_rows - allowed), 0, 1)
    counts, errors = _groups(outlook)
    doubts, n_errors = errors / counts, errors.cumsum()
    # Axes: the floor, how long the draws go on, and the last group to draw from.
    floors = np.maximum(_FLOORS * allowed / n_rows, doubts[0])[:, None, None]
    rates = rates_of(doubts, floors)
    shortest = 0.1 / allowed
    times = np.geomspace(shortest, max(3, min(40 * shortest, 10)), _TIMES)[:, None]
    chances = -np.expm1(-times * rates)
    n_draws = (counts * chances).cumsum(axis=-1)
    left = (errors * (1 - chances)).cumsum(axis=-1)
    noise = (errors * chances / (times * rates) ** 2).cumsum(axis=-1)
    gap = allowed + 1 - left
    need = -np.interp(n_errors[-1] - left, *outlook.wealth)
    # The bets see the noise of as many errors as they are against, and cannot gain
    # faster than by staking all.
    noise = noise * (1 + 2 / 3 * gap.clip(0) / n_errors)
    gain = np.minimum(0.9 * gap * times, gap * abs(gap) / (2 * _EASE * noise))
    n_outright = np.broadcast_to(n_rows - counts.cumsum(), gap.shape)
    costs = n_outright + _first_crossing(n_draws, gain - need)[:, None, :]
    floor, _, last = np.unravel_index(costs.argmin(), costs.shape)
    outright = float(n_outright[0, 0, last])
    plans = [
        Plan(outright, float(costs.min()) - outright, float(floors[floor, 0, 0])),
        Plan(min(n_rows - allowed, _until_proved(outlook, counts, errors)), 0, 1),
    ]
    return min(plans, key=lambda plan: plan.cost)


def _groups(outlook: Outlook) -> tuple[Floats, Floats]:
    """Return the rows and errors of a few groups, from the surest on."""
    order = np.argsort(outlook.doubts, kind="stable")
    order = order[outlook.counts[order] > 0]
    rows = np.append(0, outlook.counts[order].cumsum())
    errors = np.append(0, (outlook.counts * outlook.doubts.clip(1e-9))[order].cumsum())
    # The cut falls where about as many errors are left as are allowed.
    marks = np.linspace(0, min(errors[-1], 1.5 * outlook.allowed), 2 * _GROUPS)
    edges = np.append(
        np.linspace(0, rows[-1], _GROUPS // 2), np.interp(marks, errors, rows)
    )
    edges = np.unique(np.minimum(np.ceil(edges), rows[-1]))
    return np.diff(edges), np.diff(np.interp(edges, rows, errors)).clip(1e-18)


def _first_crossing(n_draws: Floats, lead: Floats) -> Floats:
    """Return the draws after which the lead is first positive; infinite if never."""
    after = (lead >= 0).argmax(axis=1, keepdims=True)
    both = np.concatenate([(after - 1).clip(0), after], axis=1)
    (few, many), (behind, ahead) = (
        np.take_along_axis(x, both, axis=1).swapaxes(0, 1) for x in (n_draws, lead)
    )
    share = -behind / (ahead - behind).clip(1e-300) * (behind < 0) * (ahead >= 0)
    return np.where(ahead >= 0, few + share * (many - few), np.inf)


def _until_proved(outlook: Outlook, counts: Floats, errors: Floats) -> float:
    """Return the outright labels after which the draws so far would be enough."""
    mended, logs = outlook.wealth
    if logs[-1] < 0 or mended[-1] > errors.sum():
        return math.inf
    tops = np.append(0, errors[::-1].cumsum()), np.append(0, counts[::-1].cumsum())
    return max(1.0, float(np.interp(mended[-1], *tops)))
