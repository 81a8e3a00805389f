"""A quick version of ``python -m benchmarks.labels DATA proofs``."""

import pytest
from scipy.stats import binom

from benchmarks.labels.pools.coverage import CLAIMS, NAMES, shares

RUNS = 16
MOST = binom.ppf(0.999, RUNS, 0.05) / RUNS


@pytest.mark.parametrize("name", NAMES)
def test_the_bound_is_seldom_too_low(name):
    found = shares(name, CLAIMS["as it is"], RUNS)
    assert found.failed <= found.ever_below <= MOST


def test_the_check_catches_a_weaker_bound():
    found = shares("a useless model", CLAIMS["a fifth smaller"], 3 * RUNS)
    assert found.ever_below > binom.ppf(0.999, 3 * RUNS, 0.05) / (3 * RUNS)
