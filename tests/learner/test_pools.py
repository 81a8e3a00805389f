import _thread
import signal
import threading
import tracemalloc
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fastal
from fastal import _parallel
from fastal._data import as_pool
from tests.arrays import LAYOUTS, SPARSE
from tests.data import documents, mixed_frame, table, taught

X, y = table(3000)

FORMS = [
    *LAYOUTS,
    *SPARSE,
    *(lambda X, dtype=dtype: X.astype(dtype) for dtype in ("f2", "f4", "g", "O")),
    np.ndarray.tolist,
    np.ma.masked_invalid,
    pd.DataFrame,
    pl.DataFrame,
    lambda X: pd.DataFrame(X).convert_dtypes(),
    lambda X: pl.DataFrame(X).to_arrow(),
]


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "estimator", [None, DecisionTreeClassifier(min_samples_leaf=3)]
)
def test_any_container_gives_the_same_batch(form, estimator):
    learner, plain = (taught(pool, y, estimator=estimator) for pool in (form(X), X))
    assert_array_equal(learner.query(10), plain.query(10))
    assert_array_equal(learner.scores(), plain.scores())
    assert_array_equal(learner.predict_proba(form(X)), plain.predict_proba(X))


def test_masked_cells_are_missing():
    masked = np.ma.masked_greater(X, 2)
    assert_array_equal(
        taught(masked, y).scores(), taught(masked.filled(np.nan), y).scores()
    )


def test_mixed_frames_agree():
    frame, y = mixed_frame()
    expected = taught(frame, y, n=200).scores()
    assert np.nanmax(expected) > 0
    for other in pl.from_pandas(frame), pa.Table.from_pandas(frame), frame[::-1][::-1]:
        assert_array_equal(taught(other, y, n=200).scores(), expected)


def test_a_pipeline_gets_its_columns_by_name():
    frame, y = mixed_frame()
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["text"]))
    estimator = make_pipeline(encode, LogisticRegression())
    scores = taught(frame, y, estimator=estimator).scores()
    assert len(np.unique(scores[40:].round(12))) == 3


@pytest.mark.parametrize("form", [tuple, np.array, pd.Series, pl.Series])
def test_documents_in_any_container(form):
    texts, y = documents()
    estimator = make_pipeline(TfidfVectorizer(), LogisticRegression())
    assert_array_equal(
        taught(form(texts), y, estimator=estimator).query(5),
        taught(texts, y, estimator=estimator).query(5),
    )


@pytest.mark.parametrize(
    "strategy", [fastal.BootstrapLV(), fastal.UncertaintySampling()]
)
def test_an_estimator_that_works_in_place_changes_nothing(strategy):
    pool = X.copy()
    in_place, copying = (
        taught(pool, y, strategy, estimator=make_pipeline(scaler, LogisticRegression()))
        for scaler in (StandardScaler(copy=False), StandardScaler())
    )
    assert_array_equal(in_place.query(5), copying.query(5))
    assert_array_equal(in_place.scores(), copying.scores())
    assert_array_equal(pool, X)


def test_a_sparse_pool_keeps_its_own_index_order():
    pool = sp.csr_array(([1.0, 2, 3, 4], [1, 0, 0, 0], [0, 2, 4, 4]), shape=(3, 2))
    taught(pool, [0, 1], n=2).scores()
    assert pool.indices.tolist() == [1, 0, 0, 0]


def endless(n_rows):
    """A pool of distinct-looking rows over little memory: each overlaps the last."""
    stream = np.zeros(n_rows + 3, np.uint8)
    stream[:9999] = np.random.default_rng(0).integers(0, 99, 9999)
    return np.lib.stride_tricks.as_strided(stream, (n_rows, 4), (1, 1))


def test_positions_past_two_to_the_31():
    learner = taught(endless(5 * 2**30), y, n=200)
    rows = []
    assert peak_bytes(lambda: rows.extend(learner.query(100))) < 8e6
    assert max(rows) > 2**32
    learner.teach(rows, np.arange(100) % 2)
    assert not set(learner.query(100)) & set(rows)


@pytest.mark.parametrize(
    "strategy", [fastal.BootstrapLV(), fastal.UncertaintySampling()]
)
def test_a_memory_map_is_not_loaded(tmp_path, strategy):
    shape = 4_000_000, 6
    pool = np.lib.format.open_memmap(tmp_path / "pool.npy", "w+", np.float32, shape)
    pool[: len(X)] = X
    learner = taught(np.load(tmp_path / "pool.npy", mmap_mode="r"), y, strategy)
    assert peak_bytes(lambda: learner.query(100)) < pool.nbytes / 8


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_scan_and_leaves_the_learner_usable(n_jobs, request):
    # Many seconds of scanning, were the interrupt ignored.
    pool = np.broadcast_to(X[0], (4 * 10**9, 6))
    learner = taught(pool, y, fastal.UncertaintySampling(), n_jobs=n_jobs)
    learner.predict(X[:1])
    # A process started in the background inherits an ignored SIGINT.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        learner.query(5)
    assert not [t for t in threading.enumerate() if t.name.startswith("fastal")]
    learner.teach([50], [1])
    assert len(learner.labels) == 41
    assert learner.predict_proba(X[:1]).shape == (1, 2)


def test_the_earliest_error_wins_on_any_number_of_threads():
    def fail(item):
        if item >= 5:
            raise ValueError(item)

    with pytest.raises(ValueError, match=r"^5$"):
        _parallel.map_threads(fail, range(99), 4)


def chunked_frame():
    frame = mixed_frame(120)[0].astype({"text": pd.StringDtype("pyarrow")})
    frame["object"] = frame["category"].astype(object)
    frame["arrow"] = frame["nullable"].astype("int64[pyarrow]")
    frame["when"] = pd.date_range("2020", periods=120, tz="UTC")
    frame.index = np.arange(120) % 7
    frame = pd.concat([frame.iloc[a:b] for a, b in pairwise([0, 1, 1, 70, 75, 120])])
    frame["other chunks"] = pd.concat(
        [frame["text"].iloc[9:], frame["text"].iloc[:9]]
    ).array
    return frame.rename(columns={"flag": "number"})


@given(st.lists(st.integers(0, 119), max_size=60), st.booleans())
def test_columns_in_arrow_chunks_give_the_rows_of_iloc(rows, ordered):
    rows = np.array(sorted(set(rows)) if ordered else rows, np.int64)
    frame = chunked_frame()
    pd.testing.assert_frame_equal(as_pool(frame).take(rows), frame.iloc[rows])
    text = frame["text"]
    pd.testing.assert_series_equal(as_pool(text).take(rows), text.iloc[rows])


def test_columns_in_arrow_chunks_are_not_joined():
    chunk = pd.Series(["a" * 1_000] * 1_000, dtype=pd.StringDtype("pyarrow"))
    pool = as_pool(pd.concat([chunk] * 100, ignore_index=True))
    allocated = pa.default_memory_pool().total_bytes_allocated
    before = allocated()
    assert pool.take(np.array([7, 99_999])).str.len().tolist() == [1_000] * 2
    assert allocated() - before < 1e6


@pytest.mark.parametrize("text", [False, True])
def test_a_chunked_index_is_not_joined(text):
    names = pa.chunked_array([[f"{c}{i}" for i in range(50_000)] for c in "ab"])
    index = pd.Index(pd.arrays.ArrowExtensionArray(names), name="id")
    frame = pd.DataFrame({"x": np.arange(100_000)}, index)
    if text:
        frame["name"] = index.array
    pool, rows = as_pool(frame), np.array([99_999, 3, 3, 50_000])
    before = pa.default_memory_pool().total_bytes_allocated()
    taken = pool.take(rows)
    assert pa.default_memory_pool().total_bytes_allocated() - before < 50_000
    pd.testing.assert_frame_equal(taken, frame.iloc[rows])


def test_one_long_text_does_not_widen_a_list_of_rows():
    rows = [[i, 0.5, "short"] for i in range(2000)] + [[0, 0.5, "long" * 500]]
    tracemalloc.start()
    pool = as_pool(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6
    assert pool.take(np.array([7])).tolist() == [[7, 0.5, "short"]]


@pytest.mark.parametrize("library", [pd, pl])
def test_the_tree_reads_dates(library):
    days = np.arange(9).astype("datetime64[D]").astype("datetime64[ms]")
    frame = library.DataFrame({"x": np.arange(9), "day": days})
    learner = fastal.ActiveLearner(frame, fastal.BootstrapLV(), columns={"x": "ignore"})
    learner.teach(range(9), late := np.arange(9) > 4)
    assert learner.predict(frame).tolist() == late.tolist()
