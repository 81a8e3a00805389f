"""How true the probabilities are on the pool, after labels that Auto chose."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import fastal
from benchmarks.harness import Row
from benchmarks.labels.lab import Lab
from benchmarks.labels.noisy.sets import drawn

#: Each set's number of labels. The calibration was developed on other seeds of them.
SETS = {
    "german": 240,
    "pendigits": 400,
    "yeast": 400,
    "kr-vs-kp": 400,
    "adult": 600,
    "connect-4": 600,
    "letter-a": 600,
    "contraceptive": 400,
    "trec6": 400,
    "sst2": 400,
    "agnews": 400,
    "clinc150": 800,
    "banking77, no embedder": 800,
    "20newsgroups, no embedder": 600,
}
_POOL_ROWS, _BATCHES, _N_SEEDS = 5000, 10, 10


def gaps(lab: Lab, name: str, seed: int) -> dict[str, float]:
    """Return how the model does on the rows that Auto left unlabelled."""
    (X, y), size = drawn(lab, name, seed, _POOL_ROWS), SETS[name]
    learner = fastal.ActiveLearner(X, random_state=seed, n_jobs=1)
    learner.run(y.take, budget=size, batch_size=size // _BATCHES, progress=False)
    rows = learner.labeled_rows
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


def table(lab: Lab) -> Iterator[Row]:
    """Yield each set's means."""
    names = lab.sets(SETS)
    found = lab.seeded(gaps, [(name,) for name in names], _N_SEEDS, first=50)
    for name, runs in zip(names, found, strict=True):
        means = pd.DataFrame(runs).mean().dropna()
        yield {"set": name} | {title: f"{x:z.3f}" for title, x in means.items()}
