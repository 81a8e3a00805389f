"""Top-k that works out in full only the scores whose cheap ceiling could still win."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np

from fastal._data import LocalPool
from fastal._selection._query import Scorer
from fastal._validation import Floats, Positions


@dataclass(frozen=True)
class Screened:
    """A score that comes with a ceiling. Whatever wraps the score drops the ceiling."""

    score: Callable[[Any], Floats]
    #: From a block to values that its scores do not exceed, or None if it cannot say.
    ceilings: Callable[[Any], Floats | None]

    def __call__(self, block: Any) -> Floats:
        return self.score(block)


class Screen:
    """The best ``size`` scores that any thread has seen; the least is the bar."""

    def __init__(self, scorer: Scorer, part: LocalPool, start: int, size: int) -> None:
        self._scorer, self._part, self._start = scorer, part, start
        self._best, self._bar, self._lock = np.full(size, -np.inf), -np.inf, Lock()

    @classmethod
    def of(
        cls, scorer: Scorer, part: LocalPool, start: int, size: int
    ) -> "Screen | None":
        """Return a screen if the scorer has one, and it could rule most rows out."""
        pays = not scorer.sampled and 8 * size < part.n_rows
        has_one = isinstance(scorer.score, Screened)
        return cls(scorer, part, start, size) if pays and has_one else None

    def scores(self, span: slice, blocked: Positions) -> Floats | None:
        """Return a span's scores, but minus infinity for rows that cannot win."""
        score, part = self._scorer.score, self._part
        assert isinstance(score, Screened)
        block = part.stored(span) if self._scorer.stored else part.take(span)
        if (ceilings := score.ceilings(block)) is None:
            return None
        scores, size = np.full(len(ceilings), -np.inf), len(self._best)
        ceilings[blocked] = np.nan  # which passes no bar
        rows = np.flatnonzero(ceilings >= self._bar)
        if len(rows) > 4 * size:
            # The likeliest rows go first, and raise the bar for the others.
            first = rows[np.argpartition(ceilings[rows], -size)[-size:]]
            scores[first], ceilings[first] = self._verify(first + span.start), np.nan
            rows = np.flatnonzero(ceilings >= self._bar)
        if len(rows):
            scores[rows] = self._verify(rows + span.start)
        return scores

    def _verify(self, rows: Positions) -> Floats:
        scores = self._scorer(self._part, rows, self._start)
        with self._lock:
            merged = np.concatenate([self._best, scores])
            self._best = np.partition(merged, len(scores))[len(scores) :]
            self._bar = self._best[0]
        return scores
