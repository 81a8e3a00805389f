"""The public pools that are labelled whole, and what counts as a wrong label."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.preprocessing import normalize

import fastal
from benchmarks.labels.curves.sets import take
from benchmarks.workloads import read_texts


@dataclass(frozen=True)
class Job:
    """A pool, and how the learner is told to label it."""

    #: A folder of the public data sets, or "digits" for scikit-learn's own.
    kind: str
    file: str = ""
    #: How many rows are drawn; by default all.
    n_rows: int | None = None
    #: The column of a table that holds the labels.
    column: str = "class"
    task: str = "classification"
    tolerance: float | None = None
    estimator: Any = None
    strategy: Any = None

    @property
    def has_baseline(self) -> bool:
        """Whether PAC labelling is defined for its labels."""
        return self.task == "classification"

    def wrong(self, labels: Any, y: NDArray[Any]) -> NDArray[np.bool_]:
        """Say of each row whether its label is wrong."""
        if self.tolerance is not None:
            return np.asarray(~(np.abs(labels - y) <= self.tolerance))
        return np.asarray(labels != y).reshape(len(y), -1).any(axis=1)


def _embeddings(*names: str) -> dict[str, Job]:
    return {name: Job("embeddings", name) for name in names}


def _amounts(name: str, tolerance: float) -> Job:
    return Job("regression", name, 8000, "target", "regression", tolerance)


# LabelAll's constants are chosen on the tuned sets.
GROUPS = {
    "main": {
        "adult": Job("tabular", "adult", 20_000),
        "letter-a": Job("tabular", "letter-a"),
        "pendigits": Job("tabular", "pendigits"),
        "optdigits": Job("tabular", "optdigits"),
        **_embeddings("banking77", "clinc150", "agnews", "sst2"),
    },
    "tuned": {
        "connect-4": Job("tabular", "connect-4", 10_000),
        "letter-vowel": Job("tabular", "letter-vowel", 10_000, "target"),
        "kr-vs-kp": Job("tabular", "kr-vs-kp"),
        "large-fars": Job("tabular", "large-fars", 8000),
        "digits": Job("digits"),
        **_embeddings("trec6", "sms-spam"),
        "multiclass-20newsgroups": Job("text", "multiclass-20newsgroups"),
    },
    "other": {
        # In dollars: about a quarter of the mean price, and of the mean house value.
        "diamonds": _amounts("diamonds", 1000),
        "california": _amounts("california", 50_000),
        "goemotions": Job("embeddings", "goemotions", 3000, task="multilabel"),
        "digits-extra-trees": Job("digits", estimator=ExtraTreesClassifier()),
        "sms-spam-acms": Job("embeddings", "sms-spam", strategy=fastal.ACMS()),
    },
}
JOBS = {name: job for group in GROUPS.values() for name, job in group.items()}


def shuffled(data: Path, name: str, seed: int) -> tuple[Any, NDArray[Any]]:
    """Return one draw of a pool, as a user would hold it, and its true labels."""
    X, y = _read(data, name)
    rows = np.random.default_rng(seed).permutation(len(y))[: JOBS[name].n_rows]
    return take(X, rows), y[rows]


@lru_cache(1)
def _read(data: Path, name: str) -> tuple[Any, NDArray[Any]]:
    job = JOBS[name]
    X: Any
    if job.kind == "digits":
        X, y = load_digits(return_X_y=True)
    elif job.kind == "text":
        documents, y = read_texts(data, job.file)
        X = np.array(documents, object)
    elif job.kind == "embeddings":
        with np.load(data / job.kind / f"{job.file}.npz") as arrays:
            X, y = normalize(arrays["X"].astype(np.float32)), arrays["y"]
    else:
        X = pd.read_csv(data / job.kind / f"{job.file}.csv.gz")
        X, y = X.drop(columns=["class", "target"], errors="ignore"), X[job.column]
    if job.task == "classification":
        return X, np.unique(y, return_inverse=True)[1]
    return X, np.asarray(y, float if job.task == "regression" else bool)
