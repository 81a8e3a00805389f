"""How many targets a search has left, judged by how its finds have thinned out.

This is an estimate, and no proof. At a depth of the ranking where the odds of rows
passed to rows left are ``o``, a row is a target with the chance
``top / (1 + (o / half) ** decay)``, plus a floor for targets that the ranking cannot
see. A fixed sample of such curves is weighed by the rows read, the latest most. A
random draw is a target with the curve's mean over all that is left.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fastal._validation import Floats

_N_CURVES = 4096
# Cells of the ranking, and how far back a cell's weight falls to 1 / e, in log odds.
_CELL, _MEMORY = 0.25, 1.2
# The median of a curve's decay, and the spread of its logarithm.
_DECAY, _DECAY_SPREAD = 2.0, 0.35
# The mean share of the targets that the ranking cannot see.
_UNSEEN = 0.025
# Targets come in clusters, so a cell's finds count as no more than about this many.
_MOST_FINDS = 100.0
# The shape of the gamma factor by which the unread rows may differ from a curve.
_TRUST = 3.0
# The usual share of targets in a search's pool, and the spread of its logarithm.
_SHARE, _SHARE_SPREAD = 0.02, 1.2


@dataclass(frozen=True)
class Reading:
    """What a search has read, in order."""

    hits: NDArray[np.bool_]
    #: Which were drawn at random.
    drawn: NDArray[np.bool_]
    #: How many, at the start, were chosen in some unknown way.
    n_given: int
    n_unread: int
    #: Which came at random for want of a target. They are no part of the proof.
    blind: NDArray[np.bool_] | bool = False

    @property
    def found(self) -> int:
        """How many targets have been read."""
        return int(self.hits.sum())

    @property
    def unread(self) -> NDArray[np.int64]:
        """How many rows were unread just before each."""
        return self.n_unread + np.arange(len(self.hits), 0, -1, dtype=np.int64)


@dataclass(frozen=True)
class Remains:
    """Equally likely accounts of the targets among the unread rows."""

    counts: NDArray[np.int64]
    #: Shares of the unread ranking, from 0 to 1.
    depths: Floats
    #: For each account, the share of its targets that lie above each depth.
    above: Floats

    @classmethod
    def after(cls, reading: Reading, size: int, rng: np.random.Generator) -> Self:
        """Return ``size`` accounts, for a search with rows still unread."""
        n_rows = len(reading.hits) + reading.n_unread
        edges, now, ranked, drawn = _cells(reading)
        widths = np.diff(np.concatenate([[0], expit(edges[1:-1]), [1]]))
        curves = _curves((edges[1:] + edges[:-1]) / 2, widths, n_rows)
        ahead = (curves * widths)[:, ::-1].cumsum(axis=1)[:, ::-1]
        ahead /= widths[::-1].cumsum()[::-1]

        reads, finds = ranked[:, :now]
        weights = np.exp((edges[1 : now + 1] - edges[now]) / _MEMORY)
        weights /= 1 + finds / _MOST_FINDS
        fit = np.log(curves[:, :now]) @ (weights * finds)
        fit += np.log1p(-curves[:, :now]) @ (weights * (reads - finds))
        fit -= (np.log(ahead[:, 0] / _SHARE) / _SHARE_SPREAD) ** 2 / 2
        # The draws are Poisson, given the gamma factor, which is integrated out.
        shape, rates = _TRUST + drawn[1].sum(), _TRUST + ahead @ drawn[0]
        fit += np.log(ahead) @ drawn[1] - shape * np.log(rates)

        # Evenly spaced picks, in the order of the targets left, keep the noise down.
        order = np.argsort(ahead[:, now] / rates)
        passed = np.exp(fit[order] - fit.max()).cumsum()
        picks = order[passed.searchsorted((np.arange(size) + 0.5) / size * passed[-1])]
        shares = ahead[picks, now] * rng.gamma(shape, size=size) / rates[picks]
        above = np.pad(curves[picks, now:] * widths[now:], [(0, 0), (1, 0)]).cumsum(1)
        return cls(
            rng.binomial(reading.n_unread, shares.clip(max=1)).astype(np.int64),
            np.append(0, widths[now:].cumsum() / widths[now:].sum()),
            above / above[:, -1:],
        )


def share_found(reading: Reading) -> tuple[float, float, float]:
    """Return the likeliest share of the targets found, and a range for it."""
    if not reading.n_unread:
        return 1.0, 1.0, 1.0
    counts = Remains.after(reading, 4000, np.random.default_rng(0)).counts
    left = np.quantile(counts, [0.5, 0.975, 0.025], method="nearest")
    value, low, high = (reading.found / (reading.found + left)).tolist()
    return value, low, high


def _cells(reading: Reading) -> tuple[Floats, int, Floats, Floats]:
    """Cut the ranking into cells, with an edge at the depth reached.

    Return the edges in log odds, which of them that is, and each cell's rows and finds:
    those by rank, and those drawn while the ranking stood there.
    """
    hits, n_given = reading.hits, reading.n_given
    # Until a target has turned up, rows come at random.
    drawn = reading.drawn | reading.blind | (hits.cumsum() - hits == 0)
    steps = ~drawn / reading.unread
    # Given targets were probably easy ones, so they count as the top of the ranking.
    steps[:n_given] = 2 * hits[:n_given] / reading.unread[:n_given]
    n_rows = len(hits) + reading.n_unread
    odds = np.log(np.expm1(np.append(0, steps).cumsum() + 1 / n_rows))
    reach = math.log(2 * n_rows)
    now = math.ceil((odds[-1] + reach) / _CELL)
    n_ahead = max(1, math.ceil((reach - odds[-1]) / _CELL))
    edges = odds[-1] + _CELL * np.arange(-now, n_ahead + 1)
    cells = now - np.ceil((odds[-1] - odds[:-1]) / _CELL).astype(np.intp)
    is_known = np.arange(len(hits)) >= n_given

    def counts(kept: NDArray[np.bool_]) -> Floats:
        kinds = kept & is_known, kept & is_known & hits
        return np.array([np.bincount(cells, k, len(edges) - 1) for k in kinds], float)

    return edges, now, counts(~drawn), counts(drawn)


def _curves(odds: Floats, widths: Floats, n_rows: int) -> Floats:
    """Return the same sample of curves each time, at these log odds."""
    rng, size = np.random.default_rng(0), (_N_CURVES, 1)
    top = expit(rng.normal(0, 2, size))
    half = rng.uniform(-math.log(n_rows), 3, size)
    decay = _DECAY * rng.lognormal(0, _DECAY_SPREAD, size)
    curves = top * expit(decay * (half - odds))
    floor = rng.exponential(_UNSEEN, size) * (curves @ widths)[:, None]
    return np.asarray(curves + floor * (1 - curves)).clip(1e-300, 1 - 1e-9)
