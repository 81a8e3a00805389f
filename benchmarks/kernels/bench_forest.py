"""The scan through T's ten trees, against its NumPy twin and scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks import workloads
from benchmarks.figures.scan import committee, numpy_variance
from fastal._forest._forest import MEASURES
from fastal._kernels import AVAILABLE_ISAS, use_isa
from fastal._models._forest import native_forest
from tests.trees import forest_twin as twin

SIZES = [100, 10_000, 1_000_000]


@pytest.fixture(scope="module")
def model():
    return committee(*workloads.table())


@pytest.fixture(params=SIZES)
def X(request, benchmark):
    benchmark.group = f"variance of 10 trees, {request.param:,} rows"
    return workloads.table()[0][: request.param]


@pytest.mark.parametrize("isa", AVAILABLE_ISAS)
def test_scan(benchmark, model, X, isa):
    with use_isa(isa):
        scores = benchmark(native_forest(model).reduce, X, "local_variance")
    assert_allclose(scores, numpy_variance(model, X), atol=1e-12)


def test_conversion_and_scan(benchmark, model, X):
    scores = benchmark(lambda: native_forest(model).reduce(X, "local_variance"))
    assert_allclose(scores, numpy_variance(model, X), atol=1e-12)


def test_twin(benchmark, model, X):
    nodes = native_forest(model).__getstate__()
    nodes["values"] = nodes["values"][nodes["value_row"]]
    scores = benchmark(lambda: twin.reduce(twin.members(nodes, X), "local_variance"))
    assert_allclose(scores, numpy_variance(model, X), atol=1e-12)


def test_scikit_learn(benchmark, model, X):
    assert benchmark(numpy_variance, model, X).shape == (len(X),)


@pytest.mark.parametrize("measure", MEASURES)
def test_measure(benchmark, model, measure):
    benchmark.group = "each measure of 10 trees, 100,000 rows"
    X = workloads.table()[0][:100_000]
    assert np.isfinite(benchmark(native_forest(model).reduce, X, measure)).all()
