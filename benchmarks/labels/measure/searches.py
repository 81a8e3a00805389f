"""The reading that the screening sets take: to find 95%, and to prove it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

import fastal
from benchmarks.harness import Row
from benchmarks.labels.lab import Lab, embedder

#: The ranker was chosen on these.
TUNED = (
    "kitchenham-2010",
    "nagtegaal-2019",
    "cohen-aceinhibitors",
    "bannach-brown-2019",
    "cohen-betablockers",
    "cohen-adhd",
)
_BATCH, _N_SEEDS = 20, 10


def held_out(data: Path) -> list[str]:
    """Return the names of the other reviews."""
    return sorted(path.name.split(".")[0] for path in data.glob("screening-more/*.gz"))


def reading(lab: Lab, name: str, embeds: bool, seed: int) -> list[float]:
    """Return the shares read to find 95% and to prove it, and the recall by then."""
    (texts, y), model = read_review(lab.data, name), embedder() if embeds else None
    finder, prover = (started(texts, y, seed, goal, model) for goal in (None, 0.95))
    terms = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, max_df=0.95)
    theirs = _asreview(terms.fit_transform(texts), y, finder.labeled_rows)
    while finder.labels.sum() < 0.95 * y.sum():
        finder.run(y.take, budget=_BATCH, batch_size=_BATCH, progress=False)
    prover.run(y.take, budget=len(y), batch_size=_BATCH, progress=False)
    found = _needed(finder.labels, y), _needed(theirs, y)
    return [*found, len(prover.labels) / len(y), prover.labels.sum() / y.sum()]


def table(lab: Lab, names: Sequence[str] = (), embeds: bool = False) -> Iterator[Row]:
    """Race ASReview's default, from one paper of each class."""
    names = lab.sets(names or held_out(lab.data))
    keys = [(name, embeds) for name in names]
    lab.seeded(reading, keys, 1)  # so that no two runs embed one review at once
    found = np.array(lab.seeded(reading, keys, _N_SEEDS))
    titles = "fastal", "ASReview", "to prove it"
    for name, runs in zip([*names, "**all**"], [*found, np.vstack(found)], strict=True):
        shares = zip(titles, runs[:, :-1].mean(axis=0), strict=True)
        yield (
            {"review": name.removeprefix("cohen-")}
            | {title: f"{share:.0%}" for title, share in shares}
            | {"lowest recall": f"{runs[:, -1].min():.0%}"}
        )


def read_review(data: Path, name: str) -> tuple[list[str], NDArray[Any]]:
    """Return a screening set's texts and labels."""
    folder = "screening" if name in TUNED else "screening-more"
    frame = pd.read_csv(data / folder / f"{name}.csv.gz").fillna("")
    return (frame.title + " " + frame.abstract).tolist(), frame.label.to_numpy()


def started(
    X: Any,
    y: NDArray[Any],
    seed: int,
    recall: float | None = None,
    embedder: Any = None,
) -> fastal.ActiveLearner:
    """Return a search that knows one row of each class."""
    rng = np.random.default_rng(seed)
    strategy = fastal.RelevanceSampling(1, recall=recall)
    learner = fastal.ActiveLearner(
        X, strategy, embedder=embedder, random_state=seed, n_jobs=1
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
    return (enough.argmax() + 1) / len(y)
