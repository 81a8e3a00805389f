"""The public sets, shuffled and split as every arm sees them."""

import zipfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from benchmarks.labels.lab import Lab, embedder
from benchmarks.workloads import read_table, read_texts
from fastal._features._names import words_for

N_BATCHES = 20
#: Sets that are read from raw texts or images: the file, and what the learner is given.
RAW = {
    "20newsgroups": ("multiclass-20newsgroups", "embedder"),
    "20newsgroups, with names": ("multiclass-20newsgroups", "names"),
    "20newsgroups, no embedder": ("multiclass-20newsgroups", "terms"),
    "banking77, no embedder": ("multiclass-banking77", "terms"),
    "cifar10": ("cifar10", "embedder"),
}


@dataclass(frozen=True)
class Split:
    """One shuffle of a set. Classes are codes, and ``first`` is every arm's start."""

    #: "table", "vectors", or one of the ways in ``RAW``.
    kind: str
    task: str
    #: Each class's name, or None for amounts and tags.
    names: NDArray[Any] | None
    seed: int
    pool: Any
    test: Any
    y_pool: NDArray[Any]
    y_test: NDArray[Any]
    first: NDArray[np.intp]
    #: For the baseline, if that is logistic regression.
    C: float | None = None

    def options(self) -> dict[str, Any]:
        """Return the learner's arguments."""
        classes: Any = None if self.names is None else range(len(self.names))
        if self.kind == "names":
            classes = dict(enumerate(map(words_for, self.names.tolist())))
        return {
            "task": self.task,
            "classes": classes,
            "embedder": embedder() if self.kind in ("embedder", "names") else None,
            "random_state": self.seed,
            "n_jobs": 1,
        }

    def encoded(self) -> tuple[Any, Any]:
        """Return the pool and the test rows as the baselines need them."""
        if self.kind == "terms":
            vectorizer = TfidfVectorizer(sublinear_tf=True)
            return vectorizer.fit_transform(self.pool), vectorizer.transform(self.test)
        if self.kind == "vectors":
            return self.pool, self.test
        if self.kind == "table":
            texts = self.pool.select_dtypes(exclude="number").columns
            gaps, kinds = dict.fromkeys(texts, ""), dict.fromkeys(texts, "category")
            return tuple(X.fillna(gaps).astype(kinds) for X in (self.pool, self.test))
        return tuple(map(embedder().transform, (self.pool, self.test)))


def read(lab: Lab, name: str) -> tuple[Any, NDArray[Any]]:
    """Return a set's rows, as a user would hold them, and its labels."""
    return _read(lab.data, lab.cache, RAW[name][0] if name in RAW else name)


@lru_cache(1)
def _read(data: Path, cache: Path, name: str) -> tuple[Any, NDArray[Any]]:
    if (path := data / "regression" / f"{name}.csv.gz").exists():
        X = pd.read_csv(path)
        return X.drop(columns="target"), X["target"].to_numpy(float)
    if (path := data / "embeddings" / f"{name}.npz").exists():
        with np.load(path) as arrays:
            return normalize(arrays["X"].astype(np.float32)), arrays["y"]
    if (path := data / "images" / f"{name}.zip").exists():
        if not (folder := cache / name).exists():
            with zipfile.ZipFile(path) as archive:
                archive.extractall(unfinished := folder.with_suffix(".part"))
            unfinished.rename(folder)
        frame = pd.read_csv(folder / "labels.csv")
        paths = [str(folder / "images" / file) for file in frame.file]
        return np.array(paths, object), frame.label.to_numpy(str)
    if (data / "text" / f"{name}.jsonl.gz").exists():
        documents, y = read_texts(data, name)
        return np.array(documents, object), y
    if name == "telco":
        path = data / "as-published" / "Telco-Customer-Churn.csv"
        X = pd.read_csv(path, na_values=" ")
        return X.drop(columns=["customerID", "Churn"]), X["Churn"].to_numpy(str)
    return read_table(data, name)


def embed(lab: Lab, name: str) -> None:
    """Embed a set, if its runs will need that."""
    if name in RAW and RAW[name][1] != "terms":
        lab.embed(RAW[name][0], read(lab, name)[0].tolist())


def take(X: Any, rows: NDArray[np.intp]) -> Any:
    """Return some rows as a frame, an array, or a list of texts."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[rows].reset_index(drop=True)
    return X[rows].tolist() if X.dtype == object else X[rows]


def split(lab: Lab, name: str, seed: int) -> Split:
    """Shuffle a set, cut it, and draw a first batch whose labels are not all alike."""
    (X, y), rng, names = read(lab, name), np.random.default_rng(seed), None
    task = "multilabel" if y.ndim == 2 else "regression"
    if y.ndim == 1 and y.dtype.kind != "f":
        task, (names, y) = "classification", np.unique(y, return_inverse=True)
    kind = "table" if isinstance(X, pd.DataFrame) else "vectors"
    kind = RAW[name][1] if name in RAW else kind
    order = rng.permutation(len(y))[:16_000]
    test, pool = np.split(order, [len(order) // 4])
    batch = min(50, len(pool) // (2 * N_BATCHES))
    first = rng.choice(len(pool), batch, replace=False)
    while (y[pool[first]] == y[pool[first[0]]]).all():
        first = rng.choice(len(pool), batch, replace=False)
    parts = take(X, pool), take(X, test), y[pool], y[test]
    return Split(kind, task, names, seed, *parts, first)
