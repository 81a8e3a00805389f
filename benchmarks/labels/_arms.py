"""One run of each arm: its errors on the test rows after every batch."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier

import fastal
from benchmarks.labels._sets import Split

#: The names of what ``errors`` gives, for each task.
METRICS = {
    "classification": ("error", "Brier", "AUC"),
    "regression": ("squared error",),
    "multilabel": ("average precision",),
}

# After each batch: the test rows' probabilities, or their predicted numbers.
Run = Iterator[NDArray[Any]]


def errors(split: Split, answer: NDArray[Any]) -> list[float]:
    """Return the task's ``METRICS``, each falling to 0. AUC is for two classes."""
    y = split.y_test
    if split.task == "regression":
        mean, *std = np.atleast_2d(answer)
        # After the error, if there is a spread: the share within its 90% interval.
        return [
            np.mean((mean - y) ** 2),
            *(np.mean(abs(mean - y) < 1.645 * s) for s in std),
        ]
    if split.task == "multilabel":
        return [1 - average_precision_score(y.ravel(), answer.ravel())]
    brier = ((answer - np.eye(split.n_classes)[y]) ** 2).sum(axis=1).mean()
    auc = roc_auc_score(y, answer[:, 1]) if split.n_classes == 2 else np.nan
    return [np.mean(answer.argmax(axis=1) != y), brier, 1 - auc]


def usual_model(split: Split) -> Any:
    """Return what a user would fit: a forest on a table, or else a logistic model."""
    if split.kind == "tables":
        return RandomForestClassifier(random_state=split.seed)
    model = LogisticRegression(C=20, max_iter=1000)
    return OneVsRestClassifier(model) if split.kind == "tags" else model


def lightgbm(split: Split) -> Any:
    """Return LightGBM's default model."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMRegressor if split.task == "regression" else LGBMClassifier
    return kind(random_state=split.seed, n_jobs=1, verbose=-1)


def by_hand(make: Callable[[Split], Any], margin: bool, split: Split) -> Run:
    """Label random rows, or those of least margin, without any help from fastal."""
    pool, test = split.encoded()
    rows, rng = split.first, np.random.default_rng([split.seed, 1])
    for _ in range(split.n_batches):
        # A word that no labelled document has gets no weight, and only costs time.
        used = np.unique(pool[rows].indices) if sp.issparse(pool) else slice(None)
        model = make(split).fit(pool[rows][:, used], split.y_pool[rows])
        if split.task == "regression":
            yield model.predict(test)
        elif split.task == "multilabel":
            yield model.predict_proba(test)
        else:
            columns = np.eye(split.n_classes)[model.classes_]
            yield model.predict_proba(test[:, used]) @ columns
        left = rng.permutation(np.delete(np.arange(len(split.y_pool)), rows))
        if margin:
            proba = np.sort(model.predict_proba(pool[left][:, used]))
            left = left[np.argsort(proba[:, -1] - proba[:, -2], kind="stable")]
        rows = np.concatenate([rows, left[: len(split.first)]])


def in_fastal(strategy: str, split: Split) -> Run:
    """Label the rows that a strategy asks for, with Auto's model."""
    is_regression = split.task == "regression"
    learner = fastal.ActiveLearner(
        split.pool,
        getattr(fastal, strategy)(),
        estimator=fastal.AutoRegressor() if is_regression else fastal.AutoClassifier(),
        random_state=split.seed,
        n_jobs=1,
        task=split.task,
        classes=range(split.n_classes) if split.task == "classification" else None,
    )
    for batch in range(split.n_batches):
        rows = learner.query(len(split.first)) if batch else split.first
        learner.teach(rows, split.y_pool[rows])
        if is_regression:
            yield np.array(learner.model.predict(split.test, return_std=True))
        else:
            yield learner.predict_proba(split.test)


ARMS: dict[str, Callable[[Split], Run]] = {
    "auto": partial(in_fastal, "Auto"),
    "auto-random": partial(in_fastal, "RandomSampling"),
    "usual-random": partial(by_hand, usual_model, False),
    "usual-margin": partial(by_hand, usual_model, True),
    "lightgbm-random": partial(by_hand, lightgbm, False),
}
#: What Auto is compared with. LightGBM fits a tree a class, and needs 40 rows to split.
BASELINES = {
    "tables": ("usual-random", "usual-margin", "lightgbm-random", "auto-random"),
    "embeddings": ("usual-random", "usual-margin", "auto-random"),
    "texts": ("usual-random", "usual-margin", "auto-random"),
    "regression": ("lightgbm-random", "auto-random"),
    "tags": ("usual-random", "auto-random"),
}


def curve(arm: str, split: Split) -> NDArray[np.float64]:
    """Return an arm's errors: a row for each metric, a column for each batch."""
    return np.array([errors(split, answer) for answer in ARMS[arm](split)]).T
