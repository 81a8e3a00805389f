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

N_LABELS, BATCH = 2000, 100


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
    y = first[:, 0] * first[:, 1] + np.sin(first[:, 2]) + first[:, 3:8].sum(axis=1)
    random = partial(RandomForestRegressor, random_state=0)
    small, extra = random(10), ExtraTreesRegressor(10, random_state=0)
    own = fastal.QueryByCommittee("own")
    assert set(query(X, y, own, extra)) == set(script(X, y, extra, False))
    races = {
        "`BootstrapLV()`, default model": (fastal.BootstrapLV(), None, small),
        "`QueryByCommittee()`, default model": (fastal.QueryByCommittee(), None, small),
        '`QueryByCommittee("own")`, the same forest': (own, small, small),
        '`QueryByCommittee("own")`, the same extra trees': (own, extra, extra),
        '`BootstrapLV("own")`, the same forest': (
            fastal.BootstrapLV("own"),
            small,
            small,
        ),
    }
    for work, (strategy, estimator, forest) in races.items():
        baseline = partial(script, X, y, forest, strategy.selection == "sample")
        yield from compare(
            work,
            partial(query, X, y, strategy, estimator),
            {f"{type(forest).__name__}({forest.n_estimators}) and NumPy": baseline},
            seconds=0,
        )
