"""Top-k queries with a linear model and by variance, and a small weighted sample."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

import fastal
from benchmarks.harness import Row
from benchmarks.speed._contenders import BATCH, MEMBERS, fastal_round
from benchmarks.speed._setting import Setting

_TILE = 2048


def measure(setting: Setting) -> Iterator[Row]:
    """Race each against what one would write with scikit-learn and NumPy."""
    yield from _margins(setting)
    yield from _variances(setting)
    rng = np.random.default_rng(0)
    w = rng.random(10_000) ** 4
    yield from setting.compare(
        "`weighted_sample`, 1,000 of 10,000",
        partial(fastal.weighted_sample, w, 1000, random_state=0, n_jobs=1),
        {"NumPy": lambda: rng.choice(len(w), 1000, replace=False, p=w / w.sum())},
    )


def _margins(setting: Setting) -> Iterator[Row]:
    (X, y), n = setting.vectors(), setting.n_labels
    for n_classes in 2, 77:
        model = LogisticRegression(C=20).fit(X[:n], y[:n] % n_classes)
        options = {"estimator": FrozenEstimator(model), "n_jobs": 1}
        learner = fastal.ActiveLearner(X, fastal.UncertaintySampling(), **options)
        baselines = {
            "`predict_proba`": partial(_least_margins, X, model),
            "the product": partial(_product, X, model),
        }
        work = f"margin, {n_classes} classes"
        yield from setting.compare(work, partial(learner.query, BATCH), baselines)


def _least_margins(X: Any, model: Any) -> Any:
    tiles = (model.predict_proba(X[at : at + _TILE]) for at in range(0, len(X), _TILE))
    gaps = [np.diff(np.partition(proba, -2)[:, -2:]) for proba in tiles]
    return np.argpartition(np.concatenate(gaps)[:, 0], BATCH)[:BATCH]


def _product(X: Any, model: Any) -> None:
    """Multiply float32 rows by the weights, in tiles, and do nothing else."""
    weights = np.ascontiguousarray(model.coef_.T, np.float32)
    out = np.empty((_TILE, weights.shape[1]), np.float32)
    for start in range(0, len(X), _TILE):
        tile = X[start : start + _TILE]
        np.matmul(tile, weights, out=out[: len(tile)])


def _variances(setting: Setting) -> Iterator[Row]:
    X = setting.table()[0]
    first = X[: setting.n_labels].astype(np.float64)
    total = first[:, 3:8].sum(axis=1)
    skewed = first[:, 0] * first[:, 1] + np.sin(first[:, 2]) + total
    # No row stands out here, so the tops of the trees rule out few.
    noisy = total + total.std() * np.random.default_rng(0).standard_normal(len(total))
    forest = RandomForestRegressor(MEMBERS, random_state=0)
    for name, y in ("skewed", skewed), ("noisy", noisy):
        yield from setting.compare(
            f"variance, {name} amounts",
            partial(fastal_round, X, y, fastal.QueryByCommittee(), task="regression"),
            {"random forest": partial(_greatest_variances, X, y, forest)},
        )


def _greatest_variances(X: Any, y: Any, forest: Any) -> Any:
    forest, n = clone(forest).fit(X[: len(y)], y), len(y)
    total, squares = np.zeros((2, len(X) - n))
    for tree in forest.estimators_:
        predicted = tree.predict(X[n:], check_input=False)
        total += predicted
        squares += predicted**2
    variances = squares / len(forest) - (total / len(forest)) ** 2
    return n + np.argpartition(-variances, BATCH)[:BATCH]
