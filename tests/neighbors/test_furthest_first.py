import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastal import ActiveLearner, CoreSet, furthest_first, reference
from fastal._neighbors import _traversal
from tests.neighbors.oracle import FORMS, tied_pool

METRICS = ["cosine", "euclidean"]


def test_starts_at_the_row_nearest_the_mean():
    X = [[0.0], [1.0], [4.0], [10.0], [6.0]]
    picks = furthest_first(X, 5)
    assert_array_equal(picks, [2, 3, 0, 4, 1])
    assert picks.dtype == np.int64


@given(
    seed=st.integers(0, 2**32),
    n_rows=st.integers(1, 150),
    metric=st.sampled_from(METRICS),
    form=st.sampled_from(list(FORMS)),
    shortlist=st.sampled_from([1, 3, 20, 1024]),
    few=st.sampled_from([1, 4, 48]),
)
def test_ties_fall_as_in_the_twin(isa, seed, n_rows, metric, form, shortlist, few):
    rng = np.random.default_rng(seed)
    X = tied_pool(rng, n_rows, rng.integers(1, 5), metric)
    selected = rng.permutation(n_rows)[: rng.integers(1, 1 + min(n_rows, 40))]
    size = n_rows - len(selected)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_traversal, "_SHORTLIST", shortlist)
        patch.setattr(_traversal, "_FEW", few)
        picks = furthest_first(FORMS[form](X), size, selected=selected, metric=metric)
    expected = reference.furthest_first(X, size, selected=selected, metric=metric)
    assert_array_equal(picks, expected)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("form", FORMS)
def test_a_pool_longer_than_the_shortlist(metric, form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 7)) + 3 * rng.normal(size=(9, 7)).repeat(1000, axis=0)
    expected = reference.furthest_first(X, 120, metric=metric)
    for n_jobs in (1, 3):
        picks = furthest_first(FORMS[form](X), 120, metric=metric, n_jobs=n_jobs)
        assert_array_equal(picks, expected)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("form", ["float64", "sparse"])
def test_many_centers_are_met_over_several_queries(metric, form):
    X = np.random.default_rng(0).normal(size=(6000, 5))
    expected = reference.furthest_first(X, 60, selected=range(300), metric=metric)
    learner = ActiveLearner(FORMS[form](X), CoreSet(metric))
    learner.teach(range(300), [0] * 300)
    for batch in np.split(expected, [1, 30, 31, 32, 40, 41, 42, 43]):
        assert_array_equal(learner.query(len(batch)), batch)
        learner.teach(batch, [0] * len(batch))


def test_duplicates_are_each_picked_once():
    X = np.array([0, 10, 5, 5, 5, 5])[:, None]
    assert_array_equal(furthest_first(X, 4, selected=[0, 1]), [2, 3, 4, 5])


@pytest.mark.parametrize("form", FORMS)
def test_zero_rows_come_last_under_cosine(form):
    X = np.array([[0, 0], [1, 0], [1, 0], [0, 0], [-2, 0]])
    picks = furthest_first(FORMS[form](X), 5, metric="cosine")
    assert_array_equal(picks, [1, 4, 2, 0, 3])
    picks = furthest_first(FORMS[form](0 * X), 3, metric="cosine")
    assert_array_equal(picks, [0, 1, 2])


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_huge_offset_changes_nothing(form):
    X = np.random.default_rng(0).integers(0, 1000, (200, 3)).astype(float)
    expected = furthest_first(X, 50, selected=[0])
    assert_array_equal(furthest_first(form(X + 1e12), 50, selected=[0]), expected)


def test_no_picks():
    assert furthest_first(np.empty((0, 3)), 0).shape == (0,)
    assert furthest_first(np.eye(2), 0, selected=[0, 1, 1]).shape == (0,)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"size": 3, "selected": [0]}, ValueError, "only 2 rows are left"),
        ({"size": -1}, ValueError, "size must be at least 0"),
        ({"size": 1.0}, TypeError, "size must be an integer"),
        ({"size": 1, "selected": [3]}, ValueError, "selected holds position 3"),
        ({"size": 1, "metric": "manhattan"}, ValueError, "metric must be one of"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        furthest_first(np.eye(3), **options)
