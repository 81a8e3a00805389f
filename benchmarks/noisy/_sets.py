"""Public pools with hints or wrong labels, and simulated people."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from benchmarks.labels._sets import read as read_set

NOISY = "misinfo", "stance", "agnews"
_MOST_ROWS = 4000
_MODEL = "Xenova/all-MiniLM-L6-v2"


class Hinted(NamedTuple):
    """A set of ``DATA/noisy``, with its texts as embeddings."""

    X: NDArray[np.float32]
    y: NDArray[Any]
    hints: NDArray[Any]
    confidence: NDArray[Any] | None


@cache
def hinted(data: Path, name: str, folder: Path | None) -> Hinted:
    """Return the first rows of a set. ``folder`` keeps the embeddings."""
    table = pd.read_csv(data / "noisy" / f"{name}.csv.gz", nrows=_MOST_ROWS)
    path = folder and folder / f"{name}.npy"
    X = np.load(path) if path and path.exists() else _embedded(list(table["text"]))
    if path and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, X)
    codes = np.unique(table[["label", "hint"]].to_numpy().ravel(), return_inverse=True)
    y, hints = codes[1].reshape(-1, 2).T
    confidence = table["confidence"].to_numpy() if "confidence" in table else None
    return Hinted(X, y, hints, confidence)


def _embedded(texts: list[str]) -> NDArray[np.float32]:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if all(x["model"] != _MODEL for x in TextEmbedding.list_supported_models()):
        source, file = ModelSource(hf=_MODEL), "onnx/model_quantized.onnx"
        TextEmbedding.add_custom_model(
            _MODEL, PoolingType.MEAN, True, source, 384, file
        )
    vectors = TextEmbedding(_MODEL, threads=1).embed(texts, batch_size=1)
    return np.asarray(normalize(np.array(list(vectors), np.float32)))


def drawn(data: Path, name: str, seed: int, size: int) -> tuple[Any, NDArray[Any]]:
    """Return random rows of a table or of embeddings, and their classes as codes."""
    if (path := data / "tabular" / f"{name}.csv.gz").exists():
        X = pd.read_csv(path).drop(columns="target")
        y = X.pop("class").to_numpy()
    else:
        X, y = read_set(data, name)
    rows = np.random.default_rng(seed).permutation(len(y))[:size]
    X = X.iloc[rows].reset_index(drop=True) if isinstance(X, pd.DataFrame) else X[rows]
    return X, np.unique(y, return_inverse=True)[1][rows]


def flipped(y: NDArray[Any], rate: float, rng: np.random.Generator) -> NDArray[Any]:
    """Return classes of which this share is changed to any other."""
    n_classes = y.max() + 1
    others = (y + rng.integers(1, n_classes, len(y))) % n_classes
    return np.asarray(np.where(rng.random(len(y)) < rate, others, y))
