"""LightGBM's models, from the text in which it saves them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._forest._boosted import Tree
from fastal._models._boosters._booster import (
    Booster,
    Link,
    NotNative,
    below,
    bits_of,
    each_logistic,
    identity,
    logistic,
    read_as_missing,
    signed_square,
    softmax,
    within,
)
from fastal._models._boosters._input import Input, Levels

_ZERO = float(np.float32(1e-35))  # it reads anything no larger than this as 0
# A node's decision type has these two flags, and above them what counts as missing.
_CATEGORICAL, _MISSING_LEFT = 1, 2
_NOTHING_MISSING, _ZERO_MISSING = 0, 1
_LINKS: dict[str, Link] = {
    "binary": logistic,
    "cross_entropy": logistic,
    "multiclass": softmax,
    "multiclassova": each_logistic,
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair"], identity),
    **dict.fromkeys(["quantile", "mape"], identity),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], np.exp),
}


def read_lightgbm(model: Any, shared: dict[int, Levels]) -> Booster:
    """Read an LGBMClassifier or LGBMRegressor, up to its best iteration."""
    if model.get_params().get("pred_early_stop"):
        raise NotNative("it stops early while it predicts")
    text = model.booster_.model_to_string().partition("\nend of trees")[0]
    head, *parts = map(_fields, text.split("\nTree="))
    is_classifier = hasattr(model, "classes_")
    name, *options = head.get("objective", "custom").split()
    link = signed_square if "sqrt" in options else _LINKS.get(name)
    if name == "custom" and not is_classifier:
        link = identity
    elif name == "cross_entropy" and not is_classifier:
        link = each_logistic
    if link is None:
        raise NotNative(f"its objective is {name}")

    width = int(head["num_tree_per_iteration"])
    trees = [_tree(index % width, part) for index, part in enumerate(parts)]
    slopes = [float(o.partition(":")[2]) for o in options if o.startswith("sigmoid:")]
    scale = slopes[0] if slopes else 1.0
    if "average_output" in head:
        scale /= len(trees) // width
    rows = Input(
        int(head["max_feature_idx"]) + 1,
        is_exact=True,
        rounds_integers=True,
        levels=tuple(
            {level: code for code, level in enumerate(levels)}
            for levels in model.booster_.pandas_categorical or ()
        ),
        positions=None,
    )
    return Booster(trees, np.zeros(width), link, rows, scale)


def _fields(text: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in text.split("\n"))


def _tree(channel: int, fields: dict[str, str]) -> Tree:
    """Return a tree whose inner nodes come first, and its leaves after them."""
    if fields.get("is_linear") == "1":
        raise NotNative("its leaves are linear models")
    n = int(fields["num_leaves"]) - 1

    def inner(name: str, dtype: type = np.int64) -> NDArray[Any]:
        padded: NDArray[Any] = np.zeros(2 * n + 1, dtype)
        padded[:n] = np.array(fields[name].split(), dtype)
        return padded

    left, right = inner("left_child"), inner("right_child")
    for child in left, right:
        child[child < 0] = n + ~child[child < 0]
    left[n:] = -1
    kind, stated = inner("decision_type"), inner("threshold", np.float64)
    is_set, missing = kind & _CATEGORICAL != 0, kind >> 2
    is_tiny = np.abs(stated) <= _ZERO
    threshold = np.where(is_tiny, np.where(stated < 0, below(-_ZERO), _ZERO), stated)
    nan_right = np.where(missing == _NOTHING_MISSING, stated < 0, ~kind & _MISSING_LEFT)
    nan_right = (nan_right != 0) & ~is_set

    sets = {}
    if is_set.any():
        bounds = np.array(fields["cat_boundaries"].split(), np.int64)
        words = np.array(fields["cat_threshold"].split(), np.uint32)
        for node in np.flatnonzero(is_set).tolist():
            index = int(stated[node])
            codes = bits_of(words[bounds[index] : bounds[index + 1]])
            # A value is cut to an integer, so anything above -1 and below 1 is 0.
            sets[node] = within(np.where(codes, below(codes), -1), below(codes + 1))
        # It sends the set left, and everything else right.
        left[is_set], right[is_set] = right[is_set], left[is_set]

    value = np.zeros(2 * n + 1)
    value[n:] = np.array(fields["leaf_value"].split(), np.float64)
    feature = inner("split_feature")
    tree = Tree(channel, feature, threshold, nan_right, value, left, right, sets)
    zero_missing = np.flatnonzero((missing == _ZERO_MISSING) & ~is_set).tolist()
    return read_as_missing(tree, zero_missing, -_ZERO, _ZERO) if zero_missing else tree
