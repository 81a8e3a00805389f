"""Auto's kernels, each beside its NumPy twin."""

import pytest

import fastal
from fastal import reference
from fastal._cli._bench_auto import works

WORKS = dict(works())


@pytest.mark.parametrize("module", [fastal, reference], ids=["fastal", "twin"])
@pytest.mark.parametrize("name", WORKS)
def test_kernel(benchmark, name, module):
    benchmark.group = name
    assert benchmark(WORKS[name](module, 1)) is not None
