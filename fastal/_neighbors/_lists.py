"""Each row's nearest like and unlike labelled rows, kept exact as labels change.

A row holds two short lists, relative to the class that its vote gives. A new label
costs one pass over the pool, and changes in place the few rows that it is near. A row
whose lists cannot tell its new state is compared with the labelled rows again; the
share of such rows falls as labels grow, so their cost stays near that of a pass.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastal._kernels import isa, neighbors
from fastal._neighbors._dense import DenseFeatures
from fastal._neighbors._features import HostSpace, Panel, Reals, aligned, round_up
from fastal._parallel import map_threads, spans
from fastal._validation import Floats, Positions

Codes: TypeAlias = NDArray[np.int32]

SPAN = 1 << 16  # rows in one call of a kernel that reads only the lists
# The most that a row takes beside its lists: floors, measures, score, length and so on.
_ROW_BYTES = 130


class State(NamedTuple):
    """The arrays that the kernels work on; ``fa_lists`` describes them."""

    keys: Reals
    links: Codes
    floors: Reals
    classes: Codes
    status: NDArray[np.uint8]
    voters: int
    euclidean: bool


def check_memory(
    n_rows: int, n_indexed: int, depth: int, itemsize: int, budget: int | None
) -> None:
    """Refuse a cache that would not fit ``budget`` bytes or, with None, the machine."""
    needed = n_rows * (2 * depth * (itemsize + 4) + _ROW_BYTES) + 12 * n_indexed
    limit, what = budget, "max_memory allows"
    if budget is None and hasattr(os, "sysconf"):
        limit = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        what = "this machine has"
    if limit is not None and needed > limit:
        raise MemoryError(
            f"The neighbour cache needs {needed:,} bytes ({needed / 1e6:,.1f} MB) for "
            f"{n_rows:,} rows with {depth:,} neighbours of each kind, but {what} "
            f"{limit:,}. Lower max_k, use a smaller pool, or raise max_memory."
        )


class NeighborLists:
    """The lists of a pool for labelled ``rows``, whose classes are ``codes``.

    The state is a function of the labelled rows in their order, whatever led to them.
    """

    def __init__(self, features: HostSpace, depth: int, max_memory: int | None) -> None:
        n_rows, dtype = len(features), features.dtype
        check_memory(n_rows, features.n_indexed, depth, dtype.itemsize, max_memory)
        self.features, self.depth = features, depth
        self.state = State(
            keys=np.empty((n_rows, 2, depth), dtype),
            links=np.empty((n_rows, 2, depth), np.int32),
            floors=np.empty((n_rows, 2), dtype),
            classes=np.empty(n_rows, np.int32),
            status=np.empty(n_rows, np.uint8),
            voters=1,
            euclidean=features.euclidean,
        )
        self.slots = np.empty(n_rows, np.int32)  # a row's index in `rows`, or -1
        self.rows: Positions = np.empty(0, np.int64)
        self.codes: Codes = np.empty(0, np.int32)
        self.classes: list[Any] = []  # in order of arrival, so that codes never shift
        self._panels: dict[int | None, Panel] = {}  # by class; None is all of them
        self._sound = False

    def update(
        self, rows: Positions, labels: NDArray[Any], voters: int, n_threads: int
    ) -> None:
        """Follow the labelled rows, at least one, as they now stand in taught order."""
        codes = self._encode(labels)
        same = np.array_equal(rows, self.rows) and np.array_equal(codes, self.codes)
        if self._sound and same and voters == self.state.voters:
            return
        with self._changing() as sound:
            if not (sound and self._amend(rows, codes, voters, n_threads)):
                self._panels.clear()
                self.slots.fill(-1)
                self._record(rows, codes)
                self.state = self.state._replace(voters=voters)
                self._fill(None, n_threads)

    def inherit(self, old: "NeighborLists", n_threads: int) -> None:
        """Take over the lists of this pool's first rows, and fill in the others."""
        ours = self.features
        alike = type(old.features), old.features.dtype, old.depth
        if not old._sound or alike != (type(ours), ours.dtype, self.depth):
            return
        n_old = len(old.slots)
        with self._changing():
            self.state = self.state._replace(voters=old.state.voters)
            arrays: tuple[Any, ...] = self.state[:5]
            for array, start in zip(arrays, old.state[:5], strict=True):
                array[:n_old] = start
            self.classes = list(old.classes)
            self.slots.fill(-1)
            self._record(old.rows, old.codes)
            self._fill(np.arange(n_old, len(self.slots)), n_threads)

    def decode(self, codes: Codes, like: NDArray[Any]) -> NDArray[Any]:
        """Return the labels of class codes, in the dtype of the labels ``like``."""
        # Classes that have gone may be of another type, and no row is predicted as one.
        table = np.zeros(len(self.classes), like.dtype)
        table[self.codes] = like
        return table[codes]

    @contextmanager
    def _changing(self) -> Iterator[bool]:
        # If this is interrupted, the next update starts afresh.
        sound, self._sound = self._sound, False
        yield sound
        self._sound = True

    def _encode(self, labels: NDArray[Any]) -> Codes:
        classes, inverse = np.unique(labels, return_inverse=True)
        known = {label: code for code, label in enumerate(self.classes)}
        codes = [known.setdefault(label, len(known)) for label in classes.tolist()]
        self.classes = list(known)
        return np.array(codes, np.int32)[inverse]

    def _record(self, rows: Positions, codes: Codes) -> None:
        self.slots[self.rows] = -1
        self.slots[rows] = np.arange(len(rows))
        self.rows, self.codes = rows.copy(), codes

    def _amend(
        self, rows: Positions, codes: Codes, voters: int, n_threads: int
    ) -> bool:
        """Make the changes in place, or return False if starting afresh is cheaper."""
        # The rows that kept their order come first. Any others count as taught anew.
        slots = self.slots[rows]
        in_order = np.diff(slots, prepend=-1) > 0
        n_kept = len(rows) if in_order.all() else int(in_order.argmin())
        kept = slots[:n_kept]
        now = self.codes.copy()
        now[kept] = codes[:n_kept]
        altered = np.ones(len(now), bool)
        altered[kept] = now[kept] != self.codes[kept]
        n_altered, n_new = np.count_nonzero(altered), len(rows) - n_kept
        if n_altered * self.depth > n_kept or n_new > max(1, n_kept // 4) or not n_kept:
            return False

        if voters != self.state.voters:
            self._revote(voters, n_threads)
        if n_altered:
            self._panels.clear()
            self._withdraw(
                self.rows[altered], self.codes[altered], now[altered], n_threads
            )
        self._record(rows, codes)
        if n_new:
            self._insert(rows[n_kept:], codes[n_kept:], n_threads)
        self._repair(n_threads)
        return True

    def _revote(self, voters: int, n_threads: int) -> None:
        self.state = self.state._replace(voters=voters)

        def run(span: slice) -> None:
            work = np.empty(neighbors.work_size(0, self.depth))
            neighbors.revote(isa(), self.state, span.start, span.stop, work)

        map_threads(run, spans(len(self.slots), SPAN), n_threads)

    def _withdraw(
        self, rows: Positions, before: Codes, after: Codes, n_threads: int
    ) -> None:
        """Mark the rows that these corrected or forgotten labels are near enough to."""
        state = self.state

        def consume(span: slice, keys: Reals, _: Floats) -> None:
            classes, floors = state.classes[span, None], state.floors[span]
            like = (classes == before) | (classes == after)
            near = keys >= np.where(like, floors[:, :1], floors[:, 1:])
            state.status[span][near.any(axis=1)] = neighbors.REFILL

        self.features.scan(None, self.features.panel(rows), consume, n_threads)

    def _insert(self, rows: Positions, codes: Codes, n_threads: int) -> None:
        self.state.status[rows] = neighbors.REFILL  # none is its own neighbour

        def consume(span: slice, keys: Reals, work: Floats) -> None:
            neighbors.insert(isa(), self.state, span.start, keys, codes, work)

        panel = self.features.panel(rows)
        self.features.scan(None, panel, consume, n_threads, depth=self.depth)

    def _repair(self, n_threads: int) -> None:
        status = self.state.status
        rows = np.flatnonzero(status >= neighbors.RECOUNT)
        # A sparse row costs about the same against one class as against all.
        if isinstance(self.features, DenseFeatures):
            unranked = rows[(status[rows] < neighbors.REFILL) & (self.slots[rows] < 0)]
            classes = self.state.classes[unranked]
            for code in np.flatnonzero(np.bincount(classes)).tolist():
                self._recount(unranked[classes == code], code, n_threads)
            rows = rows[status[rows] >= neighbors.RECOUNT]
        if len(rows):
            self._fill(rows, n_threads)

    def _panel(self, code: int | None) -> Panel:
        """Return the labelled rows of a class, or all; only newcomers are packed."""
        rows = self.rows if code is None else self.rows[self.codes == code]
        known = self._panels.get(code)
        if len(new := rows[known.size if known else 0 :]):
            self._panels[code] = self.features.panel(new, known)
        return self._panels[code]

    def _recount(self, rows: Positions, code: int, n_threads: int) -> None:
        panel = self._panel(code)

        def consume(span: slice, keys: Reals, work: Floats) -> None:
            neighbors.recount(isa(), self.state, rows[span], keys, panel.size, work)

        self.features.scan(
            rows, panel, consume, n_threads, depth=self.depth, padded=True
        )

    def _fill(self, rows: Positions | None, n_threads: int) -> None:
        panel = self._panel(None)
        # As floats, the codes go through the same vector compares as the keys.
        codes = aligned(
            (round_up(panel.size, neighbors.MASK_KEYS),), self.features.dtype
        )
        codes[: panel.size], codes[panel.size :] = self.codes, -1

        def consume(span: slice, keys: Reals, work: Floats) -> None:
            block = np.arange(span.start, span.stop) if rows is None else rows[span]
            neighbors.fill(
                isa(), self.state, block, keys, panel.size, self.slots, codes, work
            )

        self.features.scan(
            rows, panel, consume, n_threads, depth=self.depth, padded=True
        )
