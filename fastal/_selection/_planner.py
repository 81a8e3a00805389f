"""Whether the early stop will still pay, judged from the rows that it has scored.

Only time depends on this: waves and a scan give the same batch, as long as a row's
score does not depend on its block.
"""

from contextlib import suppress
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from fastal._data import LocalPool
from fastal._selection._query import Scorer
from fastal._validation import Floats, Positions

# The share of a pool that costs as much to gather as all of it does to scan, until that
# is measured, and at most.
_BREAK_EVEN = 0.7
# Waves that may prove futile get this part of a scan's time.
_STAKE = 0.2
# Scores that add up to this many bounds give their mean to within about a third.
_TELLING = 8
# On a smaller pool, or in a quicker or smaller wave, a call's own cost hides the rows'.
_TIMED_POOL, _TIMED_SECONDS, _TIMED_WAVE = 1 << 16, 2e-4, 4096
_FIRST_PROBE = 512


class ScanPlanner:
    """The waves so far are a random sample of the scores, and of what gathering costs.

    A scan reads rows in order, and a kernel may scan a hundred while one is gathered.
    So kernels are timed on a few adjacent rows. Any other model is taken to scan at the
    pace at which it scored the gathered ones.
    """

    def __init__(self, scorer: Scorer, part: LocalPool, start: int, size: int) -> None:
        self._scorer, self._part, self._start, self._size = scorer, part, start, size
        self.is_timed = part.n_rows >= _TIMED_POOL
        self._probe, self._probing = _FIRST_PROBE, 0.0
        # Lists, since any thread may add to them.
        self._sums: list[float] = []
        # Seconds a row. The least counts: noise, and the cost of a call, only ever add.
        self._wave_paces: list[float] = []
        self._scan_paces = [np.inf]

    def score(self, rows: Positions) -> Floats:
        """Return the scores of some of a wave's rows, and learn from them."""
        scorer, began = self._scorer, perf_counter()

        def timed(*block: Any) -> Any:
            gathered = perf_counter()
            scores = scorer.score(*block)
            self._scan_paces.append((perf_counter() - gathered) / len(rows))
            return scores

        used = scorer if scorer.concurrent else replace(scorer, score=timed)
        scores = used(self._part, rows, self._start)
        self._wave_paces.append((perf_counter() - began) / len(rows))
        with np.errstate(all="ignore"):  # the caller refuses scores out of range
            self._sums.append(float((scores / (scorer.limits[1] or 1)).sum()))
        return scores

    def next_wave(self, done: float, most: float, reach: float) -> float | None:
        """Return the variate to go on to, up to ``most``, or None if a scan is quicker.

        A wave up to ``reach`` is sure to be the last.
        """
        mass = sum(self._sums)
        # A batch is complete once the scores seen add up to a bound for each pick.
        forecast = done * max(self._size / (mass + 1), 1) * (1.1 + self._size**-0.5)
        goal, is_telling = min(reach, forecast), mass >= _TELLING
        high = min(most, goal if is_telling else reach)
        if goal - done > _BREAK_EVEN:
            return None
        break_even = self._break_even((high - done) * self._part.n_rows)
        # Room is left for the forecast's error, and for the waves that are done.
        worth = 0.75 * break_even
        is_safe = is_telling or reach - done <= worth or high <= _STAKE * break_even
        return high if is_safe and goal - done <= worth else None

    def _break_even(self, wave_rows: float) -> float:
        if not self.is_timed or not (pace := min(self._wave_paces, default=0)):
            return _BREAK_EVEN
        if self._scorer.concurrent:
            self._time_a_scan(pace * wave_rows)
        elif wave_rows < _TIMED_WAVE:
            return _BREAK_EVEN
        return min(_BREAK_EVEN, min(self._scan_paces) / pace)

    def _time_a_scan(self, wave_seconds: float) -> None:
        """Score ever longer runs of rows, while that costs little beside the wave."""
        scorer, n_rows = self._scorer, self._part.n_rows
        most = scorer.chunk_rows(self._part, n_rows // 32, 1)
        while self._probe and _TIMED_SECONDS + 16 * self._probing < wave_seconds:
            count, began = min(self._probe, most), perf_counter()
            with suppress(Exception):  # the batch may not depend on a row at fault
                scorer(self._part, slice(n_rows - count, n_rows), self._start)
                self._scan_paces.append((perf_counter() - began) / count)
            self._probing += perf_counter() - began
            self._probe = 8 * count if count < most else 0
