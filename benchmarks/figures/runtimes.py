"""Workload B's boosted trees, converted for ONNX Runtime and YDF."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxmltools
import onnxruntime
import skl2onnx
import ydf
from onnxmltools.convert.common.data_types import FloatTensorType
from threadpoolctl import threadpool_limits

import fastal
from benchmarks.figures.boosters import LABELED, ROWS, classifiers
from benchmarks.harness import Row, compare
from benchmarks.workloads import table


def to_onnx(name: str, model: Any, X: Any) -> Any:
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
    """Return a call for the second class's probabilities."""
    converted = to_onnx(name, model, X)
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
    """Return the same call for LightGBM's trees, which YDF has no reader for."""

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


def measure(data: Path | None) -> Iterator[Row]:
    """Race each runtime, and count the rows where it departs from the model."""
    X, y = (part[:ROWS] for part in table())
    ydf.verbose(0)
    for name, model in classifiers().items():
        with threadpool_limits(1):
            own = model.fit(X[:LABELED], y[:LABELED]).predict_proba(X)[:, 1]
        fast = partial(fastal.compile_trees(model, n_jobs=1).predict_proba, X)
        np.testing.assert_allclose(fast()[:, 1], own, atol=1e-6)
        peers = {"ONNX Runtime": in_onnx_runtime(name, model, X)}
        if name == "LightGBM":
            peers["YDF"] = in_ydf(model, X)
        rows = compare(f"B, {name}", fast, peers, seconds=1)
        for row, peer in zip(rows, peers.values(), strict=True):
            n_other = np.count_nonzero(abs(peer() - own) > 1e-5)
            assert n_other < len(X) / 1000, f"{row['baseline']} runs another model."
            yield row | {"rows that differ": f"{n_other:,}"}
