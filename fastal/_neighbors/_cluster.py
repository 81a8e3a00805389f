"""The parts of a Dask pool, and the landmarks' way to its workers."""

import re
import threading
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from fastal._data import LocalPool, as_pool
from fastal._data._dask import DaskPool, Kept
from fastal._data._parcel import Parcel
from fastal._neighbors._check import check_longest, check_part
from fastal._neighbors._features import METRICS, HostSpace, Panel, Sums
from fastal._neighbors._landmarks import Codes, Landmarks
from fastal._neighbors._layout import Layout, machine_memory
from fastal._neighbors._parts import Part, Parts
from fastal._positions import NO_ROWS
from fastal._validation import Positions, check_choice

Value = TypeVar("Value")

_PRINTED_VECTOR = re.compile(r"\[[\s\d.,e+-]+\]$")


class _Change(NamedTuple):
    """From the landmarks named ``base`` to those named ``name``."""

    name: bytes
    base: bytes | None
    #: How many of the first are as they were. The next three describe the rest.
    n_same: int
    rows: Positions
    codes: Codes
    #: Where each was in the base, or -1 if it is among the ``added``.
    places: Codes
    added: HostSpace | None


class _Copied(Landmarks):
    """Landmarks with their own features. A process holds one copy for all its parts."""

    def __init__(self, change: _Change, base: "_Copied | None") -> None:
        _, _, n_same, rows, codes, places, space = change
        if base is not None:
            rows = np.concatenate([base.rows[:n_same], rows])
            codes = np.concatenate([base.codes[:n_same], codes])
            at = np.concatenate([np.arange(n_same), places])
            at[at < 0] = len(base) + np.arange(np.count_nonzero(places < 0))
            space = base.space if space is None else base.space.join([space])
            if not np.array_equal(at, np.arange(len(space))):
                space = space.take(at)
        super().__init__(rows, codes, space, np.arange(len(rows)), base)
        self.name = change.name
        #: The change that the workers have yet to hear of.
        self.news: _Change | None = None
        _HELD[self.name] = self

    def whole(self) -> _Change:
        """Return the change from nothing."""
        places = np.empty(0, np.int32)
        return _Change(self.name, None, 0, self.rows, self.codes, places, self.space)

    @classmethod
    def find(cls, word: _Change | bytes) -> "_Copied":
        """Return the landmarks of a name or change, or raise KeyError."""
        if isinstance(word, bytes):
            return _HELD[word]
        with suppress(KeyError):
            return _HELD[word.name]
        return cls(word, None if word.base is None else _HELD[word.base])


# By name, for as long as some cache refers to them.
_HELD: WeakValueDictionary[bytes, _Copied] = WeakValueDictionary()


class _Partition(Part):
    """A part that Dask may move or spill. It then leaves its caches behind."""

    def __init__(
        self, space: HostSpace, start: int, names: list[Any] | None, layout: Layout
    ) -> None:
        super().__init__(space, start)
        self.names, self.layout, self.lock = names, layout, threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _moved, (Parcel((self.space, self.start, self.names, self.layout)),)

    def __sizeof__(self) -> int:
        # By this, the scheduler weighs moving a task and a worker counts its memory.
        space = self.space
        cache = self.layout.nbytes(len(space), space.dtype.itemsize, space.n_indexed)
        return int(space.nbytes + cache)


def _moved(parcel: Parcel[Any]) -> _Partition:
    return _Partition(*parcel.value)


class _Survey(NamedTuple):
    start: int
    kind: type
    width: int
    names: list[Any] | None
    dtype: np.dtype[Any]
    n_indexed: int
    longest: tuple[float, int]


class DaskParts(Parts):
    """Each partition is converted once, and stays on its worker with its caches."""

    def __init__(self, X: Any, metric: str, n_threads: int, layout: Layout) -> None:
        check_choice(metric, "metric", METRICS)
        pool = as_pool(X)
        assert isinstance(pool, DaskPool)
        self._pool, self._metric, self.n_rows = pool, metric, pool.n_rows
        self._taken: Landmarks | None = None
        # One partition that needs float64 makes them all need it, as in memory.
        for is_wide in False, True:
            load = partial(_load, uuid.uuid4(), metric, is_wide, layout)
            self._kept = Kept(pool, load, machine_memory())
            surveys = self.map(_survey, [], n_threads)
            if len({survey.dtype for survey in surveys}) < 2:
                break
        for survey in surveys[1:]:
            _check_alike(surveys[0], survey)
        self.dtype = surveys[0].dtype if surveys else np.dtype(np.float64)
        self.n_indexed = sum(survey.n_indexed for survey in surveys)
        self._longest = max((s.longest for s in surveys), default=(0.0, 0))
        if metric == "euclidean":
            check_longest(*self._longest)

    @property
    def is_here(self) -> bool:  # type: ignore[override]
        return self._kept.is_here

    def map(
        self,
        job: Callable[..., Value],
        marks: Sequence[Any],
        n_threads: int,
        rows: Positions = NO_ROWS,
        *,
        only: bool = False,
    ) -> list[Value]:
        starts = self._kept.starts
        groups = np.split(rows, rows.searchsorted(starts[1:]))
        shares = {
            index: groups[index] - start
            for index, start in enumerate(starts.tolist())
            if len(groups[index]) or not only
        }
        name = getattr(job, "func", job).__name__.strip("_")
        words = [each.news or each.name for each in marks]
        found = self._kept.map(name, partial(_run, job, words), shares, n_threads)
        # A worker that is new, or has missed a round, is told everything.
        if missed := {at: shares[at] for at, reply in found.items() if not reply}:
            words = [each.whole() for each in marks]
            found |= self._kept.map(name, partial(_run, job, words), missed, n_threads)
        for each in marks:
            each.news = None
        return [reply[0] for reply in found.values()]

    def take(self, rows: Positions, n_threads: int) -> Any:
        rising = np.unique(rows)
        first, *others = self.map(_take, [], n_threads, rising, only=True)
        codes, at = np.zeros(len(rising), np.int32), np.arange(len(rising))
        self._taken = Landmarks(rising, codes, first.join(others), at)
        return self._taken.space.take(self._taken.places(rows))

    def mean_panel(self, n_threads: int) -> Panel:
        longest = self._longest[0]
        sums = self.map(partial(_add_up, longest), [], n_threads)
        like: HostSpace = self.take(np.zeros(1, np.int64), n_threads)
        return like.panel_of_sums(sums, self.n_rows, longest)

    def _landmarks(self, rows: Positions, codes: Codes, before: Any) -> Landmarks:
        base, n_same, places = None, 0, np.full(len(rows), -1, np.int32)
        if before is not None:
            base, n_same = before.name, before.shares(rows, codes)
            places = before.places(rows[n_same:])
        rows, codes = rows[n_same:], codes[n_same:]
        added = self._known(rows[places < 0]) if (places < 0).any() else None
        change = _Change(uuid.uuid4().bytes, base, n_same, rows, codes, places, added)
        marks = _Copied(change, before)
        marks.news = change
        return marks

    def _known(self, rows: Positions) -> Any:
        """Return rows that are here already, as picks or labelled rows will be."""
        if self._taken is not None and (at := self._taken.places(rows)).min() >= 0:
            return self._taken.space.take(at)
        is_wide = self.dtype == np.float64
        space = check_part(self._pool.take(rows), self._metric, 0, is_wide)
        return space.take(np.arange(len(rows)))


def _check_alike(first: _Survey, other: _Survey) -> None:
    """Refuse a partition whose rows cannot be compared with the first one's."""
    where = f"the partition from row {other.start}"
    if other.kind is not first.kind:
        raise ValueError(
            f"X's partitions must all be dense or all sparse, but {where} differs "
            "from the first."
        )
    if other.width != first.width:
        raise ValueError(
            f"X's rows must be equally wide, but {where} has {other.width} numbers in "
            f"each, and the first has {first.width}."
        )
    # Dask reads each CSV file in the order of its own header.
    for ours, theirs in zip(first.names or (), other.names or (), strict=False):
        if ours != theirs:
            raise ValueError(
                f"X's partitions must have the same columns in the same order, but "
                f"{where} has {theirs!r} where the first has {ours!r}. To put them in "
                "order, use X.map_partitions(lambda part: part[names])."
            )


def _load(
    owner: uuid.UUID,
    metric: str,
    is_wide: bool,
    layout: Layout,
    pool: LocalPool,
    start: int,
    *_: Any,
) -> _Partition:
    """Return a partition, checked and converted.

    ``owner`` keeps two learners' tasks apart, which Dask's delayed_pure would merge.
    """
    try:
        space = check_part(pool, metric, start, is_wide)
    except TypeError as error:
        if _holds_printed_vectors(pool):
            raise TypeError(
                "Dask has turned X's vectors into text. Make the frame under "
                'dask.config.set({"dataframe.convert-string": False}), or read it '
                "from Parquet files."
            ) from error
        raise
    return _Partition(space, start, pool.names, layout)


def _holds_printed_vectors(pool: LocalPool) -> bool:
    cells = np.asarray(pool.take(slice(1)), object).flat
    return any(isinstance(cell, str) and _PRINTED_VECTOR.match(cell) for cell in cells)


def _run(
    job: Callable[..., Value],
    words: list[_Change | bytes],
    part: _Partition,
    rows: Positions,
    n_threads: int,
) -> list[Value]:
    """Return the job's result in a list; an empty one if its landmarks are unknown."""
    # A cancelled task may still be at work on this part.
    with part.lock:
        try:
            marks = list(map(_Copied.find, words))
        except KeyError:
            return []
        return [job(part, marks, rows, n_threads)]


def _survey(part: _Partition, *_: Any) -> _Survey:
    space, (length, row) = part.space, part.space.longest
    longest = length, part.start + row
    form = type(space), space.shape[1], part.names, space.dtype
    return _Survey(part.start, *form, space.n_indexed, longest)


def _take(part: Part, _: Any, rows: Positions, n_threads: int) -> Any:
    return part.space.take(rows)


def _add_up(longest: float, part: Part, *_: Any) -> Sums:
    sums: Sums = part.space.sums(longest)
    return sums
