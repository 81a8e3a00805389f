"""Print each strategy's batches on a few pools, to compare machines by."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.tree import DecisionTreeClassifier

import fastal

STRATEGIES = {
    "bootstrap-lv": fastal.BootstrapLV(),
    "bootstrap-lv top": fastal.BootstrapLV(selection="top"),
    "entropy": fastal.UncertaintySampling("entropy"),
    "wus": fastal.WeightedUncertaintySampling(),
    "committee": fastal.QueryByCommittee(),
    "acms": fastal.ACMS(),
    "acms euclidean": fastal.ACMS(metric="euclidean"),
    "core set": fastal.CoreSet(),
    "random": fastal.RandomSampling(),
    "diverse": fastal.DiverseBatch(fastal.UncertaintySampling()),
    "typical": fastal.TypicalSampling(),
}


def pools(rng: np.random.Generator) -> Iterator[tuple[str, Any, np.ndarray]]:
    """Yield pools made without BLAS or libm, so that every machine has the same."""
    X = rng.random((3000, 21)) - 0.4
    signal = X[:, 0] + X[:, 1] * X[:, 2] + 0.3 * rng.random(len(X))
    yield "float32", X.astype(np.float32), signal > 0.3
    yield "float64", X, np.digitize(signal, [0, 0.2, 0.4, 0.6])
    yield "sparse", sp.csr_array(np.where(X > 0.3, X, 0)), signal > 0.5


def show(
    name: str, X: Any, y: np.ndarray, strategy: Any, estimator: Any = None
) -> None:
    """Print two rounds, after 200 labels."""
    # Auto's model is fitted by LAPACK, which rounds by the processor.
    estimator = fastal.PETClassifier() if estimator is None else estimator
    learner = fastal.ActiveLearner(X, strategy, estimator=estimator, random_state=0)
    learner.teach(np.arange(200), y[:200])
    for _ in range(2):
        rows = learner.query(20)
        learner.teach(rows, y[rows])
        print(name, *rows)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for pool, X, y in pools(rng):
        for name, strategy in STRATEGIES.items():
            show(f"{pool}, {name}:", X, y, strategy)
        show(f"{pool}, CART:", X, y, fastal.BootstrapLV(), DecisionTreeClassifier())
        if not sp.issparse(X):
            gappy = np.where(rng.random(X.shape) < 0.1, np.nan, X)
            show(f"{pool}, missing values:", gappy, y, fastal.BootstrapLV())
    print("weights:", *fastal.weighted_sample(rng.random(10**6), 50, random_state=0))
