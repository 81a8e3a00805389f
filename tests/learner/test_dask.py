from collections import Counter

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline

import fastal
from fastal._data import as_pool
from tests.data import documents, mixed_frame, table, taught
from tests.strategies.all import ROWWISE, name

X, y = table(20_000, 3)


def assert_same_run(lazy, pool, labels, strategy=None, **options):
    remote, local = (taught(p, labels, strategy, **options) for p in (lazy, pool))
    for learner in remote, local:
        learner.skip([50, len(labels) - 1])
        learner.run(labels.__getitem__, budget=20, batch_size=10)
    assert_array_equal(remote.labeled_rows, local.labeled_rows)
    assert_array_equal(remote.scores(), local.scores())
    return remote, local


@pytest.mark.parametrize("strategy", ROWWISE, ids=name)
@settings(max_examples=4)
@given(cuts=st.lists(st.sampled_from([0, 1, 30, 255, 256, 7777, 19_999]), max_size=5))
def test_any_partitioning_gives_the_in_memory_batch(strategy, cuts):
    chunks = tuple(np.diff([0, *sorted(cuts), len(X)]).tolist())
    assert_same_run(da.from_array(X, (chunks, 4)), X, y, strategy)


@pytest.mark.parametrize("estimator", [GaussianNB(), RandomForestClassifier(3)])
def test_other_estimators(estimator):
    lazy = da.from_array(X, 7000)
    remote, local = assert_same_run(
        lazy, X, y, fastal.BootstrapLV(3), estimator=estimator
    )
    assert_array_equal(remote.predict_proba(lazy), local.predict_proba(X))


def test_parquet_on_disk(tmp_path):
    frame, labels = mixed_frame(3000)
    dd.from_pandas(frame, npartitions=5).to_parquet(tmp_path)
    remote, _ = assert_same_run(dd.read_parquet(tmp_path), frame, labels)
    remote.save(tmp_path / "run")
    assert_array_equal(
        fastal.ActiveLearner.load(tmp_path / "run", frame).query(5), remote.query(5)
    )


def test_categories_that_differ_between_partitions():
    frame = pd.DataFrame({"code": np.sort(X[:900, 0].astype(int)), "x": X[:900, 1]})
    labels = frame["code"].to_numpy() % 2
    kinds = {"code": "category"}
    lazy = dd.from_pandas(frame, npartitions=9).astype(kinds)
    start = np.where(np.arange(900) % 9, np.nan, labels)
    assert_same_run(lazy, frame.astype(kinds), labels, y=start)


def test_sparse_blocks_and_documents():
    assert_same_run(da.from_array(X, (7000, -1)).map_blocks(sp.csr_array), X, y)
    texts, labels = documents()
    estimator = make_pipeline(TfidfVectorizer(), MultinomialNB())
    lazy = dd.from_pandas(pd.Series(texts), npartitions=3)
    assert_same_run(lazy, texts, labels, fastal.BootstrapLV(2), estimator=estimator)


def counted_parts(reads, lengths):
    def read(index):
        reads[index] += 1
        return X[5000 * index : 5000 * (index + 1)]

    parts = [dask.delayed(read)(index) for index in range(4)]
    blocks = [da.from_delayed(part, (lengths, 6), float) for part in parts]
    return da.concatenate(blocks)


@pytest.mark.parametrize(("lengths", "counting"), [(5000, 0), (np.nan, 1)])
def test_lengths_and_labelled_rows_are_fetched_once(lengths, counting):
    reads = Counter()
    learner = taught(counted_parts(reads, lengths), y)
    learner.query(3)
    learner.teach([19_000], [1])
    learner.query(3)
    # Two scans of each, and a fetch from the first and the last, and a look at the top.
    assert [reads[index] - counting for index in range(4)] == [4, 2, 2, 3]


def test_exploring_reads_nothing():
    reads = Counter()
    options = {"strategy": fastal.BootstrapLV(), "random_state": 0}
    rows = fastal.ActiveLearner(counted_parts(reads, 5000), **options).query(9)
    assert_array_equal(rows, fastal.ActiveLearner(X, **options).query(9))
    assert not reads


def test_a_partition_that_changes_length_is_an_error():
    with pytest.raises(RuntimeError, match="has 5000 rows, but had 5001"):
        taught(counted_parts(Counter(), 5001), y).query()


def test_progress_counts_partitions(capsys):
    taught(da.from_array(X, 5000), y).query(progress=True)
    assert "4/4" in capsys.readouterr().err


def test_a_dask_frame_is_predicted_as_a_frame():
    frame, labels = mixed_frame()
    learner, lazy = taught(frame, labels), dd.from_pandas(frame, npartitions=3)
    assert_array_equal(learner.predict(lazy), learner.model.predict(frame))
    assert_array_equal(learner.predict_proba(lazy), learner.model.predict_proba(frame))


def test_a_column_may_be_named_like_an_arrays_attribute():
    frame = pd.DataFrame(X[:600, :2], columns=["chunks", "rechunk"])
    assert_same_run(dd.from_pandas(frame, npartitions=3), frame, y[:600])


def test_samples_that_were_fetched_do_not_pile_up(monkeypatch):
    monkeypatch.setattr("fastal._data._dask._SPARE_ROWS", 100)
    strategy = fastal.DiverseBatch(fastal.UncertaintySampling(), oversample=50)
    remote, _ = assert_same_run(da.from_array(X, (7000, -1)), X, y, strategy)
    assert_array_equal(
        np.sort(remote._work.pool._fetched[0]), np.sort(remote.labeled_rows)
    )


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_partition_whose_order_changes_is_refused(as_frame):
    rng, frame = np.random.default_rng(0), pd.DataFrame(X)
    part = dask.delayed(lambda: rng.permutation(X))()
    lazy = da.from_delayed(part, X.shape, X.dtype)
    if as_frame:
        lazy = dd.from_delayed([dask.delayed(pd.DataFrame)(part)], meta=frame[:0])
    with pytest.raises(RuntimeError, match=r"Partition 0 of X has changed.*persist"):
        taught(lazy, y).query()
    kept = lazy.persist()
    assert_same_run(kept, kept.compute(), y)


@pytest.mark.parametrize("ordered", [False, True])
def test_partitions_with_other_levels_or_none(ordered):
    words = [[None] * 4, list("abab"), list("bcbc")]
    parts = [
        pd.DataFrame({"word": pd.Categorical(part, ordered=ordered)}) for part in words
    ]
    tasks = list(map(dask.delayed, parts))
    lazy = dd.from_delayed(tasks, meta=parts[1], verify_meta=False)
    taken = as_pool(lazy).take(np.array([9, 0, 4]))["word"]
    assert taken.dtype == "category"
    assert taken.astype(object).fillna("gap").tolist() == ["c", "gap", "a"]


def test_a_model_fitted_on_dasks_strings_reads_the_original_objects():
    frame = pd.DataFrame({"flag": np.array([True, False, None] * 40)})
    labels = frame["flag"].to_numpy() == True  # noqa: E712
    lazy = dd.from_pandas(frame, npartitions=3)
    learner = fastal.ActiveLearner(lazy, y=labels)
    assert_array_equal(learner.predict_proba(frame), learner.predict_proba(lazy))
