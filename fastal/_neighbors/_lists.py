"""Each row's nearest like and unlike labelled rows, kept exact as labels change.

A row holds two short lists, relative to the class that its vote gives. A new label
costs one pass over the pool, and changes in place the few rows that it is near. A row
whose lists cannot tell its new state is compared with the labelled rows again; the
share of such rows falls as labels grow, so their cost stays near that of a pass.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastal._kernels import isa, neighbors
from fastal._neighbors._dense import DenseFeatures
from fastal._neighbors._features import HostSpace, Panel, Reals, aligned, round_up
from fastal._neighbors._landmarks import Codes, Landmarks
from fastal._neighbors._layout import Layout, link_type
from fastal._parallel import map_threads, spans
from fastal._validation import Floats, Positions

SPAN = 1 << 16  # rows in one call of a kernel that reads only the lists


class State(NamedTuple):
    """The arrays that the kernels work on; ``fa_lists`` describes them."""

    keys: Reals
    links: NDArray[Any]
    floors: Reals
    classes: Codes
    status: NDArray[np.uint8]
    voters: int
    euclidean: bool


class NeighborLists:
    """The lists of a pool's rows from position ``start`` on.

    The state is a function of the labelled rows in their order, whatever led to them.
    """

    labeled: Landmarks

    def __init__(self, features: HostSpace, layout: Layout, start: int = 0) -> None:
        n_rows, dtype, depth = len(features), features.dtype, layout.depth
        self.features, self.depth, self._start = features, depth, start
        self._layout = layout
        self.state = State(
            keys=np.empty((n_rows, 2, depth), dtype),
            links=np.empty((n_rows, depth + layout.n_kinds), link_type(0)),
            floors=np.empty((n_rows, 2), dtype),
            classes=np.empty(n_rows, np.int32),
            status=np.empty(n_rows, np.uint8),
            voters=1,
            euclidean=features.euclidean,
        )
        self.is_sound = False

    def update(self, labeled: Landmarks, voters: int, n_threads: int) -> None:
        """Follow the labelled rows as they now stand, in taught order."""
        if self.is_sound and labeled is self.labeled and voters == self.state.voters:
            return
        with self._changing(labeled) as sound:
            if not (sound and self._amend(labeled, voters, n_threads)):
                self.labeled = labeled
                self.state = self.state._replace(voters=voters)
                self._fill(None, n_threads)

    def inherit(self, old: "NeighborLists", labeled: Landmarks, n_threads: int) -> None:
        """Take over the first rows' lists, made for ``labeled``, and fill the rest."""
        if old._layout != self._layout:
            return
        n_old = len(old.features)
        with self._changing(labeled):
            self.labeled = labeled
            self.state = self.state._replace(voters=old.state.voters)
            arrays: tuple[Any, ...] = self.state[:5]
            for array, start in zip(arrays, old.state[:5], strict=True):
                array[:n_old] = start
            self._fill(np.arange(n_old, len(self.features)), n_threads)

    def measures(self, rows: Positions, ks: NDArray[np.int64]) -> Floats:
        """Return some rows' three measures, given k by class and measure."""
        values = np.empty((len(rows), 3))
        if len(rows):
            neighbors.measure(isa(), self.state, rows, ks, len(self.labeled), values)
        return values

    @contextmanager
    def _changing(self, labeled: Landmarks) -> Iterator[bool]:
        # If this is interrupted, the next update starts afresh.
        sound, self.is_sound = self.is_sound, False
        wanted = link_type(max(len(labeled), int(labeled.codes.max())))
        if wanted.itemsize > self.state.links.itemsize:
            self.state = self.state._replace(links=self.state.links.astype(wanted))
        yield sound
        self.is_sound = True

    def _amend(self, labeled: Landmarks, voters: int, n_threads: int) -> bool:
        """Make the changes in place, or return False if starting afresh is cheaper."""
        # The rows that kept their order come first. Any others count as taught anew.
        old, rows, codes = self.labeled, labeled.rows, labeled.codes
        n_same = old.shares(rows, codes)
        places = np.concatenate([np.arange(n_same), old.places(rows[n_same:])])
        in_order = np.diff(places, prepend=-1) > 0
        n_kept = len(rows) if in_order.all() else int(in_order.argmin())
        kept = places[:n_kept]
        now = old.codes.copy()
        now[kept] = codes[:n_kept]
        altered = np.ones(len(now), bool)
        altered[kept] = now[kept] != old.codes[kept]
        n_altered, n_new = np.count_nonzero(altered), len(rows) - n_kept
        if n_altered * self.depth > n_kept or n_new > max(1, n_kept // 4) or not n_kept:
            return False

        if voters != self.state.voters:
            self._revote(voters, n_threads)
        if n_altered:
            panel = old.panel_at(altered)
            self._withdraw(panel, old.codes[altered], now[altered], n_threads)
        self.labeled = labeled
        if n_new:
            self._insert(n_kept, n_threads)
        self._repair(n_threads)
        return True

    def _revote(self, voters: int, n_threads: int) -> None:
        self.state = self.state._replace(voters=voters)

        def run(span: slice) -> None:
            work = np.empty(neighbors.work_size(0, self.depth))
            neighbors.revote(isa(), self.state, span.start, span.stop, work)

        map_threads(run, spans(len(self.features), SPAN), n_threads)

    def _withdraw(
        self, panel: Panel, before: Codes, after: Codes, n_threads: int
    ) -> None:
        """Mark the rows that these corrected or forgotten labels are near enough to."""
        state = self.state

        def consume(span: slice, keys: Reals, _: Floats) -> None:
            classes, floors = state.classes[span, None], state.floors[span]
            like = (classes == before) | (classes == after)
            near = keys >= np.where(like, floors[:, :1], floors[:, 1:])
            state.status[span][near.any(axis=1)] = neighbors.REFILL

        self.features.scan(None, panel, consume, n_threads)

    def _insert(self, first: int, n_threads: int) -> None:
        """Put in the labelled rows from the place ``first`` on."""
        ours, places = self.labeled.within(self._start, len(self.features))
        # None is its own neighbour.
        self.state.status[ours[places >= first]] = neighbors.REFILL
        codes = self.labeled.codes[first:]

        def consume(span: slice, keys: Reals, work: Floats) -> None:
            neighbors.insert(isa(), self.state, span.start, keys, codes, work)

        panel = self.labeled.panel_at(slice(first, None))
        self.features.scan(None, panel, consume, n_threads, depth=self.depth)

    def _repair(self, n_threads: int) -> None:
        status = self.state.status
        rows = np.flatnonzero(status >= neighbors.RECOUNT)
        # A sparse row costs about the same against one class as against all.
        if isinstance(self.features, DenseFeatures):
            unranked = rows[status[rows] < neighbors.REFILL]
            unranked = unranked[self.labeled.places(self._start + unranked) < 0]
            classes = self.state.classes[unranked]
            for code in np.flatnonzero(np.bincount(classes)).tolist():
                self._recount(unranked[classes == code], code, n_threads)
            rows = rows[status[rows] >= neighbors.RECOUNT]
        if len(rows):
            self._fill(rows, n_threads)

    def _recount(self, rows: Positions, code: int, n_threads: int) -> None:
        panel = self.labeled.panel(code)

        def consume(span: slice, keys: Reals, work: Floats) -> None:
            neighbors.recount(isa(), self.state, rows[span], keys, panel.size, work)

        self.features.scan(
            rows, panel, consume, n_threads, depth=self.depth, padded=True
        )

    def _fill(self, rows: Positions | None, n_threads: int) -> None:
        panel = self.labeled.panel()
        if rows is None:
            ours, places = self.labeled.within(self._start, len(self.features))
            own = np.full(len(self.features), -1, np.int32)
            own[ours] = places
        else:
            own = self.labeled.places(self._start + rows)
        # As floats, the codes go through the same vector compares as the keys.
        codes = aligned(
            (round_up(panel.size, neighbors.MASK_KEYS),), self.features.dtype
        )
        codes[: panel.size], codes[panel.size :] = self.labeled.codes, -1

        def consume(span: slice, keys: Reals, work: Floats) -> None:
            block = np.arange(span.start, span.stop) if rows is None else rows[span]
            neighbors.fill(
                isa(), self.state, block, keys, panel.size, own[span], codes, work
            )

        self.features.scan(
            rows, panel, consume, n_threads, depth=self.depth, padded=True
        )
