"""The linear kernel's decisions and ceilings, over types, widths and outputs."""

import numpy as np
import pytest

from fastal._models._head import Head, dense_rows
from fastal.reference import _linear as twin

WAYS = {
    "fastal": lambda X, head: head.decide(dense_rows(X)),
    "ceilings": lambda X, head: head.ceilings(dense_rows(X), "margin"),
    "bytes": lambda X, head: head.ceilings(
        dense_rows(X), "margin", in_bytes=head.gains_by_bytes
    ),
    "twin": lambda X, head: twin.decisions(X, head.weights, head.bias),
    "numpy": lambda X, head: X.astype("f4", copy=False) @ head.weights.T.astype("f4"),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
@pytest.mark.parametrize("n_outputs", [1, 10, 77])
@pytest.mark.parametrize("width", [128, 384, 1_536])
def test_linear(benchmark, width, n_outputs, dtype, way):
    n_rows = 2_000_000 // width
    benchmark.group = f"linear, {n_rows:,} x {width:,} {dtype}, {n_outputs} outputs"
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(n_rows, width)) * 8).astype(dtype)
    head = Head(rng.normal(size=(n_outputs, width)) / width, 0)
    assert np.isfinite(benchmark(WAYS[way], X, head)).all()
