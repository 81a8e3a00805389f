"""How true the probabilities are on the pool, after labels that Auto chose."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import fastal
from benchmarks.labels._sets import read as read_labelled
from benchmarks.probabilities._sets import read as read_table

#: Each set's number of labels. The rules were chosen on the first half. They were then
#: amended on the second, with seeds 0 to 2 and, for bank, 0 to 17.
TUNED = {
    "abalone": 400,
    "german": 240,
    "pendigits": 400,
    "yeast": 400,
    "kr-vs-kp": 400,
    "trec6": 400,
    "sst2": 400,
    "multiclass-banking77": 800,
}
HELD_OUT = {
    "bank": 600,
    "adult": 600,
    "connect-4": 600,
    "letter-a": 600,
    "contraceptive": 400,
    "agnews": 400,
    "clinc150": 800,
    "multiclass-20newsgroups": 600,
}
_NOT_TABLES = "trec6 sst2 agnews clinc150 multiclass-banking77 multiclass-20newsgroups"
_POOL_ROWS, _BATCHES = 5000, 10


def pool_of(data: Path, name: str, seed: int) -> tuple[Any, NDArray[Any]]:
    """Return some of a set's rows in a random order, and their classes."""
    if name == "bank":
        X = pd.read_csv(data / "as-published" / "bank.csv", sep=";")
        y = 1 * (X.pop("y") == "yes").to_numpy()
    else:
        X, y = (read_labelled if name in _NOT_TABLES.split() else read_table)(
            data, name
        )
    rows = np.random.default_rng(seed).permutation(len(y))[:_POOL_ROWS]
    if isinstance(X, pd.DataFrame):
        return X.iloc[rows].reset_index(drop=True), y[rows]
    return X[rows].tolist() if X.ndim == 1 else X[rows], y[rows]


def chosen_rows(data: Path, name: str, seed: int) -> list[int]:
    """Return the rows that Auto asks for, in order."""
    (X, y), size = pool_of(data, name, seed), (TUNED | HELD_OUT)[name]
    learner, rows = fastal.ActiveLearner(X, random_state=seed, n_jobs=1), []
    for _ in range(_BATCHES):
        batch = learner.query(size // _BATCHES)
        learner.teach(batch, y[batch])
        rows += batch.tolist()
    return rows


def gaps(data: Path, name: str, seed: int, rows: list[int]) -> dict[str, float]:
    """Return how the model of these rows' labels does on the rest of the pool."""
    X, y = pool_of(data, name, seed)
    learner = fastal.ActiveLearner(X, random_state=seed, n_jobs=1)
    learner.teach(rows, y[rows])
    whole = learner.predict_proba(X)
    proba, truth = np.delete(whole, rows, axis=0), np.delete(y, rows)
    classes = learner.model.classes_
    right, confidence = classes[proba.argmax(axis=1)] == truth, proba.max(axis=1)
    sure = confidence >= 0.95
    return {
        "accuracy": right.mean(),
        "confidence less accuracy": confidence.mean() - right.mean(),
        "right at 0.95 or more": right[sure].mean() if sure.any() else np.nan,
        "mean probability less rate": (
            whole[:, 1].mean() - y.mean() if y.max() == 1 else np.nan
        ),
        "Brier": np.square(proba - (truth[:, None] == classes)).sum(axis=1).mean(),
    }
