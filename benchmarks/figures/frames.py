"""Twenty rounds of 100 labels on real tables, as pandas reads them."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import fastal
from benchmarks.harness import Row
from benchmarks.workloads import read_table
from fastal._timing import format_seconds

ROUNDS, BATCH, SPLITS = 20, 100, 10


def measure(data: Path | None) -> Iterator[Row]:
    """Give the mean time of a round, and the final tree's AUC on a held-out quarter."""
    for name in ["adult", "large-fars"] if data else []:
        X, y = read_table(data, name)
        runs = [
            [_run(X, y, strategy, seed) for seed in range(SPLITS)]
            for strategy in (fastal.BootstrapLV(), fastal.RandomSampling())
        ]
        (seconds, aucs), (_, random_aucs) = np.transpose(runs, (0, 2, 1))
        yield {
            "set": f"{name}, {X.shape[0]:,} x {X.shape[1]}",
            "a round": format_seconds(float(np.median(seconds))),
            "AUC, Bootstrap-LV": _with_error(aucs),
            "AUC, random": _with_error(random_aucs),
        }


def _run(X: Any, y: Any, strategy: Any, seed: int) -> tuple[float, float]:
    pool, X_test, labels, y_test = train_test_split(X, y, random_state=seed)
    start = time.perf_counter()
    learner = fastal.ActiveLearner(
        pool, strategy, estimator=fastal.PETClassifier(), random_state=seed, n_jobs=1
    )
    learner.run(labels.take, budget=ROUNDS * BATCH, batch_size=BATCH, progress=False)
    seconds = (time.perf_counter() - start) / ROUNDS
    return seconds, roc_auc_score(y_test, learner.predict_proba(X_test)[:, 1])


def _with_error(values: Any) -> str:
    return f"{values.mean():.3f} ± {values.std(ddof=1) / np.sqrt(len(values)):.3f}"
