"""The native fitter against its NumPy twin, and a committee against its clones."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastal import PETClassifier, reference
from fastal._kernels import AVAILABLE_ISAS, use_isa
from fastal._pet import bootstrap_counts, fit_pet_committee
from tests.trees.pets import assert_same_trees

KINDS = {
    "smooth": lambda z, rng: z,
    "few_ties": lambda z, rng: np.round(z * 200),
    "ties": lambda z, rng: np.round(z * 2),
    "mostly_zero": lambda z, rng: np.where(abs(z) > 1.6, np.round(z, 1), 0),
    "constant": lambda z, rng: np.zeros_like(z),
    "levels": lambda z, rng: rng.permutation(7)[np.round(z).astype(int) % 7],
    "many_levels": lambda z, rng: np.round(z * 30),
}


def make_problem(seed, n_rows, n_classes, kinds, missing):
    """Return rows to fit, their labels, rows to predict and the categorical columns."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(2 * n_rows, len(kinds)))
    signal = np.sin(2 * Z) @ rng.normal(size=len(kinds)) + 0.3 * rng.normal(size=len(Z))
    edges = np.quantile(signal, rng.random(n_classes - 1))
    y = np.searchsorted(np.sort(edges), signal)
    X = np.column_stack([KINDS[k](z, rng) for k, z in zip(kinds, Z.T, strict=True)])
    X = X.astype(np.float32)
    X[rng.random(X.shape) < missing * rng.random(len(kinds)) ** 2] = np.nan
    categorical = [j for j, kind in enumerate(kinds) if kind.endswith("levels")]
    probes = np.where(rng.random(X.shape) < 0.02, np.nan, X)
    return X[:n_rows], y[:n_rows], probes, categorical


problems = st.builds(
    make_problem,
    seed=st.integers(0, 2**32),
    n_rows=st.sampled_from([1, 4, 9, 16, 17, 33, 100, 257, 400]),
    n_classes=st.sampled_from([2, 2, 3, 9]),
    kinds=st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=5),
    missing=st.sampled_from([0, 0, 0.1, 0.5]),
)
WEIGHTS = {
    "none": lambda rng, n: np.ones(n),
    "bootstrap": lambda rng, n: bootstrap_counts(rng, 1, n)[0],
    "heavy": lambda rng, n: rng.integers(1, 3000, n),
    "fractional": lambda rng, n: rng.random(n) * 3 + 1e-9,
    "tiny": lambda rng, n: np.where(rng.random(n) < 0.3, 1e-7, 1),
}


def check_against_twin(X, y, probes, weights, **params):
    """Compare with the twin, then to the bit across instruction sets and containers."""
    expected = reference.PETClassifier(**params).fit(X, y, weights)
    tree = PETClassifier(**params).fit(X, y, weights)
    assert_allclose(
        tree.predict_proba(probes), expected.predict_proba(probes), atol=1e-9
    )
    for name in AVAILABLE_ISAS:
        for container in np.asarray, sp.csr_array:
            with use_isa(name):
                other = PETClassifier(**params).fit(container(X), y, weights)
            assert_same_trees(other._forest, tree._forest)


@pytest.mark.parametrize("weighting", WEIGHTS)
@given(problem=problems, min_leaf=st.sampled_from([1, 2, 2, 5, 30]))
def test_tree_equals_twin(weighting, problem, min_leaf):
    X, y, probes, categorical = problem
    weights = WEIGHTS[weighting](np.random.default_rng(len(y)), len(y))
    params = {"min_samples_leaf": min_leaf, "categorical_features": categorical}
    check_against_twin(X, y, probes, weights, **params)


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "kinds", "missing", "weight"),
    [
        (2500, 2, ["smooth", "few_ties", "ties", "mostly_zero"], 0, 1),
        (2500, 5, ["smooth", "few_ties", "ties", "levels"], 0.1, 1),
        (1500, 2, ["many_levels", "smooth", "mostly_zero", "levels"], 0.4, 1),
        (
            600,
            2,
            ["many_levels"] + ["mostly_zero"] * 30,
            0,
            1,
        ),  # children made in turns
        (300, 2, ["smooth", "ties"], 0, 1),
        (900, 4, ["smooth", "ties"], 0, 1),
        (12_000, 2, ["smooth", "few_ties"], 0, 7),  # sums past 16 bits
    ],
)
def test_larger_trees_equal_twin(n_rows, n_classes, kinds, missing, weight):
    X, y, probes, categorical = make_problem(0, n_rows, n_classes, kinds, missing)
    params = {"min_samples_leaf": 4 * weight**2, "categorical_features": categorical}
    check_against_twin(X, y, probes, np.full(n_rows, weight), **params)


def test_first_cut_within_the_tolerance_may_lie_inside_a_run():
    # The gain is so flat that the cuts just before the best boundary tie with it.
    n = 60_000
    x = np.arange(n, dtype=np.float32)[:, None]
    y = np.zeros(n, int)
    y[n // 2 :: 300] = 1
    check_against_twin(x, y, x, np.ones(n), min_samples_leaf=n // 3)
    y[n - 1] = 0
    y[n - 2000 :] = 1
    y[: n - 2000 : 1500] = 1
    check_against_twin(x, y, x, np.ones(n), min_samples_leaf=n // 3)


@given(problem=problems, sparse=st.booleans())
def test_members_equal_clones_fitted_on_their_resamples(problem, sparse):
    X, y, probes, categorical = problem
    pet = PETClassifier(categorical_features=categorical)
    counts = bootstrap_counts(np.random.default_rng(0), 3, len(y))
    n_classes, rows = y.max() + 2, sp.csr_array(X) if sparse else X
    expected = np.zeros((3, len(probes), n_classes))
    for member, repeats in zip(expected, counts, strict=True):
        pet.fit(X.repeat(repeats, axis=0), y.repeat(repeats))
        member[:, pet.classes_] = pet.predict_proba(probes)
        alone = fit_pet_committee(pet, rows, y, n_classes, repeats[None], 1)
        assert_allclose(alone.reduce(probes, "proba"), member, atol=1e-12)
    committee = fit_pet_committee(pet, rows, y, n_classes, counts, 1)
    assert_allclose(committee.reduce(probes, "proba"), expected.mean(0), atol=1e-12)


def test_resample_of_one_class_predicts_it():
    X, y = np.arange(6.0)[:, None], np.array([0, 0, 1, 1, 2, 2])
    counts = np.array([[0, 0, 4, 2, 0, 0]], np.int32)
    forest = fit_pet_committee(PETClassifier(), X, y, 3, counts, 1)
    assert_array_equal(forest.reduce(X, "proba"), [[0, 1, 0]] * 6)


@pytest.mark.parametrize(("k", "n_threads"), [(1, 2), (7, 2), (7, 5)])
def test_threads_change_nothing(k, n_threads):
    X, y, _, categorical = make_problem(1, 3000, 3, list(KINDS) * 4, 0.01)
    pet = PETClassifier(categorical_features=categorical)
    counts = bootstrap_counts(np.random.default_rng(0), k, len(y))
    assert_same_trees(
        *(fit_pet_committee(pet, X, y, 3, counts, n) for n in (1, n_threads))
    )


@pytest.mark.parametrize(("k", "n"), [(1, 1), (300, 500), (3, 70_000)])
def test_bootstrap_counts(k, n):
    counts = bootstrap_counts(np.random.default_rng(0), k, n)
    assert counts.dtype == np.int32
    assert_array_equal(counts.sum(axis=1), [n] * k)
    assert np.mean(counts == 0) == pytest.approx((1 - 1 / n) ** n, abs=0.005)
    assert len(np.unique(counts, axis=0)) == k
