"""Teaching Auto one row and asking for the next, against a full fit at every step."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

import fastal
from benchmarks.harness import Row, peak_memory
from benchmarks.workloads import read_table, read_texts, table, vectors
from fastal._strategies import _steps
from fastal._timing import format_ratio, format_seconds

STEPS, FULL_STEPS = 300, 3


def started(X: Any, y: Any, n_labels: int) -> fastal.ActiveLearner:
    """Return a learner that has the first labels, and has fitted nothing."""
    learner = fastal.ActiveLearner(X, fastal.Auto(), random_state=0, n_jobs=1)
    learner.teach(np.arange(n_labels), y[:n_labels])
    return learner


def seconds(learner: fastal.ActiveLearner, y: Any, n_steps: int) -> list[float]:
    """Return the processor time of each step, after a first query."""
    rows, times = learner.query(1), []
    for _ in range(n_steps):
        start = time.process_time()
        learner.teach(rows, y[rows])
        rows = learner.query(1)
        times.append(time.process_time() - start)
    return times


def row(work: str, X: Any, y: Any, n_labels: int = 2000) -> Row:
    """Time both ways, and give the most that a query with a full fit allocates."""
    with threadpool_limits(1):
        times = seconds(started(X, y, n_labels), y, STEPS)
        with patch.object(_steps, "MOST_ROWS", 0):
            full = float(np.median(seconds(started(X, y, n_labels), y, FULL_STEPS)))
        memory = peak_memory(started(X, y, n_labels).query)
    median, mean = float(np.median(times)), float(np.mean(times))
    return {
        "work": f"{work}, {n_labels:,} labels",
        "median step": format_seconds(median),
        "mean step": format_seconds(mean),
        "longest step": format_seconds(max(times)),
        "a full fit each step": format_seconds(full),
        "speed-up of the median": format_ratio(full / median),
        "of the mean": format_ratio(full / mean),
        "memory": memory,
    }


def measure(data: Path | None) -> Iterator[Row]:
    """Time ``STEPS`` steps on each kind of pool."""
    yield row("T", *table())
    if data is not None:
        yield row("V", *vectors(data))
        yield row("adult", *read_table(data, "adult"))
        yield row("Banking77's text", *read_texts(data, "multiclass-banking77"))
    yield row("T", *table(), 20_000)
