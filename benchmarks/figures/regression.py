"""A variance query on a million rows: 2,000 numbers taught, 100 rows chosen."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

import fastal
from benchmarks.harness import Row, compare
from benchmarks.workloads import table
from fastal._kernels import AVAILABLE_ISAS, use_isa

N_LABELS, BATCH = 2000, 100
DEFAULT, OWN = "`QueryByCommittee()`", '`QueryByCommittee("own")`'


def script(X: Any, y: Any, forest: Any, sampled: bool) -> Any:
    """Fit a scikit-learn forest, and choose by its trees' variance in NumPy."""
    forest = clone(forest).fit(X[:N_LABELS], y)
    total, squares = np.zeros((2, len(X) - N_LABELS))
    for tree in forest.estimators_:
        predicted = tree.predict(X[N_LABELS:], check_input=False)
        total += predicted
        squares += predicted**2
    keys = squares / len(forest) - (total / len(forest)) ** 2
    if sampled:
        keys /= np.random.default_rng(0).standard_exponential(len(keys))
    return N_LABELS + np.argpartition(-keys, BATCH)[:BATCH]


def query(X: Any, y: Any, strategy: Any, estimator: Any) -> Any:
    """Make a learner, teach it and ask for a batch."""
    learner = fastal.ActiveLearner(
        X, strategy, estimator=estimator, task="regression", random_state=0, n_jobs=1
    )
    learner.teach(np.arange(N_LABELS), y)
    return learner.query(BATCH)


def measure(data: Path | None) -> Iterator[Row]:
    """Race fastal's own trees, and then the very same forest, against the script."""
    X = table()[0]
    first = X[:N_LABELS].astype(np.float64)
    total = first[:, 3:8].sum(axis=1)
    skewed = first[:, 0] * first[:, 1] + np.sin(first[:, 2]) + total
    # No row stands out here, so the tops of the trees rule out few.
    noisy = total + total.std() * np.random.default_rng(0).standard_normal(N_LABELS)
    forest = RandomForestRegressor(10, random_state=0)
    extra = ExtraTreesRegressor(10, random_state=0)
    default, own = fastal.QueryByCommittee(), fastal.QueryByCommittee("own")
    assert set(query(X, skewed, own, extra)) == set(script(X, skewed, extra, False))

    def race(work: str, strategy: Any, *models: Any, y: Any = skewed) -> list[Row]:
        sampled = strategy.selection == "sample"
        baselines = {
            f"{type(model).__name__} and NumPy": partial(script, X, y, model, sampled)
            for model in models
        }
        estimator = models[0] if strategy.n_estimators == "own" else None
        if work == OWN:
            baselines["its `fit` alone"] = partial(
                clone(estimator).fit, X[:N_LABELS], y
            )
        ours = partial(query, X, y, strategy, estimator)
        return compare(work, ours, baselines, seconds=0, min_turns=2)

    yield from race(DEFAULT, default, forest, extra)
    yield from race(OWN, own, forest)
    yield from race(OWN, own, extra)
    if "avx512" in AVAILABLE_ISAS:
        with use_isa("avx2"):
            yield from race(f"{DEFAULT}, avx2", default, forest)
            yield from race(f"{OWN}, avx2", own, extra)
    yield from race(f"{DEFAULT}, noisy", default, forest, y=noisy)
    yield from race(f"{OWN}, noisy", own, extra, y=noisy)
    yield from race("`BootstrapLV()`", fastal.BootstrapLV(), forest)
    yield from race('`BootstrapLV("own")`', fastal.BootstrapLV("own"), forest)
