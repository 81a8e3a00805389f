"""How well suspects finds wrong labels, beside cleanlab."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import gmean
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict

import fastal
from benchmarks.harness import Row
from benchmarks.noisy._sets import NOISY, drawn, flipped, hinted

SETS = (*NOISY, "adult", "letter-a", "pendigits", "kr-vs-kp", "banking77", "trec6")
_LABELS, _FLIPPED = 1500, 0.1


def _labelled(data: Path, name: str, seed: int, cache: Path | None) -> tuple[Any, ...]:
    """Return rows, their labels, and which of those are wrong."""
    rng = np.random.default_rng([seed, 1])
    if name in NOISY:
        X, y, given, _ = hinted(data, name, cache)
        rows = rng.permutation(len(y))[:_LABELS]
        return X[rows], given[rows], (given != y)[rows]
    X, y = drawn(data, name, seed, _LABELS)
    return X, (given := flipped(y, _FLIPPED, rng)), given != y


def _ours(X: Any, labels: NDArray[Any], seed: int) -> NDArray[Any]:
    learner = fastal.ActiveLearner(X, y=labels, random_state=seed, n_jobs=1)
    found = learner.suspects(len(labels))
    return np.asarray(found.chance[found.rows.argsort()])


def _theirs(X: Any, labels: NDArray[Any], seed: int) -> NDArray[Any]:
    from cleanlab.rank import get_label_quality_scores

    model = LogisticRegression(C=20, max_iter=1000)
    if isinstance(X, pd.DataFrame):
        X = pd.get_dummies(X).to_numpy(np.float32)
        model = RandomForestClassifier(random_state=seed)
    proba = cross_val_predict(model, X, labels, cv=5, method="predict_proba")
    codes = np.unique(labels, return_inverse=True)[1]
    return np.asarray(1 - get_label_quality_scores(codes, proba))


def measure(data: Path, seeds: list[int], cache: Path | None) -> Iterator[Row]:
    """Yield a row for each set, and one for their mean."""
    means = []
    for rank in _ours, _theirs:  # Imports are no part of the time.
        rank(*_labelled(data, "kr-vs-kp", 0, cache)[:2], 0)
    for name in SETS:
        runs = []
        for seed in seeds:
            X, labels, wrong = _labelled(data, name, seed, cache)
            run = []
            for rank in _theirs, _ours:
                start, chances = time.process_time(), rank(X, labels, seed)
                seconds = time.process_time() - start
                run += [average_precision_score(wrong, chances), seconds]
            likely = chances > 0.5
            runs.append([*run, wrong.sum(), chances.sum(), likely.sum()])
            runs[-1] += [chances[likely].sum(), wrong[likely].sum()]
        theirs, slow, ours, fast, *counts = np.mean(runs, axis=0)
        means.append([ours, theirs, slow / fast])
        yield _row(name, *means[-1]) | {
            "wrong (expected)": f"{counts[0]:.0f} ({counts[1]:.0f})",
            "listed": f"{counts[2]:.0f}",
            "wrong of those (expected)": f"{counts[4]:.0f} ({counts[3]:.0f})",
        }
    ours, theirs, ratios = np.transpose(means)
    yield _row("**mean**", ours.mean(), theirs.mean(), gmean(ratios))


def _row(name: str, ours: float, theirs: float, ratio: float) -> Row:
    figures = f"{ours:.3f}", f"{theirs:.3f}", f"{ratio:.1f}x"
    return dict(
        zip(("set", "fastal", "cleanlab", "speed-up"), (name, *figures), strict=True)
    )
