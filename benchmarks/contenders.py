"""One round of Bootstrap-LV, by fastal and as users write it today."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

import fastal
from fastal._selection import Query, select_by

LABELED, MEMBERS, BATCH = 2_000, 10, 100


def taught(
    X: Any, y: Any, strategy: Any = None, step: int = 1, **options: Any
) -> fastal.ActiveLearner:
    """Return a new learner, on one thread unless told, that knows the first labels."""
    defaults = {"n_jobs": 1, "estimator": fastal.PETClassifier()}
    learner = fastal.ActiveLearner(
        X, strategy or fastal.BootstrapLV(), random_state=0, **defaults | options
    )
    learner.teach(np.arange(LABELED) * step, y[:LABELED])
    return learner


def fastal_round(X: Any, y: Any, **options: Any) -> NDArray[np.int64]:
    """Choose a batch, from nothing."""
    return taught(X, y, **options).query(BATCH)


def scanned_round(X: Any, y: Any, n_jobs: int = 1) -> NDArray[np.int64]:
    """Choose the same batch without the early stop."""
    query = Query(BATCH, 0, LABELED, np.arange(LABELED), n_jobs)
    return select_by(taught(X, y, n_jobs=n_jobs).scores(), query, sampled=True)


def script_round(X: Any, y: Any, model: Any, threads: int = 1) -> NDArray[np.int64]:
    """Choose a batch with scikit-learn and NumPy."""
    rng = np.random.default_rng(0)

    def member(rows: NDArray[np.int64]) -> NDArray[np.float64]:
        return clone(model).fit(X[rows], y[rows]).predict_proba(X[LABELED:])[:, 1]

    samples = rng.integers(LABELED, size=(MEMBERS, LABELED))
    with ThreadPoolExecutor(threads) as executor:
        probas = np.array(list(executor.map(member, samples)), np.float64)
    mean = probas.mean(axis=0)
    scores = np.divide(
        probas.var(axis=0), mean, out=np.zeros_like(mean), where=mean > 0
    )
    return LABELED + rng.choice(len(scores), BATCH, False, scores / scores.sum())
