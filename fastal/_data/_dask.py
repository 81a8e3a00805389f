"""A Dask array or frame as a pool."""

import pickle
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from functools import partial
from typing import Any

import dask
import numpy as np
import sklearn
from dask.callbacks import Callback
from dask.delayed import Delayed, delayed
from dask.sizeof import sizeof

from fastal._data._checksum import row_checksums
from fastal._data._parcel import Parcel
from fastal._data._pool import Job, LocalPool, Pool, Result
from fastal._data._wrap import local_pool
from fastal._parallel import map_threads
from fastal._progress import Advance, progress_bar, silent
from fastal._validation import Positions

# Unlabelled rows that may be kept: room for those that each save and `tol` read.
_SPARE_ROWS = 8192
# The rows of a partition that tell whether its order has changed.
_PROBES = 32
# A larger job travels once to each worker, and a smaller one with each task.
_SMALL_JOB = 1 << 16
_UNSTABLE = (
    "A pool must give the same rows in the same order each time it is computed, and "
    "after a shuffle, sort, merge or set_index Dask's order may vary. Use X.persist(), "
    "or write X to files, and find the rows to label in that."
)


class DaskPool(Pool):
    """Sends work to the partitions, and keeps the rows that it has had to fetch."""

    def __init__(self, X: Any) -> None:
        # Asked of the class, since a frame also has its columns as attributes.
        if hasattr(type(X), "rechunk"):
            X = X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
            self._parts = list(X.to_delayed().ravel())
            lengths = X.chunks[0]
            columns = X.shape[1:]
        elif hasattr(X, "iloc") or hasattr(X, "dtype"):
            # Dask may regroup partitions each time it optimises a frame, so the
            # lengths are taken from the very tasks that will be scored.
            self._parts = X.to_delayed()
            lengths = (np.nan,)
            columns = (len(X.columns),) if X.ndim == 2 else ()
        else:
            raise TypeError(f"X must be a Dask array or frame, got {type(X).__name__}.")
        self._is_indexed = hasattr(type(X), "loc")
        self._is_sorted = self._is_indexed and X.known_divisions
        dtypes = [X.dtype] if hasattr(type(X), "dtype") else X.dtypes
        self._is_numeric = all(getattr(d, "kind", "O") in "biuf" for d in dtypes)
        self._prints: dict[int, int] = {}
        if np.isnan(lengths).any():
            surveys = dask.compute(*map(delayed(_survey), self._parts))
            lengths = self._verified(range(len(surveys)), surveys)
        self._starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
        self.shape = (int(self._starts[-1]), *columns)
        # One attribute, so that an interrupt cannot part the rows from their index.
        self._fetched: tuple[Positions, Any] = (np.empty(0, np.int64), None)

    def take(self, rows: Positions) -> Any:
        known, data = self._fetched
        new = np.setdiff1d(rows, known)
        if len(new):
            groups = np.split(new, np.searchsorted(new, self._starts[1:-1]))
            filled = [index for index, group in enumerate(groups) if len(group)]
            tasks = [self._task(at, partial(_take, groups[at])) for at in filled]
            blocks = self._verified(filled, dask.compute(*tasks))
            pools = list(map(local_pool, [data] * bool(len(known)) + blocks))
            data = pools[0].join(pools)
            known = np.concatenate([known, new])
            self._fetched = known, data
        order = np.argsort(known)
        return local_pool(data).take(order[np.searchsorted(known, rows, sorter=order)])

    def index_at(self, rows: Any) -> Any:
        if not self._is_indexed or not len(rows):
            return None
        index = self.take(rows).index
        # Read from files, each partition numbers its own rows, which names none.
        local = rows - self._starts[self._starts.searchsorted(rows, "right") - 1]
        return index if self._is_sorted or not np.array_equal(index, local) else None

    @property
    def may_hold_objects(self) -> bool:
        return not self._is_numeric

    def sample(self, count: int) -> Positions:
        return np.arange(min(count, self.n_rows))

    def keep_only(self, rows: Positions) -> None:
        known, data = self._fetched
        if len(known) > len(rows) + _SPARE_ROWS:
            kept = np.flatnonzero(np.isin(known, rows, assume_unique=True))
            self._fetched = known[kept], local_pool(data).take(kept)

    def whole(self) -> Any:
        raise TypeError(
            "This strategy compares rows after transformers that are fitted on the "
            "whole pool, so it needs the pool in one place, and X is a Dask "
            "collection. Transform X first, or pass X.compute()."
        )

    def map_parts(
        self, function: Job[Result], n_threads: int, progress: bool | None
    ) -> list[Result]:
        # As a key of its own, the model travels to each worker once.
        shared = delayed(partial(_in_parcels, Parcel(function)), traverse=False)
        filled = np.flatnonzero(np.diff(self._starts)).tolist()
        tasks = [self._task(index, shared) for index in filled]
        with progress_bar(progress, len(tasks), "partition") as advance:
            replies = _compute(tasks, n_threads, advance)
        return [parcel.value for parcel in self._verified(filled, replies)]

    def _task(self, index: int, job: Any) -> Delayed:
        start, stop = self._starts[index : index + 2].tolist()
        # scikit-learn's settings belong to a thread, so they have to be sent along.
        settings = sklearn.get_config()
        return delayed(_visit)(self._parts[index], start, stop, job, settings)

    def _verified(
        self, indices: Iterable[int], replies: Iterable[tuple[int, Result]]
    ) -> list[Result]:
        """Return the partitions' results, unless one is not as it was first seen."""
        results = []
        for index, (fingerprint, result) in zip(indices, replies, strict=True):
            if self._prints.setdefault(index, fingerprint) != fingerprint:
                raise RuntimeError(f"Partition {index} of X has changed. {_UNSTABLE}")
            results.append(result)
        return results


class Kept:
    """A value for each partition that has rows, made once and left where it is made.

    On a cluster each is a future: Dask sends tasks to it, makes it again if its worker
    is lost, and frees it with this object. A task may note things on a value, but must
    give the same answer on a fresh one. With no cluster the values are in this process,
    and may take ``limit`` bytes.
    """

    def __init__(self, pool: DaskPool, make: Job[Any], limit: float) -> None:
        self._pool, self._make, self._limit = pool, make, limit
        self._filled = np.flatnonzero(np.diff(pool._starts)).tolist()
        #: The position of each value's first row.
        self.starts: Positions = pool._starts[self._filled]
        self._held: tuple[Any, list[Any]] = None, []

    @property
    def is_here(self) -> bool:
        """Whether the values are in this process."""
        return _client() is None

    def map(
        self,
        name: str,
        job: Callable[[Any, Any, int], Result],
        shares: dict[int, Any],
        n_threads: int,
    ) -> dict[int, Result]:
        """Return ``job(value, share, threads)`` for the values that have a share."""
        if not shares:
            return {}
        client, values = self._values(n_threads)
        if client is None:
            each = max(1, n_threads // len(shares))
            replies = map_threads(
                lambda at: (values[at][0], job(values[at][1], shares[at], each)),
                list(shares),
                n_threads,
            )
        else:
            try:
                replies = _submit(client, name, job, values, shares)
            except Exception:
                # A value whose read has failed would stay failed.
                self._held = None, []
                client.cancel(values)
                raise
        results = self._pool._verified([self._filled[at] for at in shares], replies)
        return dict(zip(shares, results, strict=True))

    def _values(self, n_threads: int) -> tuple[Any, list[Any]]:
        """Return the client in use, and each value with its partition's fingerprint."""
        client, (owner, values) = _client(), self._held
        # A restart of the cluster cancels its futures.
        is_gone = owner is not None and any(value.cancelled() for value in values)
        if client is not owner or is_gone or not values:
            self._held = None, []
            tasks = [self._pool._task(index, self._make) for index in self._filled]
            if client is None:
                self._held = None, self._load(tasks, n_threads)
            else:
                self._held = client, client.compute(tasks)
        return self._held

    def _load(self, tasks: list[Delayed], n_threads: int) -> list[Any]:
        values = _compute(tasks[:1], n_threads, silent)
        n_rows = self._pool.n_rows
        needed = sizeof(values[0][1]) * n_rows / np.append(self.starts, n_rows)[1]
        if needed > self._limit:
            raise MemoryError(
                f"With no Dask Client, X's rows and their caches would take about "
                f"{needed / 1e9:,.1f} GB of this machine's {self._limit / 1e9:,.1f}. "
                "Use a cluster, or pass a memory map or a Zarr array."
            )
        return values + _compute(tasks[1:], n_threads, silent)


def _submit(
    client: Any, name: str, job: Any, values: list[Any], shares: dict[int, Any]
) -> list[Any]:
    sent = pickle.dumps(job)
    if len(sent) > _SMALL_JOB:
        sent = client.submit(bytes, sent, pure=False)
    parcels = list(map(Parcel, shares.values()))
    columns = [values[at] for at in shares], parcels, [sent] * len(shares)
    futures = client.map(_call, *columns, key=name, pure=False)
    try:
        return [reply.value for reply in client.gather(futures)]
    except BaseException:
        client.cancel(futures)
        raise


def _call(kept: tuple[int, Any], share: Parcel[Any], job: bytes) -> Parcel[Any]:
    return Parcel((kept[0], pickle.loads(job)(kept[1], share.value, 1)))


def _in_parcels(job: Parcel[Job[Result]], *arguments: Any) -> Parcel[Result]:
    return Parcel(job.value(*arguments))


def _client() -> Any:
    """Return the client that ``dask.compute`` would use, if it would use one."""
    scheduler = dask.config.get("scheduler", None)
    if scheduler in ("dask.distributed", "distributed"):
        from distributed import get_client

        return get_client()
    return scheduler if hasattr(scheduler, "gather") else None


def _compute(tasks: list[Delayed], n_threads: int, advance: Advance) -> list[Any]:
    """Run on the user's client if there is one, else on Dask's local scheduler."""
    client = _client()
    if client is None:
        keys = {task.key for task in tasks}
        # The user's own executor has its number of workers already.
        is_sized = isinstance(dask.config.get("scheduler", None), Executor)
        options = {} if is_sized else {"num_workers": n_threads}
        with Callback(posttask=lambda key, *_: advance(key in keys)):
            return list(dask.compute(*tasks, **options))
    from distributed import as_completed

    futures = client.compute(tasks)
    try:
        for _ in as_completed(futures, with_results=True, loop=client.loop):
            advance(1)
        return list(client.gather(futures))
    finally:
        client.cancel(futures)


def _fingerprint(pool: LocalPool) -> int:
    count = min(_PROBES, pool.n_rows)
    rows = np.linspace(0, pool.n_rows - 1, count, dtype=np.int64)
    return zlib.crc32(row_checksums(pool.take(rows), count).tobytes())


def _survey(part: Any) -> tuple[int, int]:
    pool = local_pool(part)
    return _fingerprint(pool), pool.n_rows


def _visit(
    part: Any, start: int, stop: int, job: Job[Result], settings: dict[str, Any]
) -> tuple[int, Result]:
    pool = local_pool(part)
    if pool.n_rows != stop - start:
        raise RuntimeError(
            f"The partition at position {start} has {pool.n_rows} rows, but had "
            f"{stop - start}. {_UNSTABLE}"
        )
    with sklearn.config_context(**settings):
        return _fingerprint(pool), job(pool, start, 1, silent)


def _take(rows: Positions, pool: LocalPool, start: int, *_: Any) -> Any:
    return pool.take(rows - start)
