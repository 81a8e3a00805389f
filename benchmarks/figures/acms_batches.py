"""ACMS in batches of 40, spread or not: on many classes, and on its paper's sets."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import fastal
from benchmarks.harness import Row
from benchmarks.reproduce._data import TEXTS, text

BATCH, N_TEST, N_LABELS = 40, 1200, 840
ARMS = {
    "random rows": fastal.RandomSampling(),
    "`spread=False`": fastal.ACMS(spread=False),
    "`ACMS()`": fastal.ACMS(),
}


def on_intents(X: Any, y: Any, strategy: Any, seed: int) -> float:
    """Return the vote's accuracy on test rows, from a random start."""
    test, pool = np.split(np.random.default_rng(seed).permutation(len(y)), [N_TEST])
    options = {"task": "classification", "random_state": seed, "n_jobs": 1}
    learner, labels = fastal.ActiveLearner(X[pool], strategy, **options), y[pool]
    learner.teach(np.arange(BATCH), labels[:BATCH])
    learner.run(labels.take, budget=N_LABELS - BATCH, batch_size=BATCH, progress=False)
    learner.strategy = fastal.ACMS()  # whose default model is the vote
    return (learner.predict(X[test]) == y[test]).mean()


def on_documents(X: Any, y: Any, strategy: Any, seed: int) -> float:
    """Return the share of a 90% sample that ends with the right label."""
    pool = np.random.default_rng(seed).permutation(len(y))[: len(y) * 9 // 10]
    learner = fastal.ActiveLearner(X[pool], strategy, random_state=seed, n_jobs=1)
    labels, start = y[pool], fastal.furthest_first(X[pool], 10, metric="cosine")
    learner.teach(start, labels[start])
    learner.run(labels.take, budget=3 * BATCH, batch_size=BATCH, progress=False)
    learner.strategy = fastal.ACMS()
    is_right = learner.explain().predicted == labels
    is_right[learner.labeled_rows] = True
    return is_right.mean()


def table_row(name: str, found: Any) -> Row:
    """Sum up accuracies by arm and repeat."""
    row = {"set": name}
    row |= {arm: f"{each.mean():.1%}" for arm, each in zip(ARMS, found, strict=True)}
    for title, other in ("gain over random", 0), ("gain from spreading", 1):
        gains = 100 * (found[2] - found[other])
        error = 2 * gains.std(ddof=1) / np.sqrt(len(gains))
        row[title] = f"{gains.mean():+.1f} ± {error:.1f}"
    return row


def measure(data: Path | None) -> Iterator[Row]:
    """Give each arm's labels to the same 5-neighbour vote."""
    if data is None:
        return

    def repeated(run: Any, X: Any, y: Any, count: int) -> Any:
        return np.array(
            [[run(X, y, arm, seed) for seed in range(count)] for arm in ARMS.values()]
        )

    for name in "clinc150", "banking77":
        stored = np.load(data / "embeddings" / f"{name}.npz")
        X, y = stored["X"].astype(np.float32), stored["y"]
        yield table_row(name, repeated(on_intents, X, y, 10))
    found = [repeated(on_documents, *text(data, name)[:2], 10) for name in TEXTS]
    yield from map(table_row, TEXTS, found)
    yield table_row("mean of those six", np.mean(found, axis=0))
