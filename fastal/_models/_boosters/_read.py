"""Which library a model is from, and rows on which to check what was read from it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastal._models._boosters._booster import Booster
from fastal._models._boosters._catboost import read_catboost
from fastal._models._boosters._input import Levels
from fastal._models._boosters._lightgbm import read_lightgbm
from fastal._models._boosters._sklearn import read_gradient_boosting, read_hist
from fastal._models._boosters._xgboost import read_xgboost

Reader = Callable[[Any, dict[int, Levels]], Booster]

_READERS: dict[tuple[str, str], Reader] = {
    (library, family + task): reader
    for library, family, reader in [
        ("sklearn", "HistGradientBoosting", read_hist),
        ("sklearn", "GradientBoosting", read_gradient_boosting),
        ("lightgbm", "LGBM", read_lightgbm),
        ("xgboost", "XGB", read_xgboost),
        ("xgboost", "XGBRF", read_xgboost),
        ("catboost", "CatBoost", read_catboost),
    ]
    for task in ("Classifier", "Regressor")
}
_PROBES, _PROBED_TREES, _DENSE_COLUMNS = 32, 16, 2**15


def library_class(estimator: Any) -> tuple[type, Reader] | None:
    """Return the booster that an estimator is or derives from, and its reader."""
    for kind in type(estimator).__mro__:
        if reader := _READERS.get((kind.__module__.partition(".")[0], kind.__name__)):
            return kind, reader
    return None


def probes(booster: Booster) -> Any:
    """Return a few rows that take many ways: their values are at and by thresholds."""
    rows, rng = booster.input, np.random.default_rng(0)
    trees = booster.trees[:: max(1, len(booster.trees) // _PROBED_TREES)]
    tests = [
        (int(tree.feature[node]), cut)
        for tree in trees
        for node in range(min(len(tree.feature), 16))
        if tree.left is None or tree.left[node] >= 0
        for cut in tree.sets.get(node, tree.threshold[node : node + 1])[:4]
        if abs(cut) < 1e30
    ] or [(0, 0.0)]
    features, cuts = map(np.array, zip(*tests, strict=True))
    columns, slots = np.unique(features, return_inverse=True)
    # Each cell gets one of its column's thresholds, or the next value above it.
    counts = np.bincount(slots)
    picks = counts.cumsum() - counts + rng.integers(counts, size=(_PROBES, len(counts)))
    cells = cuts[slots.argsort()][picks].astype(np.float64)
    cells = cells if rows.is_exact else cells.astype(np.float32)
    cells = np.where(rng.random(cells.shape) < 0.5, cells, np.nextafter(cells, np.inf))
    if not rows.refused:
        cells[rng.random(cells.shape) < 0.1] = np.nan
    starts = np.arange(_PROBES + 1) * len(columns)
    X = sp.csr_matrix(
        (cells.ravel(), np.tile(columns, _PROBES), starts), (_PROBES, rows.n_features)
    )
    if rows.absent and rows.n_features > _DENSE_COLUMNS:
        return X
    if rows.takes_codes or not rows.levels:
        return X.toarray()
    X = X.toarray().astype(object)
    for column, levels in zip(rows.positions or (), rows.levels, strict=True):
        X[:, column] = np.resize(np.array(list(levels) or [np.nan], object), _PROBES)
        rng.shuffle(X[:, column])
    return X
