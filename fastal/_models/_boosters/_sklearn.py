"""scikit-learn's HistGradientBoosting and GradientBoosting.

Both keep what is needed in private attributes, so the result must be checked.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils import get_tags

from fastal._data._column import is_missing
from fastal._forest._boosted import Tree
from fastal._forest._rows import SAW_INFINITY, SAW_NAN
from fastal._models._boosters._booster import (
    Booster,
    Link,
    NotNative,
    below,
    bits_of,
    identity,
    logistic,
    softmax,
    within,
)
from fastal._models._boosters._input import Input, Levels

# By the name of the link: what it scales the sums by, and its inverse.
_LINKS: dict[str, tuple[float, Link]] = {
    "IdentityLink": (1, identity),
    "LogLink": (1, np.exp),
    "LogitLink": (1, logistic),
    "HalfLogitLink": (2, logistic),
    "MultinomialLogit": (1, softmax),
}


def read_hist(model: Any, shared: dict[int, Levels]) -> Booster:
    """Read a HistGradientBoosting model.

    Members of a committee have each seen some of the categories. They number them
    alike through ``shared``, so that rows are encoded once for all.
    """
    is_categorical = np.zeros(model.n_features_in_, bool)
    categories = []
    if model._preprocessor is not None:
        is_categorical = model.is_categorical_
        categories = model._preprocessor.named_transformers_["encoder"].categories_
    # The trees see the categorical columns first.
    columns = np.argsort(~is_categorical, kind="stable")
    values = [
        _values_of(known, shared, column)
        for known, column in zip(categories, columns.tolist(), strict=False)
    ]
    trees = [
        _hist_tree(channel, predictor, columns, values)
        for stage in model._predictors
        for channel, predictor in enumerate(stage)
    ]
    positions = tuple(sorted(shared))
    rows = Input(
        model.n_features_in_,
        _names(model),
        is_exact=True,
        absent=None,
        levels=tuple(shared[column] for column in positions),
        positions=positions,
        takes_codes=False,
    )
    scale, link = _link_of(model)
    bias = np.ravel(model._baseline_prediction).astype(np.float64)
    return Booster(trees, bias, link, rows, scale)


def _values_of(
    categories: NDArray[Any], shared: dict[int, Levels], column: int
) -> NDArray[Any]:
    """Return the number that stands for each of a column's categories in the scan."""
    known = [c for c in categories.tolist() if c is None or not is_missing(c)]
    if categories.dtype.kind in "biuf" and max(map(abs, known), default=0) < 2**53:
        return np.array(known, np.float64)
    levels = shared.setdefault(column, {})
    return np.array([levels.setdefault(c, len(levels)) for c in known], np.float64)


def _hist_tree(
    channel: int, predictor: Any, columns: NDArray[Any], values: list[NDArray[Any]]
) -> Tree:
    nodes = predictor.nodes
    is_leaf = nodes["is_leaf"] != 0
    left = np.where(is_leaf, -1, nodes["left"].astype(np.int64))
    right = nodes["right"].astype(np.int64)
    nan_right, sets = nodes["missing_go_to_left"] == 0, {}
    for node in np.flatnonzero((nodes["is_categorical"] != 0) & ~is_leaf).tolist():
        known = values[nodes["feature_idx"][node]]
        codes = bits_of(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]])
        goes_left = np.zeros(len(known), bool)
        goes_left[codes[codes < len(known)]] = True
        # Unknown values follow NaN, so the set is the categories that do not.
        apart = known[goes_left == nan_right[node]]
        sets[node] = within(below(apart), apart)
        if nan_right[node]:
            left[node], right[node], nan_right[node] = right[node], left[node], False
    feature, threshold = columns[nodes["feature_idx"]], nodes["num_threshold"].copy()
    value = nodes["value"].copy()
    return Tree(channel, feature, threshold, nan_right, value, left, right, sets)


def read_gradient_boosting(model: Any, shared: dict[int, Levels]) -> Booster:
    """Read a GradientBoosting model."""
    start = model.init_
    if not isinstance(start, str) and (
        type(start) not in (DummyClassifier, DummyRegressor)
        or start.strategy == "stratified"
    ):
        raise NotNative("its init is not a constant")
    trees = [
        Tree(
            channel,
            nodes.feature.copy(),
            nodes.threshold.copy(),
            nodes.missing_go_to_left == 0,
            model.learning_rate * nodes.value[:, 0, 0],
            nodes.children_left.copy(),
            nodes.children_right.copy(),
        )
        for stage in model.estimators_
        for channel, nodes in enumerate(member.tree_ for member in stage)
    ]
    if getattr(model, "is_categorical_", None) is not None:
        raise NotNative("it has categorical splits")
    refused = SAW_INFINITY | (0 if get_tags(model).input_tags.allow_nan else SAW_NAN)
    rows = Input(
        model.n_features_in_, _names(model), refused=refused, takes_codes=False
    )
    bias = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]
    scale, link = _link_of(model)
    return Booster(trees, bias, link, rows, scale, second_wins=True)


def _names(model: Any) -> tuple[str, ...] | None:
    return tuple(getattr(model, "feature_names_in_", ())) or None


def _link_of(model: Any) -> tuple[float, Link]:
    name = type(model._loss.link).__name__
    if name not in _LINKS:
        raise NotNative(f"its loss has the link {name}")
    return _LINKS[name]
