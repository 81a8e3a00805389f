"""``local_variance``, ``weighted_sample`` and top-k, from 100 rows to 10 million."""

import numpy as np
import pytest

import fastal
from benchmarks.workloads import weights
from fastal import reference
from fastal._selection import Query, select_by

pytestmark = pytest.mark.parametrize("n_rows", [100, 10_000, 1_000_000, 10_000_000])


def numpy_variance(probas, n_jobs):
    return len(probas) * probas.var(axis=0) / probas.mean(axis=0)


def numpy_sample(w, size, random_state, n_jobs):
    rng = np.random.default_rng(random_state)
    return rng.choice(len(w), size, replace=False, p=w / w.sum())


def numpy_top(scores, size):
    best = np.argpartition(scores, -size)[-size:]
    return best[np.argsort(-scores[best])]


def fastal_top(scores, size):
    return select_by(scores, Query(size, seed=0))


def contenders(*functions):
    ids = ["fastal", "twin", "numpy"] if len(functions) == 3 else ["fastal", "numpy"]
    return pytest.mark.parametrize("function", functions, ids=ids)


@contenders(fastal.local_variance, reference.local_variance, numpy_variance)
def test_local_variance(benchmark, function, n_rows):
    benchmark.group = f"local_variance, 10 x {n_rows:,}"
    probas = np.random.default_rng(0).random((10, n_rows))
    scores = benchmark(function, probas, n_jobs=1)
    assert np.allclose(scores[:100], numpy_variance(probas[:, :100], 1))


@contenders(fastal.weighted_sample, reference.weighted_sample, numpy_sample)
def test_weighted_sample(benchmark, function, n_rows):
    size = min(1_000, n_rows // 10)
    benchmark.group = f"weighted_sample, {size:,} of {n_rows:,}"
    rows = benchmark(function, weights(n_rows), size, random_state=0, n_jobs=1)
    assert len(set(rows)) == size


@contenders(fastal_top, numpy_top)
def test_top_k(benchmark, function, n_rows):
    size, scores = min(1_000, n_rows // 10), weights(n_rows)
    benchmark.group = f"top-k, {size:,} of {n_rows:,}"
    assert np.array_equal(benchmark(function, scores, size), numpy_top(scores, size))
