"""``compile_trees`` against scikit-learn's ``predict_proba``, shape by shape."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from numpy.testing import assert_array_equal
from numpy.typing import NDArray
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

import fastal
from benchmarks.harness import Row
from benchmarks.speed._setting import Setting
from fastal._kernels import AVAILABLE_ISAS, use_isa
from fastal._timing import format_ratio, format_seconds

N_ROWS = 50_000


def with_gaps(X: NDArray[Any]) -> NDArray[Any]:
    """Blank one value in twenty."""
    return np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)


def mixed_frame(X: NDArray[Any]) -> pd.DataFrame:
    """Make every other column whole numbers, and the rest float64."""
    wide = X.astype(np.float64).T
    return pd.DataFrame(
        {f"x{i}": (x * 100).astype(int) if i % 2 else x for i, x in enumerate(wide)}
    )


INPUTS: dict[str, Callable[[NDArray[Any]], Any]] = {
    "float32": lambda X: X,
    "float64": lambda X: X.astype(np.float64),
    "Fortran order": np.asfortranarray,
    "5% NaN": with_gaps,
    "pandas, floats and integers": mixed_frame,
    "Polars, floats and integers": lambda X: pl.from_pandas(mixed_frame(X)),
}


class Shape(NamedTuple):
    """A forest and its input. Trees that are not grown out have few equal leaves."""

    trees: int = 50
    nodes: int = 500
    features: int = 32
    classes: int = 2
    grown_out: bool = False
    input: str = "float32"
    rows: int = N_ROWS


SHAPES = [
    *(Shape(nodes=nodes) for nodes in (20, 100, 500, 5000)),
    *(Shape(nodes=nodes, grown_out=True) for nodes in (500, 5000)),
    *(Shape(trees=trees) for trees in (10, 200)),
    *(Shape(features=features) for features in (8, 100, 500)),
    Shape(10, 20, 8),
    Shape(10, 20, 500),
    Shape(10, 5000, 8),
    Shape(10, 5000, 500),
    Shape(200, 20, 500),
    Shape(200, 5000, 8),
    *(Shape(classes=classes) for classes in (3, 10, 100)),
    Shape(classes=10, grown_out=True),
    *(Shape(input=name) for name in list(INPUTS)[1:]),
    Shape(10, 20, 500, input="float64"),
    Shape(10, 20, 500, input="Fortran order"),
    *(Shape(rows=rows) for rows in (1, 300, 3000)),
]


@cache
def points(n_features: int, n_classes: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return a problem noisy enough to grow large trees."""
    X, y = make_classification(
        N_ROWS,
        n_features,
        n_informative=min(n_features - 2, 12),
        n_classes=n_classes,
        flip_y=0.2,
        random_state=0,
    )
    return np.ascontiguousarray(X, np.float32), y


def problem(shape: Shape) -> tuple[RandomForestClassifier, Any]:
    """Return a fitted forest of about this shape, and the rows to predict."""
    X, y = points(shape.features, shape.classes)
    convert = INPUTS[shape.input]
    n_labeled = 4 * shape.nodes if shape.grown_out else max(2000, 5 * shape.nodes)
    model = RandomForestClassifier(
        shape.trees,
        max_leaf_nodes=None if shape.grown_out else shape.nodes // 2,
        max_features=min(int(shape.features**0.5), 5),
        random_state=0,
    )
    model.fit(convert(X[-n_labeled:]), y[-n_labeled:])
    return model, convert(X[: shape.rows])


def predict(model: RandomForestClassifier, X: Any, isa: str) -> NDArray[Any]:
    """Convert the model and predict, with nothing kept from an earlier call."""
    with use_isa(isa):
        return fastal.compile_trees(model, n_jobs=1).predict_proba(X)


def measure(setting: Setting) -> Iterator[Row]:
    """Yield each shape's speed-up on one thread, for each instruction set."""
    isas = AVAILABLE_ISAS[::-1]
    for shape in SHAPES[: setting.size(None, 2)]:
        model, X = problem(shape)
        ours = [partial(predict, model, X, isa) for isa in isas]
        expected = model.predict_proba(X)
        for contender in ours:
            assert_array_equal(contender(), expected)
        theirs, *times = setting.race(partial(model.predict_proba, X), *ours)
        nodes = np.mean([tree.tree_.node_count for tree in model.estimators_])
        yield {
            "trees": str(shape.trees),
            "nodes a tree": f"{nodes:,.0f}{', grown out' if shape.grown_out else ''}",
            "features": str(shape.features),
            "classes": str(shape.classes),
            "rows": f"{shape.rows:,}",
            "input": shape.input,
            "scikit-learn": format_seconds(theirs),
        } | {i: format_ratio(theirs / t) for i, t in zip(isas, times, strict=True)}
