"""Top-k that works out in full only the scores whose cheap ceiling could still win."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from threading import Lock
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastal._data import LocalPool, local_pool
from fastal._selection._query import Scorer
from fastal._selection._scan import score_span
from fastal._validation import Floats, Positions

#: From a block and the bar, to values that the block's scores do not exceed, or None if
#: it cannot say. A value that is under the bar need be no tighter.
Stage: TypeAlias = Callable[[Any, float], Floats | None]


@dataclass(frozen=True)
class Screened:
    """A score that comes with ceilings. Whatever wraps the score drops them."""

    score: Callable[[Any], Floats]
    #: Cheapest first. Each sees the rows that those before it could not rule out.
    stages: Sequence[Stage]
    #: No stage is worth calling for fewer rows.
    fewest: int = 256

    def __call__(self, block: Any) -> Floats:
        return self.score(block)


class Screen:
    """The best ``size`` scores that any thread has seen; the least is the bar."""

    def __init__(self, scorer: Scorer, part: LocalPool, start: int, size: int) -> None:
        assert isinstance(scorer.score, Screened)
        self._scorer, self._part, self._start = scorer, part, start
        self._stages, self._fewest = scorer.score.stages, scorer.score.fewest
        self._best, self._bar, self._lock = np.full(size, -np.inf), -np.inf, Lock()
        # The row from which each stage is used.
        self._resumes = [0] * len(self._stages)

    @classmethod
    def of(
        cls, scorer: Scorer, part: LocalPool, start: int, size: int
    ) -> "Screen | None":
        """Return a screen if the scorer has one, and it could rule most rows out."""
        pays = not scorer.sampled and 8 * size < part.n_rows
        has_one = isinstance(scorer.score, Screened)
        return cls(scorer, part, start, size) if pays and has_one else None

    def scores(self, span: slice, blocked: Positions) -> Floats:
        """Return a span's scores, but minus infinity for rows that cannot win."""
        # A pool on disk is read once, and rows are gathered from memory.
        block, first = (
            local_pool(self._read(self._part, span)),
            self._start + span.start,
        )
        scores, is_open = np.full(block.n_rows, -np.inf), np.ones(block.n_rows, bool)
        is_open[blocked] = False

        def verify(rows: Positions) -> None:
            scores[rows], is_open[rows] = self._scorer(block, rows, first), False
            self._raise_bar(scores[rows])

        for index, stage in enumerate(self._stages):
            n_open = np.count_nonzero(is_open)
            if n_open < self._fewest or span.start < self._resumes[index]:
                continue
            if (ceilings := self._ceilings(stage, block, is_open)) is None:
                continue
            is_open &= ~(ceilings < self._bar)
            # The likeliest rows go first, and raise the bar for the others. There are
            # some to spare, or one loose ceiling would keep it down.
            if np.count_nonzero(is_open) > 2 * (count := 2 * len(self._best)):
                rows = np.flatnonzero(is_open)
                verify(rows[np.argpartition(ceilings[rows], -count)[-count:]])
                is_open &= ~(ceilings < self._bar)
            if 3 * np.count_nonzero(is_open) > n_open:
                # It has not paid. It may once more rows have raised the bar.
                self._resumes[index] = 4 * span.stop
        if _is_most(is_open):
            whole = slice(0, block.n_rows)
            scores = score_span(self._scorer, block, first, whole, blocked)
            self._raise_bar(scores[is_open])
        elif is_open.any():
            verify(np.flatnonzero(is_open))
        return scores

    def _read(self, pool: LocalPool, rows: Positions | slice) -> Any:
        return pool.stored(rows) if self._scorer.stored else pool.take(rows)

    def _ceilings(
        self, stage: Stage, block: LocalPool, is_open: NDArray[np.bool_]
    ) -> Floats | None:
        """Return a ceiling for each row of the block. Only the open rows' count."""
        # A row that the model refuses is named when it is scored, unless it is blocked.
        with suppress(TypeError, ValueError):
            if _is_most(is_open):
                return stage(self._read(block, slice(0, block.n_rows)), self._bar)
            rows, ceilings = np.flatnonzero(is_open), np.zeros(block.n_rows)
            if (found := stage(self._read(block, rows), self._bar)) is not None:
                ceilings[rows] = found
                return ceilings
        return None

    def _raise_bar(self, scores: Floats) -> None:
        higher = scores[scores > self._bar]
        with self._lock:
            merged = np.concatenate([self._best, higher])
            self._best = np.partition(merged, len(higher))[len(higher) :]
            self._bar = self._best[0]


def _is_most(is_open: NDArray[np.bool_]) -> bool:
    """Say whether it is quicker to read all of a span in place than to gather these."""
    return bool(4 * np.count_nonzero(is_open) > 3 * len(is_open))
