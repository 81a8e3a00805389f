"""``compile_trees`` against each model's own library, and against other runtimes."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from xgboost import XGBClassifier

import fastal
from benchmarks.harness import Row
from benchmarks.speed._runtimes import in_onnx_runtime, in_tl2cgen, in_ydf
from benchmarks.speed._setting import Call, Setting
from fastal._timing import format_ratio, format_seconds


def measure(setting: Setting) -> Iterator[Row]:
    """Race on a fifth of T, since some libraries take seconds for that."""
    X, y = setting.table()
    X, n, n_trees = X[: len(X) // 5], setting.n_labels, setting.size(100, 3)
    quiet = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
    forest = partial(RandomForestClassifier, setting.size(10, 2))
    models = {
        "LightGBM": LGBMClassifier(n_estimators=n_trees, verbose=-1, n_jobs=1),
        "XGBoost": XGBClassifier(n_estimators=n_trees, n_jobs=1),
        "CatBoost": CatBoostClassifier(n_trees, **quiet),
        "HistGradientBoosting": HistGradientBoostingClassifier(max_iter=n_trees),
        "random forest": forest(random_state=0),
    }
    for name, model in models.items():
        model.fit(X[:n], y[:n])
        peers = {"ONNX Runtime": in_onnx_runtime(name, model, X)}
        if name != "CatBoost":
            peers["TL2cgen"] = in_tl2cgen(name, model, X)
        if name == "LightGBM":
            peers["YDF"] = in_ydf(model, X)
        yield _row(setting, name, model, X, peers)

    name, n = "forest, 50,000 labels", min(25 * n, len(X))
    model = forest(random_state=0).fit(X[:n], y[:n])
    peers = {"ONNX Runtime": in_onnx_runtime(name, model, X)}
    yield _row(setting, name, model, X, peers)


def _row(
    setting: Setting, name: str, model: Any, X: Any, peers: dict[str, Call]
) -> Row:
    """Time every row's probabilities, having checked that they are the model's."""
    ours = partial(fastal.compile_trees(model, n_jobs=1).predict_proba, X)
    options = {"thread_count": 1} if name == "CatBoost" else {}
    own = partial(model.predict_proba, X, **options)
    expected = own()[:, 1]
    np.testing.assert_allclose(ours()[:, 1], expected, atol=1e-6)
    for peer, call in peers.items():
        # A peer may round a threshold to float32, and so misroute the odd row.
        if np.mean(abs(call() - expected) > 1e-5) > 0.001:
            raise RuntimeError(f"{peer} runs another model than {name}.")
    calls = {"its library": own} | peers
    time, *times = setting.race(ours, *calls.values())
    ratios = {key: format_ratio(t / time) for key, t in zip(calls, times, strict=True)}
    return {"model": name, "fastal": format_seconds(time)} | ratios
