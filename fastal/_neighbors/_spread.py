"""A batch that passes over the rows which an earlier pick is likely to settle."""

import numpy as np

from fastal._neighbors._features import HostSpace
from fastal._neighbors._landmarks import Landmarks
from fastal._validation import Floats, Positions

# The n-th pick is among the first n times this many rows of the ranking.
_WINDOW = 10
# Time grows with the square of the picks, so after this many the earlier are forgotten.
_GROUP = 512


def shortlist_length(size: int) -> int:
    """Return how many of the ranking's first rows a batch may be drawn from."""
    return min(_WINDOW * size, size + _WINDOW * _GROUP)


def spread_batch(
    shortlist: HostSpace, labeled: Landmarks, voters: int, size: int, n_threads: int
) -> Positions:
    """Return ``size`` places in a shortlist of unlabelled rows, which is best first.

    A row is *settled* if an earlier pick would be one of its voters. Each pick is the
    first row in its window that is not, or else the one that is settled by the least
    margin. So a batch is the start of any larger one.
    """
    rows = np.arange(len(shortlist))
    none = np.full(len(rows), -1, np.int32)
    keys, _ = shortlist.nearest_in(rows, labeled.panel(), none, voters, n_threads)
    last_voters = shortlist.similarities(keys[:, -1])
    is_left, picks = np.ones(len(rows), bool), list[int]()
    is_left[shortlist.blank] = False
    while len(picks) < size and is_left.any():
        ahead = np.flatnonzero(is_left)[: _WINDOW * _GROUP]
        count = min(size - len(picks), _GROUP, len(ahead))
        group = _spread(shortlist.take(ahead), last_voters[ahead], count)
        picks += ahead[group].tolist()
        is_left[ahead[group]] = False
    return np.concatenate([np.array(picks, np.int64), shortlist.blank])[:size]


def _spread(rows: HostSpace, last_voters: Floats, count: int) -> list[int]:
    # By how much a pick is more similar than the last voter; 0 for an unsettled row.
    margins, picks = np.zeros(len(rows)), [0]
    while len(picks) < count:
        keys = rows.best_keys(None, rows.panel(np.array(picks[-1:])), 1)
        np.maximum(margins, rows.similarities(keys) - last_voters, out=margins)
        margins[picks[-1]] = np.inf
        picks.append(int(margins[: _WINDOW * (len(picks) + 1)].argmin()))
    return picks
