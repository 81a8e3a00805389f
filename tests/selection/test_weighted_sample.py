from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats

from fastal import reference, weighted_sample
from fastal._kernels import isa as current_isa
from fastal._kernels.selection import Draw
from fastal._selection import Query, select_by
from fastal._selection._search import rows_between
from fastal.reference._sampling import _variates
from tests.arrays import LAYOUTS

ALPHA = 1e-4

WEIGHTS = {
    "skewed": lambda rng, n: rng.random(n) ** 4,
    "equal": lambda rng, n: np.ones(n),
    "zero": lambda rng, n: np.zeros(n),
    "mostly zero": lambda rng, n: rng.random(n) * (rng.random(n) < 0.001),
    "negative zero": lambda rng, n: np.where(rng.random(n) < 0.5, -0.0, 1.0),
    "huge": lambda rng, n: rng.random(n) * 1.7e308,
    "tiny": lambda rng, n: rng.integers(0, 50, n) * 5e-324,
    "every scale": lambda rng, n: 10.0 ** rng.uniform(-320, 308, n),
    "rising": lambda rng, n: np.exp(np.linspace(-700, 700, n)),
}


def variates(seed, number, start, stop):
    draw = Draw(seed, number, np.empty(0, np.int64), current_isa())
    rows, values = rows_between(draw, start, stop, 0, np.inf)
    assert_array_equal(rows, np.arange(start, stop))
    return values


@given(
    kind=st.sampled_from(sorted(WEIGHTS)),
    n=st.sampled_from([1, 2, 255, 256, 257, 1000, 70_000]),
    share=st.sampled_from([0, 0.001, 0.02, 0.5, 1]),
    seed=st.integers(0, 2**70),
)
def test_equals_twin(isa, kind, n, share, seed):
    weights = WEIGHTS[kind](np.random.default_rng(seed), n)
    size = int(np.ceil(share * n))
    drawn = weighted_sample(weights, size, random_state=seed)
    assert drawn.dtype == np.int64
    assert_array_equal(
        drawn, reference.weighted_sample(weights, size, random_state=seed)
    )


@pytest.mark.parametrize("kind", WEIGHTS)
def test_threads_and_size_change_nothing(kind):
    weights = WEIGHTS[kind](np.random.default_rng(0), 700_001)
    expected = reference.weighted_sample(weights, 900, random_state=1)
    for n_jobs, size in (1, 900), (2, 17), (3, 900):
        drawn = weighted_sample(weights, size, random_state=1, n_jobs=n_jobs)
        assert_array_equal(drawn, expected[:size])


@pytest.mark.parametrize(
    "places", [[0, 1, 2, 3], [5, 255, 256, 700], [0, 9, 65_536, 65_900]]
)
def test_draws_follow_successive_sampling_in_order(places):
    values = np.array([4.0, 3, 2, 1])
    weights = np.zeros(places[-1] + 1)
    weights[places] = values
    n = 4000
    seen = Counter(
        tuple(weighted_sample(weights, 3, random_state=seed)) for seed in range(n)
    )
    orders = list(permutations(range(4), 3))
    expected = [
        n
        * np.prod(values[list(order)] / (10 - np.cumsum([0, *values[list(order[:2])]])))
        for order in orders
    ]
    observed = [seen[tuple(places[i] for i in order)] for order in orders]
    assert stats.chisquare(observed, expected).pvalue > ALPHA


def test_first_draw_and_inclusion_probabilities():
    n = 10_000
    draws = np.array([weighted_sample([8, 1, 1], 2, random_state=s) for s in range(n)])
    assert stats.binomtest(int((draws[:, 0] == 0).sum()), n, 0.8).pvalue > ALPHA
    assert stats.binomtest(int((draws == 0).sum()), n, 0.8 + 0.2 * 8 / 9).pvalue > ALPHA


def test_zero_weights_fill_the_batch_at_random():
    draws = np.array(
        [weighted_sample([1, 1, 0, 0], 3, random_state=s) for s in range(400)]
    )
    assert (np.sort(draws[:, :2]) == [0, 1]).all()
    assert stats.chisquare(np.bincount(draws[:, 2])[2:]).pvalue > ALPHA


def test_variates_equal_the_twins(isa):
    np.testing.assert_allclose(
        variates(3, 7, 0, 140_000), _variates(3, 7, 140_000), 1e-14
    )


@pytest.mark.parametrize("start", [0, 2**33 + 77])
def test_variates_are_independent_exponentials(start):
    values = variates(0, 0, start, start + 2**20)
    assert stats.kstest(values, "expon").pvalue > ALPHA
    for lag in 1, 2, 256, 65_536:
        assert stats.pearsonr(values[:-lag], values[lag:]).pvalue > ALPHA
    # The low tail decides a batch, and is where the blocks could show.
    lowest = np.flatnonzero(values < 0.01)
    assert stats.kstest(values[lowest] / 0.01, "uniform").pvalue > ALPHA
    assert stats.chisquare(np.bincount(lowest % 256)).pvalue > ALPHA
    assert stats.kstest(np.diff(lowest) * 0.01 - 0.005, "expon").statistic < 0.02


@pytest.mark.parametrize(
    "stream", [lambda i: (i, 0), lambda i: (0, i), lambda i: (i, 20_000 - i)]
)
def test_consecutive_seeds_and_rounds_are_independent(stream):
    weights = np.ones(600)
    queries = (Query(1, *stream(i)) for i in range(8000))
    picks = np.array([select_by(weights, query, sampled=True)[0] for query in queries])
    for cell in picks // 100, picks % 6:
        pairs = np.bincount(6 * cell[::2] + cell[1::2], minlength=36)
        assert stats.chisquare(pairs).pvalue > ALPHA


@pytest.mark.parametrize("form", [*LAYOUTS, list, pd.Series, pl.Series])
@pytest.mark.parametrize("dtype", [float, np.float32, np.float16, np.uint8, bool])
def test_any_container_gives_the_same_draws(form, dtype):
    weights = np.random.default_rng(0).integers(0, 9, 1000).astype(dtype)
    assert_array_equal(
        weighted_sample(form(weights), 50, random_state=0),
        weighted_sample(weights.astype(float), 50, random_state=0),
    )


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_generators_are_drawn_from(make):
    weights, rng = np.ones(1000), make(0)
    first, second = (weighted_sample(weights, 9, random_state=rng) for _ in range(2))
    assert_array_equal(
        first, reference.weighted_sample(weights, 9, random_state=make(0))
    )
    assert first.tolist() != second.tolist()


@pytest.mark.parametrize("row", [0, 300, 511, 999])
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (-1e-300, "negative"),
        (-np.inf, "negative"),
        (np.nan, "NaN"),
        (np.inf, "infinite"),
    ],
)
def test_bad_weights_are_named(isa, row, bad, cause):
    weights = np.ones(1000)
    weights[row] = bad
    with pytest.raises(ValueError, match=f"weight of row {row} is {cause}"):
        weighted_sample(weights, 1)


@pytest.mark.parametrize(
    ("weights", "size", "options", "message"),
    [
        ([1, 2], 3, {}, "only 2 weights"),
        ([1, 2], -1, {}, "size must be at least 0"),
        ([1, 2], 1.0, {}, "size must be an integer"),
        ([[1, 2]], 1, {}, "one-dimensional"),
        (["1", "2"], 1, {}, "real number"),
        ([1j, 2], 1, {}, "real number"),
        ([1, None], 1, {}, "row 1 is NaN"),
        (np.ma.masked_equal([1, 2], 2), 1, {}, "row 1 is NaN"),
        ([1, 2], 1, {"random_state": -1}, "random_state"),
        ([1, 2], 1, {"random_state": "0"}, "random_state"),
        ([1, 2], 1, {"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_arguments_are_named(weights, size, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        weighted_sample(weights, size, **options)


def test_nothing_from_nothing():
    assert weighted_sample([], 0).shape == (0,)
