"""Auto's kernels against their twins, and its algebra against the slow way."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastal._features._text import count_terms
from fastal._forest import Forest
from fastal._kernels import auto as kernel
from fastal._kernels import isa as current_isa
from fastal._kernels import use_isa
from fastal._models._auto import _design, _ridge, _trees, narrow
from fastal._neighbors._similarity import Similarity, Votes
from fastal.reference import _auto as twin

seeds = st.integers(0, 2**32)


@given(seeds, st.integers(1, 40), st.sampled_from(["f4", "f8"]))
def test_standardizing_matches_the_twin(isa, seed, width, dtype):
    rng = np.random.default_rng(seed)
    odd = rng.choice([1, 1, 1, 1e30, np.inf, np.nan], (5, width))
    X, (centers, factors) = (
        (rng.normal(size=odd.shape) * odd).astype(dtype),
        rng.random((2, width)),
    )
    kernel.standardize(
        current_isa(), X, centers, factors, out := np.empty(X.shape, "f4")
    )
    assert_array_equal(out, twin.standardize(X, centers, factors))


@given(seeds, st.integers(1, 120), st.integers(1, 70), st.integers(1, 40))
def test_similarities_match_the_twin(isa, seed, n_rows, n_centers, width):
    rng = np.random.default_rng(seed)
    X, centers = (rng.normal(size=(n, width)).astype("f4") for n in (n_rows, n_centers))
    gamma = rng.choice([0.01, 0.3, 5]) / width
    found = Similarity(centers, gamma)(X)
    assert_allclose(found, twin.similarities(1.0 * X, centers, gamma), rtol=2e-5)
    as_sparse = Similarity(sp.csr_array(centers), gamma)(sp.csr_array(X))
    assert_allclose(as_sparse, found, rtol=2e-5)
    with use_isa("portable"):
        assert_array_equal(Similarity(centers, gamma)(X[::-1])[::-1], found)


@given(seeds, st.integers(1, 9), st.integers(1, 5), st.integers(1, 8))
def test_votes_match_the_twin(isa, seed, n_rows, n_groups, n_votes):
    rng, (found, plain) = np.random.default_rng(seed), np.empty((2, n_rows, n_votes))
    similar, weights = (rng.random((n, 16 * n_groups), "f4") for n in (n_rows, n_votes))
    Votes(weights)(similar, found)
    assert_allclose(found, twin.votes(similar, weights), rtol=1e-5)
    with use_isa("portable"):
        Votes(weights)(similar, plain)
    assert_array_equal(found, plain)


@given(seeds, st.integers(1, 50))
def test_herding_matches_the_twin(isa, seed, n):
    # Small whole numbers add up exactly, so ties must fall alike too.
    rng, width = np.random.default_rng(seed), -(-n // 16) * 16
    similar, weights, covered = (np.zeros(s, "f4") for s in [(n, width), width, width])
    similar[:, :n], weights[:n] = rng.integers(8, size=(n, n)), rng.integers(4, size=n)
    covered[:n] = rng.integers(4, size=n)
    expected, picks = twin.herd(similar, weights, covered, n), np.empty(n, np.int64)
    kernel.herd(current_isa(), similar, weights, covered, np.empty(n, "f4"), picks)
    assert picks.tolist() == expected


@pytest.mark.parametrize("sharp", [False, True])
@given(seeds, st.integers(1, 60), st.integers(1, 20), st.sampled_from([2, 5, 1000]))
def test_random_trees_match_the_twin(sharp, seed, n_rows, width, n_values):
    rng = np.random.default_rng(seed)
    X = rng.integers(n_values, size=(n_rows, width)).astype("f4")
    y, counts = (
        rng.random(n_rows).round(1),
        rng.integers(3, size=(1, n_rows), dtype="i4"),
    )
    counts[0, 0] = 1
    nodes = _trees.grow_random(X, y, counts, np.array([seed]), 1, sharp=sharp)
    rows = np.arange(n_rows).repeat(counts[0])
    settings = _trees._MOST_TRIED, _trees._MIN_SPLIT, seed, sharp
    expected = twin.random_tree(X, y, rows, *settings)
    parts = nodes["feature"], nodes["threshold"], nodes["left"], nodes["values"][:, 0]
    assert_array_equal(np.column_stack(parts), expected)


def test_out_of_bag_means_are_those_of_the_trees_that_lack_the_row():
    rng = np.random.default_rng(0)
    X, y = rng.random((40, 3), "f4"), rng.random(40)
    counts = rng.integers(2, size=(4, 40), dtype="i4")
    each = [_trees.grow_random(X, y, counts[[t]], np.array([t]), 1) for t in range(4)]
    answers = [Forest(**nodes, n_features=3).reduce(X, "proba")[:, 0] for nodes in each]
    expected = np.ma.array(answers, mask=counts).mean(axis=0).filled(-1)
    nodes = _trees.grow_random(X, y, counts, np.arange(4), 2)
    assert_allclose(_trees._out_of_bag(X, counts, nodes, -np.ones(1))[:, 0], expected)


@given(st.lists(st.text("ab Z9.\néß語\0", max_size=40), max_size=6))
def test_terms_match_the_twin(documents):
    found = count_terms(documents)
    rows = [found[[i]] for i in range(len(documents))]
    counted = [dict(zip(row.indices, row.data, strict=True)) for row in rows]
    assert counted == twin.count_terms(documents)


def ridge_of(X, y, mass=None):
    start = _ridge.Start(1.0, 0.1)
    mass = np.ones(len(y)) if mass is None else mass
    return _ridge.KernelRidge(X, y[:, None], mass, start, np.random.default_rng(0))


def test_held_out_values_are_those_of_a_fit_without_the_row():
    rng = np.random.default_rng(0)
    X, y = rng.random((30, 3), "f4"), rng.random(30)
    gram = twin.similarities(X, X, 1 / (2 * X.var(axis=0).sum())) + 0.1 * np.eye(30)
    others = [np.delete(np.arange(30), row) for row in range(30)]
    expected = [
        gram[row, rest] @ np.linalg.solve(gram[np.ix_(rest, rest)], y[rest] - y.mean())
        for row, rest in enumerate(others)
    ]
    assert_allclose(ridge_of(X, y).held_out[:, 0] - y.mean(), expected, atol=1e-4)


def test_foreseen_values_are_those_of_a_fit_on_the_rows_before():
    rng = np.random.default_rng(0)
    X, y, mass = rng.random((600, 3), "f4"), rng.random(600), rng.random(600) + 0.5
    gram = twin.similarities(1.0 * X, X, 1 / (2 * X.var(axis=0).sum()))
    gram, mean = gram + np.diag(0.1 / mass), np.average(y, weights=mass)
    found = ridge_of(X, y, mass).foreseen[:, 0] - mean
    for n in 1, 128, 599:
        expected = gram[n, :n] @ np.linalg.solve(gram[:n, :n], y[:n] - mean)
        assert_allclose(found[n], expected, atol=1e-3)


def test_threads_change_no_bit_of_a_factor():
    X = np.random.default_rng(0).random((1000, 3), "f4")
    gram = Similarity(X, 1)(X)
    assert_array_equal(*(_ridge.inverse_factor(gram, 0.1, n) for n in (1, 2)))


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_landmarks_come_close_to_the_exact_fit(form, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.random((300, 2), "f4")
    y = np.sin(4 * X[:, 0]) + rng.normal(0, 0.1, 300)
    exact = ridge_of(form(X), y)
    monkeypatch.setattr(_ridge, "EXACT", 200)
    monkeypatch.setattr(_ridge, "LANDMARKS", 100)
    rough = ridge_of(form(X), y)
    assert_allclose(rough(form(X)), exact(form(X)), atol=0.03)
    assert_allclose(rough.held_out, exact.held_out, atol=0.06)


def test_each_pick_for_regression_leaves_the_least_variance():
    rng = np.random.default_rng(0)
    X, weights = rng.random((40, 2), "f4"), rng.random(30)
    gamma = _design.REACH / (2 * X[:30].var(axis=0).sum())
    gram, known = twin.similarities(1.0 * X, X, gamma), list(range(30, 40))

    def left(rows):
        among = gram[np.ix_(rows, rows)] + _design.NOISE * np.eye(len(rows))
        return (
            -weights
            @ (gram[:30, rows] @ np.linalg.solve(among, gram[rows, :30])).diagonal()
        )

    for pick in narrow(X[:30], weights, X[30:], 6):
        assert pick == min(set(range(30)) - set(known), key=lambda r: left([*known, r]))
        known.append(pick)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_predictions_join_the_geometry_whatever_their_unit(form, unit):
    X = np.random.default_rng(0).random((50, 3), "f4")
    joined = sp.csr_array(_design.with_answers(form(X), unit * np.arange(50.0)))
    column = np.linspace(-1, 1, 50)
    column *= 0.7 * np.sqrt(X.var(axis=0).sum()) / column.std()
    np.testing.assert_allclose(joined.toarray(), np.c_[X, column], rtol=1e-4)
