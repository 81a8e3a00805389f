"""Rows as users hold them give the tree of a clean array, or a clear error."""

import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import fastal
from fastal import PETClassifier, reference
from tests.arrays import LAYOUTS, SPARSE
from tests.data import mixed_frame, table
from tests.trees.pets import assert_same_trees, each_model

# Six rows of each class, and one that lacks the value.
CODES, LABELS = [0] * 6 + [1] * 6 + [None], [0] * 6 + [1] * 7
WORDS = [None if code is None else "ab"[code] for code in CODES]
FLAGS = [None if code is None else bool(code) for code in CODES]
DECIMALS = [None if code is None else Decimal(code) for code in CODES]
BYTES = [word and word.encode() for word in WORDS]


def pandas(values, dtype=None):
    return pd.DataFrame({"x": pd.Series(values, dtype=dtype), "other": "same"})


def polars(values, dtype=None):
    return pl.DataFrame({"x": pl.Series(values, dtype=dtype), "other": "same"})


def arrow(values, dtype=None):
    return pa.table({"x": pa.array(values, dtype), "other": ["same"] * len(values)})


DICTIONARY = pa.dictionary(pa.int8(), pa.string())
CATEGORICAL_COLUMNS = [
    *((pandas, WORDS, t) for t in [None, object, "string[python]", "string[pyarrow]"]),
    *((pandas, WORDS, pd.ArrowDtype(t)) for t in [pa.large_string(), DICTIONARY]),
    (pandas, WORDS, pd.CategoricalDtype(["unused", "b", "a"])),
    (pandas, WORDS, pd.SparseDtype(object)),
    (pandas, CODES, "category"),
    (pandas, BYTES, None),
    *((polars, WORDS, t) for t in [None, pl.Categorical, pl.Enum(["c", "b", "a"])]),
    (polars, WORDS, pl.Object),
    (polars, BYTES, None),
    *((arrow, WORDS, t) for t in [None, DICTIONARY]),
]
NUMERIC_COLUMNS = [
    *((pandas, CODES, t) for t in ["f2", ">f8", "Int8", "Float32", "uint8[pyarrow]"]),
    *((pandas, CODES, t) for t in [object, pd.SparseDtype(float)]),
    *((pandas, FLAGS, t) for t in [object, "boolean", "bool[pyarrow]"]),
    (pandas, [*CODES[:-1], pd.NA], object),
    (pandas, DECIMALS, None),
    *((polars, CODES, t) for t in [pl.UInt8, pl.Int128, pl.Float32]),
    *((frame, v, None) for frame in [polars, arrow] for v in [FLAGS, DECIMALS]),
    (arrow, CODES, None),
]


@pytest.mark.parametrize("chosen", ["from_dtype", ["x", "other"]], ids=str)
@pytest.mark.parametrize("column", CATEGORICAL_COLUMNS + NUMERIC_COLUMNS)
def test_column_types(column, chosen):
    frame, values, dtype = column
    X = frame(values, dtype)
    tree = PETClassifier(categorical_features=chosen).fit(X, LABELS)
    # The last row goes half to each leaf.
    left, right = 1.5 / 8.5, 7.5 / 8.5
    expected = [left] * 6 + [right] * 6 + [(left + right) / 2]
    assert_allclose(tree.predict_proba(X)[:, 1], expected)
    categorical = chosen != "from_dtype" or any(
        column is c for c in CATEGORICAL_COLUMNS
    )
    assert (0 in tree._forest.prepare.levels) == categorical


@pytest.mark.parametrize(
    "X",
    [
        pandas(pd.to_datetime(CODES, unit="D")),
        pandas(pd.to_timedelta(CODES, unit="s")),
        polars(CODES, pl.Date),
        pandas(["0"] * 6 + ["1"] * 6 + ["NA"]),
    ],
)
def test_times_and_numerals_are_numbers(X):
    tree = PETClassifier().fit(X, LABELS)
    assert tree.predict(X[:12]).tolist() == LABELS[:12]
    assert 0 not in tree._forest.prepare.levels


@pytest.mark.parametrize(
    "X",
    [
        pandas([[0], [1, 2]]),
        pandas([{"a": 0}] * 2, pd.ArrowDtype(pa.struct([("a", pa.int8())]))),
        polars([[0], [1, 2]]),
        polars([{"a": 0}] * 2),
    ],
)
def test_nested_cells_are_left_out(X):
    assert PETClassifier().fit(X, [0, 1])._forest.prepare.schema.kinds["x"] == "ignore"


def test_column_that_cannot_be_used_is_named():
    with pytest.raises(TypeError, match="Column 'x' of X cannot be used"):
        PETClassifier().fit(pandas([0, {"a": 0}]), [0, 1])
    with pytest.raises(TypeError, match=r"Column 'x' .* holds text"):
        PETClassifier(categorical_features=["other"]).fit(pandas(WORDS), LABELS)


def test_lazy_frame():
    with pytest.raises(TypeError, match="collect it first"):
        PETClassifier().fit(polars(CODES).lazy(), LABELS)


FRAMES = [
    pd.DataFrame.copy,
    pd.DataFrame.convert_dtypes,
    pl.from_pandas,
    lambda X: pl.from_pandas(X).cast({"text": pl.Enum(["up", "unused", "down"])}),
    pa.Table.from_pandas,
    lambda X: X.set_axis([5] * len(X)),
]
TABLES = [
    lambda X: X.to_numpy(),
    lambda X: X.to_numpy().tolist(),
    lambda X: np.ma.array(np.where(X.isna(), 0, X), mask=X.isna().to_numpy()),
]


@pytest.mark.parametrize("n_rows", [300, 5000])
@pytest.mark.parametrize("containers", [FRAMES, TABLES], ids=["named", "unnamed"])
def test_fit_and_predict_in_any_two_containers(containers, n_rows):
    X, y = mixed_frame(n_rows)
    expected = PETClassifier(20).fit(X, y)
    proba = expected.predict_proba(X)
    assert_allclose(proba, reference.PETClassifier(20).fit(X, y).predict_proba(X))
    tables = [container(X) for container in containers]
    for rows in tables:
        tree = PETClassifier(20).fit(rows, y)
        assert_same_trees(tree._forest, expected._forest)
        for other in tables:
            assert_array_equal(tree.predict_proba(other), proba)


@pytest.mark.parametrize("container", FRAMES)
def test_long_frame_is_read_in_chunks(container):
    X, y = mixed_frame(300)
    tree = PETClassifier(n_jobs=2).fit(X, y)
    long = container(X.iloc[np.arange(120_000) % 300].reset_index(drop=True))
    assert_array_equal(
        tree.predict_proba(long), np.tile(tree.predict_proba(X), (400, 1))
    )
    assert tree.predict_proba(container(X)[:0]).shape == (0, 2)


@pytest.mark.parametrize("frame", [pandas, polars, arrow])
def test_unseen_level_predicts_as_the_parent(frame):
    tree = PETClassifier().fit(frame(["b"] * 2 + ["d"] * 6), [0] * 2 + [1] * 6)
    proba = tree.predict_proba(frame(["a", "b", "c", "d", "e", None]))
    assert_allclose(proba[:, 1], [0.7, 1 / 4, 0.7, 7 / 8, 0.7, 1 / 16 + 21 / 32])


def test_levels_match_by_value_not_by_code():
    tree = PETClassifier().fit(pandas([3] * 6 + [8] * 7, "category"), LABELS)
    for dtype in int, float, "Int8", pd.CategoricalDtype([8, 1, 3]):
        assert tree.predict(pandas([8, 3], dtype)).tolist() == [1, 0]


@pytest.mark.parametrize("names", [list("abcdef"), range(6), ["a", *range(5)]], ids=str)
@pytest.mark.parametrize("dtype", [float, "category"])
def test_reordered_columns_are_refused_on_every_path(names, dtype):
    X, y = table(100)
    X = pd.DataFrame(X.round(), columns=names).astype(dtype)
    tree = PETClassifier().fit(X, y)
    for model in (
        tree,
        fastal.compile_trees(tree),
        fastal.ActiveLearner(X, fastal.BootstrapLV(), y=y),
    ):
        assert_array_equal(model.predict_proba(X), tree.predict_proba(X))
        with pytest.raises((TypeError, ValueError), match=r"same order|string names"):
            model.predict_proba(X.iloc[:, ::-1])


def test_repeated_column_names():
    X, y = mixed_frame(200)
    renamed = X.set_axis(list("aabbc"), axis=1)
    assert_array_equal(
        PETClassifier().fit(renamed, y).predict_proba(renamed),
        PETClassifier().fit(X, y).predict_proba(X),
    )


@each_model
@pytest.mark.parametrize("categorical", [None, [1, 4]], ids=str)
@pytest.mark.parametrize("container", SPARSE)
def test_sparse_equals_dense(model, container, categorical):
    X, y = table(300)
    X = np.where(abs(X) > [0, 0, 1, 3, 1, 99], X.round(), 0)
    X[::17, 2:5] = np.nan
    model = clone(model).set_params(categorical_features=categorical)
    expected, sparse = clone(model).fit(X, y), container(X)
    before = sparse.data.copy()
    assert_same_trees(model.fit(sparse, y)._forest, expected._forest)
    assert_array_equal(model.predict_proba(sparse), expected.predict_proba(X))
    assert_array_equal(sparse.data, before)


@each_model
@pytest.mark.parametrize("n_rows", [6, 600])
def test_wide_sparse_matrix_is_never_made_dense(model, n_rows):
    y = np.arange(n_rows) % 2
    entries = y[1:] + 1.0, (np.arange(1, n_rows), y[1:] * 999_999)
    X = sp.csr_array(entries, shape=(n_rows, 1_000_000))
    tracemalloc.start()
    try:
        proba = clone(model).fit(X, y).predict_proba(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 24e6  # six dense rows of float32
    narrow = X[:, [0, 999_999]].toarray()
    assert_array_equal(proba, clone(model).fit(narrow, y).predict_proba(narrow))


@pytest.mark.parametrize("container", [sp.csr_array, sp.csc_array])
@pytest.mark.parametrize("part", ["indices", "indptr"])
@pytest.mark.parametrize("value", [-(10**9), 10**9])
def test_damaged_sparse_matrix(container, part, value):
    X = container(np.eye(4))
    getattr(X, part)[2] = value
    with pytest.raises(ValueError, match="damaged sparse matrix"):
        PETClassifier().fit(X, [0, 1, 0, 1])


@st.composite
def hard_arrays(draw):
    dtype = np.dtype(draw(st.sampled_from(["?", "i1", "u8", "i8", "f2", "f4", "f8"])))
    elements = hnp.from_dtype(dtype)
    if dtype.kind == "f":
        width = min(32, 8 * dtype.itemsize)
        elements = st.floats(width=width, allow_nan=False, allow_infinity=False)
        elements |= st.just(np.nan)
    shape = draw(st.integers(1, 40)), draw(st.integers(1, 3))
    y = np.random.default_rng(draw(st.integers(0, 99))).integers(3, size=shape[0])
    return draw(hnp.arrays(dtype, shape, elements=elements)), y


@given(problem=hard_arrays(), categorical=st.sampled_from([None, None, [0]]))
def test_hard_arrays_equal_twin(problem, categorical):
    X, y = problem
    expected = reference.PETClassifier(1, categorical).fit(X, y, 5).predict_proba(X)
    for layout in LAYOUTS:
        tree = PETClassifier(1, categorical).fit(layout(X), y, 5)
        assert_allclose(tree.predict_proba(layout(X)), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("low", "high"),
    [
        (1e9, 1e9 + 64),
        (1e9, 1e9 + 1),
        (1.0, 1 + 2**-52),
        (1 + 2**-52, 1 + 2**-51),
        (-3.4e38, 3.4e38),
        (3.3e38, 3.4e38),
        (0, 1e-45),
        (-1e-45, -0.0),
    ],
)
def test_neighbouring_and_extreme_values_are_told_apart(low, high):
    X = np.repeat([[low], [high]], [6, 7], axis=0)
    assert PETClassifier().fit(X, LABELS).predict(X).tolist() == LABELS


@pytest.mark.parametrize(("low", "high"), [(-0.0, 0.0), (np.nan,) * 2])
def test_equal_values_make_one_leaf(low, high):
    X = np.repeat([[low], [high]], [6, 7], axis=0)
    assert_allclose(PETClassifier().fit(X, LABELS).predict_proba(X)[:, 1], 8 / 15)


@each_model
@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e39])
@pytest.mark.parametrize(
    "container", [np.asarray, sp.csr_array, lambda X: pandas(X[:, 0])]
)
def test_infinity_is_refused(model, container, value):
    X = np.arange(13.0)[:, None]
    model = clone(model).fit(container(X), LABELS)
    X[3] = value
    with pytest.raises(ValueError, match="infinity or a value too large"):
        model.predict(container(X))
    with pytest.raises(ValueError, match="infinity or a value too large"):
        model.fit(container(X), LABELS)


@each_model
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array, pd.DataFrame])
def test_no_rows_and_one_row(model, container):
    model = clone(model).fit(container(np.ones((1, 2))), ["only"])
    assert model.predict_proba(container(np.zeros((2, 2)))).tolist() == [[1], [1]]
    assert model.predict(container(np.zeros((0, 2)))).shape == (0,)
    with pytest.raises(ValueError, match="0 sample"):
        model.fit(container(np.zeros((0, 2))), [])
    with pytest.raises(ValueError, match="2 rows, but there are 1 labels"):
        model.fit(container(np.eye(2)), [0])


@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        (["1", "2"], [1, 2]),
        (["1", "2"], [1.0, 2.0]),
        ([1, 2], ["1", "2"]),
        (["False", "True"], [False, True]),
        ([0.1, 0.2], np.float32([0.1, 0.2])),
        (np.float32([0.1, 0.2]), [0.1, 0.2]),
    ],
)
def test_a_level_is_known_in_another_type(fitted, given):
    tree = PETClassifier(categorical_features=[0])
    tree.fit(np.repeat(fitted, 6)[:, None], LABELS[:12])
    assert_allclose(tree.predict_proba(np.array(given)[:, None])[:, 1], [1 / 8, 7 / 8])


@pytest.mark.parametrize("chosen", [["code"], [1], [False, True, False]])
def test_categorical_features_count_a_vector_as_one_column(chosen):
    rng = np.random.default_rng(0)
    codes, numbers = rng.integers(9, size=90), rng.random((90, 4))
    frame = pd.DataFrame({"v": list(numbers[:, :3]), "code": codes, "x": numbers[:, 3]})
    wide, y = np.insert(numbers, 3, codes, axis=1), codes % 2
    expected = PETClassifier(categorical_features=[3]).fit(wide, y).predict_proba(wide)
    tree = PETClassifier(categorical_features=chosen)
    learner = fastal.ActiveLearner(frame, fastal.BootstrapLV(), estimator=tree, y=y)
    assert_array_equal(learner.predict_proba(), expected)
    assert_array_equal(tree.fit(frame, y).predict_proba(frame), expected)
