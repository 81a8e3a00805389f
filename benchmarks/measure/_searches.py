"""The reading that the screening sets take: to find 95%, and to prove it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

import fastal
from benchmarks.harness import Row

SETS = (
    "kitchenham-2010",
    "nagtegaal-2019",
    "cohen-aceinhibitors",
    "bannach-brown-2019",
    "cohen-betablockers",
    "cohen-adhd",
)
_BATCH = 20


def reading(data: Path, runs: int = 3) -> Iterator[Row]:
    """Race ASReview's default to 95% of the positives, from one of each class."""
    shares = []
    for name in SETS:
        texts, y = read_review(data, name)
        terms = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, max_df=0.95)
        X, found = terms.fit_transform(texts), []
        for seed in range(runs):
            learner = started(texts, y, seed)
            theirs = _asreview(X, y, learner.labeled_rows)
            while learner.labels.sum() < 0.95 * y.sum():
                learner.run(y.__getitem__, budget=_BATCH, batch_size=_BATCH)
            found.append([_needed(learner.labels, y), _needed(theirs, y)])
        shares.append(np.mean(found, axis=0))
        yield _ratio(name, *shares[-1])
    yield _ratio("mean", *np.mean(shares, axis=0))


def proofs(data: Path, runs: int = 1) -> Iterator[Row]:
    """Read each set until 95% is proved, at 95% confidence."""
    for name in SETS:
        (texts, y), found = read_review(data, name), []
        for seed in range(runs):
            learner = started(texts, y, seed)
            learner.run(y.__getitem__, budget=len(y), batch_size=_BATCH, recall=0.95)
            labels = learner.labels
            found.append(
                [labels.sum() / y.sum(), len(labels) / len(y), _needed(labels, y)]
            )
        _, read, oracle = np.nanmean(found, axis=0)
        yield {
            "set": name,
            "positives": f"{y.sum()} of {len(y):,}",
            "lowest recall": f"{min(found)[0]:.1%}",
            "read": f"{read:.0%}",
            "95% was found after": f"{oracle:.0%}",
        }


def read_review(data: Path, name: str) -> tuple[list[str], NDArray[Any]]:
    """Return a screening set's texts and labels."""
    folder = "screening" if name in SETS else "screening-more"
    frame = pd.read_csv(data / folder / f"{name}.csv.gz").fillna("")
    return (frame.title + " " + frame.abstract).tolist(), frame.label.to_numpy()


def started(
    X: Any, y: NDArray[Any], seed: int, recall: float | None = None
) -> fastal.ActiveLearner:
    """Return a search that knows one row of each class."""
    rng = np.random.default_rng(seed)
    learner = fastal.ActiveLearner(
        X, fastal.RelevanceSampling(1, recall=recall), random_state=seed
    )
    learner.teach([rng.choice(np.flatnonzero(y == label)) for label in (1, 0)], [1, 0])
    return learner


def _asreview(X: Any, y: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """Return the labels in the order that ASReview 3.0's default, rebuilt, reads."""
    while (labels := y[rows]).sum() < 0.95 * y.sum():
        weights = np.where(labels, 9.8 * (labels == 0).sum() / labels.sum(), 1)
        model = LinearSVC(C=0.11, random_state=0)
        scores = model.fit(X[rows], labels, weights / weights.mean()).decision_function(
            X
        )
        scores[rows] = -np.inf
        rows = np.append(rows, np.argsort(-scores)[:_BATCH])
    return labels


def _needed(labels: NDArray[Any], y: NDArray[Any]) -> float:
    """Return the share of the pool that had been read when 95% was found."""
    enough = labels.cumsum() >= 0.95 * y.sum()
    return (enough.argmax() + 1) / len(y) if enough.any() else np.nan


def _ratio(name: str, ours: float, theirs: float) -> Row:
    shares = {"fastal": f"{ours:.1%}", "ASReview's default": f"{theirs:.1%}"}
    return {"set": name, **shares, "ratio": f"{ours / theirs:.2f}"}
