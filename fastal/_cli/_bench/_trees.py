"""The cases that fit trees, and that take rows through them."""

from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier

import fastal
from fastal import reference
from fastal._cli._bench._case import Case, Pair, close, documents, table
from fastal._forest._boosted import BoostedTrees
from fastal._forest._rows import dense_rows
from fastal._models._boosters._sklearn import read_hist
from fastal._models._forest import native_forest
from fastal._pet import _fit
from fastal.reference import _forest as twin
from fastal.reference._boosted import boosted_sums

_LABELED = 1000


def _fitting(X: Any, y: Any) -> Pair:
    return Pair(
        lambda n_jobs: fastal.PETClassifier(n_jobs=n_jobs).fit(X, y),
        lambda: reference.PETClassifier().fit(X, y),
        lambda ours, theirs: close(ours.predict_proba(X), theirs.predict_proba(X)),
    )


def _pet(n_rows: int) -> Pair:
    return _fitting(*table(n_rows))


def _pet_on_times(n_rows: int) -> Pair:
    X, y = table(n_rows)
    # These are too fine for float32, so the kernels rank them.
    return _fitting(X[:, :8].astype(np.float64) + 1.7e9, y)


def _pet_on_classes(n_rows: int) -> Pair:
    X = table(n_rows)[0][:, :4]
    pair = _fitting(X, X[:, :2].sum(axis=1).argsort().argsort() * 50 // n_rows)

    def compact(n_jobs: int) -> Any:
        # Leaves turn compact only at a size that would take the twin many seconds.
        with patch.object(_fit, "_DENSE_CELLS", 0):
            return pair.ours(n_jobs)

    return pair._replace(ours=compact)


def _scan(measure: str, X: Any, y: Any, dense: Any) -> Pair:
    model = RandomForestClassifier(10, max_leaf_nodes=100, random_state=0)
    forest: Any = native_forest(model.fit(X[:_LABELED], y[:_LABELED]))
    nodes = forest.__getstate__()
    by_node = nodes | {"values": nodes["values"][nodes["value_row"]]}
    return Pair(
        lambda n_jobs: type(forest)(**nodes).reduce(X, measure, n_threads=n_jobs),
        lambda: twin.reduce(twin.members(by_node, dense), measure),
    )


def _forest(measure: str, n_rows: int) -> Pair:
    X, y = table(n_rows)
    return _scan(measure, X, y, X)


def _sparse_forest(n_rows: int) -> Pair:
    X = documents(n_rows)[:, :500].astype(np.float32)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return _scan("proba", X, X[:, :100].sum(axis=1) > 0.4, X.toarray())


def _boosted(n_rows: int) -> Pair:
    X, y = table(n_rows)
    model = HistGradientBoostingRegressor(max_iter=50).fit(X[:_LABELED], y[:_LABELED])
    booster = read_hist(model, {})

    def ours(_: int) -> Any:
        trees = BoostedTrees(booster.trees, booster.bias)
        return trees.sums(dense_rows([X], slice(0, n_rows)), n_rows, trees.columns)

    return Pair(ours, partial(boosted_sums, booster.trees, booster.bias, X))


_SCANS = 100, 50_000, 500_000
CASES = [
    Case("PETClassifier.fit, {:,} x 32", _pet, 100, 2000, 20_000),
    Case("PETClassifier.fit, {:,} x 8 timestamps", _pet_on_times, 100, 1000, 10_000),
    Case("PETClassifier.fit, {:,} x 4, 50 classes", _pet_on_classes, 100, 500, 5000),
    *(
        Case(f"10 trees' {name}, {{:,}} x 32", partial(_forest, name), *_SCANS, True)
        for name in ("proba", "margin", "local_variance", "kl", "vote_entropy")
    ),
    Case("10 trees' proba, {:,} sparse rows", _sparse_forest, 100, 5000, 50_000, True),
    Case("50 boosted trees, {:,} x 32", _boosted, *_SCANS),
]
