"""What batches cost ACMS on many classes: 840 labels on CLINC150's embeddings."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import fastal
from benchmarks.harness import Row

N_TEST, N_FIRST, N_LABELS, N_REPEATS = 1200, 40, 840, 5
SPREAD = fastal.DiverseBatch(fastal.ACMS(), metric="cosine")
ARMS = [
    ("random rows", fastal.RandomSampling(), 40),
    ("`ACMS()`", fastal.ACMS(), 40),
    ("`ACMS()`", fastal.ACMS(), 10),
    ("`ACMS()`", fastal.ACMS(), 1),
    ('`DiverseBatch(ACMS(), metric="cosine")`', SPREAD, 40),
]


def measure(data: Path | None) -> Iterator[Row]:
    """Give each arm's labels to the same 5-neighbour vote."""
    if data is None:
        return
    stored = np.load(data / "embeddings" / "clinc150.npz")
    rows, classes = stored["X"].astype(np.float32), stored["y"]
    for name, strategy, batch_size in ARMS:
        figures = []
        for seed in range(N_REPEATS):
            test, pool = np.split(
                np.random.default_rng(seed).permutation(len(rows)), [N_TEST]
            )
            X, y = rows[pool], classes[pool]
            learner = fastal.ActiveLearner(
                X, strategy, task="classification", random_state=seed, n_jobs=1
            )
            learner.teach(np.arange(N_FIRST), y[:N_FIRST])
            learner.run(
                y.take, budget=N_LABELS - N_FIRST, batch_size=batch_size, progress=False
            )
            learner.strategy = fastal.ACMS()  # whose default model is the vote
            forties = learner.labels[N_FIRST:].reshape(-1, 40)
            figures.append(
                [
                    (learner.predict(rows[test]) == classes[test]).mean(),
                    np.mean([len(set(labels)) for labels in forties]),
                    (np.bincount(learner.labels, minlength=150) < 3).sum(),
                ]
            )
        accuracy, variety, starved = np.mean(figures, axis=0)
        yield {
            "strategy": name,
            "batch": str(batch_size),
            "accuracy": f"{accuracy:.1%}",
            "classes in 40 picks": f"{variety:.0f}",
            "classes left with under 3 labels": f"{starved:.0f}",
        }
