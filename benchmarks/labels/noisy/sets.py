"""Public pools with hints or wrong labels, and simulated people."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.labels.curves.sets import read, take
from benchmarks.labels.lab import Lab, embedder

NOISY = "misinfo", "stance", "agnews"
_MOST_ROWS = 4000


class Hinted(NamedTuple):
    """A set of ``DATA/noisy``, with its texts as embeddings."""

    X: NDArray[np.float32]
    y: NDArray[Any]
    hints: NDArray[Any]
    confidence: NDArray[Any] | None


def _read(data: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(data / "noisy" / f"{name}.csv.gz", nrows=_MOST_ROWS)


def embed(lab: Lab, names: list[str]) -> None:
    """Embed those of these sets that have hints."""
    for name in (name for name in names if name in NOISY):
        lab.embed(f"noisy {name}", _read(lab.data, name)["text"].tolist())


@cache
def hinted(data: Path, name: str) -> Hinted:
    """Return the first rows of a set."""
    X = embedder().transform((table := _read(data, name))["text"])
    codes = np.unique(table[["label", "hint"]].to_numpy().ravel(), return_inverse=True)
    y, hints = codes[1].reshape(-1, 2).T
    confidence = table["confidence"].to_numpy() if "confidence" in table else None
    return Hinted(X, y, hints, confidence)


def drawn(lab: Lab, name: str, seed: int, size: int) -> tuple[Any, NDArray[Any]]:
    """Return random rows of a table or of embeddings, and their classes as codes."""
    if (path := lab.data / "tabular" / f"{name}.csv.gz").exists():
        X = pd.read_csv(path).drop(columns="target")
        y = X.pop("class").to_numpy()
    else:
        X, y = read(lab, name)
    rows = np.random.default_rng(seed).permutation(len(y))[:size]
    return take(X, rows), np.unique(y, return_inverse=True)[1][rows]


def flipped(y: NDArray[Any], rate: float, rng: np.random.Generator) -> NDArray[Any]:
    """Return classes of which this share is changed to any other."""
    n_classes = y.max() + 1
    others = (y + rng.integers(1, n_classes, len(y))) % n_classes
    return np.asarray(np.where(rng.random(len(y)) < rate, others, y))
