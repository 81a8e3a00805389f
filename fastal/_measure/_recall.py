"""A bound on the targets not yet found, which holds however often it is looked at.

Suppose that the pool holds ``T`` targets. A uniform draw from the unread rows is then a
target with the chance ``(T - found) / unread``, whatever was read before and why. So
the likelihood of the draws under any other total, over that under ``T``, is a fair bet:
by Ville's inequality, its chance of *ever* reaching ``1 / alpha`` is at most ``alpha``.
The bound is the largest ``T`` whose bet has not. This is the confidence sequence of
Waudby-Smith and Ramdas (2020), with rows read by rank allowed between the draws.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from fastal._validation import Floats

# Most of the stake is on totals that would prove the recall aimed at: those with none
# of the targets that the aim lets go, and those with some. The rest is spread over
# all totals, so that every other recall can be proved too.
SLACKS, STAKES = np.array([0, 0.15, 0.3]), np.array([0.5, 0.2, 0.15])
# How many totals are tried one by one, below those that the spread stake rules out.
_TRIED = 256
# How long the ranking may find nothing, in gaps between the finds of random reading.
PATIENCE, _PATIENCE_WITHOUT_GOAL = 0.5, 1.5


def should_draw(
    hits: NDArray[np.bool_],
    drawn: NDArray[np.bool_],
    start: int,
    n_unread: int,
    goal: float | None,
) -> bool:
    """Say whether a search has run dry, by the rows read from ``start`` on.

    This decides only how long the proof of the ``goal`` takes, and not if it is valid.
    """
    if not (found := int(hits.sum())):
        return False
    # With just enough targets left to spoil the goal, chance finds one in so many rows.
    spacing = n_unread / (found / (goal or 0.95) - found + 1)
    patience = spacing * (PATIENCE if goal else _PATIENCE_WITHOUT_GOAL)

    def rows_since(events: NDArray[np.bool_]) -> int:
        return int(np.append(events[start:][::-1], True).argmax())

    # A target that a draw finds may be one of a cluster, so the ranking gets a turn.
    return rows_since(hits & ~drawn) >= patience and rows_since(hits) >= patience / 4


def most_targets(
    hits: NDArray[np.bool_],
    drawn: NDArray[np.bool_],
    n_rows: int,
    aim: float,
    confidence: float,
) -> int:
    """Return an upper bound on the targets among ``n_rows`` rows.

    ``hits`` says which of the rows read were targets, in the order read, and ``drawn``
    which were uniform draws from those unread. ``aim`` is the recall that the bound is
    sharpest for, and must have been fixed before the first draw.
    """
    found, possible = int(hits.sum()), n_rows - int((~hits).sum())
    if not drawn.any():
        return possible
    likelihood = _Likelihood(hits, drawn, n_rows)
    first = int(drawn.argmax())
    # Stakes on 0, 1, 2, ... targets left at the first draw: 1/2, 1/6, 1/12, ...
    left = np.unique(np.geomspace(1, n_rows - first + 1, 160).astype(np.int64))
    stakes = 1 / left - np.append(1 / left[1:], 0)
    grid = hits[:first].sum() + left - 1
    on_grid = likelihood(grid)
    spread = np.logaddexp.reduce(on_grid + np.log(stakes * (1 - STAKES.sum())))
    goal = -math.log1p(-confidence)

    # From the rows found on, the likelihood has one peak. So past that peak, a total
    # that the spread stake rules out takes all higher ones with it.
    peak = np.where(grid >= found, on_grid, -np.inf).argmax()
    is_past = (grid > max(int(grid[peak]), found)) & (spread - on_grid >= goal)
    end = int(grid[is_past].min(initial=possible + 1))
    totals = np.arange(max(found, end - _TRIED), end)
    aimed = np.ceil(np.outer(aim + (1 - aim) * SLACKS, totals) - 1e-9) - 1
    distinct, which = np.unique(np.vstack([totals, aimed]), return_inverse=True)
    own, *others = likelihood(distinct)[which.reshape(-1, len(totals))]
    wealth = np.logaddexp.reduce(np.log(STAKES)[:, None] + others, initial=spread)
    stands = wealth < own + goal
    return int(totals[stands].max(initial=max(found, end - _TRIED - 1)))


class _Likelihood:
    """The log chance of the draws, but for a constant, as a function of the total."""

    def __init__(
        self, hits: NDArray[np.bool_], drawn: NDArray[np.bool_], n_rows: int
    ) -> None:
        found, unread = hits.cumsum() - hits, n_rows - np.arange(len(hits))
        self._at_hits = found[drawn & hits]
        # Misses in a row make one falling factorial.
        edges = np.flatnonzero(np.diff(drawn & ~hits, prepend=False, append=False))
        starts = edges[::2]
        self._lengths = edges[1::2] - starts
        self._found, self._unread = found[starts], unread[starts]

    def __call__(self, totals: NDArray[np.number]) -> Floats:
        column = totals[:, None]
        # Under a total that has been passed, no target is left.
        others = self._unread - np.maximum(column - self._found, 0)
        is_possible = (others >= self._lengths).all(axis=1)
        others = np.maximum(others, self._lengths)
        misses = gammaln(others + 1) - gammaln(others + 1 - self._lengths)
        with np.errstate(divide="ignore"):
            finds = np.log(np.maximum(column - self._at_hits, 0))
        return np.where(is_possible, misses.sum(axis=1) + finds.sum(axis=1), -np.inf)
