"""How an ACMS round grows with the pool and with the labels."""

import time
from collections.abc import Iterator
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.figures.neighbors import N_ROUNDS, rounds
from benchmarks.harness import Row, format_ratio
from benchmarks.workloads import large_embeddings
from fastal._parallel import thread_count
from fastal._timing import format_seconds, race


def measure(data: Path | None) -> Iterator[Row]:
    """Yield a row for each size of workload E, beside one pass over its pool."""
    pool, y = large_embeddings(2_000_000)
    for n_rows, n_labeled in [
        (20_000, 1000),
        (200_000, 100),
        (200_000, 1000),
        (200_000, 10_000),
        (2_000_000, 1000),
    ]:
        X = pool[:n_rows]
        for threads in sorted({1, thread_count(-1)}):
            start = time.perf_counter()
            play = rounds(X, y, n_labeled, threads)
            first = time.perf_counter() - start
            with threadpool_limits(threads):
                ours, one_pass = race(
                    play, lambda X=X: X @ X[0], seconds=0, min_turns=2
                )
            del play
            yield {
                "rows": f"{n_rows:,}",
                "labels": f"{n_labeled:,}",
                "threads": str(threads),
                "first query": format_seconds(first),
                "a round": format_seconds(ours / N_ROUNDS),
                "for each row": f"{ours / N_ROUNDS / n_rows * 1e9:.0f} ns",
                "over NumPy's X @ x": format_ratio(ours / N_ROUNDS / one_pass),
            }
