"""``weighted_sample`` and ``local_variance`` against NumPy, and against one read."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import joblib
import numpy as np

import fastal
from benchmarks.harness import Row, compare
from benchmarks.workloads import weights


def measure(data: Path | None) -> Iterator[Row]:
    """Race both kernels. NumPy has one thread, however many it is allowed."""
    rng = np.random.default_rng(0)
    w, probas = weights(), rng.random((10, 1_000_000))
    for threads in sorted({1, joblib.cpu_count()}):
        yield from compare(
            "`weighted_sample` on W",
            partial(fastal.weighted_sample, w, 1_000, random_state=0, n_jobs=threads),
            {
                "`Generator.choice`": lambda: rng.choice(
                    len(w), 1_000, replace=False, p=w / w.sum()
                ),
                "one read: `sum`": w.sum,
            },
            threads=threads,
        )
        yield from compare(
            "`local_variance`, 10 x 1,000,000",
            partial(fastal.local_variance, probas, n_jobs=threads),
            {
                "`var` and `mean`": lambda: probas.var(axis=0) / probas.mean(axis=0),
                "one read: `sum`": probas.sum,
            },
            threads=threads,
        )
