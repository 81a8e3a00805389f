"""``select``: a batch from arrays."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator

import fastal
from fastal import select

X = np.random.default_rng(0).normal(size=(300, 5))
Y = X[:, :3].argmax(axis=1)
FOREST = RandomForestClassifier(4, min_samples_leaf=7, random_state=0).fit(X, Y)
MEMBERS = np.array([tree.predict_proba(X) for tree in FOREST.estimators_])
PROBA, LABELED = FOREST.predict_proba(X), np.arange(0, 60, 3)
MARGIN = fastal.UncertaintySampling()


@pytest.mark.parametrize(
    "strategy",
    [
        fastal.RandomSampling(),
        fastal.UncertaintySampling("entropy", "sample"),
        fastal.WeightedUncertaintySampling(),
        fastal.ScoreSampling(lambda p: p[:, 2], "sample", 1.0),
        fastal.BootstrapLV("own"),
        fastal.QueryByCommittee("own", selection="sample"),
        fastal.RelevanceSampling(2),
        fastal.BADGE(),
        fastal.CoreSet(),
        fastal.TypicalSampling(),
        fastal.DiverseBatch(fastal.BootstrapLV("own")),
        fastal.Auto(),
    ],
    ids=lambda strategy: type(strategy).__name__,
)
def test_it_chooses_as_a_learner_with_that_model_does(strategy):
    learner = fastal.ActiveLearner(
        X, strategy, estimator=FrozenEstimator(FOREST), random_state=3
    )
    learner.teach(LABELED, Y[LABELED])
    options = {"labeled": LABELED, "strategy": strategy, "random_state": 3}
    assert_array_equal(
        select(9, proba=MEMBERS, embeddings=X, **options), learner.query(9)
    )


def test_the_members_given_are_the_committee_whatever_its_size():
    batches = [
        select(9, proba=MEMBERS, strategy=fastal.BootstrapLV(size), random_state=0)
        for size in (10, "own")
    ]
    assert_array_equal(*batches)


def test_auto_uses_whichever_array_it_has():
    doubt = 1 - np.diff(np.sort(PROBA)[:, -2:])[:, 0]
    assert doubt[select(30, proba=PROBA, random_state=0)].mean() > doubt.mean() + 0.2
    groups = np.arange(300) % 5
    rows = select(4, embeddings=X + 20 * np.eye(5)[groups], labeled=[0], random_state=0)
    assert set(groups[rows]) == {1, 2, 3, 4}


def tensor(array):
    return pytest.importorskip("torch").tensor(array, requires_grad=True)


@pytest.mark.parametrize(
    "hold", [np.ndarray.tolist, np.asfortranarray, pd.DataFrame, pl.DataFrame, tensor]
)
def test_any_container_gives_the_arrays_batch(hold):
    expected = select(9, proba=MEMBERS, embeddings=X, random_state=0)
    held = [hold(member) for member in MEMBERS]
    assert_array_equal(
        select(9, proba=held, embeddings=hold(X), random_state=0), expected
    )


def test_embeddings_may_be_sparse_and_labelled_rows_need_no_probabilities():
    proba = MEMBERS.astype(np.float16)
    proba[:, LABELED] = np.nan
    for strategy in None, MARGIN, fastal.DiverseBatch(fastal.BootstrapLV()):
        rows = select(
            9,
            proba=proba,
            embeddings=sp.csr_array(X),
            labeled=LABELED,
            strategy=strategy,
        )
        assert len(np.setdiff1d(rows, LABELED)) == 9


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 12), st.lists(st.integers(0, 7)), st.booleans())
def test_a_batch_is_distinct_unlabelled_and_as_full_as_can_be(size, labeled, spread):
    embeddings = X[:8].round() if spread else None
    rows = select(size, proba=PROBA[:8], embeddings=embeddings, labeled=labeled)
    assert (
        len(set(rows) - set(labeled)) == len(rows) == min(size, 8 - len(set(labeled)))
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "proba, embeddings or both"),
        ({"embeddings": X, "strategy": MARGIN}, "needs proba"),
        ({"proba": PROBA, "strategy": fastal.CoreSet()}, "needs embeddings"),
        ({"proba": PROBA, "strategy": fastal.BootstrapLV()}, r"\(members, rows"),
        ({"embeddings": X, "strategy": fastal.ACMS()}, "labels themselves"),
        ({"proba": PROBA[:, 0]}, "column_stack"),
        ({"proba": [PROBA, PROBA[1:]]}, "must have the shape"),
        ({"proba": PROBA, "strategy": fastal.RelevanceSampling("a")}, "3 columns"),
        ({"proba": PROBA, "strategy": fastal.BADGE()}, "needs embeddings"),
        ({"proba": X}, "softmax"),
        ({"proba": np.where(np.c_[:300] == 77, np.nan, PROBA)}, "row 77"),
        ({"proba": [[2.0, -1.0]]}, r"\[0, 1\]"),
        ({"proba": PROBA, "embeddings": X[1:]}, "differ in length"),
        ({"embeddings": X[0]}, "rows, features"),
        ({"proba": PROBA, "labeled": [300]}, "out of range"),
    ],
)
def test_what_is_lacking_or_wrong_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        select(3, **arguments)


TAGS = np.random.default_rng(1).random((3, 300, 4))


def test_a_probability_for_each_tag_is_accepted():
    proba, margin = TAGS[0], fastal.UncertaintySampling()
    rows = fastal.select(5, proba=proba, strategy=margin)
    assert rows.tolist() == abs(proba - 0.5).mean(axis=1).argsort()[:5].tolist()
    rows = fastal.select(5, proba=proba, strategy=fastal.RelevanceSampling(2))
    assert rows.tolist() == (-proba[:, 2]).argsort()[:5].tolist()
    mean = TAGS.mean(axis=0)
    variance = (np.square(TAGS - mean).sum(axis=0) / mean).mean(axis=1)
    rows = fastal.select(5, proba=TAGS, strategy=fastal.BootstrapLV(selection="top"))
    assert rows.tolist() == (-variance).argsort()[:5].tolist()


@pytest.mark.parametrize("proba", [TAGS, TAGS[0]], ids=["members", "one"])
@pytest.mark.parametrize(
    "strategy",
    [None, fastal.BADGE(), fastal.DiverseBatch(fastal.UncertaintySampling())],
    ids=repr,
)
def test_tags_go_with_embeddings(proba, strategy):
    options = {"embeddings": TAGS[1], "labeled": [0, 1], "strategy": strategy}
    assert len(set(fastal.select(9, proba=proba, **options)) - {0, 1}) == 9


def test_task_says_what_the_columns_are():
    proba = TAGS[0] / TAGS[0].sum(axis=1, keepdims=True)
    proba[7] = 0.5
    options = {"proba": proba, "strategy": fastal.UncertaintySampling()}
    with pytest.raises(ValueError, match=r'row 7 .* task="multilabel"'):
        fastal.select(1, **options)
    assert fastal.select(1, **options, task="multilabel").tolist() == [7]
    for task, advice in (None, "softmax"), ("multilabel", "sigmoid"):
        with pytest.raises(ValueError, match=advice):
            fastal.select(1, proba=TAGS[0] * 4 - 2, task=task)
    with pytest.raises(ValueError, match="must sum to 1"):
        fastal.select(1, proba=TAGS[0], task="classification")
    with pytest.raises(ValueError, match="regression lacks"):
        fastal.select(1, proba=TAGS[0], task="regression")
