import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import entr

from fastal._forest import Forest, uncertainty
from fastal._forest._forest import MEASURES, UNCERTAINTIES
from fastal._kernels import AVAILABLE_ISAS, use_isa
from fastal.reference import _forest as twin
from tests.arrays import LAYOUTS, SPARSE
from tests.trees.forests import probes, random_nodes

EXACT = ("proba", "least_confident", "margin", "local_variance")


def hold(forest, method):
    """Hold a forest to one method, whatever the number of rows."""
    sliced = method == "slice" and forest._packed.can_be_sliced()
    plan = forest._packed.plan() if sliced else None
    forest._planner.plan_for = lambda n_rows: plan
    return forest


def build(nodes, method, **options):
    return hold(Forest(**nodes, **options), method)


@pytest.fixture(params=["walk", "slice"])
def method(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def check(nodes, X, *, exact=True, measures=MEASURES, majority=0):
    """Every method and instruction set gives the same bits, and the twin agrees."""
    forests = build(nodes, "walk"), build(nodes, "slice")
    probas = twin.members(nodes, X.toarray() if sp.issparse(X) else X)
    for measure in measures:
        results = []
        for name in AVAILABLE_ISAS:
            with use_isa(name):
                results += [f.reduce(X, measure, majority=majority) for f in forests]
        assert len({result.tobytes() for result in results}) == 1, measure
        assert (results[0] >= 0).all()
        tolerance = 0 if exact and measure in EXACT else 1e-13
        expected = twin.reduce(probas, measure, majority)
        assert_allclose(results[0], expected, rtol=tolerance, atol=tolerance)


@given(st.data())
def test_agrees_with_twin(data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    rng = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    n_classes, shares = pick(2, 1, 3, 4, 5, 11), pick((0, 1), (0, 0.3, 0.55, 1))
    nodes = random_nodes(
        rng,
        n_trees=pick(3, 1, 2, 8, 17),
        n_splits=pick(40, 0, 1, 5, 150),
        n_features=pick(7, 1, 3, 4, 33),
        n_classes=n_classes,
        n_leaves=pick(None, 0, 3, 20, 50),
        shares=shares,
    )
    missing = pick(0, 0.001, 0.3)
    X = probes(rng, nodes, pick(777, 0, 1, 15, 33, 512, 1100), missing)
    X[rng.random(X.shape) < 0.2] = 0
    X = pick(np.asarray, np.asfortranarray, np.float64, sp.csr_array)(X)
    exact = len(shares) == 2 or not missing
    check(nodes, X, exact=exact, majority=pick(*range(n_classes)))


@pytest.mark.parametrize("n_classes", [2, 3, 4, 5, 11, 27])
@pytest.mark.parametrize("n_leaves", [0, 4, 16, 17, 33, 64, 70])
def test_every_way_of_adding_leaves(rng, n_classes, n_leaves):
    nodes = random_nodes(rng, 6, 200, 5, n_classes, n_leaves=n_leaves)
    check(nodes, probes(rng, nodes, 530), majority=1)


@pytest.mark.parametrize("n_leaves", [0, None])
@pytest.mark.parametrize("n_classes", [2, 3, 6])
def test_rows_that_go_both_ways(rng, n_classes, n_leaves):
    shares = [0, 0.123, 0.61, 1]
    nodes = random_nodes(rng, 7, 60, 6, n_classes, n_leaves=n_leaves, shares=shares)
    X = probes(rng, nodes, 1500, 0.4)
    X[:40], X[512:1024] = np.nan, rng.normal(size=(512, 6))
    check(nodes, X, exact=False)


@pytest.mark.parametrize("count", [*(2**bits for bits in range(12)), 3, 255, 70_000])
def test_any_number_of_thresholds_on_a_column(rng, count):
    n_trees = 1 + count // 3000
    nodes = random_nodes(rng, n_trees, count // n_trees, 1, 2, n_leaves=7)
    # Thresholds in search order leave no node unreachable.
    for root in np.arange(n_trees) * nodes["sizes"][0]:
        stack = [(root, -4.0, 4.0)]
        while stack:
            node, low, high = stack.pop()
            if (left := nodes["left"][node]) >= 0:
                cut = low + (high - low) * (0.3 + 0.4 * rng.random())
                nodes["threshold"][node] = cut
                stack += [(root + left, low, cut), (root + left + 1, cut, high)]
    check(nodes, probes(rng, nodes, 600), measures=["proba"])


@pytest.mark.parametrize("n_splits", [700, 8191, 9000])
def test_many_distinct_leaves(rng, n_splits):
    nodes = random_nodes(rng, 1, n_splits, 40, 2)
    check(nodes, probes(rng, nodes, 520), measures=["proba"])


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("shares", [(0, 1), (0, 0.4, 1)])
def test_forests_larger_than_the_cache(rng, n_classes, shares):
    nodes = random_nodes(rng, 6, 5600, 9, n_classes, n_leaves=9, shares=shares)
    X = probes(rng, nodes, 4200, 0.001)
    check(nodes, X, exact=False, measures=["proba", "local_variance"])


@pytest.mark.parametrize("n_trees", range(1, 11))
def test_any_number_of_trees(rng, n_trees):
    nodes = random_nodes(rng, n_trees, 70, 4, 2)
    check(nodes, probes(rng, nodes, 40), measures=["proba", "local_variance"])


@pytest.mark.parametrize("n_features", [5, 18, 70, 301])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_few_of_many_columns(rng, n_features, dtype):
    nodes = random_nodes(rng, 2, 4, n_features, 2)
    nodes["feature"][0] = n_features - 1
    X = probes(rng, nodes, 550, 0.01).astype(dtype)
    for rows in X, np.asfortranarray(X), np.c_[X, X + np.inf][:, :n_features]:
        check(nodes, rows, measures=["proba"])


def test_counts_above_one_byte(rng):
    nodes = random_nodes(rng, 700, 1, 3, 2, n_leaves=0)
    check(nodes, probes(rng, nodes, 100))


@pytest.mark.parametrize("side", ["left", "right"])
def test_thousands_of_levels(rng, side):
    depth = 3000
    spine = np.r_[0, np.arange(1, 2 * depth - 1, 2)]
    nodes = random_nodes(rng, 1, depth, 1, 2)
    other, sign, share = ("right", 1, 0.999) if side == "left" else ("left", -1, 0.001)
    nodes["left"][:] = -1
    nodes[side][spine] = np.arange(1, 2 * depth, 2)
    nodes[other][spine] = nodes[side][spine] + 1
    nodes["threshold"][spine] = sign * np.linspace(3, -3, depth)
    nodes["left_share"] = np.full(2 * depth + 1, share)
    check(nodes, probes(rng, nodes, 70, 0.2), exact=False, measures=["proba"])


def stumps(thresholds):
    k = len(thresholds)
    return {
        "sizes": [3] * k,
        "feature": np.zeros(3 * k, int),
        "threshold": np.repeat(thresholds, 3),
        "left": np.tile([1, -1, -1], k),
        "right": np.tile([2, -1, -1], k),
        "left_share": np.ones(3 * k),
        "values": np.tile([[0, 0], [1.0, 0], [0, 1.0]], (k, 1)),
        "n_features": 1,
    }


def test_extreme_thresholds_and_values():
    big, tiny = np.finfo(np.float32).max, np.finfo(np.float32).smallest_subnormal
    edges = np.array([0, 1e-300, tiny, 1e-38, 0.1, big, 1e300, np.inf], np.float64)
    X = np.array([0, tiny, 2 * tiny, 0.1, big, np.nan], np.float32)
    check(stumps(np.r_[edges, -edges]), np.r_[X, -X][:, None], measures=["proba"])


@pytest.mark.parametrize("measure", ["local_variance", "kl", "vote_entropy"])
@pytest.mark.parametrize("n_classes", [2, 7])
def test_members_that_agree_give_zero(rng, isa, method, measure, n_classes):
    one = random_nodes(rng, 1, 30, 4, n_classes, shares=[0.3])
    nodes = {key: np.concatenate([one[key]] * 7) for key in one if key != "n_features"}
    X = probes(rng, one, 600, 0.1)
    scores = build(nodes, method, n_features=4).reduce(X, measure)
    assert scores.tobytes() == bytes(8 * len(X))


def test_a_tied_vote_goes_to_the_first_class(method):
    nodes = stumps([0.0, 0.0])
    nodes["values"][[1, 2, 4]] = [0.5, 0.5], [0.5, 0.5], [0.9, 0.1]
    scores = build(nodes, method).reduce([[-1.0], [1.0]], "vote_entropy")
    assert_allclose(scores, [0, np.log(2)])


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16, np.int64, bool])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(rng, layout, dtype):
    nodes = random_nodes(rng, 2, 20, 6, 2)
    X = rng.normal(scale=2, size=(600, 6)).astype(dtype)
    check(nodes, layout(X), measures=["proba"])


@pytest.mark.parametrize("container", SPARSE)
def test_sparse_formats(rng, container):
    nodes = random_nodes(rng, 2, 20, 60, 2)
    X = rng.normal(size=(600, 60)) * (rng.random((600, 60)) < 0.3)
    X[[0, 7, 599]] = 0
    sparse = container(X)
    before = sparse.data.copy()
    check(nodes, sparse, measures=["proba"])
    assert_array_equal(sparse.data, before)


def peak(function):
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_sparse_rows_of_any_width(rng, method):
    nodes = random_nodes(rng, 2, 20, 9, 2)
    X = sp.csr_array(rng.normal(size=(600, 10)) * (rng.random((600, 10)) < 0.5))
    expected = twin.members(nodes, X.toarray()).mean(axis=0)
    indices = X.indices.astype(np.int64) * 10**9
    wide = sp.csr_array((X.data, indices, X.indptr), (600, 10**10))
    nodes |= {"feature": nodes["feature"] * 10**9, "n_features": 10**10}
    result, used = peak(lambda: build(nodes, method).reduce(wide, "proba"))
    assert_array_equal(result, expected)
    assert used < 1e6


@pytest.mark.parametrize("part", ["indices", "indptr"])
@pytest.mark.parametrize("value", [-1, 10**6])
def test_damaged_sparse_rows(rng, part, value):
    X = sp.csr_array(np.ones((5, 3)))
    getattr(X, part)[2] = value
    with pytest.raises(ValueError, match="damaged sparse"):
        Forest(**random_nodes(rng, 1, 4, 3, 2)).reduce(X, "proba")


@pytest.mark.parametrize(
    ("convert", "limit"),
    [(np.float64, 2e6), (np.asfortranarray, 2e6), (np.flip, 2e6), (np.int8, 12e6)],
)
def test_input_is_not_copied_whole(rng, convert, limit):
    forest = Forest(**random_nodes(rng, 2, 20, 100, 2))
    X = convert(np.ones((60_000, 100), np.float32))
    assert peak(lambda: forest.reduce(X, "margin"))[1] < limit


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("view", [np.s_[:], np.s_[::2], np.s_[:, :19], np.s_[:, ::3]])
def test_every_cell_is_checked(rng, isa, order, dtype, view):
    X = np.zeros((37, 21), dtype, order)[view]
    nodes = random_nodes(rng, 1, 1, X.shape[1], 2)
    lenient, strict = build(nodes, "walk"), build(nodes, "slice", allow_nan=False)
    too_large = -np.inf if dtype is np.float32 else 1e39
    for row, column in np.ndindex(X.shape):
        X[:] = 0
        X[row, column] = np.nan
        with pytest.raises(ValueError, match="contains NaN"):
            strict.reduce(X, "margin")
        X[:] = np.nan
        X[row, column] = too_large
        with pytest.raises(ValueError, match="contains infinity"):
            lenient.reduce(X, "margin")


def test_bad_arguments(rng):
    forest = Forest(**random_nodes(rng, 1, 4, 3, 2), allow_nan=False)
    X = np.zeros((2, 3))
    for bad, cause in [
        (X[:, :2], "has 2 features"),
        (X[0], "2D array"),
        (X.astype(complex), "Complex"),
        (np.full((2, 3), "a"), "could not convert"),
        (sp.csr_array(X + np.inf), "infinity"),
        (sp.csr_array(X + 1e39), "infinity"),
        (sp.csr_array(X + np.nan), "NaN"),
    ]:
        with pytest.raises(ValueError, match=cause):
            forest.reduce(bad, "proba")
    with pytest.raises(ValueError, match="measure must be"):
        forest.reduce(X, "variance")
    for majority in -1, 2:
        with pytest.raises(ValueError, match="majority"):
            forest.reduce(X, "local_variance", majority=majority)


def test_chunks_and_threads_change_nothing(rng):
    nodes = random_nodes(rng, 5, 80, 8, 3, shares=[0, 0.4, 1])
    X = probes(rng, nodes, 60_000, 0.01)
    forest = Forest(**nodes)
    chunks = np.split(X, [1, 8, 300, 5000, 5001, 30_000])
    with ThreadPoolExecutor(3) as threads:
        parts = list(threads.map(lambda chunk: forest.reduce(chunk, "kl"), chunks))
    for n_threads in 1, 3:
        whole = Forest(**nodes).reduce(X, "kl", n_threads=n_threads)
        assert_array_equal(whole, np.concatenate(parts))


def test_tables_are_built_only_when_they_pay(rng):
    forest = Forest(**random_nodes(rng, 10, 100, 8, 2))
    forest.reduce(np.zeros((150, 8)), "margin")
    assert forest._planner._plan is None
    for _ in range(30):
        forest.reduce(np.zeros((150, 8)), "margin")
    assert forest._planner._plan is not None


def test_prepare_gets_a_long_table_in_chunks(rng):
    nodes = random_nodes(rng, 2, 20, 100, 2)
    X = rng.normal(size=(30_000, 100)).astype(np.float32)
    lengths = []

    def prepare(frame):
        lengths.append(len(frame))
        return list(frame.to_numpy().T)

    frame = pd.DataFrame(X, index=np.arange(len(X))[::-1])
    result = Forest(**nodes, prepare=prepare).reduce(frame, "proba")
    assert_array_equal(result, Forest(**nodes).reduce(X, "proba"))
    assert sum(lengths) == len(X) > max(lengths)


def test_with_values_gives_clipped_kl(rng):
    def clip(p):
        p = p.clip(1e-7, 1)
        return p / p.sum(axis=-1, keepdims=True)

    nodes = random_nodes(rng, 5, 20, 4, 3, n_leaves=0)
    X = probes(rng, nodes, 200)
    forest, probas = Forest(**nodes), twin.members(nodes, X)
    clipped = forest.with_values(clip).reduce(X, "kl")
    assert_allclose(clipped, twin.reduce(clip(probas), "kl"), atol=1e-14)
    assert_array_equal(forest.reduce(X, "proba"), twin.reduce(probas, "proba"))
    assert forest.with_values(lambda p: p[:, :2]).reduce(X, "proba").shape == (200, 2)


@pytest.mark.parametrize("measure", UNCERTAINTIES)
@pytest.mark.parametrize("n_classes", [1, 2, 3, 9])
@pytest.mark.parametrize("n_leaves", [0, None])
def test_uncertainty_has_the_fused_bits(rng, isa, measure, n_classes, n_leaves):
    nodes = random_nodes(rng, 7, 20, 4, n_classes, n_leaves=n_leaves)
    X, forest = probes(rng, nodes, 333), build(nodes, "slice")
    proba = np.asfortranarray(forest.reduce(X, "proba"))
    assert uncertainty(proba, measure).tobytes() == forest.reduce(X, measure).tobytes()
    assert uncertainty(proba[:0], measure).shape == (0,)


def test_entropy_is_accurate_over_the_whole_range(rng, isa):
    p = np.r_[rng.random(5000), np.logspace(-300, 0, 5000), 1 - np.logspace(-16, -1), 0]
    assert_allclose(uncertainty(p[:, None], "entropy"), entr(p), rtol=1e-15, atol=0)
    assert 0 <= uncertainty([[5e-324, 1, -0.0]], "entropy")[0] < 1e-320
