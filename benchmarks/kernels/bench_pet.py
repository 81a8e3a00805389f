"""Fitting ten trees, against the NumPy twin and scikit-learn."""

import pytest

from benchmarks.figures import fit
from fastal._kernels import AVAILABLE_ISAS, use_isa

SIZES = [100, 1000, 10_000, 100_000, 1_000_000]


def rows(benchmark, n_rows, n_classes):
    benchmark.group = f"fitting 10 trees, {n_rows:,} rows, {n_classes} classes"
    return fit.labeled(n_rows, n_classes)


def shapes(most_rows):
    cases = [(n, 2) for n in SIZES] + [(n, 10) for n in SIZES[:3]]
    cases = [case for case in cases if case[0] <= most_rows]
    return pytest.mark.parametrize(("n_rows", "n_classes"), cases)


@pytest.mark.parametrize("isa", AVAILABLE_ISAS)
@shapes(100_000)
def test_fastal(benchmark, n_rows, n_classes, isa):
    X, y = rows(benchmark, n_rows, n_classes)
    with use_isa(isa):
        assert benchmark(fit.fit_fastal, X, y).score(X, y) > 0.9


@shapes(1_000_000)
def test_fastal_on_all_cores(benchmark, n_rows, n_classes):
    X, y = rows(benchmark, n_rows, n_classes)
    model = benchmark.pedantic(fit.fit_fastal, (X, y, -1), rounds=1 + 10_000 // n_rows)
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("baseline", [fit.fit_script, fit.fit_forest, fit.fit_twin])
@shapes(10_000)
def test_baseline(benchmark, n_rows, n_classes, baseline):
    X, y = rows(benchmark, n_rows, n_classes)
    trees = benchmark.pedantic(baseline, (X, y), rounds=1 + 500 // n_rows)
    assert len(trees) == fit.N_TREES
