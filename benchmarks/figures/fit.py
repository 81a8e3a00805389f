"""Fitting ten trees on bootstrap samples, against scikit-learn and the NumPy twin."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

from benchmarks import workloads
from benchmarks.harness import Row, compare
from fastal import BaggedPETClassifier, reference
from fastal._kernels import AVAILABLE_ISAS, use_isa

N_TREES = 10
N_LABELED = 2000
TREE = {"criterion": "entropy", "min_samples_leaf": 2}


def fit_fastal(X: Any, y: NDArray[Any], n_jobs: int = 1) -> BaggedPETClassifier:
    """Fit the trees through the public estimator, checks and resampling included."""
    return BaggedPETClassifier(N_TREES, 0, n_jobs=n_jobs).fit(X, y)


def _resamples(n_rows: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).integers(n_rows, size=(N_TREES, n_rows))


def fit_script(X: Any, y: NDArray[Any]) -> list[Any]:
    """Fit scikit-learn's trees one by one; a frame's text becomes ordinal codes."""
    if isinstance(X, pd.DataFrame):
        numbers, text = X.select_dtypes("number"), X.select_dtypes(exclude="number")
        X = np.hstack([numbers, OrdinalEncoder().fit_transform(text)])
    return [
        DecisionTreeClassifier(**TREE, random_state=0).fit(X[rows], y[rows])
        for rows in _resamples(len(y))
    ]


def fit_forest(X: Any, y: NDArray[Any], n_jobs: int = 1) -> RandomForestClassifier:
    """Fit scikit-learn's quickest bagged trees, which weigh rows and copy none."""
    options = {"max_features": None, "n_jobs": n_jobs, "random_state": 0}
    return RandomForestClassifier(N_TREES, **TREE, **options).fit(X, y)


def fit_twin(X: Any, y: NDArray[Any]) -> list[Any]:
    """Fit the same kind of tree as fastal's, in NumPy."""
    return [
        reference.PETClassifier().fit(X, y, np.bincount(rows, minlength=len(y)))
        for rows in _resamples(len(y))
    ]


def labeled(n_rows: int, n_classes: int = 2) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return T's first rows, or rows like them of more classes."""
    if n_classes == 2:
        X, y = workloads.table()
        return X[:n_rows], y[:n_rows]
    X, y = make_classification(
        n_rows, 32, n_informative=12, n_classes=n_classes, flip_y=0.03, random_state=0
    )
    return X.astype(np.float32), y


def measure(data: Path | None) -> Iterator[Row]:
    """Yield T's fit on one thread and two, then other sizes, classes and tables."""

    def rows(work: str, X: Any, y: Any, **others: Any) -> list[Row]:
        baselines = {"scikit-learn's trees": partial(fit_script, X, y)}
        baselines |= {name: partial(fit, X, y) for name, fit in others.items()}
        ours = partial(fit_fastal, X, y)
        return compare(work, ours, baselines, seconds=1, min_turns=2)

    X, y = labeled(N_LABELED)
    work = f"T, {N_LABELED:,} rows"
    yield from rows(
        work, X, y, **{"scikit-learn's forest": fit_forest, "NumPy twin": fit_twin}
    )
    baselines = {
        "fastal on one thread": partial(fit_fastal, X, y),
        "scikit-learn's forest": partial(fit_forest, X, y, 2),
    }
    yield from compare(work, partial(fit_fastal, X, y, 2), baselines, threads=2)
    for name in AVAILABLE_ISAS[-2::-1]:
        with use_isa(name):
            yield from rows(f"{work}, {name}", X, y)
    for n_rows in 100, 500, 20_000:
        yield from rows(f"T, {n_rows:,} rows", *labeled(n_rows))
    for n_classes in 3, 20:
        yield from rows(f"{work}, {n_classes} classes", *labeled(N_LABELED, n_classes))
    for name in ("adult", "large-fars") if data else ():
        X, y = workloads.read_table(data, name)
        sample = np.random.default_rng(0).choice(len(y), N_LABELED, replace=False)
        yield from rows(f"{name}, {N_LABELED:,} rows", X.iloc[sample], y[sample])
