"""One round from nothing, by fastal and as users would write it otherwise."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

import fastal

MEMBERS, BATCH = 10, 100
TREE = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)


def taught(
    X: Any, labels: Any, strategy: Any = None, step: int = 1, **options: Any
) -> fastal.ActiveLearner:
    """Return a new learner, on one thread unless told, that knows the first labels."""
    options = {"n_jobs": 1, "random_state": 0} | options
    learner = fastal.ActiveLearner(X, strategy or fastal.Auto(), **options)
    learner.teach(np.arange(len(labels)) * step, labels)
    return learner


def fastal_round(*arguments: Any, **options: Any) -> Any:
    """Make a learner as ``taught`` does, and choose a batch."""
    return taught(*arguments, **options).query(BATCH)


def script_round(X: Any, labels: Any, model: Any = TREE, threads: int = 1) -> Any:
    """Choose a batch by Bootstrap-LV, with scikit-learn and NumPy."""
    rng, n = np.random.default_rng(0), len(labels)

    def member(rows: Any) -> Any:
        return clone(model).fit(X[rows], labels[rows]).predict_proba(X[n:])[:, 1]

    with ThreadPoolExecutor(threads) as executor:
        samples = rng.integers(n, size=(MEMBERS, n))
        probas = np.array(list(executor.map(member, samples)), np.float64)
    mean = probas.mean(axis=0)
    scores = np.divide(
        probas.var(axis=0), mean, out=np.zeros_like(mean), where=mean > 0
    )
    return n + rng.choice(len(scores), BATCH, False, scores / scores.sum())


def peer_round(X: Any, labels: Any, model: Any) -> Any:
    """Choose a batch by scikit-activeml's margin query, which fits the model too."""
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import UncertaintySampling

    known = np.append(labels, np.full(len(X) - len(labels), np.nan))
    strategy = UncertaintySampling("margin_sampling", random_state=0)
    return strategy.query(X, known, SklearnClassifier(model), batch_size=BATCH)
