"""An ACMS round on two Dask workers, beside the same in one process on two threads."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait
from distributed.comm.tcp import TCP

import fastal
from benchmarks.harness import Row, format_ratio
from benchmarks.workloads import large_embeddings
from fastal._timing import format_seconds

N_LABELED, N_PARTITIONS = 1000, 8
#: Rounds differ in cost, so each figure is a mean over this many, by size of batch.
N_ROUNDS = {1: 30, 40: 5}


def partition(n_rows: int, index: int) -> Any:
    """Make a partition where it is needed."""
    return large_embeddings(n_rows, index)[0]


@contextmanager
def traffic(scheduler: str) -> Iterator[Counter[str]]:
    """Count the bytes on the client's sockets, Dask's own messages included.

    All that passes between client and workers goes by the scheduler, in this process.
    """
    counts, ours, write = Counter[str](), set[str](), TCP.write

    async def counted(comm: Any, *args: Any, **options: Any) -> int:
        if comm.peer_address == scheduler:
            ours.add(comm.local_address)
        size = await write(comm, *args, **options)
        counts["sent"] += size * (comm.local_address in ours)
        counts["received"] += size * (comm.peer_address in ours)
        return size

    with patch.object(TCP, "write", counted):
        yield counts


def compare(client: Client, n_rows: int) -> Iterator[Row]:
    """Let both learners play the same rounds, in turns."""
    step = n_rows // N_PARTITIONS
    tasks = [dask.delayed(partition)(step, index) for index in range(N_PARTITIONS)]
    lazy = da.concatenate([da.from_delayed(t, (step, 128), np.float32) for t in tasks])
    lazy = lazy.persist()
    X, y = np.empty(lazy.shape, np.float32), np.empty(len(lazy), np.int64)
    for index in range(N_PARTITIONS):
        span = slice(index * step, (index + 1) * step)
        X[span], y[span] = large_embeddings(step, index)
    wait(lazy)
    learners = [
        fastal.ActiveLearner(pool, fastal.ACMS(), random_state=0, n_jobs=2)
        for pool in (lazy, X)
    ]

    def play(rows: Any, size: int) -> tuple[Any, list[float]]:
        batches, times = [], []
        for learner in learners:
            start = time.perf_counter()
            learner.teach(rows, y[rows])
            batches.append(learner.query(size))
            times.append(time.perf_counter() - start)
        np.testing.assert_array_equal(*batches)
        return batches[0], times

    def row(work: str, times: Any, counts: Counter[str], n_rounds: int) -> Row:
        remote, local = np.divide(times, n_rounds)
        return {
            "rows": f"{len(X):,}",
            "work": work,
            "two workers": format_seconds(remote),
            "one process": format_seconds(local),
            "ratio": format_ratio(remote / local),
        } | {way: f"{size / n_rounds / 1e3:,.0f} kB" for way, size in counts.items()}

    with traffic(client.scheduler.address) as counts:
        rows, times = play(np.arange(N_LABELED), 1)
        yield row("the first query", times, counts, 1)
        for size, n_rounds in N_ROUNDS.items():
            rows, total = play(rows, size)[0], np.zeros(2)
            counts.clear()
            for _ in range(n_rounds):
                rows, times = play(rows, size)
                total += times
            yield row(f"a round of {size}", total, counts, n_rounds)


def measure(data: Path | None, n_rows: int = 4_000_000) -> Iterator[Row]:
    """Yield the rows for a tenth of the pool and for all, in as many partitions."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        for size in n_rows // 10, n_rows:
            yield from compare(client, size)
