"""The neighbour kernels beside their twins and the nearest ordinary NumPy."""

from itertools import cycle

import numpy as np
import pytest
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

import fastal
from benchmarks.workloads import embeddings
from fastal import reference

MODULES = {"fastal": fastal, "twin": reference}


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="module", params=[100, 3000, 50_000])
def n_rows(request):
    return request.param


@pytest.fixture(scope="module", params=["float32", "float64", "sparse"])
def pool(request, n_rows):
    X, y = embeddings(n_rows)
    if request.param == "sparse":
        X = sp.random(n_rows, 5000, 0.01, "csr", random_state=np.random.default_rng(0))
    else:
        X = X.astype(request.param)
    return X, y, np.arange(min(500, n_rows // 4)), f"{n_rows} rows, {request.param}"


@pytest.mark.parametrize("way", [*MODULES, "product"])
def test_first_fill(benchmark, pool, way):
    X, y, rows, name = pool
    benchmark.group = f"first fill and measures, {name}"

    def fill():
        cache = MODULES[way].NeighborCache(X, n_jobs=1)
        cache.add(rows, y[rows])
        return cache.confidence(15)

    benchmark(fill if way in MODULES else lambda: X @ X[rows].T)


@pytest.mark.parametrize("way", [*MODULES, "product"])
def test_one_more_label(benchmark, pool, way):
    X, y, rows, name = pool
    benchmark.group = f"one more label and measures, {name}"
    cache = MODULES.get(way, fastal).NeighborCache(X, n_jobs=1)
    cache.add(rows, y[rows])
    later = cycle(range(len(rows), len(y)))

    def add():
        row = next(later)
        cache.add(row, y[row])
        return cache.confidence(15)

    run = add if way in MODULES else lambda: X @ X[[0]].T
    benchmark.pedantic(run, rounds=10, warmup_rounds=1)


@pytest.mark.parametrize("way", MODULES)
def test_furthest_first(benchmark, pool, way):
    X, _, rows, name = pool
    benchmark.group = f"furthest_first, {name}"
    benchmark(MODULES[way].furthest_first, X, len(rows) // 2, n_jobs=1)
