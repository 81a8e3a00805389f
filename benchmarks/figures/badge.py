"""BADGE on workload V, against scikit-activeml's, which forms every gradient."""

from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import Badge
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import fastal
from benchmarks.harness import Row, peak_memory
from benchmarks.workloads import vectors
from fastal._timing import format_ratio, format_seconds, race

LABELED, BATCH = 1_000, 100


def measure(data: Path | None, n_rows: int = 3_000) -> Iterator[Row]:
    """Time one query on ``n_rows`` candidates, and fastal's on 100 times as many.

    Both sides are given the fitted model. The peer needs about 0.5 MB a row.
    """
    if data is None:
        return
    X, y = vectors(data, LABELED + 100 * n_rows)
    small = X[: LABELED + n_rows]
    known = np.append(y[:LABELED], np.full(n_rows, np.nan))
    with threadpool_limits(1):
        peer = SklearnClassifier(LogisticRegression(C=20)).fit(small, known)
        start = perf_counter()
        Badge(random_state=0).query(small, known, peer, False, batch_size=BATCH)
        theirs = perf_counter() - start
        for pool, k in (small, 77), (X, 77), (X, 2):
            model = LogisticRegression(C=20).fit(X[:LABELED], y[:LABELED] % k)
            options = {"estimator": FrozenEstimator(model), "n_jobs": 1}
            learner = fastal.ActiveLearner(
                pool, fastal.BADGE(), random_state=0, **options
            )
            learner.teach(np.arange(LABELED), y[:LABELED] % k)

            def query(learner: Any = learner) -> object:
                return learner.query(BATCH)

            [ours] = race(query, seconds=0.5, min_turns=2)
            row = {
                "candidates": f"{len(pool) - LABELED:,}",
                "classes": str(k),
                "fastal": format_seconds(ours),
                "its memory": peak_memory(query),
            }
            if pool is small:
                row["scikit-activeml"] = format_seconds(theirs)
                row["speed-up"] = format_ratio(theirs / ours)
            yield row
