"""Fitted trees in other runtimes. Each call gives the second class's probabilities."""

import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnx
import onnxmltools
import onnxruntime
import skl2onnx
import tl2cgen
import treelite
import ydf
from onnxmltools.convert.common.data_types import FloatTensorType


def _to_onnx(name: str, model: Any, X: Any) -> Any:
    """Convert a model with the tool that its makers or ONNX's recommend."""
    inputs = [("X", FloatTensorType([None, X.shape[1]]))]
    if name == "LightGBM":
        return onnxmltools.convert_lightgbm(model, initial_types=inputs)
    if name == "XGBoost":
        return onnxmltools.convert_xgboost(model, initial_types=inputs)
    if name != "CatBoost":
        return skl2onnx.to_onnx(model, X[:1])
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(f"{folder}/model.onnx", format="onnx")
        return onnx.load(f"{folder}/model.onnx")


def in_onnx_runtime(name: str, model: Any, X: Any) -> Callable[[], Any]:
    """Convert the model for ONNX Runtime."""
    converted = _to_onnx(name, model, X)
    graph = converted.graph
    # Most converters end by making a dict for each row, which would slow the peer.
    for node in [node for node in graph.node if node.op_type == "ZipMap"]:
        graph.node.remove(node)
        graph.output[1].CopyFrom(onnx.ValueInfoProto(name=node.input[0]))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(converted.SerializeToString(), options)
    wanted, rows = [graph.output[1].name], {graph.input[0].name: X}
    return lambda: session.run(wanted, rows)[0][:, 1]


def in_ydf(model: Any, X: Any) -> Callable[[], Any]:
    """Copy LightGBM's trees into YDF, which has no reader for them."""

    def node(split: dict[str, Any]) -> Any:
        if "leaf_value" in split:
            return ydf.tree.Leaf(ydf.tree.RegressionValue(0, split["leaf_value"]))
        # YDF asks whether a float32 is at least its threshold, and not above it.
        least = np.float32(split["threshold"])
        if float(least) <= split["threshold"]:
            least = np.nextafter(least, np.float32(np.inf))
        return ydf.tree.NonLeaf(
            condition=ydf.tree.NumericalHigherThanCondition(
                False, 0, 1 + split["split_feature"], float(least)
            ),
            pos_child=node(split["right_child"]),
            neg_child=node(split["left_child"]),
        )

    ydf.verbose(0)
    learner = ydf.GradientBoostedTreesLearner(label="y", num_trees=0)
    built = learner.train({"y": np.arange(20) % 2, "X": X[:20]}, verbose=0)
    built.set_initial_predictions([0.0])
    for tree in model.booster_.dump_model()["tree_info"]:
        built.add_tree(ydf.tree.Tree(node(tree["tree_structure"])))
    assert "QuickScorer" in built.list_compatible_engines()[0]
    rows = ydf.create_vertical_dataset(
        {"X": X},
        data_spec=built.data_spec(),
        required_columns=built.input_feature_names(),
    )
    return partial(built.predict, rows, num_threads=1)


def in_tl2cgen(name: str, model: Any, X: Any) -> Callable[[], Any]:
    """Compile the trees to C for this processor, and give it its own kind of matrix."""
    if name == "LightGBM":
        trees = treelite.frontend.from_lightgbm(model.booster_)
    elif name == "XGBoost":
        trees = treelite.frontend.from_xgboost(model.get_booster())
    else:
        trees = treelite.sklearn.import_model(model)
    # Its "quantize" is quicker for boosters, and slower for a forest.
    params = {"quantize": int(not hasattr(model, "bootstrap"))}
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        warnings.catch_warnings(action="ignore"),
    ):
        library = f"{folder}/trees.so"
        tl2cgen.export_lib(trees, "gcc", library, params, options=["-march=native"])
        predictor = tl2cgen.Predictor(library, nthread=1)
    rows = tl2cgen.DMatrix(X.astype(predictor.threshold_type))
    return lambda: predictor.predict(rows)[:, 0, -1]
