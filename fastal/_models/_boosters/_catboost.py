"""CatBoost's models, from the JSON in which it saves them."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._forest._boosted import Tree
from fastal._models._boosters._booster import (
    Booster,
    Link,
    NotNative,
    each_logistic,
    identity,
    logistic,
    softmax,
)
from fastal._models._boosters._input import Input, Levels

_PLAIN = "RMSE", "MAE", "MAPE", "Quantile", "Expectile", "Huber", "Lq", "LogCosh"
_LINKS: dict[str, Link] = {
    "Logloss": logistic,
    "CrossEntropy": logistic,
    "MultiClass": softmax,
    "MultiClassOneVsAll": each_logistic,
    "Poisson": np.exp,
    "Tweedie": np.exp,
    **dict.fromkeys(_PLAIN, identity),
}


def read_catboost(model: Any, shared: dict[int, Levels]) -> Booster:
    """Read a CatBoostClassifier or CatBoostRegressor whose features are numbers."""
    if model.get_cat_feature_indices():
        raise NotNative("it hashes its categories, and keeps statistics of them")
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise NotNative("it has text or embedding features")
    name = model.get_all_params()["loss_function"].partition(":")[0]
    if (link := _LINKS.get(name)) is None:
        raise NotNative(f"its loss is {name}")
    if link is logistic and model.get_probability_threshold() != 0.5:
        raise NotNative("it predicts by a threshold of its own")
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json")
        saved = json.loads(path.read_bytes())

    features = saved["features_info"]["float_features"]
    columns = np.array([feature["flat_feature_index"] for feature in features])
    nan_right = np.array([f["nan_value_treatment"] == "AsTrue" for f in features])
    scale, shift = model.get_scale_and_bias()
    width = len(model.classes_) if link in (softmax, each_logistic) else 1
    trees = [
        tree
        for stated in saved.get("oblivious_trees") or saved["trees"]
        for tree in _trees(stated, width, columns, nan_right)
    ]
    names = tuple(model.feature_names_)
    # It numbers an array's columns too, but then finds none by those numbers.
    is_named = any(feature.get("feature_id") for feature in features)
    rows = Input(len(names), names if is_named else None)
    shift = np.resize(np.array(shift, np.float64), width)
    return Booster(trees, np.zeros(width), link, rows, scale, shift)


def _trees(
    stated: dict[str, Any], width: int, columns: NDArray[Any], nan_right: NDArray[Any]
) -> Iterator[Tree]:
    """Yield a tree for each class, since its leaves hold a number for each."""
    left = right = None
    if "leaf_values" in stated:
        splits, values = stated["splits"] or [], stated["leaf_values"]
    else:
        nodes, children = [stated], []
        for node in nodes:
            children.append(len(nodes) if "split" in node else -1)
            nodes += [node["left"], node["right"]] if "split" in node else []
        left, right = np.array(children), np.add(children, 1)
        nothing = {"float_feature_index": 0, "border": 0}
        splits = [node.get("split", nothing) for node in nodes]
        values = [np.resize(node.get("value", 0.0), width) for node in nodes]
    tested = np.array([split["float_feature_index"] for split in splits], np.intp)
    borders = np.array([split["border"] for split in splits], np.float32)
    tests = columns[tested], borders, nan_right[tested]
    for channel, value in enumerate(np.array(values, np.float64).reshape(-1, width).T):
        yield Tree(channel, *tests, value, left, right)
