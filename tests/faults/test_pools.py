"""Pools with a flaw that would otherwise show late, or never."""

import datetime as dt
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
import sklearn
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastal
from fastal import ActiveLearner, DiverseBatch, UncertaintySampling
from fastal.compat import modal

N = 3000
X = np.random.default_rng(0).normal(size=(N, 3))
y = (X[:, 0] + X[:, 1] * X[:, 2] > 0).astype(int)
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]


def batch(pool, strategy=None, estimator=None, size=5):
    learner = ActiveLearner(pool, strategy, estimator=estimator, random_state=0)
    learner.teach(range(60), y[:60])
    return learner.query(size)


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("form", ["id-{}", "the customer called about order {}"])
def test_a_tree_leaves_out_an_id_or_free_text(frame, form):
    pool = frame({"x": X[:, 0], "note": [form.format(i) for i in range(N)]})
    tree = fastal.BootstrapLV()
    assert_array_equal(batch(pool, tree), batch(X[:, :1], tree))
    batch(frame({"x": X[:, 0], "note": [form.format(i % 40) for i in range(N)]}))


@pytest.mark.parametrize("form", ["id-{}", "the customer called about order {}"])
def test_an_id_or_free_text_leaves_auto_unharmed(form):
    clean, aucs = pd.DataFrame(X, columns=["a", "b", "c"]), []
    for pool in clean, clean.assign(note=[form.format(i) for i in range(N)]):
        learner = ActiveLearner(pool, fastal.Auto(), random_state=0)
        learner.teach(range(300), y[:300])
        assert len(learner.query(5)) == 5
        aucs.append(roc_auc_score(y[300:], learner.predict_proba(pool)[300:, 1]))
    assert aucs[1] > aucs[0] - 0.02


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("values", [X[:, 1].round(2), np.arange(N) % 60])
def test_a_stray_word_among_numerals_is_a_gap(frame, values):
    cells, gaps = list(map(str, values)), np.c_[X[:, 0], values]
    cells[2345], gaps[2345, 1] = "?", np.nan
    pool, tree = frame({"x": X[:, 0], "age": cells}), fastal.BootstrapLV()
    assert_array_equal(batch(pool, tree), batch(gaps, tree))


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize(
    "cell",
    [
        dt.date(2020, 1, 2),
        dt.datetime(2020, 1, 2),
        dt.datetime(2020, 1, 2, tzinfo=dt.UTC),
        dt.time(3),
        dt.timedelta(3),
    ],
)
def test_a_column_of_times_is_read_or_refused_before_any_label(frame, cell):
    pool = frame({"x": X[:, 0], "when": [None] + [cell] * (N - 1)})
    assert len(batch(pool, fastal.BootstrapLV())) == 5
    try:
        learner = ActiveLearner(
            pool, UncertaintySampling(), estimator=LogisticRegression()
        )
        learner.query()
    except TypeError as error:
        assert "'when' holds dates or times" in str(error)  # noqa: PT017
    else:
        RandomForestClassifier(1).fit(pool, y)  # scikit-learn converts this one
    numbers = make_column_transformer(("passthrough", ["x"]))
    ActiveLearner(pool, estimator=make_pipeline(numbers, LogisticRegression())).query()


@pytest.mark.parametrize(
    ("estimator", "cell"),
    [
        (LogisticRegression(), np.inf),
        (LogisticRegression(), np.nan),
        (LogisticRegression(), "n/a"),
        (make_pipeline(StandardScaler(), LogisticRegression()), -np.inf),
        (make_pipeline(StandardScaler(), LogisticRegression()), np.nan),
        (RandomForestClassifier(3), np.inf),
        (RandomForestClassifier(3), "n/a"),
    ],
)
@pytest.mark.parametrize("row", [33, 2345], ids=["labelled", "not"])
def test_a_bad_cell_is_named(estimator, cell, row):
    pool = pd.DataFrame(X, columns=["a", "b", "c"])
    pool["b"] = X[:, 1].astype(object if isinstance(cell, str) else float)
    pool.loc[row, "b"] = cell
    learner = ActiveLearner(pool, UncertaintySampling(), estimator=estimator)
    learner.teach(range(60), y[:60])
    with pytest.raises((TypeError, ValueError), match=f"Row {row} .*'b'.*learner.skip"):
        learner.query(5)
    learner.forget(row)
    learner.skip(row)
    assert len(learner.query(5)) == 5


@pytest.mark.parametrize("hold", [np.array, sp.csr_array, da.from_array])
def test_a_bad_cell_is_named_in_any_container(hold):
    pool = X.copy()
    pool[2345, 2] = np.inf
    with pytest.raises(ValueError, match="Row 2345 of X has inf in column 2"):
        batch(hold(pool), UncertaintySampling(), LogisticRegression())


@pytest.mark.parametrize("hold", [list, pd.Series, pl.Series])
@pytest.mark.parametrize("strategy", [UncertaintySampling(), fastal.CoreSet()])
def test_a_missing_document_is_named(hold, strategy):
    texts = [f"word{i % 9} other{i % 4}" for i in range(200)]
    texts[150] = None
    estimator = make_pipeline(TfidfVectorizer(), LogisticRegression())
    with pytest.raises((AttributeError, ValueError), match="Row 150 of X is missing"):
        batch(hold(texts), strategy, estimator)


def test_a_masked_cell_is_missing_everywhere():
    masked = np.ma.array(X, mask=np.random.default_rng(1).random(X.shape) < 0.1)
    gaps = masked.filled(np.nan)
    assert_array_equal(batch(masked), batch(gaps))
    forest = fastal.compile_trees(RandomForestClassifier(3).fit(gaps, y))
    assert_array_equal(forest.predict_proba(masked), forest.predict_proba(gaps))
    for model in fastal.PETClassifier(), fastal.BaggedPETClassifier(3, 0):
        expected = model.fit(gaps, y).predict_proba(gaps)
        assert_array_equal(model.fit(masked, y).predict_proba(masked), expected)
    for entry in fastal.NeighborCache, lambda pool: fastal.furthest_first(pool, 3):
        with pytest.raises(ValueError, match="NaN") as expected:
            entry(gaps)
        with pytest.raises(ValueError, match="NaN") as found:
            entry(masked)
        assert str(found.value) == str(expected.value)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_arrow_text_that_came_from_polars(dtype, tmp_path):
    town = pl.Series(np.where(X[:, 1] > 0, "north", "south"), dtype=dtype)
    frame = pl.DataFrame({"x": X[:, 0], "town": town})
    learner = ActiveLearner(
        pa.table(frame), y=[*y[:60]] + [None] * (N - 60), random_state=0
    )
    assert_array_equal(learner.query(5), batch(frame))
    learner.save(tmp_path / "run.json")
    assert len(ActiveLearner.load(tmp_path / "run.json", frame).labels) == 60


def test_arrow_in_the_modal_adapter():
    table = pa.table(dict(zip("abc", X.T, strict=True)))
    learner = modal.ActiveLearner(
        LogisticRegression(), X_training=table[:20], y_training=y[:20]
    )
    learner.teach(table[20:30], y[20:30])
    expected = LogisticRegression().fit(table[:30], y[:30])
    assert_array_equal(learner.predict_proba(table), expected.predict_proba(table))


@pytest.mark.parametrize("hold", [list, tuple])
@pytest.mark.parametrize("other", [(50, 4, 4), (50, 7)])
def test_a_list_of_inputs_is_refused(hold, other):
    with pytest.raises(ValueError, match="2 inputs for the same 50 rows"):
        ActiveLearner(
            hold([np.zeros((50, 4, 4)), np.zeros(other)]), fastal.RandomSampling()
        )


@pytest.mark.parametrize("strategy", [fastal.ACMS(), fastal.BootstrapLV()])
def test_repeated_column_names(strategy):
    found = []
    for pool in X, pd.DataFrame(X, columns=["a", "a", "b"]):
        learner = ActiveLearner(pool, strategy, random_state=0)
        learner.teach(range(60), y[:60])
        found.append([*learner.query(5), *learner.predict(pool)])
    assert_array_equal(*found)


@pytest.mark.parametrize("strategy", [None, UncertaintySampling(), fastal.CoreSet()])
@pytest.mark.parametrize("library", ["h5py", "zarr"])
def test_an_array_on_disk_is_never_read_whole(library, strategy, tmp_path, monkeypatch):
    module, pool = pytest.importorskip(library), np.tile(X, (100, 4))
    if library == "h5py":
        stored = module.File(tmp_path / "pool.h5", "w").create_dataset("X", data=pool)
    else:
        stored = module.create_array({}, data=pool, chunks=(50_000, 12))
    sizes, read = [], type(stored).__getitem__

    def counted(self, *arguments, **options):
        sizes.append(len(block := read(self, *arguments, **options)))
        return block

    monkeypatch.setattr(type(stored), "__getitem__", counted)
    monkeypatch.setattr(type(stored), "__array__", None)
    assert_array_equal(batch(stored, strategy, size=2), batch(pool, strategy, size=2))
    assert max(sizes) < len(pool) / 2


def test_dask_follows_scikit_learns_settings():
    # The second step finds its columns by name, so it needs the first to give a frame.
    by_name = make_column_transformer(("passthrough", ["x0", "x2"]))
    estimator = make_pipeline(StandardScaler(), by_name, LogisticRegression())
    with sklearn.config_context(transform_output="pandas"):
        pools = X, da.from_array(X, (700, 3))
        assert_array_equal(*(batch(p, UncertaintySampling(), estimator) for p in pools))


def test_dask_on_the_users_executor():
    with ThreadPoolExecutor(2) as executor, dask.config.set(scheduler=executor):
        assert_array_equal(batch(da.from_array(X, (700, 3))), batch(X))


@pytest.mark.parametrize("hold", [np.array, sp.csr_array, pd.DataFrame])
@pytest.mark.parametrize("inner", [UncertaintySampling(), fastal.BootstrapLV()])
def test_a_diverse_batch_offers_no_copy_while_another_row_is_left(hold, inner):
    pool, labels = np.tile(X[:60], (5, 1)), np.tile(y[:60], 5)
    learner = ActiveLearner(hold(pool), DiverseBatch(inner, 2), random_state=0)
    for _ in range(6):
        learner.teach(rows := learner.query(10), labels[rows])
    assert sorted(learner.labeled_rows % 60) == list(range(60))
    assert len(set(learner.query(10))) == 10


def test_a_huge_diverse_batch_is_spread_in_groups():
    pool = np.random.default_rng(0).random((9000, 2))
    rows = batch(pool, DiverseBatch(fastal.RandomSampling(), 2), size=4100)
    assert len(set(rows) - set(range(60))) == 4100
