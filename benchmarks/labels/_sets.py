"""The public sets, shuffled and split as every arm sees them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from benchmarks.workloads import read_table, read_texts

# Auto's constants were chosen on these sets, and never on those held out.
TUNED = {
    "tables": "abalone breast-cancer-w connect-4 german kr-vs-kp letter-vowel "
    "pendigits sick-euthyroid",
    "embeddings": "banking77 trec6 sst2",
    "texts": "multiclass-banking77",
    "regression": "california diamonds wine-white kin8nm",
    "tags": "goemotions",
}
HELD_OUT = {
    "tables": "adult car contraceptive hypothyroid letter-a optdigits solar-flare "
    "yeast",
    "embeddings": "clinc150 agnews sms-spam",
    "texts": "multiclass-20newsgroups",
    "regression": "bike-hour power-plant protein",
    "tags": "",
}
KIND = {
    name: kind
    for kind, held in HELD_OUT.items()
    for name in f"{TUNED[kind]} {held}".split()
}


@dataclass(frozen=True)
class Split:
    """One shuffle of a set. Classes are codes, and ``first`` is every arm's start."""

    kind: str
    seed: int
    pool: Any
    test: Any
    y_pool: NDArray[Any]
    y_test: NDArray[Any]
    first: NDArray[np.intp]

    @property
    def task(self) -> str:
        """The learner's task."""
        tasks = {"regression": "regression", "tags": "multilabel"}
        return tasks.get(self.kind, "classification")

    @property
    def n_batches(self) -> int:
        """How many batches are labelled, the first included."""
        return 14 if self.kind == "regression" else 20

    @property
    def n_classes(self) -> int:
        """How many classes the pool and the test rows have together."""
        return int(max(self.y_pool.max(), self.y_test.max())) + 1

    def encoded(self) -> tuple[Any, Any]:
        """Return the pool and the test rows as the baselines need them."""
        if self.kind == "texts":
            vectorizer = TfidfVectorizer(sublinear_tf=True)
            return vectorizer.fit_transform(self.pool), vectorizer.transform(self.test)
        if isinstance(self.pool, np.ndarray):
            return self.pool, self.test
        X = pd.get_dummies(pd.concat([self.pool, self.test])).to_numpy(np.float32)
        return X[: len(self.pool)], X[len(self.pool) :]


@cache
def read(data: Path, name: str) -> tuple[Any, NDArray[Any]]:
    """Return a set's rows, as a user would hold them, and its labels."""
    X: Any
    if KIND[name] == "regression":
        X = pd.read_csv(data / "regression" / f"{name}.csv.gz")
        return X.drop(columns="target"), X["target"].to_numpy(float)
    if KIND[name] == "tables":
        X, y = read_table(data, name)
    elif KIND[name] == "texts":
        documents, y = read_texts(data, name)
        X = np.array(documents, object)
    else:
        with np.load(data / "embeddings" / f"{name}.npz") as arrays:
            X, y = normalize(arrays["X"].astype(np.float32)), arrays["y"]
    return X, y if y.ndim == 2 else np.unique(y, return_inverse=True)[1]


def split(data: Path, name: str, seed: int) -> Split:
    """Shuffle a set, cut it, and draw a first batch whose labels are not all alike."""
    (X, y), kind, rng = read(data, name), KIND[name], np.random.default_rng(seed)
    is_frame = isinstance(X, pd.DataFrame)
    order = rng.permutation(len(y))[: 16_000 if is_frame else 7200]
    test, pool = np.split(order, [len(order) // 4 if kind == "tables" else 1200])
    batch = min(50, len(pool) // 40) if is_frame else 40
    first = rng.choice(len(pool), batch, replace=False)
    while (y[pool[first]] == y[pool[first[0]]]).all():
        first = rng.choice(len(pool), batch, replace=False)

    def rows(positions: NDArray[np.intp]) -> Any:
        if is_frame:
            return X.iloc[positions].reset_index(drop=True)
        return X[positions].tolist() if kind == "texts" else X[positions]

    return Split(kind, seed, rows(pool), rows(test), y[pool], y[test], first)
