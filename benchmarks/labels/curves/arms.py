"""The ways of labelling that are compared, and their errors on the test rows."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier

import fastal
from benchmarks.labels.curves.sets import Split
from fastal._validation import Floats, Positions

# An arm starts from some labelled rows. For each count of labels that it is given, it
# fits a model, and yields its answers for the test rows and the rows up to that count.
Run = Iterator[tuple[Floats, Positions]]


def errors(split: Split, answer: Floats) -> dict[str, float]:
    """Return the task's measures. "error" is the main one, and lower is better."""
    y = split.y_test
    if split.task == "regression":
        mean, *std = np.atleast_2d(answer)
        found = {"error": np.mean((mean - y) ** 2)}
        if std:
            found["inside"] = np.mean(abs(mean - y) < 1.645 * std[0])
        return found
    if split.task == "multilabel":
        return {"error": 1 - average_precision_score(y.ravel(), answer.ravel())}
    found = {
        "error": np.mean(answer.argmax(axis=1) != y),
        "Brier": ((answer - np.eye(len(split.names))[y]) ** 2).sum(axis=1).mean(),
    }
    if len(split.names) == 2:
        found["AUC"] = 1 - roc_auc_score(y, answer[:, 1])
    return found


def usual_model(split: Split) -> Any:
    """Return CatBoost for a table, or else logistic regression."""
    if split.kind != "table":
        model = LogisticRegression(C=split.C, max_iter=1000)
        return OneVsRestClassifier(model) if split.task == "multilabel" else model
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostRegressor if split.task == "regression" else CatBoostClassifier
    # CatBoost sets its learning rate from the numbers of trees and of rows.
    return kind(
        iterations=300,
        border_count=64,
        cat_features=list(split.pool.select_dtypes(exclude="number")),
        one_hot_max_size=16,
        random_seed=split.seed,
        thread_count=1,
        verbose=False,
        allow_writing_files=False,
    )


def by_hand(margin: bool, split: Split, rows: Positions, counts: Sequence[int]) -> Run:
    """Label random rows, or those of least margin, without any help from fastal."""
    (pool, test), y = split.encoded(), split.y_pool
    pool_rows = getattr(pool, "iloc", pool)
    order = np.random.default_rng([split.seed, 1]).permutation(len(y))
    for count in counts:
        known, asked, whole = pool_rows[rows], test, pool
        if sp.issparse(pool):
            # A word that no labelled document has gets no weight, and only costs time.
            used = np.unique(known.indices)
            known, asked, whole = known[:, used], test[:, used], pool[:, used]
        model = usual_model(split).fit(known, y[rows])
        if split.task == "regression":
            answer = model.predict(asked)
        else:
            answer = model.predict_proba(asked)
        if split.task == "classification":
            answer = answer @ np.eye(len(split.names))[model.classes_]
        left = order[~np.isin(order, rows)]
        if margin:
            proba = np.sort(model.predict_proba(whole)[left])
            left = left[np.argsort(proba[:, -1] - proba[:, -2], kind="stable")]
        yield answer, (rows := np.concatenate([rows, left[: count - len(rows)]]))


def in_fastal(
    strategy: Any, split: Split, rows: Positions, counts: Sequence[int]
) -> Run:
    """Label the rows that a strategy asks for, with Auto's model."""
    learner, batch = fastal.ActiveLearner(split.pool, strategy, **split.options()), rows
    for count in counts:
        learner.teach(batch, split.y_pool[batch])
        if split.task == "regression":
            answer = np.array(learner.model.predict(split.test, return_std=True))
        else:
            answer = learner.predict_proba(split.test)
        batch = learner.query(count - len(rows)) if count > len(rows) else rows[:0]
        yield answer, (rows := np.concatenate([rows, batch]))


ARMS: dict[str, Callable[[Split, Positions, Sequence[int]], Run]] = {
    "auto": partial(in_fastal, fastal.Auto()),
    "margin": partial(by_hand, True),
    "random": partial(by_hand, False),
    "auto-random": partial(in_fastal, fastal.RandomSampling()),
}
