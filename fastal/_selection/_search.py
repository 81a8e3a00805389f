"""Find a pool's best rows, by scoring them all or only those that could win."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from threading import get_ident
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastal._data import LocalPool, Pool, local_pool
from fastal._kernels import isa
from fastal._kernels import selection as kernel
from fastal._parallel import map_threads, spans
from fastal._progress import Advance, silent
from fastal._selection._planner import ScanPlanner
from fastal._selection._query import Query, Scorer
from fastal._selection._scan import score_span
from fastal._selection._screen import Screen
from fastal._validation import Floats, Positions

# Each entry holds the bits of a key, of a variate and of a position.
Entries: TypeAlias = NDArray[np.int64]

# A wave up to this variate holds a quarter of the pool. No batch that needs more from
# the start is worth gathering rows for.
_LAST_WAVE = 0.3
_WAVE_GROWTH = 4
# Up to here, listing a wave's rows hashes under half of the blocks.
_THIN_WAVE = 1 / 512
_BLOCK = 1 << 16


def select(pool: Pool, scorer: Scorer, query: Query) -> Positions:
    """Return the best ``query.size`` candidates, best or first drawn first."""
    search = partial(_search_part, scorer, query)
    found = pool.map_parts(search, scorer.threads(query.n_threads), query.progress)
    return best_rows(found, query.size)


def best_in_range(
    query: Query,
    score: Callable[[slice, Floats], None],
    positions: range,
    blocked: Positions,
    n_threads: int,
) -> Entries:
    """Return the best of some positions, by scores that need no rows to be read."""
    # Fresh pages would cost more than the scoring.
    kept = defaultdict[int, Floats](lambda: np.empty(min(len(positions), _BLOCK)))

    def scores(_: object, rows: slice | Positions) -> Floats:
        span = rows if isinstance(rows, slice) else slice(rows[0], rows[-1] + 1)
        score(span, out := kept[get_ident()][: span.stop - span.start])
        return out if isinstance(rows, slice) else out[rows - rows[0]]

    scorer = Scorer(
        scores,
        sampled=False,
        concurrent=True,
        row_bytes=0,
        max_rows=_BLOCK,
        positional=True,
    )
    part = local_pool(np.broadcast_to(0.0, len(positions)))
    query = replace(query, blocked=blocked)
    return _search_part(scorer, query, part, positions.start, n_threads, silent)


def best_rows(found: Sequence[Entries], size: int) -> Positions:
    """Return the best ``size`` positions among the parts' own best."""
    return (found[0] if len(found) == 1 else _merge(found, size))[:, 2].copy()


def _merge(found: Sequence[Entries], size: int) -> Entries:
    entries = np.concatenate(found)
    if len(entries):
        kernel.sort_best(entries, size)
    return entries[:size]


def _search_part(
    scorer: Scorer,
    query: Query,
    part: LocalPool,
    start: int,
    n_threads: int,
    advance: Advance,
) -> Entries:
    search = _Search(scorer, query, part, start, n_threads)
    if not search.size or (scorer.sampled and search.stops_early()):
        advance(part.n_rows)
    else:
        search.scan(advance)
    return search.entries


class _Search:
    """One query on one part. Threads keep their own best rows until a pass ends."""

    def __init__(
        self, scorer: Scorer, query: Query, part: LocalPool, start: int, n_threads: int
    ) -> None:
        self._scorer, self._part, self._start = scorer, part, start
        self._query, self._n_threads = query, n_threads
        blocked = query.blocked_within(start, part.n_rows)
        self._draw = kernel.Draw(query.seed, query.round_number, blocked, isa())
        self._n_candidates = part.n_rows - len(blocked)
        self._kept: dict[int, tuple[kernel.Best, Entries]] = {}
        self.size = min(query.size, self._n_candidates)
        # The best of the rows with a variate up to `_done`, in order.
        self.entries: Entries = np.empty((0, 3), np.int64)
        self._done = 0.0

    def stops_early(self) -> bool:
        """Score rows in waves of rising variate; say if no later row could win.

        A row's key is at least its variate over the bound, so the batch so far tells
        how large a variate could still matter.
        """
        high = (_WAVE_GROWTH * self.size + 64) / self._n_candidates
        if self._scorer.bound is None:
            # One thin wave sets a bar under which the scan can pass over most blocks.
            if self._scorer.concurrent and high <= _THIN_WAVE:
                self._wave(high, partial(self._scorer, self._part, start=self._start))
            return False
        if high > _LAST_WAVE:
            return False
        bound, n_rows = self._scorer.limits[1], self._part.n_rows
        planner = ScanPlanner(self._scorer, self._part, self._start, self.size)
        # A large batch begins with a small wave, to learn whether the rest will pay.
        first, high = (
            high,
            min(high, max(_THIN_WAVE if planner.is_timed else 0.1, 512 / n_rows)),
        )
        while True:
            self._wave(high, planner.score)
            reach = np.inf
            if len(self.entries) == self.size:
                reach = kernel.reach(self.entries, bound)
            if reach <= high:
                return True
            most = max(first, _WAVE_GROWTH * high)
            if (further := planner.next_wave(high, most, reach)) is None:
                return False
            high = further

    def scan(self, advance: Advance) -> None:
        """Score every candidate, or those that pass the scorer's screen."""
        scorer, part = self._scorer, self._part
        screen = Screen.of(scorer, part, self._start, self.size)

        def offer(span: slice) -> None:
            first = self._start + span.start
            blocked = self._query.blocked_offsets(self._start, span)
            if screen:
                scores = screen.scores(span, blocked)
            else:
                scores = score_span(scorer, part, self._start, span, blocked)
            refused = self._best().offer_span(self._draw, self._done, first, scores)
            if refused >= 0:
                raise self._scorer.refusal(first + refused, scores[refused])
            advance(len(scores))

        self._pass(offer, scorer.chunk_rows(part, part.n_rows, self._n_threads))

    def _wave(self, high: float, score: Callable[[Positions], Floats]) -> None:
        def offer(span: slice) -> None:
            first, last = self._start + span.start, self._start + span.stop
            rows, variates = rows_between(self._draw, first, last, self._done, high)
            if len(rows):
                scores = score(rows - self._start)
                if (refused := self._best().offer_rows(rows, variates, scores)) >= 0:
                    raise self._scorer.refusal(rows[refused], scores[refused])

        share = high - self._done
        expected = int(share * self._part.n_rows) + 1
        chunk = self._scorer.chunk_rows(self._part, expected, self._n_threads)
        self._pass(offer, int(chunk / share) + 1)
        self._done = high

    def _pass(self, offer: Callable[[slice], None], step: int) -> None:
        map_threads(offer, spans(self._part.n_rows, step), self._n_threads)
        found = [entries[: best.count] for best, entries in self._kept.values()]
        self._kept.clear()
        if len(self.entries):
            # Every thread began with a copy of the earlier entries.
            found = [new[new[:, 1].view(np.float64) > self._done] for new in found]
        self.entries = _merge([self.entries, *found], self.size)

    def _best(self) -> kernel.Best:
        if get_ident() not in self._kept:
            entries = np.empty((self.size + self.size // 2 + 4, 3), np.int64)
            count, scorer = len(self.entries), self._scorer
            entries[:count] = self.entries
            best = kernel.Best(
                entries, self.size, count, scorer.sampled, *scorer.limits
            )
            self._kept[get_ident()] = best, entries
        return self._kept[get_ident()][0]


def rows_between(
    draw: kernel.Draw, start: int, stop: int, low: float, high: float
) -> tuple[Positions, Floats]:
    """Return a stretch's candidates with a variate in ``(low, high]``, and those."""
    count = int(1.25 * min(high - low, 1) * (stop - start)) + 64
    while True:
        rows, variates = np.empty(count, np.int64), np.empty(count)
        count = draw.rows_between(start, stop, low, high, rows, variates)
        if count <= len(rows):
            return rows[:count], variates[:count]
