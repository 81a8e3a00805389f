"""The errors of Auto's model and of a default forest, on the same labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer

import fastal
from benchmarks.harness import Row
from benchmarks.labels.lab import Lab
from benchmarks.labels.model.shapes import SHAPES, SWEEPS, Shape

MOST = 1.25
_TEST_ROWS, _POOL_ROWS = 1500, 5000


def losses(shape: Shape, seed: int, model: str) -> list[float]:
    """Return each test row's loss: a miss, its share of tags missed, or a distance."""
    rng, is_numeric = np.random.default_rng(seed), shape.task == "amounts"
    n_pool = _POOL_ROWS if shape.chosen else shape.n_labels
    X, y = shape.make(rng, n_pool + _TEST_ROWS)
    taught = shape.spoil(rng, y) if shape.spoil else y
    rows = np.arange(n_pool)
    if shape.chosen:
        rows = _chosen(X[:n_pool], taught, shape.n_labels, seed)
    if model == "Auto":
        kind = fastal.AutoRegressor if is_numeric else fastal.AutoClassifier
    else:
        kind = RandomForestRegressor if is_numeric else RandomForestClassifier
        X = _numbers(X)
    X = getattr(X, "iloc", X)
    fitted = kind(random_state=seed, n_jobs=1).fit(X[rows], taught[rows])
    answers, truth = fitted.predict(X[n_pool:]), y[n_pool:]
    gaps = abs(answers - truth) if is_numeric else answers != truth
    return gaps.reshape(_TEST_ROWS, -1).mean(axis=1).tolist()


def is_behind(shape: Shape, ours: Any, theirs: Any) -> bool:
    """Tell if our mean loss passes ``MOST`` times theirs, beyond noise.

    Each has a row for each seed. Noise is two standard errors over the test rows. For
    classes and tags it is also one row in as many as were labelled, since no model can
    place a threshold more finely than the labelled rows lie.
    """
    excess = np.ravel(ours) - MOST * np.ravel(theirs)
    grain = (shape.task != "amounts") / shape.n_labels
    return bool(excess.mean() - grain > 2 * excess.std() / np.sqrt(len(excess)))


def row(lab: Lab, name: str) -> Row:
    """Compare the two models on one shape, with two seeds."""
    shape = (SHAPES | SWEEPS)[name]
    ours, theirs = ([losses(shape, s, x) for s in (0, 1)] for x in ("Auto", "forest"))
    cells = {"Auto": f"{np.mean(ours):.4f}", "forest": f"{np.mean(theirs):.4f}"}
    return {"shape": name, **cells, "behind": "yes" * is_behind(shape, ours, theirs)}


def table(lab: Lab) -> Iterator[Row]:
    """Yield a row for each shape, and count those on which Auto is far behind."""
    yield from (rows := lab.map(row, [(name,) for name in lab.sets(SHAPES | SWEEPS)]))
    yield {"shape": "**all**", "behind": str(sum(bool(x["behind"]) for x in rows))}


def _chosen(X: Any, y: Any, n_labels: int, seed: int) -> Any:
    learner = fastal.ActiveLearner(X, task="regression", random_state=seed, n_jobs=1)
    rows = []
    for _ in range(5):
        rows.append(learner.query(n_labels // 5))
        learner.teach(rows[-1], y[rows[-1]])
    return np.concatenate(rows)


def _numbers(X: Any) -> Any:
    """Return rows as a careful user would prepare them for a forest."""
    if not isinstance(X, pd.DataFrame):
        return X
    parts = []
    for _, column in X.items():
        if column.dtype.kind == "M":
            parts += [column.astype("int64"), column.dt.hour, column.dt.dayofweek]
        elif column.dtype.kind == "f":
            parts.append(column)
        elif column.str.contains(" ").any():
            parts.append(TfidfVectorizer().fit_transform(column).toarray())
        else:
            parts.append(pd.get_dummies(column))
    return np.column_stack(parts).astype(np.float32)
