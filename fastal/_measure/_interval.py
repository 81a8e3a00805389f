"""An interval for a metric of the whole pool, from an audit of its unlabelled part.

Labelled rows count as they are. The others are sorted into strata by the model's own
answers, and the audit rows of each stratum stand for them. The limits are quantiles of
beta distributions that have the estimate's mean and variance.

That alone would be certain of whatever the audit happened not to see. So each limit
also gets one made-up audit row, most of which pulls it outwards. For a plain share of a
plain random sample, the result is close to the mid-p interval.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from fastal._measure._ratios import Ratio, Rows
from fastal._validation import Floats

# The part of the made-up row that pulls outwards: 1 would give Clopper and Pearson's
# interval, and a half Jeffreys', whose coverage dips under 90%.
_OUTWARDS = 0.7
_FEWEST_ROWS = 8


class Strata:
    """Stretches of the keys that hold equally many audit rows.

    Flagged rows are kept apart from the others. The last two strata are *blind*: they
    take the unflagged and the flagged rows that no audit row can speak for.
    """

    def __init__(self, audit: Rows) -> None:
        size = max(_FEWEST_ROWS, 1.5 * np.sqrt(len(audit.keys)))
        sides = [np.sort(audit.keys[audit.flagged == side]) for side in (False, True)]
        self._edges = [_edges(keys, size) for keys in sides]
        self._is_blind = np.array([not len(keys) for keys in sides])
        self.count = sum(map(len, self._edges)) + 4

    def of(
        self,
        keys: Floats,
        flagged: NDArray[np.bool_],
        unreached: bool | NDArray[np.bool_] = False,
    ) -> NDArray[np.intp]:
        """Return each row's stratum."""
        plain, marked = self._edges
        strata = plain.searchsorted(keys)
        strata[flagged] = len(plain) + 1 + marked.searchsorted(keys[flagged])
        blind = unreached | np.where(flagged, self._is_blind[1], self._is_blind[0])
        strata[blind] = self.count - 2 + flagged[blind]
        return strata

    def sizes(
        self, counts: NDArray[np.intp], unit: float, n_unreached: int, has_flags: bool
    ) -> Floats:
        """Return the strata's sizes, from a sample in which a row stands for ``unit``.

        The sample may have missed a small one. So each that has audit rows gets at
        least a row of it, and a blind one gets about as many as it could have.
        """
        is_seen = np.repeat(~self._is_blind, [len(own) + 1 for own in self._edges])
        blind = unit * (counts[-2:] + 2 * np.sqrt(counts[-2:]) + 3)
        most = np.where(self._is_blind, np.inf, n_unreached)
        blind = np.minimum(blind, most) * [True, has_flags]
        return np.append(unit * np.maximum(counts[:-2], is_seen), blind)


def _edges(keys: Floats, size: float) -> Floats:
    """Return where to cut sorted keys. Each stretch is closed above."""
    pieces = max(1, round(len(keys) / size))
    cuts = [0]
    for piece in range(1, pieces):
        # Equal keys cannot be parted, so go to the nearer end of their run.
        at = len(keys) * piece // pieces
        ends = [int(keys.searchsorted(keys[at], side)) for side in ("left", "right")]
        cut = ends[ends[1] - at < at - ends[0]]
        if min(cut - cuts[-1], len(keys) - cut) >= _FEWEST_ROWS:
            cuts.append(cut)
    above = keys[cuts[1:]]
    below = keys[np.array(cuts[1:], np.intp) - 1]
    return np.minimum(below / 2 + above / 2, np.nextafter(above, -np.inf))


def interval(
    metric: Ratio,
    known: Rows,
    audit: Rows,
    weights: Floats,
    worst: Floats,
    strata: NDArray[np.intp],
    sizes: NDArray[Any],
    confidence: float,
    unit: float = 1.0,
) -> tuple[float, float, float]:
    """Return the estimate, or NaN for 0 over 0, and its lower and upper limit.

    ``known`` holds every labelled row, those of the ``audit`` too. An audit row has a
    weight, the largest outcome that it could have had, and a stratum. ``sizes`` counts
    the unlabelled rows of each stratum, as told by a sample of one row in ``unit``.
    """

    def within(values: Floats) -> Floats:
        return np.asarray(np.bincount(strata, values), np.float64)[strata]

    def ratio(outcomes: Floats) -> Floats:
        return metric.ratio(known + audit.having(outcomes), masses)[0]

    shares = weights / within(weights)
    size = sizes[strata].astype(np.float64)
    masses = np.concatenate([np.ones(len(known.keys)), size * shares])
    (top, bottom), terms = metric.ratio(known + audit, masses)
    if bottom <= 0:
        return np.nan, 0.0, 1.0
    value = top / bottom

    # How the ratio answers to a row, beside the mean row of its stratum.
    own = terms(audit)
    mean = np.array([within(shares * term) for term in own])
    pull = np.array([1, -value]) / bottom
    squares = (pull @ (own - mean)) ** 2 / np.maximum(1 - within(shares**2), 0.5)
    variance = squares @ (size * shares * (size * shares + 1))
    if unit > 1:
        gaps = pull @ mean - np.average(pull @ mean, weights=size * shares + 1e-9)
        variance += (unit - 1) * gaps**2 @ (size * shares)

    # What a made-up row would do, at each audit row's key and with either extreme.
    extremes = np.array([np.zeros(len(worst)), worst])
    shifts: Floats = np.empty((2, len(worst)))
    for side, outcomes in enumerate(extremes):
        change = (terms(audit.having(outcomes)) - mean) * size * shares / (1 + shares)
        shifts[side] = pull @ change / np.maximum(1 + change[1] / bottom, 1e-9)
    steps = np.array([_typical(shifts.min(axis=0)), _typical(shifts.max(axis=0))])
    n_rows = np.count_nonzero(shifts.any(axis=0))
    variance *= n_rows / (n_rows + 2)

    lowering = shifts[0] <= shifts[1]
    floor = _divided(ratio(np.where(lowering, 0.0, worst)), 0.0)
    ceiling = _divided(ratio(np.where(lowering, worst, 0.0)), 1.0)
    span = min(floor, value), max(ceiling, value)

    limits, tail = [], (1 - confidence) / 2
    for level, down in (tail, _OUTWARDS), (1 - tail, 1 - _OUTWARDS):
        parts = np.array([down, 1 - down])
        moments = value + parts @ steps, variance + parts @ steps**2
        limits.append(_quantile(level, *moments, *span))
    low, high = min(limits[0], value), max(limits[1], value)

    # Rows in a blind stratum may have any label.
    for flagged in np.flatnonzero(sizes[-2:]):
        keys, outcomes = np.tile([-np.inf, np.inf], 2), np.repeat([0, worst.max()], 2)
        tops, bottoms = sizes[-2 + flagged] * terms(
            Rows(keys, np.full(4, bool(flagged)), outcomes)
        )
        low = min(low, ((low * bottom + tops) / (bottom + bottoms)).min())
        high = max(high, ((high * bottom + tops) / (bottom + bottoms)).max())
    return (
        metric.finish(float(value)),
        metric.finish(float(low)),
        metric.finish(float(high)),
    )


def _divided(totals: Floats, undefined: float) -> float:
    return float(totals[0] / totals[1]) if totals[1] > 0 else undefined


def _typical(shifts: Floats) -> float:
    """Return the mean shift, with the larger ones counting for more."""
    total = np.abs(shifts).sum()
    return float(shifts @ np.abs(shifts) / total) if total else 0.0


def _quantile(
    level: float, mean: float, variance: float, floor: float, ceiling: float
) -> float:
    """Return a quantile of the beta distribution between a floor and a ceiling."""
    width = ceiling - floor
    if width <= 0 or variance <= 0:
        return min(max(mean, floor), ceiling)
    share = (mean - floor) / width
    count = share * (1 - share) * width**2 / variance - 1
    if count <= 0:
        return floor if level < 0.5 else ceiling
    return floor + width * float(betaincinv(share * count, (1 - share) * count, level))
