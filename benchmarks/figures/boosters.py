"""Boosted trees against their own libraries, and against any compilers installed.

The libraries take seconds for a million rows, so all get only T's first 200,000.
"""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import fastal
from benchmarks.harness import Row, compare, peak_memory
from benchmarks.workloads import read_table, table
from fastal._kernels import AVAILABLE_ISAS, use_isa

ROWS, LABELED = 200_000, 2_000


def lightgbm(**options: Any) -> LGBMClassifier:
    """Return LightGBM's default classifier, on one thread."""
    return LGBMClassifier(verbose=-1, n_jobs=1, **options)


def classifiers() -> dict[str, Any]:
    """Return workload B's models, unfitted: each library's default, with 100 trees."""
    quiet = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
    return {
        "LightGBM": lightgbm(),
        "HistGradientBoosting": HistGradientBoostingClassifier(),
        "GradientBoosting": GradientBoostingClassifier(random_state=0),
        "XGBoost": XGBClassifier(n_jobs=1),
        "CatBoost": CatBoostClassifier(100, **quiet),
    }


def measure(data: Path | None) -> Iterator[Row]:
    """Race on workload B, and then on other inputs and shapes."""
    whole, y = table()
    X, few = whole[:ROWS], whole[: ROWS // 10]
    with threadpool_limits(1):
        models = classifiers()
        light = models["LightGBM"]
        for name, model in models.items():
            model.fit(X[:LABELED], y[:LABELED])
            others = compilers(model, X) if model is light else {}
            yield from race(f"B, {name}", model, X, **others)

        yield from race("LightGBM, float64", light, few.astype(float) * (1 + 1e-9))
        seven = np.digitize(X[:LABELED, 0] + y[:LABELED], [-2, -1, 0, 0.5, 1, 2])
        yield from race("LightGBM, 7 classes", lightgbm().fit(X[:LABELED], seven), few)
        for trees, leaves, labels in (
            (50, 8, 2_000),
            (1_000, 8, 2_000),
            (50, 255, 20_000),
        ):
            model = lightgbm(n_estimators=trees, num_leaves=leaves)
            work = f"LightGBM, {trees:,} trees of {leaves} leaves"
            yield from race(work, model.fit(X[:labels], y[:labels]), few)
        if data:
            frame, target = read_table(data, "adult")
            frame = frame.astype(dict.fromkeys(frame.select_dtypes("str"), "category"))
            model = lightgbm().fit(frame[:LABELED], target[:LABELED])
            yield from race("LightGBM, `adult` with its categories", model, frame)
        for isa in AVAILABLE_ISAS[:-1]:
            with use_isa(isa):
                yield from race(f"LightGBM, {isa} path", light, few)

    one, two = (fastal.compile_trees(light, n_jobs=n).predict_proba for n in (1, 2))
    baseline = {"fastal on one thread": partial(one, whole)}
    for row in compare("B, LightGBM", partial(two, whole), baseline, threads=2):
        memory = peak_memory(partial(two, whole))
        yield row | {"rows": f"{len(whole):,}", "peak memory": memory}


def race(work: str, model: Any, X: Any, **others: Callable[[], Any]) -> Iterator[Row]:
    """Time the probabilities of every row, having checked that they are the model's."""
    fast = fastal.compile_trees(model, n_jobs=1)
    own = model.predict_proba
    if isinstance(model, CatBoostClassifier):
        own = partial(own, thread_count=1)
    assert "native boosted" in repr(fast)
    np.testing.assert_allclose(fast.predict_proba(X[:999]), own(X[:999]), atol=1e-6)
    baselines = {"its own `predict_proba`": partial(own, X)} | others
    for row in compare(work, partial(fast.predict_proba, X), baselines, seconds=1):
        yield row | {"rows": f"{len(X):,}"}


def compilers(model: LGBMClassifier, X: Any) -> dict[str, Callable[[], Any]]:
    """Return a call for each of daal4py, lleaves and TL2cgen that is installed."""
    calls: dict[str, Callable[[], Any]] = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore"),
    ):
        text, library = f"{folder}/model.txt", f"{folder}/model.so"
        model.booster_.save_model(text)
        if find_spec("daal4py"):
            import daal4py
            import daal4py.mb

            daal4py.daalinit(1)
            calls["daal4py"] = partial(daal4py.mb.convert_model(model).predict_proba, X)
        if find_spec("lleaves"):
            import lleaves

            compiled = lleaves.Model(text)
            compiled.compile()
            calls["lleaves"] = partial(compiled.predict, X, n_jobs=1)
        if find_spec("tl2cgen"):
            import tl2cgen
            import treelite

            trees = treelite.frontend.load_lightgbm_model(text)
            tl2cgen.export_lib(trees, "gcc", library, params={"quantize": 1}, nthread=1)
            predictor = tl2cgen.Predictor(library, nthread=1)
            calls["TL2cgen"] = partial(
                predictor.predict, tl2cgen.DMatrix(X.astype(np.float64))
            )
    return calls
