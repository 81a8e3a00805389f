"""Auto's model alone: its answers beside a product, and its fit on two threads."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import fastal
from benchmarks.harness import Row, compare
from benchmarks.workloads import table

N_LABELS, N_ROWS = 2000, 40_000


def measure(data: Path | None) -> Iterator[Row]:
    """Time both on workload T."""
    X, y = table()
    labelled, rows = X[:N_LABELS], X[-N_ROWS:]

    def fit(n_jobs: int) -> fastal.AutoClassifier:
        model = fastal.AutoClassifier(random_state=0, n_jobs=n_jobs)
        return model.fit(labelled, y[:N_LABELS])

    product = {"float32 product": partial(np.matmul, rows, labelled.T)}
    answer = partial(fit(1).predict_proba, rows)
    yield from compare("`predict_proba`, 40,000 rows", answer, product)
    alone = {"the same on one thread": partial(fit, 1)}
    yield from compare("`fit`, 2,000 labels", partial(fit, 2), alone, threads=2)
