"""The adapters against the libraries that they stand in for, on workload T.

Both sides get the same arguments, and fastal runs on one thread.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import modAL
import numpy as np
from skactiveml import pool
from skactiveml.classifier import SklearnClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, compare, peak_memory
from benchmarks.workloads import table
from fastal.compat import modal, skactiveml

LABELED, BATCH, CORE_SET_ROWS = 2000, 100, 100_000

Case = tuple[str, str, Callable[[], object], Callable[[], object]]


def cases() -> Iterator[Case]:
    """Yield the work, the peer's name, fastal's query and the peer's."""
    X, truth = table()
    y = np.where(np.arange(len(X)) < LABELED, truth, np.nan)
    known = X[:LABELED], truth[:LABELED]
    forest = RandomForestClassifier(10, random_state=0)

    def in_skactiveml(work: str, name: str, options: Any, *args: Any) -> Case:
        ours, theirs = (
            getattr(module, name)(random_state=0, **options).query
            for module in (skactiveml, pool)
        )
        return (
            work,
            "scikit-activeml",
            partial(ours, *args, batch_size=BATCH),
            partial(theirs, *args, batch_size=BATCH),
        )

    for name, model in (
        ("10-tree forest", forest),
        ("logistic regression", LogisticRegression()),
    ):
        work, clf = f"margin, {name}", SklearnClassifier(model).fit(*known)
        options = {"method": "margin_sampling"}
        yield in_skactiveml(work, "UncertaintySampling", options, X, y, clf, False)
        ours = modal.ActiveLearner(clf.estimator_, modal.margin_sampling)
        theirs = modAL.ActiveLearner(clf.estimator_, modAL.uncertainty.margin_sampling)
        yield (
            work,
            "modAL",
            partial(ours.query, X[LABELED:], n_instances=BATCH),
            partial(theirs.query, X[LABELED:], n_instances=BATCH),
        )
        if model is forest:
            work = f"committee KL, {name}"
            yield in_skactiveml(work, "QueryByCommittee", {}, X, y, clf, False)
    work = f"core set, {CORE_SET_ROWS:,} rows"
    yield in_skactiveml(work, "CoreSet", {}, X[:CORE_SET_ROWS], y[:CORE_SET_ROWS])


def measure(data: Path | None) -> Iterator[Row]:
    """Time a query of 100 with a fitted model, and give both sides' peak memory."""
    for work, peer, ours, theirs in cases():
        (row,) = compare(work, ours, {peer: theirs})
        with threadpool_limits(1):
            memory = {"fastal's memory": peak_memory(ours)}
            memory["its memory"] = peak_memory(theirs)
        yield row | memory
