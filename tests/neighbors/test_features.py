import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from fastal import NeighborCache, furthest_first
from fastal._kernels import AVAILABLE_ISAS, neighbors
from fastal._neighbors import check_features
from tests.arrays import LAYOUTS, SPARSE

X = np.random.default_rng(0).integers(-9, 40, (120, 19)).clip(0).astype(float)
X[7] = 0
FRAMES = {
    "pandas": lambda X: pd.DataFrame(X, index=np.arange(len(X))[::-1] // 2),
    "pandas nullable": lambda X: pd.DataFrame(X).convert_dtypes(),
    "pandas arrow": lambda X: pd.DataFrame(X).convert_dtypes(dtype_backend="pyarrow"),
    "pandas objects": lambda X: pd.DataFrame(X).astype(object),
    "pandas sparse": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0.0)),
    "polars": lambda X: pl.DataFrame(X, nan_to_null=True),
    "lists": np.ndarray.tolist,
    "objects": lambda X: X.astype(object),
    "masked": np.ma.masked_invalid,
}
metrics = pytest.mark.parametrize("metric", ["cosine", "euclidean"])


def answers(X, metric):
    cache = NeighborCache(X, metric=metric)
    for rows in np.split(np.arange(60), [55, 59]):
        cache.add(rows, rows % 2)
    return np.append(cache.confidence(15), furthest_first(X, 20, metric=metric))


@metrics
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", [*LAYOUTS, lambda X: X[::-1].copy()[::-1]])
def test_any_layout(layout, dtype, metric):
    clean = X.astype(dtype)
    assert_array_equal(answers(layout(clean), metric), answers(clean, metric))


@metrics
@pytest.mark.parametrize("dtype", ["u1", "i8", ">i2", "?", "f2", "g"])
def test_any_dtype(dtype, metric):
    values = X.astype(dtype)
    clean = values.astype("f4" if dtype == "f2" else "f8")
    assert_array_equal(answers(values, metric), answers(clean, metric))


@metrics
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(1, 3), (5, 1), (37, 21), (4133, 4)])
def test_a_pool_stored_by_columns_gives_the_same_bits(isa, shape, dtype, metric):
    pool = np.random.default_rng(0).normal(size=shape).astype(dtype)
    backwards = np.asfortranarray(pool[:, ::-1])[:, ::-1]
    keys = []
    for form in (pool, np.asfortranarray(pool), backwards):
        features = check_features(form, metric)
        keys.append(features.best_keys(None, features.panel(np.array([0])), 1))
    assert_array_equal(keys[1:], [keys[0]] * 2)


@metrics
@pytest.mark.parametrize("shape", [(3, 1), (61, 16), (130, 37), (110, 1100)])
def test_float16_is_read_in_place_and_gives_the_bits_of_float32(isa, shape, metric):
    halves = np.random.default_rng(0).normal(size=(shape[0], shape[1] + 3)).astype("f2")
    found = []
    for pool in halves[:, 3:], halves[:, 3:].astype("f4"):
        features, every = check_features(pool, metric), np.arange(shape[0])
        panels = [features.panel(every[:n]) for n in (1, 2, 70)]
        keys = [
            features.best_keys(rows, panel, 1)
            for panel in [*panels, features.mean_panel()]
            for rows in (None, every[::-2].copy())
        ]
        found.append(np.concatenate(keys))
    assert_array_equal(*found)


def test_every_float16_is_widened_exactly(isa):
    bits, out = np.arange(1 << 16, dtype=np.uint16), np.empty(1 << 16, np.float32)
    neighbors.widen(AVAILABLE_ISAS.index(isa), bits, out)
    assert_array_equal(out, bits.view(np.float16))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_product_and_a_sum_round_once(isa, dtype):
    # Squared distances from 0 of a*a + b*b, with b*b a hair from half of the last place
    # of a*a, where rounding twice goes wrong.
    rng, digits = np.random.default_rng(0), np.finfo(dtype).nmant + 1
    a = rng.uniform(1, 1.4, 400).astype(dtype)
    b = np.sqrt(rng.integers(50, size=400) * 2 + 1, dtype=dtype)
    b *= dtype(2 ** (-digits / 2))
    features = check_features(np.vstack([a, b]).T.copy(), "euclidean")
    origin = check_features(np.zeros((1, 2), dtype), "euclidean").panel(np.array([0]))
    expected = []
    for first, second in zip((a * a).tolist(), b.tolist(), strict=True):
        exact = Fraction(first) + Fraction(second) ** 2
        expected.append(-round(exact * 2 ** (digits - 1)) / 2 ** (digits - 1))
    assert (-(a * a + b * b) != expected).any()
    assert_array_equal(features.best_keys(None, origin, 1), expected)


@metrics
@pytest.mark.parametrize("form", [*SPARSE, sp.lil_array, *FRAMES.values()])
def test_any_container(form, metric):
    assert_array_equal(answers(form(X), metric), answers(X, metric))


@pytest.mark.parametrize("form", SPARSE[4:])
def test_sparse_input_is_left_as_it_was(form):
    pool, copy = form(X), form(X)
    for part in (pool.data, pool.indices, pool.indptr):
        part.flags.writeable = False
    answers(pool, "cosine")
    assert_array_equal(pool.indices, copy.indices, strict=True)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_float32_frames_stay_float32(frame):
    assert check_features(frame(X.astype("f4")), "cosine").dtype == np.float32


@pytest.mark.parametrize(
    ("dtype", "power"), [("f4", 120), ("f4", -135), ("f8", 900), ("f8", -900)]
)
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_cosines_of_extreme_rows(form, dtype, power):
    scaled = X.astype(dtype)
    scaled[::3] = np.ldexp(scaled[::3], power)
    assert_array_equal(
        answers(form(scaled), "cosine")[:-20], answers(X, "cosine")[:-20]
    )


@pytest.mark.parametrize("power", [100, -100])
def test_distances_past_the_range_of_float32(power):
    picks = furthest_first(np.ldexp(X, power).astype("f4"), 30)
    assert_array_equal(picks, furthest_first(X, 30))


@pytest.mark.parametrize(
    ("scale", "metric"),
    [(1e200, "euclidean"), (1e-200, "euclidean"), (1e-310, "cosine")],
)
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_lengths_past_float64_are_refused(form, scale, metric):
    with pytest.raises(ValueError, match="Rescale X"):
        check_features(form(X * scale), metric)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(
    "form",
    [
        np.float32,
        np.float16,
        np.asfortranarray,
        *SPARSE,
        pd.DataFrame,
        FRAMES["masked"],
    ],
)
@metrics
def test_nan_and_infinity_are_located(form, value, metric):
    bad = X.copy()
    bad[[41, 90], [17, 2]] = value
    with pytest.raises(ValueError, match="at row 41, column 17"):
        NeighborCache(form(bad), metric=metric)


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame({"a": [True, False], "age": [1, None]}),
        pd.DataFrame({"a": [True, False], "age": pd.array([1, None], "Int64")}),
    ],
)
def test_a_frame_names_its_column(frame):
    with pytest.raises(ValueError, match="NaN at row 1, column 'age'"):
        check_features(frame, "cosine")


@pytest.mark.parametrize(
    "pool",
    [
        ["some", "text"],
        np.array([["1", "2"]]),
        np.array([[1, "b"]], object),
        pd.Series(["some", "text"]),
        pd.DataFrame({"a": [1], "b": ["x"]}),
        pd.DataFrame({"a": pd.Categorical([1])}),
        pl.DataFrame({"a": [1], "b": ["x"]}),
    ],
)
def test_text_points_to_a_pipeline(pool):
    with pytest.raises(TypeError, match="Pipeline"):
        check_features(pool, "cosine")


@pytest.mark.parametrize("pool", [[1.0], np.ones((2, 0)), np.ones((2, 2, 2)), [[1j]]])
def test_other_shapes_and_types(pool):
    with pytest.raises((TypeError, ValueError), match="X must"):
        check_features(pool, "cosine")


@metrics
@pytest.mark.parametrize("n_columns", [10**6, 2**40])
def test_a_very_wide_sparse_pool(n_columns, metric):
    narrow = sp.csr_array(X)
    columns = narrow.indices.astype(np.int64) * (n_columns // 19)
    wide = sp.csr_array((narrow.data, columns, narrow.indptr), shape=(120, n_columns))
    assert_array_equal(answers(wide, metric), answers(X, metric))


@pytest.mark.parametrize(("dtype", "order"), [("f4", "C"), ("f4", "F"), ("i1", "C")])
def test_an_array_is_never_copied_whole(dtype, order, tmp_path):
    pool = np.memmap(tmp_path / "X", dtype, "w+", shape=(8000, 1000), order=order)
    pool[:] = np.random.default_rng(0).integers(9, size=pool.shape, dtype="i1")
    tracemalloc.start()
    cache = NeighborCache(pool, max_k=5, n_jobs=1)
    cache.add(range(9), np.arange(9) % 2)
    cache.add(9, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4e6


@metrics
@pytest.mark.parametrize("form", [np.float32, np.float64, sp.csr_array])
@pytest.mark.parametrize(("n_among", "n_features"), [(1, 1), (49, 17), (130, 700)])
def test_nearest_agrees_with_scipy(isa, form, metric, n_among, n_features):
    values = np.random.default_rng(0).normal(size=(150, n_features))
    features = check_features(form(values), metric)
    keys, indices = features.nearest(np.arange(150), np.arange(n_among), 7, 2)
    distances = cdist(values, values[:n_among], metric)
    np.fill_diagonal(distances, np.inf)
    expected = np.sort(distances, axis=1)[:, :7]
    found = features.distances(keys)
    assert_allclose(found[:, :n_among], expected, rtol=1e-5, atol=1e-6)
    assert_array_equal(indices < 0, np.isinf(found))
    named = np.take_along_axis(distances, indices, 1)
    assert_allclose(named[indices >= 0], found[indices >= 0], rtol=1e-5, atol=1e-6)
