"""The scan through B's LightGBM trees, against its NumPy twin."""

import pytest
from numpy.testing import assert_allclose

import fastal
from benchmarks import workloads
from benchmarks.figures.boosters import LABELED, lightgbm
from fastal._kernels import AVAILABLE_ISAS, use_isa
from fastal._models._boosters._lightgbm import read_lightgbm
from fastal.reference._boosted import boosted_sums


@pytest.fixture(scope="module")
def model():
    X, y = workloads.table()
    return lightgbm().fit(X[:LABELED], y[:LABELED])


@pytest.fixture(params=[100, 100_000])
def X(request, benchmark):
    benchmark.group = f"100 boosted trees, {request.param:,} rows"
    return workloads.table()[0][: request.param]


@pytest.mark.parametrize("isa", AVAILABLE_ISAS)
def test_scan(benchmark, model, X, isa):
    with use_isa(isa):
        proba = benchmark(fastal.compile_trees(model, n_jobs=1).predict_proba, X)
    assert_allclose(proba[:100], model.predict_proba(X[:100]))


def test_twin(benchmark, model, X):
    booster = read_lightgbm(model, {})
    sums = benchmark(boosted_sums, booster.trees, booster.bias, X)
    assert_allclose(sums[0, :100], model.predict(X[:100], raw_score=True))
