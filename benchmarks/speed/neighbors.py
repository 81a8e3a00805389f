"""ACMS's first fill and its rounds, and ``CoreSet`` on float16."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import faiss
import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

import fastal
from benchmarks import workloads
from benchmarks.harness import Row
from benchmarks.speed._contenders import fastal_round, taught
from benchmarks.speed._setting import Call, Setting, compared


def measure(setting: Setting) -> Iterator[Row]:
    """Race against baselines that do less: they only multiply, or find neighbours."""
    n_rows, n = setting.size(200_000, 4000), setting.n_labels // 2
    X, y = workloads.embeddings(n_rows)
    out = np.empty((n_rows, n), X.dtype)
    yield from setting.compare(
        "first fill on E",
        lambda: fastal.NeighborCache(X, n_jobs=1).add(np.arange(n), y[:n]),
        {"the product": partial(np.matmul, X, X[:n].T, out=out)},
    )

    unit, index = normalize(X), faiss.IndexFlatIP(X.shape[1])
    index.add(unit[:n])
    faiss.omp_set_num_threads(1)
    yield from _rounds(setting, "E", X, y, "FAISS", partial(index.search, unit, 15))

    X, y = workloads.documents(setting.data, n_rows // 2)
    brute = NearestNeighbors(n_neighbors=15, metric="cosine", algorithm="brute")
    search = partial(brute.fit(X[:n]).kneighbors, X)
    yield from _rounds(setting, "text", X, y, "scikit-learn", search)

    X, y = setting.vectors()
    half, single = (
        partial(fastal_round, pool, y[:100], fastal.CoreSet())
        for pool in (X.astype(np.float16), X)
    )
    yield from setting.compare("`CoreSet` on V, float16", half, {"float32": single})


def _rounds(
    setting: Setting, pool: str, X: Any, y: Any, peer: str, search: Call
) -> list[Row]:
    learner = taught(X, y[: setting.n_labels // 2], fastal.ACMS())
    # Rounds differ in cost, so the time compared is the mean of this many in a row.
    rows, n_rounds = learner.query(), 20

    def play() -> None:
        nonlocal rows
        for _ in range(n_rounds):
            learner.teach(rows, y[rows])
            rows = learner.query()

    ours, theirs = setting.race(play, search)
    return compared(f"ACMS on {pool}", ours / n_rounds, {peer: theirs})
