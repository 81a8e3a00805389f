"""A round of Auto, fit included: against scikit-activeml, and as the job grows."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import UncertaintySampling
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import fastal
from benchmarks.harness import Row, compare, peak_memory
from benchmarks.workloads import sliding_table, table, vectors

BATCH = 100


def rounds(X: Any, rows: Any, labels: Any) -> Callable[[], object]:
    """Return a call that changes one label, and so fits and chooses anew."""
    learner = fastal.ActiveLearner(X, fastal.Auto(), random_state=0, n_jobs=1)
    learner.teach(rows, labels)
    turns = count()

    def play() -> object:
        learner.teach(
            rows[-1], labels[labels != labels[0]][0] if next(turns) % 2 else labels[0]
        )
        return learner.query(BATCH)

    return play


def peer(X: Any, y: Any, n_labels: int, model: Any) -> Callable[[], object]:
    """Return scikit-activeml's margin query, which fits the model too."""
    known = np.where(np.arange(len(X)) < n_labels, y, np.nan)
    query = UncertaintySampling("margin_sampling", random_state=0).query
    return partial(query, X, known, SklearnClassifier(model), batch_size=BATCH)


def measure(data: Path | None) -> Iterator[Row]:
    """Time a batch of 100, and give the most that it allocates."""

    def row(work: str, ours: Any, name: str, theirs: Any) -> Row:
        (found,) = compare(work, ours, {name: theirs}, seconds=1, min_turns=2)
        return found | {"fastal's memory": peak_memory(ours)}

    X, y = table()
    first = np.arange(2000)
    usual = rounds(X, first, y[first])
    forest = peer(X, y, 2000, RandomForestClassifier(random_state=0))
    yield row("T, 2,000 labels", usual, "scikit-activeml, default forest", forest)
    large = rounds(sliding_table(100_000_000), 32 * first, y[first])
    yield row("100 million rows", large, "the same on T", usual)
    more = rounds(X, np.arange(20_000), y[:20_000])
    yield row("T, 20,000 labels", more, "the same at 2,000", usual)
    if data is not None:
        X, y = vectors(data)
        ours, first = rounds(X, first[:1000], y[:1000]), first[:1000]
        theirs = peer(X, y, 1000, LogisticRegression(C=20))
        yield row("V, 1,000 labels", ours, "scikit-activeml, logistic", theirs)
