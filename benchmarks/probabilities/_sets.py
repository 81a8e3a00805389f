"""Real and generated tables, in two halves that were fixed before any was run."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import datasets

Table = tuple[Any, NDArray[Any]]

# Auto's constants are chosen on the first half with seed 0, and never on the second.
TUNED = [
    "abalone",
    "car",
    "german",
    "kr-vs-kp",
    "pendigits",
    "yeast",
    "hypothyroid",
    "cancer",
    "linear",
    "waves",
    "sphere",
    "moons",
    "blobs",
]
HELD_OUT = [
    "adult",
    "breast-cancer-w",
    "connect-4",
    "contraceptive",
    "letter-a",
    "optdigits",
    "sick-euthyroid",
    "solar-flare",
    "softmax",
    "scales",
    "rings",
    "clusters",
    "friedman",
]
# The others keep their original classes.
_TWO_CLASSES = "abalone", "solar-flare"
_N_ROWS = 3000


def _linear(rng: np.random.Generator) -> Table:
    X = rng.normal(size=(_N_ROWS, 20))
    return X, X @ rng.normal(size=20) + rng.logistic(size=_N_ROWS) > 0


def _softmax(rng: np.random.Generator) -> Table:
    X = rng.normal(size=(_N_ROWS, 12)) @ rng.normal(size=(12, 12)) / 3
    logits = 2 * X @ rng.normal(size=(12, 6))
    return X, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def _waves(rng: np.random.Generator) -> Table:
    """Each class mixes two of three triangular waves, under noise."""
    peaks = (6 - abs(np.arange(21) - np.array([[6], [10], [14]]))).clip(0)
    y, mix = rng.integers(3, size=_N_ROWS), rng.random((_N_ROWS, 1))
    X = mix * peaks[y] + (1 - mix) * peaks[(y + 1) % 3]
    return X + rng.normal(size=X.shape), y


def _scales(rng: np.random.Generator) -> Table:
    """Which way a balance tips, by two weights and their distances."""
    X = rng.integers(1, 8, size=(_N_ROWS, 4))
    return X, np.sign(X[:, 0] * X[:, 1] - X[:, 2] * X[:, 3])


def _rings(rng: np.random.Generator) -> Table:
    y = rng.integers(2, size=(_N_ROWS, 1))
    return rng.normal(0.2 * y, 2 - y, (_N_ROWS, 20)), y[:, 0]


def _friedman(rng: np.random.Generator) -> Table:
    X, y = datasets.make_friedman1(_N_ROWS, noise=1, random_state=0)
    return X, np.digitize(y, np.quantile(y, [0.25, 0.5, 0.75]))


_MADE: dict[str, Callable[[np.random.Generator], Table]] = {
    "cancer": lambda _: datasets.load_breast_cancer(return_X_y=True),
    "linear": _linear,
    "waves": _waves,
    "sphere": lambda _: datasets.make_hastie_10_2(_N_ROWS, random_state=0),
    "moons": lambda _: datasets.make_moons(_N_ROWS, noise=0.25, random_state=0),
    "blobs": lambda _: datasets.make_blobs(
        _N_ROWS, 10, centers=20, cluster_std=4, random_state=0
    ),
    "softmax": _softmax,
    "scales": _scales,
    "rings": _rings,
    "clusters": lambda _: datasets.make_classification(
        _N_ROWS, 20, n_informative=8, n_classes=4, random_state=0
    ),
    "friedman": _friedman,
}


@cache
def read(data: Path, name: str) -> tuple[pd.DataFrame, NDArray[np.intp]]:
    """Return a table, and its classes as codes."""
    if name in _MADE:
        X, y = _MADE[name](np.random.default_rng(0))
    else:
        X = pd.read_csv(data / "tabular" / f"{name}.csv.gz")
        y = X["target" if name in _TWO_CLASSES else "class"].to_numpy()
        X = X.drop(columns=["class", "target"])
    return pd.DataFrame(X), np.unique(y, return_inverse=True)[1]
