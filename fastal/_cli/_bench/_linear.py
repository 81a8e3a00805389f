"""The cases for a linear model's probabilities, and its ceilings on uncertainty."""

from functools import partial
from typing import Any

import numpy as np

from fastal._cli._bench._case import Case, Pair, documents, embeddings
from fastal._models._head import Head, dense_rows, probabilities
from fastal.reference import _linear as twin
from fastal.reference._forest import uncertainty
from fastal.reference._plain import sparse_decisions


def _head(n_outputs: int, n_features: int) -> Head:
    weights = np.random.default_rng(0).normal(size=(n_outputs, n_features))
    return Head(weights / n_features, 0.1)


def _twin(X: Any, head: Head) -> Any:
    return twin.probabilities(twin.decisions(X, head.weights, head.bias))


def _dense(n_outputs: int, dtype: str, n_rows: int) -> Pair:
    X, head = embeddings(n_rows, dtype)[0], _head(n_outputs, 128)

    def ours(_: int) -> Any:
        decisions: Any = head.decide(dense_rows(X))
        return probabilities(decisions)

    return Pair(ours, partial(_twin, X, head))


def _sparse(n_rows: int) -> Pair:
    X, head = documents(n_rows), _head(10, 5000)
    return Pair(
        lambda _: head.decide(X), partial(sparse_decisions, X, head.weights, head.bias)
    )


def _ceilings(in_bytes: bool, slack: float, n_rows: int) -> Pair:
    X, head = embeddings(n_rows, "float16")[0], _head(77, 128)
    return Pair(
        lambda _: head.ceilings(dense_rows(X), "margin", in_bytes=in_bytes),
        lambda: uncertainty(_twin(X, head), "margin"),
        # A ceiling is never under the twin's exact value, and is close to it.
        lambda ours, exact: (ours >= exact).all() and np.mean(ours - exact) < slack,
    )


_DENSE, _WIDE = (100, 10_000, 100_000), (100, 2000, 20_000)
CASES = [
    Case("logistic, {:,} x 128 float16", partial(_dense, 1, "float16"), *_DENSE),
    Case("softmax of 10, {:,} x 128 float32", partial(_dense, 10, "float32"), *_DENSE),
    Case("10 decisions, {:,} sparse rows", _sparse, *_DENSE),
    Case("bounding 77 classes, {:,} x 128", partial(_ceilings, False, 0.01), *_WIDE),
    Case("the same in bytes, {:,} x 128", partial(_ceilings, True, 0.02), *_WIDE),
]
