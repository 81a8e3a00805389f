"""Brier scores on random rows, of Auto's model and of four others."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.svm import SVC

import fastal
from benchmarks.probabilities._sets import read

SIZES = 200, 800
OTHERS = "CatBoost", "extra trees", "SVM", "logistic"
_TEST_ROWS = 2000


def brier(data: Path, name: str, size: int, seed: int, model: str) -> float:
    """Return a model's score on rows that it has not seen, or NaN if too few are."""
    X, y = read(data, name)
    order = np.random.default_rng(seed).permutation(len(y))
    train, test = order[:size], order[size : size + _TEST_ROWS]
    if len(test) < 150:
        return np.nan
    if model == "Auto":
        fitted = fastal.AutoClassifier(random_state=seed, n_jobs=1)
        proba = fitted.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])
    else:
        numbers = _scaled(X, train)
        if model == "SVM":  # it cannot be calibrated for a class of one or two rows
            train = train[np.bincount(y[train])[y[train]] > 2]
        fitted = _other(model, numbers[train], y[train], seed)
        proba = fitted.predict_proba(numbers[test])
    marks = np.eye(y.max() + 1)
    gaps = proba @ marks[fitted.classes_.astype(int)] - marks[y[test]]
    return float(np.square(gaps).sum(axis=1).mean())


def _scaled(X: pd.DataFrame, train: NDArray[np.intp]) -> NDArray[np.float64]:
    """Return standardised numbers with marks for their gaps, and 0/1 levels."""
    numbers, parts = X.select_dtypes("number"), []
    if numbers.shape[1]:
        values = numbers.to_numpy(float)
        imputer = SimpleImputer(add_indicator=True, keep_empty_features=True)
        values = imputer.fit(values[train]).transform(values)
        units = values[train].std(axis=0)
        parts.append((values - values[train].mean(axis=0)) / np.where(units, units, 1))
    if numbers.shape[1] < X.shape[1]:
        parts.append(pd.get_dummies(X.drop(columns=numbers.columns)).to_numpy(float))
    return np.hstack(parts)


def _other(model: str, X: Any, y: Any, seed: int) -> Any:
    folds = KFold(3, shuffle=True, random_state=seed)
    if model == "CatBoost":
        from catboost import CatBoostClassifier

        quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
        return CatBoostClassifier(500, border_count=64, random_seed=seed, **quiet).fit(
            X, y
        )
    if model == "extra trees":
        return ExtraTreesClassifier(200, random_state=seed).fit(X, y)
    if model == "logistic":

        def score(fitted: Any, X: Any, y: Any) -> float:
            marks = y[:, None] == fitted.classes_
            return -float(np.square(fitted.predict_proba(X) - marks).sum())

        grid = {"C": [0.03, 0.3, 1, 3, 30]}
        search = GridSearchCV(LogisticRegression(max_iter=300), grid, scoring=score)
        return search.set_params(cv=folds).fit(X, y)
    best = GridSearchCV(SVC(), {"C": [1, 10, 100]}, cv=folds).fit(X, y).best_estimator_
    # Votes of pairs of classes are not scores that a sigmoid for each class can mend.
    method = "sigmoid" if len(set(y)) == 2 else "temperature"
    return CalibratedClassifierCV(best, method=method, cv=3, ensemble=False).fit(X, y)
