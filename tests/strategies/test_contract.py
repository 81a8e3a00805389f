"""What every strategy promises."""

import pickle
from inspect import isfunction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

import fastal
from fastal import ActiveLearner
from fastal._kernels import AVAILABLE_ISAS, use_isa
from fastal._selection import Query, select_by
from fastal._strategies._base import Strategy, Wrapper
from tests.arrays import byte_swapped, negative_strides
from tests.data import table, taught
from tests.strategies.all import ALL, BY_BATCH, GOALS, ROWWISE, SEARCHES, name, samples

X, y = table(n_classes=3)
every = pytest.mark.parametrize("strategy", ALL, ids=name)


def test_no_strategy_is_left_out():
    public = [getattr(fastal, name) for name in fastal.__all__]
    classes = {c for c in public if isinstance(c, type) and issubclass(c, Strategy)}
    assert classes == set(map(type, ALL + SEARCHES + GOALS))


@every
def test_it_is_a_parameter_object(strategy):
    before = repr(vars(strategy))
    expected = taught(X, y, strategy).query(5)
    assert repr(vars(strategy)) == before
    assert repr(strategy).startswith(type(strategy).__name__)
    rebuilt = type(strategy)(**strategy.get_params(deep=False))
    for copy in clone(strategy), pickle.loads(pickle.dumps(strategy)), rebuilt:
        assert_array_equal(taught(X, y, copy).query(5), expected)


@every
def test_each_bad_parameter_is_named_at_once(strategy):
    for param in set(strategy.get_params(deep=False)) - {"majority_class"}:
        with pytest.raises((TypeError, ValueError), match=param):
            ActiveLearner(X, clone(strategy).set_params(**{param: "wrong"}))


@every
@settings(max_examples=15)
@given(
    roles=st.lists(st.sampled_from("..........01se"), min_size=1, max_size=40),
    size=st.integers(0, 45),
    constant=st.booleans(),
)
def test_a_batch_is_full_distinct_and_allowed(strategy, roles, size, constant):
    roles = np.array(roles)
    pool = np.ones((len(roles), 2)) if constant else X[: len(roles)]
    learner = ActiveLearner(pool, strategy, y=[r if r in "01" else None for r in roles])
    learner.skip(np.flatnonzero(roles == "s"))
    rows = learner.query(size, exclude=np.flatnonzero(roles == "e"))
    assert rows.dtype == np.int64
    assert len(rows) == len(set(rows)) == min(size, (roles == ".").sum())
    assert (roles[rows] == ".").all()
    assert_array_equal(np.isnan(learner.scores()), np.isin(roles, list("01s")))


@every
def test_an_empty_pool_gives_an_empty_batch(strategy):
    learner = ActiveLearner(X[:0], strategy)
    assert learner.query(3).shape == learner.scores().shape == (0,)


@every
@pytest.mark.parametrize("n", [0, 40])
def test_a_query_changes_nothing(strategy, n):
    learner = taught(X, y, strategy, n)
    rows = learner.query(12)
    learner.query(3, exclude=rows)
    learner.scores()[:] = 0
    learner.query(12)[:] = 0
    assert_array_equal(learner.query(12), rows)
    if strategy not in BY_BATCH:
        assert_array_equal(learner.query(5), rows[:5])


@every
def test_one_seed_one_answer(strategy):
    pool, labels = table(20_000, 3)

    def history(pool=pool, **options):
        learner = taught(pool, labels, strategy, **options)
        learner.run(labels.__getitem__, budget=10, batch_size=5)
        return learner.labeled_rows

    expected = history(n_jobs=1)
    for name_ in AVAILABLE_ISAS:
        with use_isa(name_):
            assert_array_equal(history(n_jobs=3), expected)
    for form in negative_strides, byte_swapped, np.asfortranarray, pd.DataFrame:
        assert_array_equal(history(form(pool)), expected)


@every
def test_sparse_equals_dense(strategy):
    expected = taught(X, y, strategy).query(9)
    assert_array_equal(taught(sp.csr_array(X), y, strategy).query(9), expected)


@every
def test_earlier_queries_leave_no_trace(strategy):
    busy, idle = (taught(X, y, strategy) for _ in range(2))
    for start in 40, 45, 50:
        busy.query(4)
        for learner in busy, idle:
            learner.teach([3, start, start + 1], [start % 3, *y[start : start + 2]])
            learner.forget([start - 30])
    assert_array_equal(busy.query(9), idle.query(9))


@pytest.mark.parametrize("strategy", ROWWISE, ids=name)
@pytest.mark.parametrize("estimator", [None, GaussianNB()], ids=["pet", "nb"])
@pytest.mark.parametrize("n_classes", [2, 12])
def test_a_query_equals_selecting_from_all_scores(strategy, estimator, n_classes):
    pool, labels = table(30_000, n_classes)
    learner = taught(pool, labels, strategy, 300, estimator=estimator)
    query = Query(25, 0, 300, np.arange(300))
    expected = select_by(learner.scores(), query, sampled=samples(strategy))
    assert_array_equal(learner.query(25), expected)


@pytest.mark.parametrize("strategy", [s for s in ALL if not samples(s)], ids=name)
@pytest.mark.parametrize("n", [0, 3, 40])
def test_the_first_pick_has_the_highest_score(strategy, n):
    learner = taught(X, y, strategy, n)
    scores = learner.scores()
    assert scores[learner.query(4)[0]] == np.nanmax(scores)


@pytest.mark.parametrize("estimator", [fastal.PETClassifier(), GaussianNB()])
@pytest.mark.parametrize("strategy", ROWWISE[1:], ids=name)
def test_a_row_that_the_model_refuses_can_be_left_out(strategy, estimator):
    spoilt = X.copy()
    spoilt[500, 1] = np.inf
    learner, clean = (taught(p, y, strategy, estimator=estimator) for p in (spoilt, X))
    with pytest.raises(ValueError, match="infinity"):
        learner.query(len(X))
    assert_array_equal(learner.query(99, exclude=500), clean.query(99, exclude=500))
    learner.skip(500)
    clean.skip(500)
    assert_array_equal(learner.scores(), clean.scores())


def test_a_wrapper_forwards_the_whole_protocol():
    protocol = {name for name, it in vars(Strategy).items() if isfunction(it)}
    assert (
        {"_needs", "_select", "_target", "_inner"} <= protocol <= vars(Wrapper).keys()
    )


def test_a_wrapped_strategy_is_checked_against_the_task():
    wrapped = fastal.DiverseBatch(fastal.RelevanceSampling("eggs"))
    with pytest.raises(ValueError, match="target must be one of"):
        fastal.ActiveLearner(X, wrapped, classes=["ham", "spam"])


@pytest.mark.parametrize("strategy", ALL, ids=name)
def test_only_the_papers_strategies_bring_another_model(strategy):
    kind = type(strategy._inner()).__name__
    expected = {"BootstrapLV": "PET", "QueryByCommittee": "PET", "ACMS": "NeighborVote"}
    assert (
        expected.get(kind, "AutoClassifier")
        in type(taught(X, y, strategy).model).__name__
    )
