"""The reading that a search's proof will still take, from playing the search out."""

import math

import numpy as np

from fastal._measure._recall import PATIENCE, SLACKS, STAKES
from fastal._measure._results import Forecast
from fastal._measure._yields import Reading, Remains
from fastal._validation import Floats

_N_PLAYS = 80
# A play's batch, as a share of all that it has read. This keeps its turns few.
_BATCH = 0.02
# The plays know neither the batches nor how the ranking will change. This share of
# the whole search is allowed for both.
_MARGIN = 0.03


def reading_needed(
    reading: Reading, goal: float, aim: float, confidence: float
) -> Forecast:
    """Forecast the rows to read, for a ``goal`` that is not yet proved."""
    if not (n_unread := reading.n_unread):
        return Forecast(0, 0, 0)
    rng = np.random.default_rng(0)
    remains = Remains.after(reading, _N_PLAYS, rng)
    costs = []
    for count, above in zip(remains.counts, remains.above, strict=True):
        # Sorted uniform numbers, without a sort.
        spaced = rng.exponential(size=count + 1).cumsum()
        depths = np.interp(spaced[:-1] / spaced[-1], above, remains.depths)
        costs.append(_play(reading, depths, goal, aim, confidence, rng))
    value, low, high = np.quantile(costs, [0.5, 0.04, 0.96])
    margin = _MARGIN * (len(reading.hits) + value)
    limits = np.clip([value, low - margin, high + margin], 1, n_unread)
    return Forecast(*np.ceil(limits).astype(int).tolist())


def _play(
    reading: Reading,
    depths: Floats,
    goal: float,
    aim: float,
    confidence: float,
    rng: np.random.Generator,
) -> float:
    """Return the rows read, if the targets left lie at these shares of the ranking.

    It follows ``should_draw``, with rows as a continuum.
    """
    hits, drawn = reading.hits, reading.drawn
    found, unread = reading.found, float(reading.n_unread)
    n_rows = len(hits) + unread
    exposure = float((1 / reading.unread[drawn]).sum())
    at_finds = (hits.cumsum() - hits)[drawn & hits].tolist()
    since_ranked, since_any = (
        float(np.append(events[::-1], True).argmax())
        for events in (hits & ~drawn, hits)
    )
    while unread >= 1:
        batch = max(1, _BATCH * (n_rows - unread))
        # By rank, until no target comes within the patience.
        starts = unread * np.append(0, depths)
        counts = found + np.arange(len(starts))
        waits = PATIENCE * (unread - starts) / (counts / goal - counts + 1)
        first = max(waits[0] - since_ranked, waits[0] / 4 - since_any)
        waits = waits.clip(min=batch)
        waits[0] = max(first, batch) if first > 0 else 0
        is_dry = (np.diff(starts) > waits[:-1]) & (counts[:-1] > 0)
        n_found = int(np.append(is_dry, True).argmax())
        read = starts[n_found] + waits[n_found]
        if not (found := found + n_found) or read >= unread - 1:
            break
        depths = (depths[n_found:] * unread - read) / (unread - read)
        since_ranked = waits[n_found] if n_found else since_ranked + read
        unread -= read

        # At random, until the goal is proved or a target comes.
        needed = math.inf
        if len(depths) <= 2 * (found / goal - found + 1):
            needed = _exposure_needed(found, at_finds, goal, aim, confidence) - exposure
        turns = rng.exponential(size=len(depths))
        if needed <= (until_find := turns.min(initial=math.inf)):
            unread *= math.exp(-max(0, needed))
            # Once too few rows are left to spoil the goal, it needs no draws.
            return reading.n_unread - max(unread, found / goal - found - 1)
        step = until_find + batch / unread / 2
        read, depths = -unread * math.expm1(-step), depths[turns > step]
        at_finds += range(found, found + len(turns) - len(depths))
        found += len(turns) - len(depths)
        unread, exposure = unread - read, exposure + step
        since_ranked, since_any = since_ranked + read, 0
    return reading.n_unread


def _exposure_needed(
    found: int, at_finds: list[int], goal: float, aim: float, confidence: float
) -> float:
    """Return the sum over draws of 1 / unread at which ``most_targets`` proves a goal.

    At that sum ``z``, the draws' likelihood of a total ``t`` is in proportion to
    ``exp(-z * t)`` times the targets that it left at each draw that found one.
    """
    spoiling = math.floor(found / goal + 1e-9) + 1
    aimed = np.ceil((aim + (1 - aim) * SLACKS) * spoiling - 1e-9) - 1
    # The stake that is spread over all totals counts as a small one on the likeliest.
    totals, stakes = np.append(aimed, found), np.append(STAKES, 0.03)
    left = np.append(totals, spoiling)[:, None] - np.array(at_finds)
    logs = np.log(left.clip(min=1e-300)).sum(axis=1)
    slopes = spoiling - totals
    starts = np.log(stakes * (1 - confidence)) + logs[:-1] - logs[-1]
    # The wealth is convex in z, so Newton's steps come down to where it is enough.
    exposure = (-starts / slopes).min()
    for _ in range(2):
        terms = np.exp(starts + slopes * exposure)
        exposure -= terms.sum() * math.log(terms.sum()) / (terms @ slopes)
    return float(exposure)
