"""The neighbour cache's size and first fill, and ``CoreSet`` on float16."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

import fastal
from benchmarks.harness import Row
from benchmarks.workloads import embeddings, vectors
from fastal._kernels import AVAILABLE_ISAS, isa
from fastal._timing import format_seconds, race

N_LABELED = 1000


def timed(work: str, ours: Callable[[], object], name: str, theirs: Any) -> Row:
    """Race two calls on one thread."""
    with threadpool_limits(1):
        our_time, their_time = race(ours, theirs, seconds=1, min_turns=4)
    return {
        "work": work,
        "instruction set": AVAILABLE_ISAS[isa()],
        "fastal": format_seconds(our_time),
        "baseline": name,
        "its time": format_seconds(their_time),
        "ratio": f"{our_time / their_time:.2f}x",
    }


def taught(X: Any, y: Any, strategy: Any, n_labeled: int) -> Any:
    """Return a learner that knows the first rows' labels."""
    learner = fastal.ActiveLearner(X, strategy, random_state=0, n_jobs=1)
    learner.teach(np.arange(n_labeled), y[:n_labeled])
    return learner


def cache_bytes(X: Any, y: Any) -> float:
    """Return what ACMS holds after some rounds, for each row that a pool gains."""
    held = []
    for n_rows in len(X) // 2, len(X):
        tracemalloc.start()
        learner = taught(X[:n_rows], y, fastal.ACMS(), N_LABELED)
        learner.run(y.take, budget=3)
        held.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    return (held[1] - held[0]) / (len(X) - len(X) // 2)


def measure(data: Path | None) -> Iterator[Row]:
    """Yield the rows of the table."""
    X, y = embeddings()
    taught(
        X[:N_LABELED], y, fastal.ACMS(), 20
    ).query()  # so that imports are not counted
    yield {
        "work": "ACMS's cache on E",
        "instruction set": "",
        "fastal": f"{cache_bytes(X, y):.0f} bytes a row",
    }

    rows, out = np.arange(N_LABELED), np.empty((len(X), N_LABELED), X.dtype)
    kernels = {library.get("architecture") for library in threadpool_info()} - {None}
    for work, labels in ("", y), (", 20 classes", embeddings(n_classes=20)[1]):
        yield timed(
            f"first fill on E{work}",
            lambda y=labels: fastal.NeighborCache(X, n_jobs=1).add(rows, y[rows]),
            f"the product into a kept array ({', '.join(sorted(kernels))})",
            partial(np.matmul, X, X[rows].T, out=out),
        )
    if data is None:
        return

    single, y = vectors(data, 200_000)
    pools = single.astype(np.float16), single

    def first_query(X: Any) -> object:
        return taught(X, y, fastal.CoreSet(), 100).query(100)

    ours, theirs = (partial(first_query, X) for X in pools)
    yield timed("`CoreSet` on float16, first query", ours, "on float32", theirs)
    learners = [taught(X, y, fastal.CoreSet(), 40) for X in pools]
    ours, theirs = (partial(each.run, y.take, budget=1) for each in learners)
    yield timed("`CoreSet` on float16, a later round", ours, "on float32", theirs)
