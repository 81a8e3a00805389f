import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats

from fastal._data import local_pool
from fastal._selection import Query, Scorer, score_all, select, select_by
from fastal.reference._sampling import _variates
from tests.selection.test_weighted_sample import WEIGHTS

SCORES = {
    "distinct": lambda rng, n: rng.normal(size=n),
    "few values": lambda rng, n: rng.integers(-2, 3, n) * rng.choice([-1.0, 1.0], n),
    "equal": lambda rng, n: np.full(n, -3.0),
    "sorted": lambda rng, n: np.arange(n) // 700 * 1.0,
    "extremes": lambda rng, n: rng.choice([-np.inf, -1e308, 5e-324, np.inf], n),
}


def some_blocked(rng, n, share):
    return np.flatnonzero(rng.random(n) < share).astype(np.int64)


class Counting:
    def __init__(self):
        self.rows = 0

    def __call__(self, block):
        self.rows += len(block)
        return block


@given(
    kind=st.sampled_from(sorted(SCORES)),
    n=st.sampled_from([1, 6, 256, 3000, 70_000]),
    size=st.sampled_from([1, 7, 500]),
    share=st.sampled_from([0, 0.1, 0.99]),
    chunk=st.sampled_from([333, 32_768]),
    n_threads=st.integers(1, 3),
    seed=st.integers(0, 99),
)
def test_top_k_equals_a_sort(isa, kind, n, size, share, chunk, n_threads, seed):
    rng = np.random.default_rng(seed)
    scores, blocked = SCORES[kind](rng, n), some_blocked(rng, n, share)
    order = np.lexsort((_variates(seed, 5, n), -scores))
    expected = order[~np.isin(order, blocked)][:size]
    scores[blocked[::2]], scores[blocked[1::2]] = np.nan, np.inf
    scorer = Scorer(np.asarray, False, concurrent=True, max_rows=chunk)
    query = Query(len(expected), seed, 5, blocked, n_threads)
    assert_array_equal(select(local_pool(scores), scorer, query), expected)


def test_ties_fall_evenly_over_seeds():
    picks = [select_by(np.ones(6), Query(1, seed))[0] for seed in range(3000)]
    assert stats.chisquare(np.bincount(picks)).pvalue > 1e-4


@given(
    kind=st.sampled_from(sorted(WEIGHTS)),
    size=st.sampled_from([1, 10, 300]),
    share=st.sampled_from([0, 0.01, 0.9]),
    looseness=st.sampled_from([1, 30]),
    chunk=st.sampled_from([100, 32_768]),
    n_threads=st.integers(1, 3),
    seed=st.integers(0, 99),
)
def test_early_stop_equals_the_scan(
    isa, kind, size, share, looseness, chunk, n_threads, seed
):
    rng = np.random.default_rng(seed)
    weights = WEIGHTS[kind](rng, 140_000)
    query = Query(size, seed, 2, some_blocked(rng, len(weights), share), n_threads)
    bound = min(float(weights.max()) * looseness, 1.79e308)
    scorer = Scorer(np.asarray, True, bound, concurrent=True, max_rows=chunk)
    scanned = select(local_pool(weights), Scorer(np.asarray, True), query)
    assert_array_equal(select(local_pool(weights), scorer, query), scanned)
    assert_array_equal(select_by(weights, query, sampled=True), scanned)


@pytest.mark.parametrize("n", [10**5, 10**8, 10**11])
def test_rows_scored_do_not_grow_with_the_pool(n):
    score = Counting()
    pool = local_pool(np.broadcast_to(0.1, n))
    rows = select(pool, Scorer(score, True, 1.0), Query(100, seed=0))
    assert len(set(rows)) == 100
    assert 0.9 * n < rows.max() < n
    assert score.rows < 2500


@pytest.mark.parametrize("size", [10, 100, 2_000])
@pytest.mark.parametrize("share", [0, 1e-4, 1e-3, 1e-2, 0.1])
def test_the_early_stop_gives_up_early_or_ends_near_its_need(share, size):
    weights, score = 1.0 * (np.random.default_rng(0).random(60_000) < share), Counting()
    select(local_pool(weights), Scorer(score, True, 1.0), Query(size, seed=0))
    assert score.rows < 1.25 * len(weights)
    if weights.sum() > 20 * size:
        assert score.rows < (2 if size > 10 else 5) * size / share


def test_a_hopeless_early_stop_costs_little_more_than_a_scan():
    score = Counting()
    select(local_pool(np.zeros(10**5)), Scorer(score, True, 1.0), Query(5, seed=0))
    assert 10**5 <= score.rows < 1.3 * 10**5


@pytest.mark.parametrize("n", [10, 10**6])
@pytest.mark.parametrize("function", [select, score_all])
def test_a_score_above_its_bound_is_an_error(n, function):
    pool = local_pool(np.broadcast_to(1.001, n))
    with pytest.raises(ValueError, match=r"is 1\.001, above its upper bound of 1\.0"):
        function(pool, Scorer(np.asarray, True, 1.0), Query(3, seed=0))


def test_a_scan_needs_no_memory_for_the_pool():
    pool = local_pool(np.broadcast_to(np.float32(1), 30_000_000))
    tracemalloc.start()
    select(
        pool, Scorer(np.asarray, False, concurrent=True), Query(1000, 0, n_threads=2)
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e6


@pytest.mark.parametrize("native", [False, True])
def test_a_scan_scores_only_the_candidates_when_they_are_few(native):
    rng = np.random.default_rng(0)
    scores, blocked = rng.random(200_000), some_blocked(rng, 200_000, 0.99)
    score, query = Counting(), Query(10, 0, blocked=blocked)
    pool, scorer = local_pool(scores), Scorer(score, False, concurrent=native)
    every = score_all(pool, scorer, query)
    assert_array_equal(np.delete(every, blocked), np.delete(scores, blocked))
    assert_array_equal(select(pool, scorer, query), np.argsort(-every)[:10])
    assert score.rows == 2 * (len(scores) - len(blocked))
