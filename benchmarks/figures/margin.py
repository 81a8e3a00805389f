"""A margin query on workload V's 77 classes, with BLAS held to the same vectors."""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info

from benchmarks.figures.linear import LABELED, TILE, margin_query, own_query, race
from benchmarks.harness import Row
from benchmarks.workloads import vectors
from fastal._kernels import AVAILABLE_ISAS, isa

CORES = {"portable": "Nehalem", "avx2": "Haswell", "avx512": "SkylakeX"}


def product(X: Any, model: Any) -> None:
    """Multiply float32 rows by the weights, in tiles, and do nothing else."""
    weights = np.ascontiguousarray(model.coef_.T, np.float32)
    out = np.empty((TILE, weights.shape[1]), np.float32)
    for start in range(0, len(X), TILE):
        tile = X[start : start + TILE]
        np.matmul(tile, weights, out=out[: len(tile)])


def measure(data: Path | None) -> Iterator[Row]:
    """Race in a process for each instruction set, since OpenBLAS chooses only once."""
    for name in AVAILABLE_ISAS[::-1] if data else ():
        held = {"OPENBLAS_CORETYPE": CORES[name]} if len(AVAILABLE_ISAS) > 1 else {}
        with (
            patch.dict(os.environ, FASTAL_ISA=name, **held),
            ProcessPoolExecutor(1, get_context("spawn")) as process,
        ):
            yield from process.submit(races, data).result()


def races(data: Path | None) -> list[Row]:
    """Race in float16 on all of V, and in float32 on a fifth; less without vectors."""
    assert data
    name = AVAILABLE_ISAS[isa()]
    single, y = vectors(data, 200_000 if name == "portable" else 1_000_000)
    half, fifth = single.astype(np.float16), single[:200_000]
    model = LogisticRegression(C=20).fit(half[:LABELED], y[:LABELED])
    blas = "/".join(
        {str(b["architecture"]) for b in threadpool_info() if "architecture" in b}
    )
    rows = []
    for X in [half] if name == "portable" else [half, fifth]:
        baselines = {
            f"float32 product, {blas}": partial(product, single[: len(X)], model)
        }
        if X is fifth:
            baselines["its `predict_proba`"] = partial(own_query, X, model)
        work = f"{name}, {len(X):,} rows, {X.dtype}"
        rows += race(work, margin_query(X, model), baselines, min_turns=3)
    return rows
