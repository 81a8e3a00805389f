"""ACMS on two Dask workers, and from its costs the calculation for a billion rows."""

import time
import tracemalloc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from unittest.mock import patch

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait
from distributed.comm.tcp import TCP

import fastal
from benchmarks.harness import Row
from benchmarks.speed._contenders import taught
from benchmarks.speed._setting import Setting
from benchmarks.workloads import embeddings
from fastal._timing import format_seconds

WORKERS, PARTITIONS, WIDTH = 2, 8, 128


class Cost(NamedTuple):
    """Seconds on the cluster and in one process, and the client's bytes both ways."""

    remote: float
    local: float
    traffic: float


def measure(setting: Setting) -> Iterator[Row]:
    """Yield the costs on a large pool. A tiny one shows what is Dask's own."""
    n_rows, n_labels = setting.size(4_000_000, 40_000), setting.n_labels // 2
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=WORKERS, **options) as pair, Client(pair) as client:
        tiny, large = (
            _costs(client, size, n_labels, setting.size(30, 2))
            for size in (8 * n_labels, n_rows)
        )
    cache = _cache_bytes(n_rows // 10, n_labels)
    setting.report("billion", billion(n_rows, large[0], large[1], tiny[1], cache))
    for work, cost in zip(("first query", "one label"), large, strict=True):
        yield {
            "work": work,
            "two workers": format_seconds(cost.remote),
            "one process": format_seconds(cost.local),
            "traffic": f"{cost.traffic / 1e3:,.0f} kB",
        }


def billion(
    n_rows: int, first: Cost, step: Cost, tiny_step: Cost, cache: float
) -> list[Row]:
    """Scale the costs on ``n_rows`` to 400 partitions on a hundred workers."""
    rows_each, n_partitions = 10**9 / 100, 400
    first_row = first.remote * WORKERS / n_rows
    step_row = max(step.remote - tiny_step.remote, 0) * WORKERS / n_rows
    # All of a tiny pool's round is put down to the scheduler, which has one thread.
    overhead, traffic = tiny_step.remote / PARTITIONS, step.traffic / PARTITIONS
    lines = {
        "memory": (
            f"{4 * WIDTH} bytes a row, {cache:.0f} of cache",
            f"{rows_each * (4 * WIDTH + cache) / 1e9:.1f} GB a worker",
        ),
        "first query": (
            f"{format_seconds(first_row)} a row",
            format_seconds(rows_each * first_row),
        ),
        "one label": (
            f"{step_row * 1e9:.0f} ns a row, {format_seconds(overhead)} a partition",
            format_seconds(rows_each * step_row + n_partitions * overhead),
        ),
        "its traffic": (
            f"{traffic / 1e3:.1f} kB a partition",
            f"{n_partitions * traffic / 1e6:.1f} MB",
        ),
    }
    return [
        {"cost": cost, "measured": measured, "calculated": calculated}
        for cost, (measured, calculated) in lines.items()
    ]


def _cache_bytes(n_rows: int, n_labels: int) -> float:
    """Return what ACMS holds after some rounds, for each row that a pool gains."""
    (X, y), held = embeddings(n_rows), []
    for size in n_rows // 2, n_rows:
        tracemalloc.start()
        learner = taught(X[:size], y[:n_labels], fastal.ACMS())
        learner.run(y.take, budget=3, progress=False)
        held.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    return (held[1] - held[0]) / (n_rows - n_rows // 2)


def _partition(n_rows: int, index: int) -> Any:
    return embeddings(n_rows, index)[0]


@contextmanager
def _traffic(scheduler: str) -> Iterator[Counter[str]]:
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


def _costs(client: Client, n_rows: int, n_labels: int, n_rounds: int) -> list[Cost]:
    """Return the cost of the first query and of a mean round, played in turns."""
    step = n_rows // PARTITIONS
    tasks = [dask.delayed(_partition)(step, index) for index in range(PARTITIONS)]
    parts = [da.from_delayed(task, (step, WIDTH), np.float32) for task in tasks]
    lazy = da.concatenate(parts).persist()
    X, y = np.empty(lazy.shape, np.float32), np.empty(len(lazy), np.int64)
    for index in range(PARTITIONS):
        span = slice(index * step, (index + 1) * step)
        X[span], y[span] = embeddings(step, index)
    wait(lazy)
    learners = [
        fastal.ActiveLearner(pool, fastal.ACMS(), random_state=0, n_jobs=WORKERS)
        for pool in (lazy, X)
    ]
    rows, costs = np.arange(n_labels), []
    with _traffic(client.scheduler.address) as counts:
        for _ in range(2 + n_rounds):
            batches, times = [], []
            for learner in learners:
                start = time.perf_counter()
                learner.teach(rows, y[rows])
                batches.append(learner.query(1))
                times.append(time.perf_counter() - start)
            np.testing.assert_array_equal(*batches)
            costs.append(Cost(*times, counts.total()))
            rows = batches[0]
            counts.clear()
    return [costs[0], Cost(*np.mean(costs[2:], axis=0))]
