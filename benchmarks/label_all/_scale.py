"""What a whole run reads and keeps, on copies of workload T in a file."""

import gc
import time
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np

import fastal
from benchmarks.harness import Row
from benchmarks.workloads import table
from fastal._data import LocalPool

_PARTITIONS = 40


def measure(n_rows: int, goal: float, on_dask: bool, jobs: int) -> Iterator[Row]:
    """Label the pool in batches of a tenth of the labels so far, and at least 50."""
    X, y = table()
    with TemporaryDirectory() as folder:
        path = Path(folder, "pool.npy")
        file = np.lib.format.open_memmap(path, "w+", X.dtype, (n_rows, X.shape[1]))
        for start in range(0, n_rows, len(X)):
            file[start : start + len(X)] = X[: n_rows - start]
        file.flush()
        counting = _on_dask if on_dask else _on_map
        with counting(np.load(path, mmap_mode="r")) as (pool, reads):
            found = _run(pool, np.resize(y, n_rows), goal, jobs)
    yield {
        "pool": f"{n_rows:,} rows, {'Dask' if on_dask else 'a memory map'}",
        "rows read, in pools": f"{sum(reads) / n_rows:.2f}",
    } | found


def _run(pool: Any, y: Any, goal: float, jobs: int) -> Row:
    # Whatever is imported on first use is not the run's memory.
    small = fastal.ActiveLearner(table()[0][:300], fastal.LabelAll(0.2))
    small.run(table()[1].__getitem__, budget=300, batch_size=100, progress=False)
    began, n_labels = time.perf_counter(), 0
    tracemalloc.start()
    try:
        strategy = fastal.LabelAll(goal)
        learner = fastal.ActiveLearner(pool, strategy, random_state=0, n_jobs=jobs)
        while len(rows := learner.query(max(50, n_labels // 10), progress=None)):
            learner.teach(rows, y[rows])
            n_labels += len(rows)
        learner.labels_needed()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.reset_peak()
        result = learner.all_labels()
        size = result.labels.nbytes + result.by_model.nbytes + result.confidence.nbytes
        peak = max(peak, tracemalloc.get_traced_memory()[1] - size)
        seconds = time.perf_counter() - began
        error, bound = np.mean(result.labels != y), result.error_bound
        del result
        gc.collect()
        kept = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    return {
        "bytes a row kept": f"{kept / len(y):.1f}",
        "at the peak": f"{peak / len(y):.1f}",
        "labels": f"{n_labels:,}",
        "wrong": f"{error:.2%}",
        "bound": "none" if bound is None else f"{bound:.2%}",
        "seconds, traced": f"{seconds:,.0f}",
    }


@contextmanager
def _on_map(X: Any) -> Iterator[tuple[Any, list[int]]]:
    """Yield the pool, and a list that gets the rows of each read."""
    reads, take = [], LocalPool.take

    def counted(pool: LocalPool, rows: Any) -> Any:
        taken = take(pool, rows)
        if pool.n_rows == len(X):
            reads.append(len(taken))
        return taken

    with patch.object(LocalPool, "take", counted):
        yield X, reads


@contextmanager
def _on_dask(X: Any) -> Iterator[tuple[Any, list[int]]]:
    """The same for Dask, where fetching one row reads its whole partition."""
    import dask
    import dask.array as da

    reads, parts = [], np.array_split(X, _PARTITIONS)

    def read(index: int) -> Any:
        reads.append(len(parts[index]))
        return np.asarray(parts[index])

    blocks = [
        da.from_delayed(dask.delayed(read)(index), part.shape, X.dtype)
        for index, part in enumerate(parts)
    ]
    yield da.concatenate(blocks), reads
