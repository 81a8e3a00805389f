"""Every case of ``fastal bench`` at three sizes, on each instruction set and in NumPy.

Choose some with ``-k``: ``-k "usual and trees"``, say.
"""

from functools import lru_cache

import pytest
from threadpoolctl import threadpool_limits

from fastal._cli._bench import CASES
from fastal._kernels import AVAILABLE_ISAS, use_isa


@lru_cache(1)
def prepared(case, n_rows):
    pair = case.prepare(n_rows)
    return pair, pair.twin()


@pytest.mark.benchmark(max_time=0.2, min_rounds=2)
@pytest.mark.parametrize("way", [*AVAILABLE_ISAS, "twin"])
@pytest.mark.parametrize("size", ["small", "usual", "large"])
@pytest.mark.parametrize("case", CASES, ids=lambda c: c.title.replace("{:,}", "N"))
def test_case(benchmark, case, size, way):
    n_rows = getattr(case, size)
    benchmark.group = case.title.format(n_rows)
    with threadpool_limits(1):
        pair, theirs = prepared(case, n_rows)
        if way == "twin":
            ours, theirs = pair.ours(1), benchmark(pair.twin)
        else:
            with use_isa(way):
                ours = benchmark(pair.ours, 1)
    assert pair.agree(ours, theirs)
