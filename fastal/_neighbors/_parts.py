"""A pool's features as runs of rows, each with caches that stay where it is.

A job says all that a part needs to bring a cache up to date from any state, or from
none. So a cache only ever saves time: it may be lost, and a job may run twice.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from fastal._data import Pool
from fastal._neighbors._check import check_space, on_host
from fastal._neighbors._features import Panel, Space
from fastal._neighbors._landmarks import Codes, Landmarks
from fastal._neighbors._layout import NO_LISTS, Layout
from fastal._positions import NO_ROWS
from fastal._validation import Positions

Value = TypeVar("Value")


class Part:
    """The rows from position ``start`` on, and what has been worked out for them."""

    def __init__(self, space: Any, start: int) -> None:
        self.space, self.start = space, start
        self.caches: dict[Hashable, Any] = {}

    def cache(self, kind: Callable[..., Value], *settings: Any) -> Value:
        """Return ``kind(space, start, *settings)``, made once."""
        if kind not in self.caches:
            self.caches[kind] = kind(self.space, self.start, *settings)
        cache: Value = self.caches[kind]
        return cache


class Parts(ABC):
    """The parts of a pool, as those who send them jobs see them."""

    n_rows: int
    dtype: np.dtype[Any]
    n_indexed: int
    #: Whether this process holds them.
    is_here = True

    @abstractmethod
    def map(
        self,
        job: Callable[..., Value],
        marks: Sequence[Landmarks],
        n_threads: int,
        rows: Positions = NO_ROWS,
        *,
        only: bool = False,
    ) -> list[Value]:
        """Call ``job(part, marks, offsets, n_threads)`` on each part, in order.

        The offsets are the part's share of the rising ``rows``. With ``only``, a part
        that has none of them may be left out.
        """

    @abstractmethod
    def take(self, rows: Positions, n_threads: int) -> Any:
        """Return a copy of these rows, at least one, as a space."""

    @abstractmethod
    def mean_panel(self, n_threads: int) -> Panel:
        """Return the mean of all rows, ready to be compared with."""

    @abstractmethod
    def _landmarks(
        self, rows: Positions, codes: Codes, before: Landmarks | None
    ) -> Landmarks: ...

    def landmarks(
        self, rows: Positions, codes: Codes | None, before: Landmarks | None
    ) -> Landmarks:
        """Return these rows, at least one, in the form that jobs take."""
        codes = np.zeros(len(rows), np.int32) if codes is None else codes
        if before and len(before) == len(rows) == before.shares(rows, codes):
            return before
        return self._landmarks(rows.copy(), codes, before)

    def check(self, layout: Layout, n_labels: int = 0) -> None:
        """Refuse lists that would not fit."""
        sizes = self.n_rows, self.dtype.itemsize, self.n_indexed, n_labels
        layout.check(*sizes, is_here=self.is_here)

    def on_host(self) -> "Parts":
        """Return the parts as the kernels take them."""
        return self


class LocalParts(Parts):
    """A pool that is its own single part."""

    def __init__(self, space: Space) -> None:
        self.part = Part(space, 0)
        self.n_rows, self.dtype = len(space), space.dtype
        self.n_indexed = getattr(space, "n_indexed", 0)

    def map(
        self,
        job: Callable[..., Value],
        marks: Sequence[Landmarks],
        n_threads: int,
        rows: Positions = NO_ROWS,
        *,
        only: bool = False,
    ) -> list[Value]:
        return [job(self.part, marks, rows, n_threads)]

    def take(self, rows: Positions, n_threads: int) -> Any:
        return self.part.space.take(rows)

    def mean_panel(self, n_threads: int) -> Panel:
        panel: Panel = self.part.space.mean_panel()
        return panel

    def _landmarks(
        self, rows: Positions, codes: Codes, before: Landmarks | None
    ) -> Landmarks:
        return Landmarks(rows, codes, self.part.space, rows, before)

    def on_host(self) -> Parts:
        space = on_host(self.part.space)
        return self if space is self.part.space else LocalParts(space)


def outgrown(parts: Parts, old: Parts, kind: Hashable) -> Any:
    """Return the cache of a pool's first rows, if its keys hold for the longer pool."""
    if not (isinstance(parts, LocalParts) and isinstance(old, LocalParts)):
        return None
    alike = type(parts.part.space) is type(old.part.space) and parts.dtype == old.dtype
    return old.part.caches.get(kind) if alike else None


def parts_of(X: Any, metric: str, n_threads: int, layout: Layout = NO_LISTS) -> Parts:
    """Check any container. ``layout`` tells Dask what the caches will take."""
    if hasattr(X, "__dask_graph__") or (isinstance(X, Pool) and not X.is_local):
        from fastal._neighbors._cluster import DaskParts

        return DaskParts(X, metric, n_threads, layout)
    return LocalParts(check_space(X, metric, n_threads))
