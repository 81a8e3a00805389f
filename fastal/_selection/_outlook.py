"""Whether the early stop will still pay, judged from the rows that it has scored.

Only time depends on this: waves and a scan give the same batch.
"""

from collections.abc import Callable
from contextlib import suppress
from time import perf_counter

import numpy as np

from fastal._validation import Floats

# The share of a pool that costs as much to gather as all of it does to scan, until that
# is measured, and at most.
_BREAK_EVEN = 0.4
# Waves that may prove futile get this part of a scan's time.
_STAKE = 0.2
# Scores that add up to this many bounds give their mean to within about a third.
_TELLING = 8
# A quicker wave is not worth timing a scan against.
_SHORT_SECONDS = 2e-4
_FIRST_PROBE = 512


class Outlook:
    """The waves so far are a random sample of the scores, and of what gathering costs.

    ``scan_rows(n)`` scores up to ``n`` adjacent rows and says how many. It is given for
    kernels only: they may scan a hundred rows in the time that gathering one takes.
    """

    def __init__(
        self,
        size: int,
        n_rows: int,
        bound: float,
        scan_rows: Callable[[int], int] | None,
    ) -> None:
        self._size, self._n_rows, self._bound = size, n_rows, bound
        self._scan_rows, self._probe = scan_rows, _FIRST_PROBE
        self._sums: list[float] = []
        self._paces: list[float] = []
        # The least seconds a row: noise, and the cost of a call, only ever add.
        self._scan_pace, self._probing = np.inf, 0.0

    def record(self, scores: Floats, seconds: float) -> None:
        """Note some of a wave's scores, from any thread."""
        self._sums.append(float((scores / self._bound).sum()) if self._bound else 0)
        self._paces.append(seconds / len(scores))

    def pays(self, done: float, high: float, reach: float) -> bool:
        """Say whether to go on from ``done`` to ``high``. ``reach`` ends the search."""
        mass = sum(self._sums)
        # A batch is complete once the scores seen add up to a bound for each pick.
        forecast = min(reach, done * self._size / (mass + 1))
        if forecast - done > _BREAK_EVEN:
            return False
        break_even = self._break_even(high - done)
        if reach - done <= break_even:
            return True
        is_affordable = mass >= _TELLING or high <= _STAKE * break_even
        return is_affordable and forecast - done <= 0.75 * break_even

    def _break_even(self, share: float) -> float:
        if not self._paces:
            return _BREAK_EVEN
        pace = min(self._paces)
        wave_seconds = pace * share * self._n_rows
        # Ever longer probes, for as long as they cost little beside the next wave.
        while self._scan_rows and _SHORT_SECONDS + 16 * self._probing < wave_seconds:
            start, scored = perf_counter(), 0
            with suppress(Exception):  # the batch may not depend on a row at fault
                scored = self._scan_rows(self._probe)
            seconds = perf_counter() - start
            if scored:
                self._scan_pace = min(self._scan_pace, seconds / scored)
            if scored < self._probe:
                self._scan_rows = None
            self._probing, self._probe = self._probing + seconds, 8 * self._probe
        return min(_BREAK_EVEN, self._scan_pace / pace) if pace else _BREAK_EVEN
