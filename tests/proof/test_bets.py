import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from fastal._proof import NEW, Goal, Guesses
from fastal._proof._bets import Bets
from fastal._proof._draws import draw, most_doubtful


def bets_on(order, wrong, rates, paces, risk, unknown=()):
    counted = np.array([wrong[row] or row in unknown for row in order])
    own = rates[list(order)]
    totals = rates.sum() - own.cumsum() + own
    gone, losses = counted.cumsum() - counted, counted / own
    return Bets(risk, gone.tolist(), totals.tolist(), losses.tolist(), paces)


@st.composite
def pools(draw, most):
    size = draw(st.integers(2, most))
    wrong = draw(st.lists(st.booleans(), min_size=size, max_size=size))
    rates = draw(st.lists(st.floats(1, 6), min_size=size, max_size=size))
    paces = draw(st.lists(st.floats(0, 3), min_size=size, max_size=size))
    return np.array(wrong), np.array(rates), paces, draw(st.floats(0.01, 0.6))


@given(pools(6), st.integers(1, 6))
def test_the_bets_against_the_truth_are_fair_over_every_order_of_draws(pool, n_draws):
    wrong, rates, paces, risk = pool
    n_draws, mean = min(n_draws, len(wrong)), 0
    for order in itertools.permutations(range(len(wrong)), n_draws):
        bets = bets_on(order, wrong, rates, paces[:n_draws], risk)
        mean += np.prod(rates[list(order)] / bets.totals) * bets.wealth(wrong.sum())
    # A mean wealth of `risk` leaves at most that chance of reaching 1.
    assert mean == pytest.approx(risk, abs=1e-6)


@given(pools(40), st.sets(st.integers(0, 39)))
def test_wealth_rises_with_the_errors_and_falls_with_unanswered_rows(pool, unknown):
    wrong, rates, paces, risk = pool
    order, counts = range(len(wrong)), range(len(wrong) + 2)
    known = bets_on(order, wrong, rates, paces, risk)
    partly = bets_on(order, wrong, rates, paces, risk, unknown)
    full, less = (np.array([b.wealth(n) for n in counts]) for b in (known, partly))
    assert (np.diff(full) >= -1e-9).all()
    assert (less <= full + 1e-9).all()
    assert known.most_errors(0, counts[-1]) == np.flatnonzero(full < 1).max(initial=0)


def test_all_attempts_together_stay_within_the_risk():
    goal = Goal(0.05, 0.9, None)
    assert 0.099 < sum(map(goal.risk, range(10_000))) <= 0.1


@given(st.integers(0, 999), st.integers(1, 10**7))
def test_the_allowed_errors_are_the_most_within_the_share(thousandths, n_rows):
    assert Goal(thousandths / 1000, 0.95, None).allowed(n_rows) == (
        thousandths * n_rows // 1000
    )


def guesses_of(levels):
    return Guesses(np.zeros(len(levels), np.uint8), np.array(levels, np.uint8), ("a",))


def test_draws_follow_the_rates_one_after_another():
    guesses, rates = guesses_of([0, 1, 1, 2, NEW, 2]), np.zeros(NEW + 1)
    rates[:3], rng = [1, 2, 5], np.random.default_rng(0)
    own = {0: 1, 1: 2, 2: 2, 3: 5}
    seen = dict.fromkeys(itertools.permutations(own, 2), 0)
    for _ in range(4000):
        seen[tuple(draw(guesses, rates, np.array([5]), 2, rng).tolist())] += 1
    expected = [4000 * own[a] / 10 * own[b] / (10 - own[a]) for a, b in seen]
    assert chisquare(list(seen.values()), expected).pvalue > 0.001


@given(st.lists(st.integers(0, 5), min_size=1, max_size=60), st.data())
def test_the_most_doubtful_rows_are_those_of_a_sort(levels, data):
    rows = st.sets(st.integers(0, len(levels) - 1))
    blocked, size = sorted(data.draw(rows)), data.draw(st.integers(0, 70))
    doubts = np.random.default_rng(size).random(NEW + 1)
    order = np.argsort(-doubts[levels], kind="stable")
    found = most_doubtful(guesses_of(levels), doubts, np.array(blocked, int), size)
    assert found.tolist() == [row for row in order if row not in blocked][:size]
