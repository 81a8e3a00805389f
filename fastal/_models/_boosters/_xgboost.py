"""XGBoost's models, from the JSON in which it saves them. It works in float32."""

import json
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._forest._boosted import Tree
from fastal._models._boosters._booster import (
    Booster,
    Link,
    NotNative,
    below,
    each_logistic,
    identity,
    logistic,
    read_as_missing,
    softmax,
    within,
)
from fastal._models._boosters._input import Input, Levels

_PLAIN = "squarederror", "squaredlogerror", "absoluteerror", "pseudohubererror"
_LINKS: dict[str, Link] = {
    "binary:logistic": logistic,
    "reg:logistic": logistic,
    "multi:softprob": softmax,
    "multi:softmax": softmax,
    **{f"reg:{name}": identity for name in (*_PLAIN, "quantileerror")},
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie"], np.exp),
}


def read_xgboost(model: Any, shared: dict[int, Levels]) -> Booster:
    """Read one of its scikit-learn estimators, up to its best iteration."""
    learner = json.loads(model.get_booster().save_raw("json"))["learner"]
    booster, sizes = learner["gradient_booster"], learner["learner_model_param"]
    name = learner["objective"]["name"]
    if booster["name"] == "gblinear":
        raise NotNative("it is a linear model")
    if (link := _LINKS.get(name)) is None:
        raise NotNative(f"its objective is {name}")
    if int(sizes.get("num_target", 1)) > 1:
        raise NotNative("it has several outputs")
    saved = booster.get("gbtree", booster)["model"]
    n_trees = len(saved["trees"])
    if (best := learner["attributes"].get("best_iteration")) is not None:
        n_trees = saved["iteration_indptr"][int(best) + 1]
    weights = booster.get("weight_drop") or saved.get("weight_drop") or [1] * n_trees
    trees = list(map(_tree, saved["tree_info"], saved["trees"][:n_trees], weights))

    levels = _levels(saved, learner["feature_types"])
    missing = float(np.float32(np.nan if model.missing is None else model.missing))
    if not np.isnan(missing):
        if levels or np.isinf(missing):
            raise NotNative(f"it reads {missing} as missing")
        trees = [
            read_as_missing(tree, _inner_nodes(tree), missing, missing)
            for tree in trees
        ]
    rows = Input(
        int(sizes["num_feature"]),
        tuple(learner["feature_names"]) or None,
        absent="nan",
        levels=tuple(levels.values()),
        positions=tuple(levels),
        takes_unseen=False,
    )
    start = np.array(json.loads(sizes["base_score"]), np.float32, ndmin=1)
    bias = np.resize(_unlinked(start, link), max(int(sizes["num_class"]), 1))
    if link is logistic and not hasattr(model, "classes_"):
        link = each_logistic
    return Booster(trees, bias, link, rows)


def _unlinked(score: NDArray[np.float32], link: Link) -> NDArray[np.float32]:
    """Return the sum at which a model without trees would give this score."""
    if link is logistic:
        return -np.log(1 / score - 1, dtype=np.float64).astype(np.float32)
    if link is np.exp:
        return np.log(score, dtype=np.float64).astype(np.float32)
    return score


def _tree(channel: int, saved: dict[str, Any], weight: float) -> Tree:
    if int(saved["tree_param"]["size_leaf_vector"]) > 1:
        raise NotNative("its leaves are vectors")
    # A node holds its threshold, or a leaf its value.
    numbers = np.array(saved["split_conditions"], np.float32)
    codes, sets = np.array(saved["categories"], np.int64), {}
    for node, start, size in zip(
        saved["categories_nodes"],
        saved["categories_segments"],
        saved["categories_sizes"],
        strict=True,
    ):
        chosen = codes[start : start + size]
        sets[node] = within(below(chosen), below(chosen + 1))
    return Tree(
        channel,
        np.array(saved["split_indices"]),
        below(numbers),
        np.equal(saved["default_left"], 0),
        numbers * np.float32(weight),
        np.array(saved["left_children"]),
        np.array(saved["right_children"]),
        sets,
    )


def _inner_nodes(tree: Tree) -> list[int]:
    return np.flatnonzero(np.asarray(tree.left) >= 0).tolist()


def _levels(saved: dict[str, Any], types: list[str]) -> dict[int, Levels]:
    """Return the categories of each column, if it kept those of a frame."""
    levels = {}
    for column, kept in enumerate(saved.get("cats", {}).get("enc", ())):
        if types[column : column + 1] != ["c"]:
            continue
        values = _names(kept) if "offsets" in kept else kept["values"]
        levels[column] = {value: code for code, value in enumerate(values)}
    return levels


def _names(kept: dict[str, Any]) -> list[str]:
    """Return a column's text categories, which are stored end to end."""
    # Under "values", it stores bytes but counts characters: these agree only in ASCII.
    if "utf8_bytes" not in kept and not all(0 <= byte < 128 for byte in kept["values"]):
        raise NotNative("the names of its categories are not all ASCII")
    text = bytes(kept["utf8_bytes"] if "utf8_bytes" in kept else kept["values"])
    return [text[start:end].decode() for start, end in pairwise(kept["offsets"])]
