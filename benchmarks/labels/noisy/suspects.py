"""How well suspects finds wrong labels, beside cleanlab."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict

import fastal
from benchmarks.harness import Row
from benchmarks.labels.lab import Lab
from benchmarks.labels.noisy.sets import NOISY, drawn, embed, flipped, hinted

SETS = (*NOISY, "adult", "letter-a", "pendigits", "kr-vs-kp", "banking77", "trec6")
_LABELS, _FLIPPED, _N_SEEDS = 1500, 0.1, 3


def _labelled(lab: Lab, name: str, seed: int) -> tuple[Any, ...]:
    """Return rows, their labels, and which of those are wrong."""
    rng = np.random.default_rng([seed, 1])
    if name in NOISY:
        X, y, given, _ = hinted(lab.data, name)
        rows = rng.permutation(len(y))[:_LABELS]
        return X[rows], given[rows], (given != y)[rows]
    X, y = drawn(lab, name, seed, _LABELS)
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


def ranked(lab: Lab, name: str, seed: int) -> list[float]:
    """Return both average precisions, the wrong labels, and the sum of our chances."""
    X, labels, wrong = _labelled(lab, name, seed)
    ours, theirs = _ours(X, labels, seed), _theirs(X, labels, seed)
    precisions = (average_precision_score(wrong, x) for x in (ours, theirs))
    return [*precisions, wrong.sum(), ours.sum()]


def table(lab: Lab) -> Iterator[Row]:
    """Yield a row for each set."""
    embed(lab, names := lab.sets(SETS))
    found = lab.seeded(ranked, [(name,) for name in names], _N_SEEDS, first=11)
    for name, means in zip(names, np.mean(found, axis=1), strict=True):
        cells = map(format, means, [".2f", ".2f", ".0f", ".0f"])
        titles = "fastal", "cleanlab", "wrong", "expected"
        yield {"set": name} | dict(zip(titles, cells, strict=True))
