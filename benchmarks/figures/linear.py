"""Margin queries of a linear head on workload V in each precision."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

import fastal
from benchmarks.harness import Row, compare, peak_memory
from benchmarks.workloads import vectors
from fastal._kernels import AVAILABLE_ISAS, use_isa

LABELED, BATCH, TILE = 1_000, 100, 2_048
race = partial(compare, seconds=0.5, min_turns=2)


def margin_query(X: Any, model: Any, threads: int = 1) -> Callable[[], object]:
    """Return a query that scans the whole pool each time that it is called."""
    options = {"estimator": FrozenEstimator(model), "n_jobs": threads}
    learner = fastal.ActiveLearner(X, fastal.UncertaintySampling(), **options)
    return partial(learner.query, BATCH)


def read(X: Any) -> object:
    """Read every byte once, as fast as NumPy can."""
    return X.view(np.uint8).max()


def own_query(X: Any, model: Any) -> object:
    """Take the smallest margins of the model's own ``predict_proba``, in tiles."""
    tiles = (model.predict_proba(X[at : at + TILE]) for at in range(0, len(X), TILE))
    gaps = [np.diff(np.partition(proba, -2)[:, -2:]) for proba in tiles]
    return np.argpartition(np.concatenate(gaps)[:, 0], BATCH)[:BATCH]


def measure(data: Path | None, n_rows: int = 1_000_000) -> Iterator[Row]:
    """Race the queries on all of V, and their variants on a fifth of it."""
    if data is None:
        return
    single, y = vectors(data, n_rows)
    half, part = single.astype(np.float16), slice(n_rows // 5)
    model = LogisticRegression(C=20).fit(half[:LABELED], y[:LABELED] % 2)

    def floor(X: Any) -> dict[str, Any]:
        return {"one read": partial(read, X)}

    work, query = "margin, 2 classes, float16", margin_query(half, model)
    for row in race(work, query, floor(half)):
        yield row | {"memory": peak_memory(query)}
    if joblib.cpu_count() > 1:
        both = margin_query(half, model, 2)
        yield from race(work, both, {"fastal on 1 thread": query}, threads=2)
    for X in half[part], single[part]:
        work = f"a fifth: margin, 2 classes, {X.dtype}"
        own = {"its `predict_proba`": partial(own_query, X, model)}
        yield from race(work, margin_query(X, model), floor(X) | own)
    for name in AVAILABLE_ISAS[:-1]:
        with use_isa(name):
            work = f"a fifth: margin, 2 classes, float16, {name}"
            yield from race(work, margin_query(half[part], model), floor(half[part]))
