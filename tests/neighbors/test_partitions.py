"""Whatever the partitions, Dask's local scheduler gives the answers of memory."""

from fractions import Fraction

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
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastal import ACMS, ActiveLearner, CoreSet, furthest_first
from fastal._neighbors import _cluster, _traversal
from fastal._neighbors._moments import Moments
from tests.neighbors.oracle import assert_same_answers, tied_pool

X = np.random.default_rng(0).normal(size=(600, 5))
Y = (X[:, 0] > 0) + (X[:, 1] > 1).astype(int)
CUTS = st.lists(st.sampled_from([0, 1, 2, 17, 40, 41, 89, 90]), max_size=5)
METRICS = st.sampled_from(["cosine", "euclidean"])
FORMS = st.sampled_from([np.float16, np.float32, np.float64, sp.csr_array])


def stacked(blocks, is_sized=True):
    parts = [
        da.from_delayed(
            dask.delayed(block),
            (block.shape[0] if is_sized else np.nan, block.shape[1]),
            meta=blocks[0][:0],
        )
        for block in blocks
    ]
    return da.concatenate(parts)


def both_ways(rng, form, metric, cuts, is_tied, is_sized=True):
    values = tied_pool(rng, 90, 3, metric) if is_tied else rng.normal(size=(90, 17))
    # A centred pool's mean is all rounding.
    values = values if is_tied else values - values.mean(axis=0)
    blocks = [form(block) for block in np.split(values, sorted(cuts))]
    return stacked(blocks, is_sized), form(values)


@settings(max_examples=settings().max_examples // 2)
@given(
    seed=st.integers(0, 2**32),
    cuts=CUTS,
    form=FORMS,
    metric=METRICS,
    is_tied=st.booleans(),
    is_sized=st.booleans(),
    density=st.sampled_from([None, 0, 0, 1]),
)
def test_any_partitions_and_history(
    seed, cuts, form, metric, is_tied, is_sized, density
):
    rng = np.random.default_rng(seed)
    pools = both_ways(rng, form, metric, cuts, is_tied, is_sized)
    options = {"metric": metric, "n_initial": 4, "max_k": 3, "density": density}
    strategy = CoreSet(metric) if density is None else ACMS(**options)
    remote, local = (ActiveLearner(p, strategy, random_state=seed) for p in pools)
    for size in 3, 20, 1, 4, 1:
        exclude, labels = rng.choice(90, 9), rng.integers(3, size=size + 1)
        rows = local.query(size, exclude=exclude)
        assert_array_equal(remote.query(size, exclude=exclude), rows)
        old, change = rng.choice([*local.labeled_rows, *rows]), rng.integers(5)
        for learner in remote, local:
            learner.teach(rows, labels[1:])
            if change == 0:
                learner.teach(old, labels[0] + 1)
            elif change == 1:
                learner.forget(old)
            elif change == 2:
                learner.skip(exclude[0])
    assert_same_answers(remote, local)


@given(
    seed=st.integers(0, 2**32),
    cuts=CUTS,
    form=FORMS,
    metric=METRICS,
    is_tied=st.booleans(),
    shortlist=st.sampled_from([8, 1024]),
    n_selected=st.sampled_from([0, 1, 55]),
)
def test_furthest_first(seed, cuts, form, metric, is_tied, shortlist, n_selected):
    rng = np.random.default_rng(seed)
    lazy, pool = both_ways(rng, form, metric, cuts, is_tied)
    options = {"metric": metric, "selected": rng.permutation(90)[:n_selected]}
    expected = furthest_first(pool, 35, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_traversal, "_SHORTLIST", shortlist)
        assert_array_equal(furthest_first(lazy, 35, **options), expected)


@given(st.lists(st.floats(-31.9, 31.9), max_size=20), st.integers(1, 600))
def test_moments_are_exact(isa, values, repeats):
    whole = [round(Fraction(value) * 2**57) for value in values] * repeats
    expected = len(whole), sum(whole), sum(number**2 for number in whole)
    assert Moments.of(np.array(values * repeats)) == expected


def test_a_frame_is_saved_loaded_grown_and_predicted(tmp_path):
    frame = pd.DataFrame(X, columns=list("abcde")).astype({"e": "float32"})
    lazy = dd.from_pandas(frame, npartitions=4)
    remote, local = (
        ActiveLearner(p, ACMS(), random_state=0)
        for p in (lazy[lazy.a < 1], frame[frame.a < 1])
    )
    labels = Y[X[:, 0] < 1]
    for learner in remote, local:
        learner.run(labels.take, budget=30, batch_size=10)
    remote.save(tmp_path / "run")
    remote = ActiveLearner.load(tmp_path / "run", lazy[lazy.a < 1])
    assert_same_answers(remote, local)
    assert_array_equal(remote.predict(), local.predict())
    remote.grow(dd.concat([lazy[lazy.a < 1], lazy[lazy.a >= 1]]))
    local.grow(pd.concat([frame[frame.a < 1], frame[frame.a >= 1]]))
    assert_same_answers(remote, local)


@pytest.mark.parametrize(
    ("metric", "odd"),
    [
        ("cosine", (X[:9] * 1e30).astype("f4")),
        ("cosine", X[:9]),
        ("euclidean", X[:9] * 1e-200),
    ],
)
def test_the_whole_pool_decides_the_precision(metric, odd):
    blocks = [odd, X[9:].astype("f4")]
    remote, local = (
        ActiveLearner(pool, ACMS(metric=metric), random_state=0)
        for pool in (stacked(blocks), np.vstack(blocks))
    )
    for learner in remote, local:
        learner.teach(range(40), Y[:40])
    assert_array_equal(remote.scores(), local.scores())


def test_a_wide_sparse_pool():
    narrow = sp.csr_array(X.clip(0))
    parts = narrow.data, narrow.indices * 20_000, narrow.indptr
    wide = sp.csr_array(parts, shape=(600, 100_000))
    picks = furthest_first(stacked([wide[:7], wide[7:]]), 20, metric="cosine")
    assert_array_equal(picks, furthest_first(narrow, 20, metric="cosine"))


@pytest.mark.parametrize(
    ("blocks", "error", "message"),
    [
        ([X, X[:3] * [1, np.nan, 1, 1, 1]], ValueError, "NaN at row 600, column 1"),
        ([X * 0, X[:1] * 1e-200], ValueError, "Row 600 of X has a length below"),
        ([X, sp.csr_array(X)], ValueError, "all be dense or all sparse"),
        ([X, X.astype(str)], TypeError, "Unless X is on Dask, a learner can"),
        ([X[:0]], ValueError, "only 0 rows are left"),
    ],
)
def test_bad_partitions_are_named(blocks, error, message):
    with pytest.raises(error, match=message):
        furthest_first(stacked(blocks), 2)


@pytest.mark.parametrize("strategy", [ACMS(), CoreSet()])
def test_files_whose_columns_are_in_another_order(strategy, tmp_path):
    names = list("abcde")
    frame = pd.DataFrame(X.round(3), columns=names)
    frame[:250].to_csv(tmp_path / "1.csv", index=False)
    frame[250:][list("abdce")].to_csv(tmp_path / "2.csv", index=False)
    lazy = dd.read_csv(tmp_path / "*.csv")
    with pytest.raises(ValueError, match="row 250 has 'd' where the first has 'c'"):
        ActiveLearner(lazy, strategy).query()
    mended = ActiveLearner(lazy.map_partitions(lambda part: part[names]), strategy)
    assert_array_equal(mended.query(9), ActiveLearner(frame, strategy).query(9))


def test_a_column_of_vectors(tmp_path):
    frame = pd.DataFrame({"v": list(X)})
    with pytest.raises(TypeError, match="turned X's vectors into text"):
        furthest_first(dd.from_pandas(frame, 2), 9)
    with dask.config.set({"dataframe.convert-string": False}):
        lazy = dd.from_pandas(frame, 2)
    assert_array_equal(furthest_first(lazy, 9), furthest_first(X, 9))
    frame.to_parquet(tmp_path / "1.parquet")
    typed = pd.read_parquet(tmp_path / "1.parquet", dtype_backend="pyarrow")
    batches = []
    for pool in X, dd.read_parquet(tmp_path)["v"], typed:
        learner = ActiveLearner(pool, ACMS(), random_state=0)
        learner.teach(range(30), np.arange(30) % 3)
        batches.append(learner.query(9).tolist())
    assert batches[0] == batches[1] == batches[2]
    pd.DataFrame({"v": list(X[:, :3])}).to_parquet(tmp_path / "2.parquet")
    with pytest.raises(ValueError, match="from row 600 has 3 numbers in each"):
        furthest_first(dd.read_parquet(tmp_path), 9)


@pytest.mark.parametrize(
    ("form", "row_bytes"),
    [(np.float32, 20 + 201), (np.float64, 40 + 333), (sp.csr_array, 68 + 333 + 84)],
)
def test_partitions_are_weighed_with_their_caches(form, row_bytes, monkeypatch):
    lazy = stacked([form(X[:300]), form(X[300:])])
    monkeypatch.setattr(_cluster, "machine_memory", lambda: 600 * row_bytes - 1)
    with pytest.raises(MemoryError, match="With no Dask Client"):
        ActiveLearner(lazy, ACMS()).query()
    monkeypatch.setattr(_cluster, "machine_memory", lambda: 600 * (row_bytes + 1))
    assert len(ActiveLearner(lazy, ACMS()).query()) == 1


def test_memory_is_refused_before_any_label(monkeypatch):
    lazy = da.from_array(X, (100, -1))
    with pytest.raises(MemoryError, match="needs 199,800 bytes"):
        ActiveLearner(lazy, ACMS(max_memory=199_799)).query()
    monkeypatch.setattr(_cluster, "machine_memory", lambda: X.nbytes)
    with pytest.raises(MemoryError, match="With no Dask Client"):
        ActiveLearner(lazy, CoreSet()).query()


@pytest.mark.parametrize("strategy", [ACMS(), CoreSet()])
def test_transformers_need_the_pool_in_one_place(strategy):
    steps = make_pipeline(StandardScaler(), LogisticRegression())
    for estimator in steps, GridSearchCV(steps, {}):
        with pytest.raises(TypeError, match="in one place"):
            ActiveLearner(da.from_array(X), strategy, estimator=estimator)
