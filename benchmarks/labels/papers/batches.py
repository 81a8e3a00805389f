"""ACMS in batches of 40, spread or not: on many classes, and on its paper's sets."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import fastal
from benchmarks.harness import Row
from benchmarks.labels.curves.sets import read
from benchmarks.labels.lab import Lab
from benchmarks.labels.papers.data import TEXTS, text

BATCH, N_TEST, N_LABELS, N_SEEDS = 40, 1200, 840, 10
INTENTS = "banking77", "clinc150"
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


def accuracies(lab: Lab, name: str, seed: int) -> list[float]:
    """Give each arm's labels to the same 5-neighbour vote."""
    run = on_intents if name in INTENTS else on_documents
    X, y = read(lab, name) if name in INTENTS else text(lab.data, name)[:2]
    return [run(X, y, strategy, seed) for strategy in ARMS.values()]


def table(lab: Lab) -> Iterator[Row]:
    """Yield a row for each set of many classes, and one for the paper's sets."""
    groups = {name: [name] for name in lab.sets(INTENTS)}
    for label, names in (groups | {"the paper's sets": lab.sets(TEXTS)}).items():
        found = lab.seeded(accuracies, [(name,) for name in names], N_SEEDS)
        means = zip(ARMS, np.mean(found, axis=(0, 1)), strict=True)
        yield {"set": label} | {arm: f"{mean:.1%}" for arm, mean in means}
