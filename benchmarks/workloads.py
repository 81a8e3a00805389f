"""The data that the benchmarks run on."""

import gzip
import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.datasets import make_blobs, make_classification


@cache
def table() -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Workload T: a million rows of 32 features, a fifth of them positive."""
    X, y = make_classification(
        1_000_000, 32, n_informative=12, weights=[0.8], flip_y=0.03, random_state=0
    )
    return np.ascontiguousarray(X, dtype=np.float32), y


def sliding_table(n_rows: int) -> NDArray[np.float32]:
    """A pool of 4 bytes a row: a window slides along T, so each 32nd row is T's own."""
    X = table()[0]
    values = np.resize(X, n_rows + X.shape[1] - 1)
    return np.lib.stride_tricks.sliding_window_view(values, X.shape[1])


def weights(n_rows: int = 10_000_000) -> NDArray[np.float64]:
    """Workload W: skewed sampling weights."""
    return np.random.default_rng(0).random(n_rows) ** 4


def embeddings(
    n_rows: int = 200_000, n_classes: int = 2
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Workload E: 50 blobs in 128 dimensions, with 5% of the labels flipped."""
    X, blob = make_blobs(n_rows, 128, centers=50, cluster_std=6, random_state=0)
    rng = np.random.default_rng(0)
    flips = (rng.random(n_rows) < 0.05) * rng.integers(1, n_classes, n_rows)
    return X.astype(np.float32), (blob + flips) % n_classes


def large_embeddings(
    n_rows: int, part: int = 0
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Rows like workload E's, drawn in little memory. All parts share their blobs."""
    centers = np.random.default_rng(0).uniform(-10, 10, (50, 128)).astype(np.float32)
    rng = np.random.default_rng([1, part])
    blobs = rng.integers(50, size=n_rows)
    X = rng.standard_normal((n_rows, 128), np.float32)
    for start in range(0, n_rows, 10_000):
        span = slice(start, start + 10_000)
        X[span] = 6 * X[span] + centers[blobs[span]]
    return X, (blobs + (rng.random(n_rows) < 0.05)) % 2


def vectors(
    data: Path, n_rows: int = 1_000_000
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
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


def read_table(data: Path, name: str) -> tuple[pd.DataFrame, NDArray[np.int64]]:
    """Return a public table's features, as pandas reads them, and its 0/1 target."""
    frame = pd.read_csv(data / "tabular" / f"{name}.csv.gz")
    return frame.drop(columns=["class", "target"]), frame["target"].to_numpy()


def read_texts(data: Path, name: str) -> tuple[list[str], NDArray[Any]]:
    """Return a public text set's documents and labels."""
    with gzip.open(data / "text" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines]
    return [r["text"] for r in records], np.array([r["label"] for r in records])
