"""The rows that a query may look at, where looking means embedding.

They are the first of one random order of the pool, and more of them as labels come. So
they follow from the seed and the count of labels, and never from what is cached.
"""

import numpy as np

from fastal._features._embedded import FIRST
from fastal._positions import NO_ROWS
from fastal._selection import Query, select_by
from fastal._validation import Positions

_STREAM = 4, 1
# Rows for each label: at first, and later. An image costs as much as 50 short texts.
_GROWTH = {"text": (20, 6), "image": (5, 5)}
# The first rate holds until it has added so many rows more than the later one.
_LEAD = 3000


def reach(kinds: list[str], n_labels: int) -> int:
    """Return how many rows may have been embedded by then."""
    return min(
        FIRST[kind] + min(early * n_labels, _LEAD + late * n_labels)
        for kind in kinds
        for early, late in [_GROWTH[kind]]
    )


def first_rows(
    n_rows: int, seed: int, count: int, blocked: Positions = NO_ROWS
) -> Positions:
    """Return the first rows that are not blocked. A longer pool keeps their order."""
    if (count := min(count, n_rows - len(blocked))) <= 0:
        return NO_ROWS
    stream = np.random.SeedSequence(seed, spawn_key=_STREAM)
    query = Query(count, int(stream.generate_state(1, np.uint64)[0]), 0, blocked)
    return select_by(np.broadcast_to(1.0, n_rows), query, sampled=True, bound=1.0)
