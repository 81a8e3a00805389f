"""The data that the benchmarks run on."""

import gzip
import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize


@cache
def table(n_rows: int = 1_000_000) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Workload T: rows of 32 features, a fifth of them positive."""
    X, y = make_classification(
        n_rows, 32, n_informative=12, weights=[0.8], flip_y=0.03, random_state=0
    )
    return np.ascontiguousarray(X, dtype=np.float32), y


def sliding(X: NDArray[Any], n_rows: int) -> NDArray[Any]:
    """A pool of one value a row: a window slides along X's values, repeated."""
    values = np.resize(X, n_rows + X.shape[1] - 1)
    return np.lib.stride_tricks.sliding_window_view(values, X.shape[1])


def embeddings(
    n_rows: int, part: int = 0
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Workload E: 50 blobs in 128 dimensions, which all parts share; 5% flipped."""
    centers = np.random.default_rng(0).uniform(-10, 10, (50, 128)).astype(np.float32)
    rng = np.random.default_rng([1, part])
    blobs = rng.integers(50, size=n_rows)
    X = rng.standard_normal((n_rows, 128), np.float32)
    for start in range(0, n_rows, 10_000):
        span = slice(start, start + 10_000)
        X[span] = 6 * X[span] + centers[blobs[span]]
    return X, (blobs + (rng.random(n_rows) < 0.05)) % 2


def vectors(data: Path, n_rows: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Workload V: Banking77's unit embeddings, tiled, with a jitter of 0.01."""
    with np.load(data / "embeddings" / "banking77.npz") as stored:
        unit, y = stored["X"].astype(np.float32), stored["y"].astype(np.int64)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    rng, X = np.random.default_rng(0), np.empty((n_rows, unit.shape[1]), np.float32)
    for start in range(0, n_rows, len(unit)):
        tile = X[start : start + len(unit)]
        rng.standard_normal(out=tile, dtype=np.float32)
        tile[:] = unit[: len(tile)] + 0.01 * tile
    return X, np.resize(y, n_rows)


def documents(data: Path, n_rows: int) -> tuple[Any, NDArray[np.int64]]:
    """TF-IDF rows of 20 Newsgroups, repeated, whose class is the topic modulo 2."""
    rng = np.random.default_rng(0)
    texts, labels = read_texts(data, "multiclass-20newsgroups")
    picks = rng.permutation(n_rows) % min(len(texts), n_rows)
    X = TfidfVectorizer(stop_words="english").fit_transform(texts[:n_rows])[picks]
    X.data *= rng.uniform(0.5, 1.5, X.nnz)  # so that no row is another's double
    return normalize(X), np.unique(labels, return_inverse=True)[1][picks] % 2


def read_table(data: Path, name: str) -> tuple[pd.DataFrame, NDArray[np.int64]]:
    """Return a public table's features, as pandas reads them, and its 0/1 target."""
    frame = pd.read_csv(data / "tabular" / f"{name}.csv.gz")
    return frame.drop(columns=["class", "target"]), frame["target"].to_numpy()


def read_texts(data: Path, name: str) -> tuple[list[str], NDArray[Any]]:
    """Return a public text set's documents and labels."""
    with gzip.open(data / "text" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines]
    return [r["text"] for r in records], np.array([r["label"] for r in records])
