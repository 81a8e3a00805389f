"""The cases for Auto's kernels."""

from functools import partial
from typing import Any

import numpy as np

from fastal._cli._bench._case import Case, Pair, close, close_in_float32, table
from fastal._features._numbers import Scale
from fastal._features._text import count_terms
from fastal._kernels import auto as kernel
from fastal._kernels import isa, update
from fastal._models._auto._trees import _out_of_bag, grow_random
from fastal._neighbors._similarity import Similarity, Votes
from fastal.reference import _auto as twin
from fastal.reference._forest import out_of_bag
from fastal.reference._update import add_label


def _uniform(n_rows: int, n_columns: int, seed: int = 0) -> Any:
    return np.random.default_rng(seed).random((n_rows, n_columns), np.float32)


def _standardize(n_rows: int) -> Pair:
    X, center, unit = table(n_rows)[0], np.full(32, 0.5), np.full(32, 2.0)
    scale = Scale(center, unit, np.zeros(32, bool))
    return Pair(lambda _: scale(X), partial(twin.standardize, X, center, 1 / unit))


def _terms(n_rows: int) -> Pair:
    words = np.random.default_rng(0).integers(9999, size=(n_rows, 50)).astype(str)
    texts = list(map(" ".join, words))

    def agree(ours: Any, theirs: Any) -> bool:
        rows = (ours[[row]] for row in range(n_rows))
        return [dict(zip(r.indices, r.data, strict=True)) for r in rows] == theirs

    return Pair(lambda _: count_terms(texts), partial(twin.count_terms, texts), agree)


def _similarities(n_rows: int) -> Pair:
    X, centers = _uniform(n_rows, 32), _uniform(500, 32, seed=1)
    return Pair(
        lambda _: Similarity(centers, 0.2)(X),
        partial(twin.similarities, X, centers, 0.2),
        close_in_float32,
    )


def _votes(n_rows: int) -> Pair:
    similar, weights = _uniform(n_rows, 2000), _uniform(2, 2000, seed=1)

    def ours(_: int) -> Any:
        Votes(weights)(similar, out := np.empty((n_rows, 2)))
        return out

    return Pair(ours, partial(twin.votes, similar, weights), close_in_float32)


def _herding(n_rows: int) -> Pair:
    # Sums of sixteenths round nowhere, so both sides break their ties alike.
    similar = (16 * _uniform(n_rows, n_rows)).round() / 16
    weights, covered = np.ones(n_rows, np.float32), np.zeros(n_rows, np.float32)

    def ours(_: int) -> Any:
        picks, gains = np.empty(20, np.int64), np.empty(n_rows, np.float32)
        kernel.herd(isa(), similar, weights, covered.copy(), gains, picks)
        return picks

    return Pair(ours, partial(twin.herd, similar, weights, covered, 20))


def _random_tree(n_rows: int) -> Pair:
    X, y = _uniform(n_rows, 32), np.random.default_rng(1).random(n_rows)
    once, seeds = np.ones((1, n_rows), np.int32), np.zeros(1, np.int64)

    def agree(ours: Any, theirs: Any) -> bool:
        names = "feature", "threshold", "left", "values"
        return close(np.column_stack([ours[name] for name in names]), theirs)

    return Pair(
        partial(grow_random, X, y, once, seeds),
        partial(twin.random_tree, X, y, np.arange(n_rows), 16, 3, 0),
        agree,
    )


def _held_out(n_rows: int) -> Pair:
    X, rng = _uniform(n_rows, 32), np.random.default_rng(1)
    counts, usual = rng.integers(3, size=(4, n_rows), dtype=np.int32), np.zeros(1)
    nodes = grow_random(X, rng.random(n_rows), counts, np.arange(4), 1)
    return Pair(
        lambda _: _out_of_bag(X, counts, nodes, usual),
        partial(out_of_bag, nodes, X, counts, usual),
    )


def _one_more_label(n_labels: int) -> Pair:
    labeled, candidates = _uniform(n_labels, 32), _uniform(2048, 32, seed=1)
    n, similar = n_labels - 1, Similarity(candidates, 0.2)(labeled)
    gram = Similarity(labeled, 0.2)(labeled)
    factor = np.linalg.cholesky(gram + np.eye(n_labels, dtype=np.float32))
    scratch = {"work": np.empty_like(gram[0]), "step": np.empty_like(similar[0])}

    def add(function: Any) -> Any:
        factor[n], votes = gram[n], np.zeros((len(candidates), 2))
        function(factor, n, 1.0, similar, np.ones((1, 2)), votes)
        return votes

    return Pair(
        lambda _: add(partial(update.add_label, isa(), **scratch)),
        partial(add, add_label),
        close_in_float32,
    )


CASES = [
    Case("Auto's standard scores, {:,} x 32", _standardize, 100, 10_000, 1_000_000),
    Case("Auto's terms, {:,} documents", _terms, 10, 200, 2000),
    Case("Auto's similarities, {:,} x 500 x 32", _similarities, 100, 4000, 40_000),
    Case("Auto's votes, {:,} x 2,000 x 2", _votes, 8, 64, 2048),
    Case("Auto's herding, 20 of {:,}", _herding, 64, 512, 2048),
    Case("Auto's random tree, {:,} x 32", _random_tree, 50, 500, 5000),
    Case("Auto's out-of-bag means, 4 trees, {:,} rows", _held_out, 50, 2000, 20_000),
    Case("Auto's update, {:,} labels x 2,048 rows", _one_more_label, 64, 2000, 4000),
]
