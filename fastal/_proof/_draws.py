"""Rows by their frozen levels of doubt, with no index kept for the pool."""

import numpy as np

from fastal._parallel import spans
from fastal._positions import NO_ROWS, among, without
from fastal._proof._guesses import Guesses
from fastal._validation import Floats, Positions

_BLOCK = 1 << 18


def most_doubtful(
    guesses: Guesses, doubts: Floats, blocked: Positions, size: int
) -> Positions:
    """Return the free rows whose levels have the most doubt, the worst first."""
    counts = guesses.counts_without(blocked)
    order = np.argsort(-doubts, kind="stable")
    wanted = np.zeros_like(counts)
    ranked = counts[order]
    wanted[order] = (size - ranked.cumsum() + ranked).clip(0, ranked)
    found = [NO_ROWS]
    for span in spans(len(guesses), _BLOCK):
        if not wanted.any():
            break
        rows = np.flatnonzero((wanted > 0)[guesses.levels[span]]) + span.start
        levels = guesses.levels[rows := without(rows, blocked)]
        for level in np.flatnonzero(wanted):
            found.append(rows[levels == level][: wanted[level]])
            wanted[level] -= len(found[-1])
    rows = np.concatenate(found)
    return rows[np.argsort(-doubts[guesses.levels[rows]], kind="stable")]


def draw(
    guesses: Guesses,
    rates: Floats,
    blocked: Positions,
    size: int,
    rng: np.random.Generator,
) -> Positions:
    """Draw rows one after another, each in proportion to its level's rate.

    There must be ``size`` free rows whose rate is above 0.
    """
    counts = guesses.counts_without(blocked)
    chances, found = rates / rates[counts > 0].max(), NO_ROWS
    n_tries = int(min(_BLOCK, 2 * size * len(guesses) / (counts @ chances) + 16))
    # A row that is tried at random, and kept with that chance, is such a draw.
    while len(found) < size:
        rows = rng.integers(len(guesses), size=n_tries)
        rows = rows[rng.random(n_tries) < chances[guesses.levels[rows]]]
        rows = np.append(found, rows[~among(rows, blocked)])
        found = rows[np.sort(np.unique(rows, return_index=True)[1])]
    return found[:size]
