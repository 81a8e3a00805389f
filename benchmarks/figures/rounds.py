"""A whole Bootstrap-LV round: a new learner, 2,000 labels taught, 100 rows chosen."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from benchmarks.contenders import fastal_round, scanned_round, script_round
from benchmarks.harness import Row, compare
from benchmarks.workloads import sliding_table, table


def measure(data: Path | None) -> Iterator[Row]:
    """Race the round against the script, against a full scan, and on larger pools."""
    X, y = table()
    assert np.array_equal(fastal_round(X, y), scanned_round(X, y))
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
    for threads in sorted({1, joblib.cpu_count()}):
        ours = partial(fastal_round, X, y, n_jobs=threads)
        baselines: dict[str, Any] = {
            "the script": partial(script_round, X, y, tree, threads),
            "fastal, scoring every row": partial(scanned_round, X, y, threads),
        }
        yield from compare("T", ours, baselines, threads=threads, seconds=5)
    for name, model in (
        ("scikit-learn's trees", tree),
        ("logistic", LogisticRegression()),
    ):
        yield from compare(
            f"T, {name}",
            partial(fastal_round, X, y, estimator=model),
            {"the script": partial(script_round, X, y, model)},
        )
    view, step = sliding_table(10**9), X.shape[1]
    small = partial(fastal_round, view[: 10**6], y, step=step)
    for n_rows in 10**8, 10**9:
        large = partial(fastal_round, view[:n_rows], y, step=step)
        yield from compare(f"{n_rows:,} rows", large, {"itself on 1,000,000": small})
