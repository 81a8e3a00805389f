"""A batch that passes over the rows which an earlier pick is likely to settle."""

from typing import Any

import numpy as np

from fastal._neighbors._features import HostSpace
from fastal._neighbors._landmarks import Landmarks
from fastal._parallel import spans
from fastal._validation import Floats, Positions

#: Each pick widens the window on the ranking by this many rows.
WINDOW = 5
# These keep the time linear: the picks after which the window starts afresh further
# down, and the latest picks that count.
_GROUP, _MEMORY = 64, 2048
# Two rows that help only each other gain the same, but for rounding.
_TIE = 1 - 1e-4


def spread_batch(
    shortlist: HostSpace, labeled: Landmarks, voters: int, size: int, n_threads: int
) -> Positions:
    """Return ``size`` places in a ranking's first ``WINDOW * size`` rows.

    A row's *gap* is its distance to its last voter, or to an earlier pick if that is
    nearer. After the first row, each pick is the one in the window that would most
    shorten the window's gaps. So a batch is the start of any larger one.
    """
    rows, voters = np.arange(len(shortlist)), min(voters, len(labeled))
    none = np.full(len(rows), -1, np.int32)
    keys, _ = shortlist.nearest_in(rows, labeled.panel(), none, voters, n_threads)
    to_voters, picks = shortlist.distances(keys[:, -1]), list[int]()
    left = np.delete(rows, shortlist.blank)
    # If the ranking runs out, the rows that were passed over get another turn.
    while len(picks) < size and len(left):
        for span in spans(len(left), WINDOW * _GROUP):
            group, gaps = left[span], to_voters[left[span]]
            if picks:
                earlier = shortlist.panel(np.array(picks[-_MEMORY:]))
                nearest = shortlist.best_keys(group, earlier, n_threads)
                gaps = np.minimum(gaps, shortlist.distances(nearest))
            count = min(size - len(picks), -(-len(group) // WINDOW))
            between = _distances(shortlist, group)
            picks += group[_cover(between, gaps, count, not picks)].tolist()
            if len(picks) == size:
                break
        left = np.setdiff1d(left, picks, assume_unique=True)
    return np.concatenate([np.array(picks, np.int64), shortlist.blank])[:size]


def _distances(space: HostSpace, rows: Positions) -> Floats:
    between = np.empty((len(rows), len(rows)))

    def keep(span: slice, keys: Any, _: Any) -> None:
        between[span] = space.distances(keys)

    space.scan(rows, space.panel(rows), keep, 1)
    # The cosine of a row with its own copy may round to just under 1.
    between[between < (0 if space.euclidean else 16 * np.finfo(space.dtype).eps)] = 0
    return between


def _cover(between: Floats, gaps: Floats, count: int, is_first: bool) -> list[int]:
    picks: list[int] = []
    for end in range(WINDOW, WINDOW * count + 1, WINDOW):
        gains = np.maximum(gaps[:end] - between[:end, :end], 0).sum(axis=1)
        gains[picks] = -1
        best = int((gains >= _TIE * gains.max()).argmax())
        picks.append(0 if is_first and not picks else best)
        gaps = np.minimum(gaps, between[picks[-1]])
    return picks
