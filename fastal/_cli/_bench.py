"""``python -m fastal bench``: each kernel against its NumPy twin, on this machine.

Only the command line imports this, so the library never loads ``fastal.reference``.
"""

import platform
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from sklearn.datasets import make_blobs, make_classification
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import fastal
from fastal import reference
from fastal._cli import _bench_auto
from fastal._kernels import AVAILABLE_ISAS, isa
from fastal._kernels.cpu import cpu_name
from fastal._models import as_model
from fastal._models._boosters._sklearn import read_hist
from fastal._parallel import thread_count
from fastal._timing import format_ratio, format_seconds, race
from fastal.reference._boosted import boosted_sums
from fastal.reference._linear import decisions, probabilities

#: Given fastal or its twins, and ``n_jobs``, prepares the call to time.
Work: TypeAlias = Callable[[ModuleType, int], Callable[[], object]]

_LABELED = 500


def bench(seconds: float = 0.6) -> None:
    """Print the table, racing each pair for at least ``seconds``."""
    thread_counts = sorted({1, thread_count(-1)})
    print(f"fastal {fastal.__version__} against its twins in NumPy {np.__version__}")
    print(f"CPU: {cpu_name()} {platform.machine()}".replace("  ", " "))
    print(f"instruction set: {AVAILABLE_ISAS[isa()]}")
    print(f"threads: {' and '.join(map(str, thread_counts))}, the same on both sides\n")
    headings = [f"{n} thread{'s' * (n > 1)}" for n in thread_counts]
    _print_row("work (times on 1 thread)", "fastal", "twin", *headings)
    for name, work in _works():
        times = []
        for n_threads in thread_counts:
            with threadpool_limits(n_threads):
                calls = work(fastal, n_threads), work(reference, n_threads)
                times.append(race(*calls, seconds=seconds, min_turns=2))
        ratios = [format_ratio(twin / ours) for ours, twin in times]
        _print_row(name, *map(format_seconds, times[0]), *ratios)
    print("\nThe tiny cases show the cost of a call: below 1x, the twin is faster.")


def _print_row(name: str, *cells: str) -> None:
    print(f"{name:<45}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def _works() -> Iterator[tuple[str, Work]]:
    rng = np.random.default_rng(0)
    for n in 100, 1_000_000:
        work = partial(_call, "local_variance", rng.random((10, n)))
        yield f"local_variance, 10 x {n:,}", work
    for n, size in (100, 10), (5_000_000, 1_000):
        work = partial(_call, "weighted_sample", rng.random(n) ** 4, size=size)
        yield f"weighted_sample, {size:,} of {n:,}", work

    X, y = make_classification(100_000, 32, n_informative=12, random_state=0)
    X = X.astype(np.float32)
    yield "PETClassifier.fit, 2,000 x 32", partial(_fit, X[:2_000], y[:2_000])
    yield "PETClassifier.predict_proba, 100,000 x 32", partial(_predict, X, y)

    yield "50 boosted trees, 20,000 x 32", partial(_boosted, X[:20_000], y)

    X, blob = make_blobs(20_000, 128, centers=50, cluster_std=6, random_state=0)
    X, y = X.astype(np.float32), blob % 2
    yield f"NeighborCache, {_LABELED} labels, 20,000 x 128", partial(_fill, X, y)
    yield "NeighborCache, one more label", partial(_extend, X, y)
    yield "a linear head, 20,000 x 128 float16", partial(_linear, X.astype("f2"), y)
    work = partial(_call, "furthest_first", X, size=300)
    yield "furthest_first, 300 of 20,000 x 128", work
    yield from _bench_auto.works()


def _call(name: str, data: Any, module: ModuleType, n_jobs: int, **options: Any) -> Any:
    return partial(getattr(module, name), data, n_jobs=n_jobs, **options)


def _fit(X: Any, y: Any, module: ModuleType, n_jobs: int) -> Any:
    return partial(module.PETClassifier(n_jobs=n_jobs).fit, X, y)


def _predict(X: Any, y: Any, module: ModuleType, n_jobs: int) -> Any:
    return partial(_fit(X[:2_000], y[:2_000], module, n_jobs)().predict_proba, X)


def _boosted(X: Any, y: Any, module: ModuleType, n_jobs: int) -> Any:
    model = HistGradientBoostingRegressor(max_iter=50).fit(X[:2_000], y[:2_000])
    if module is fastal:
        return partial(fastal.compile_trees(model, n_jobs=n_jobs).predict, X)
    booster = read_hist(model, {})
    return partial(boosted_sums, booster.trees, booster.bias, X)


def _linear(X: Any, y: Any, module: ModuleType, n_jobs: int) -> Any:
    model = LogisticRegression(max_iter=1000).fit(X[:_LABELED], y[:_LABELED])
    if module is fastal:
        return partial(as_model(model).proba, X)
    return lambda: probabilities(decisions(X, model.coef_, model.intercept_))


def _filled(X: Any, y: Any, module: ModuleType, n_jobs: int) -> Any:
    cache = module.NeighborCache(X, n_jobs=n_jobs)
    cache.add(np.arange(_LABELED), y[:_LABELED])
    return cache


def _fill(X: Any, y: Any, module: ModuleType, n_jobs: int) -> Any:
    return lambda: _filled(X, y, module, n_jobs).confidence(5)


def _extend(X: Any, y: Any, module: ModuleType, n_jobs: int) -> Any:
    cache, rows = _filled(X, y, module, n_jobs), count(_LABELED)

    def step() -> Any:
        row = next(rows)
        cache.add([row], y[[row]])
        return cache.confidence(5)

    return step
