import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastal import NeighborCache, reference
from fastal._kernels import AVAILABLE_ISAS, neighbors, use_isa
from fastal._neighbors import Layout, LocalParts, _layout, check_features
from fastal._neighbors._lists import NeighborLists
from tests.neighbors import oracle
from tests.neighbors.oracle import FORMS, tied_pool

METRICS = ["cosine", "euclidean"]
CASES = {
    "seed": st.integers(0, 2**32),
    "metric": st.sampled_from(METRICS),
    "form": st.sampled_from(list(FORMS)),
    "max_k": st.sampled_from([1, 2, 3, 5, 15, 20]),
    "n_classes": st.sampled_from([1, 2, 2, 3, 12]),
}


def assert_same(cache, twin, k, n_neighbors=5, rtol=1e-12):
    assert_array_equal(cache.predict(n_neighbors), twin.predict(n_neighbors))
    expected = twin.confidence(k, n_neighbors)
    assert_allclose(cache.confidence(k, n_neighbors), expected, rtol=rtol)


def test_the_equations_by_hand():
    # Row 0 is at distances 1, 3, 4, 7, 9 from the rest, so that its neighbours are
    #   rank         1    2    3    4    5
    #   similarity  1/2  1/4  1/5  1/8  1/10
    #   class        a    b    b    a    b
    X = [[0], [1], [3], [-4], [7], [9]]
    cache = NeighborCache(X, metric="euclidean")
    cache.add([1, 2, 3, 4, 5], list("abbab"))
    e = 1e-4

    # Three voters: a has 0.5, b has 0.25 + 0.2. All five: 0.625 against 0.55.
    assert cache.predict(3)[0] == cache.predict(5)[0] == "a"
    assert_allclose(
        cache.confidence(2)[0],
        [(2 + 3) / 2, (0.5 + 0.125 + e) / (0.25 + 0.2 + e), 0.5 / (e + 0.25)],
    )
    # The fourth unlike neighbour is missing: its rank is 5 + 1 and its similarity 0.
    assert_allclose(
        cache.confidence(4)[0],
        [(2 + 3 + 5 + 6) / 4, (0.625 + e) / (0.55 + e), 0.625 / (e + 0.45)],
    )
    # Row 1 leaves itself out, and has b at 2, b at 5, a at 6 and b at 8.
    assert cache.predict()[1] == "b"
    assert_allclose(
        cache.confidence(1)[1], [3, (1 / 3 + e) / (1 / 7 + e), (1 / 3) / (e + 0)]
    )


def test_cosines_by_hand():
    # Row 0 has the cosines 0.8, 0.6 and -1; the last counts as 0. Row 4 has only zeros.
    cache = NeighborCache([[2, 0], [4, 3], [3, 4], [-5, 0], [0, 0]])
    cache.add([3, 2, 1], [7, 7, 9])
    assert cache.predict()[[0, 4]].tolist() == [9, 7]
    assert_allclose(cache.confidence(2)[0], [2.5, 0.8001 / 0.6001, 0.8 / 0.6001])
    assert_allclose(cache.confidence(1)[4], [3, 1, 0])


@given(**CASES)
def test_the_twin_follows_the_description(seed, metric, form, max_k, n_classes):
    rng = np.random.default_rng(seed)
    X = tied_pool(rng, 30, 3, metric)
    rows = rng.permutation(30)[: rng.integers(2, 30)].tolist()
    labeled = dict(zip(rows, rng.integers(n_classes, size=len(rows)), strict=True))
    twin = reference.NeighborCache(FORMS[form](X), metric=metric)
    twin.add(rows, list(labeled.values()))
    lists = [oracle.neighbors_of(X, row, labeled, metric) for row in range(30)]
    assert twin.predict().tolist() == [oracle.vote(found, 5) for found in lists]
    expected = [oracle.measures(n, oracle.vote(n, 5), max_k, len(rows)) for n in lists]
    assert_allclose(twin.confidence(max_k), expected, rtol=1e-12)


@given(**CASES)
def test_any_additions_match_the_twin(isa, seed, metric, form, max_k, n_classes):
    rng = np.random.default_rng(seed)
    X = FORMS[form](tied_pool(rng, rng.integers(1, 200), rng.integers(1, 20), metric))
    cache = NeighborCache(X, max_k=max_k, metric=metric)
    twin = reference.NeighborCache(X, metric=metric)
    shares = rng.dirichlet(np.ones(n_classes))
    for step in range(8):
        rows = rng.integers(X.shape[0], size=rng.choice([1, 1, 1, 2, 6, 70]))
        # The last class to arrive sorts first.
        labels = rng.choice(n_classes, len(rows), p=shares) - (step > 5)
        cache.add(rows, labels)
        twin.add(rows, labels)
        assert_same(
            cache, twin, rng.integers(1, max_k + 1), rng.choice([1, 4, 5, 5, 5])
        )


def fresh_state(features, layout, rows, codes, voters):
    lists = NeighborLists(features, layout)
    lists.update(LocalParts(features).landmarks(rows, codes, None), voters, 1)
    return state_of(lists)


def state_of(lists):
    state = lists.state
    ranks, kinds = np.split(state.links, [lists.depth], axis=1)
    found = state.keys[:, 1, : kinds.shape[1]] > -np.inf
    return state.keys, ranks, kinds[found], state.floors, state.classes


@given(**CASES, tied=st.booleans())
def test_any_history_gives_the_bits_of_a_fresh_start(
    isa, seed, metric, form, max_k, n_classes, tied
):
    rng = np.random.default_rng(seed)
    X = tied_pool(rng, 300, 4, metric) if tied else rng.normal(size=(300, 5))
    # Mostly separate classes put unlike neighbours far below the like list.
    y = np.where(rng.random(300) < 0.9, X[:, 0] > 0, rng.integers(n_classes, size=300))
    features = check_features(FORMS[form](X), metric)
    y, layout = y.astype(np.int32), Layout(max_k, min(max_k, 5))
    lists, parts, labeled = NeighborLists(features, layout), LocalParts(features), None
    rows = rng.permutation(300)[: rng.integers(12, 150)]
    for _ in range(8):
        if rng.random() < 0.3:
            rows = np.delete(rows, rng.integers(len(rows)))
        if rng.random() < 0.3:
            y[rng.choice(rows)] = rng.integers(n_classes + 1)
        unlabeled = rng.permutation(np.setdiff1d(np.arange(300), rows))
        rows = np.append(rows, unlabeled[: rng.choice([0, 1, 1, 1, 3, 17])])
        voters = min(max_k, rng.choice([3, 5, 5, 5]))
        labeled = parts.landmarks(rows, y[rows], labeled)
        lists.update(labeled, voters, 1)
        expected = fresh_state(features, layout, rows, y[rows], voters)
        for ours, theirs in zip(state_of(lists), expected, strict=True):
            assert_array_equal(ours, theirs)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("form", FORMS)
def test_instruction_sets_and_threads_agree_to_the_bit(metric, form):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2500, 21)), rng.integers(3, size=2500)
    results = []
    for n_jobs, name in enumerate(AVAILABLE_ISAS * 2, 1):
        with use_isa(name):
            cache = NeighborCache(FORMS[form](X), metric=metric, n_jobs=n_jobs)
            for rows in np.split(np.arange(250), [249 - 9 * n_jobs, 249]):
                cache.add(rows, y[rows])
            results.append(cache.confidence(15))
    for result in results[1:]:
        assert_array_equal(result, results[0])
    twin = reference.NeighborCache(X, metric=metric)
    twin.add(np.arange(250), y[:250])
    close = np.isclose(results[0], twin.confidence(15), rtol=1e-4).all(axis=1)
    assert close.mean() > (0.995 if form == "float32" else 0.9999)


def test_links_grow_when_the_labels_outnumber_two_bytes(isa, monkeypatch):
    monkeypatch.setattr(_layout, "_SHORT_LINKS", 100)
    X = np.random.default_rng(0).normal(size=(400, 3))
    y = (X[:, 0] > 0) + (X[:, 1] > 1).astype(int)
    cache, twin = NeighborCache(X), reference.NeighborCache(X)
    for rows in np.split(np.arange(300), [99, 100, 101, 110]):
        for each in cache, twin:
            each.add(rows, y[rows])
        assert_same(cache, twin, 15, rtol=1e-9)
        assert cache._lists.state.links.itemsize == (2 if rows[-1] < 100 else 4)


@pytest.mark.parametrize("n_labeled", [65_535, 65_540])
def test_ranks_at_the_edge_of_two_bytes(n_labeled):
    # One pool row is enough. All labelled rows but the furthest are like it.
    X = np.arange(n_labeled + 1, dtype=np.float32)[:, None]
    whole = check_features(X, "euclidean")
    rows = np.arange(1, n_labeled + 1)
    codes = (rows == n_labeled).astype(np.int32)
    lists = NeighborLists(whole.take(np.array([0])), Layout(1, 1))
    lists.update(LocalParts(whole).landmarks(rows, codes, None), 1, 1)
    assert lists.measures(np.array([0]), np.ones((2, 3), np.int64))[0, 0] == n_labeled


def test_leave_one_out_drops_the_row_and_not_its_double():
    cache = NeighborCache([[1, 2], [1, 2], [5, -1]])
    cache.add([0, 1], ["a", "b"])
    assert cache.predict(1).tolist() == ["b", "a", "a"]


@pytest.mark.parametrize("form", ["float64", "sparse"])
def test_small_distances_between_large_values(form):
    X = FORMS[form](np.array([[1e9 + 3], [1e9], [1e9 + 2]]))
    cache = NeighborCache(X, metric="euclidean")
    cache.add([1, 2], [0, 1])
    assert_allclose(cache.confidence(1)[0, 1], (1 / 2 + 1e-4) / (1 / 4 + 1e-4))


@pytest.mark.parametrize("labels", [[True, False], ["b", "longer"], [2**62, -1]])
def test_labels_keep_their_type(labels):
    cache = NeighborCache([[1, 0], [0, 1], [2, 0], [0, 2]])
    cache.add(0, labels[0])
    assert cache.predict().tolist() == [labels[0]] * 4
    cache.add(1, labels[1])
    assert cache.predict()[2:].tolist() == labels
    assert cache.predict().dtype == np.array(labels).dtype


@pytest.mark.parametrize("kernel", ["insert", "fill", "recount"])
def test_an_interrupted_update_leaves_no_trace(kernel, monkeypatch):
    X = np.random.default_rng(0).normal(size=(400, 3))
    y = (X[:, 0] > 0).astype(int)
    cache, twin = NeighborCache(X), reference.NeighborCache(X)
    cache.add(range(100), y[:100])
    twin.add(range(100), y[:100])
    real = getattr(neighbors, kernel)

    def interrupted(*args):
        real(*args)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(neighbors, kernel, interrupted)
        with pytest.raises(KeyboardInterrupt):
            cache.add(range(100, 105), y[100:105])
    assert_same(cache, twin, 15, rtol=1e-9)


def test_pickles_hold_labels_and_not_lists():
    X = np.random.default_rng(0).normal(size=(500, 2))
    cache = NeighborCache(X, max_k=9, metric="euclidean")
    cache.add(range(30), np.arange(30) % 3)
    stored = pickle.dumps(cache)
    assert len(stored) < 2 * X.nbytes
    assert_same(pickle.loads(stored), cache, 9, rtol=0)


def test_a_cache_that_cannot_fit_is_refused_unread():
    X = np.broadcast_to(np.float32(1), (10**11, 8))
    with pytest.raises(MemoryError, match="needs 19,700,000,000,000 bytes"):
        NeighborCache(X, max_memory=10**9)
    with pytest.raises(MemoryError, match="needs 1,970 bytes"):
        NeighborCache(X[:10], max_memory=1969)
    NeighborCache(X[:10], max_memory=1970).add(0, 1)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda c: c.add([1, 2], [0]), ValueError, "2 rows but 1 labels"),
        (lambda c: c.add([1, 3], [0, 0]), ValueError, "position 3"),
        (lambda c: c.add([1], [None]), ValueError, "missing"),
        (lambda c: c.add([1], ["a"]), TypeError, "Use one type"),
        (lambda c: c.confidence(16), ValueError, "at most max_k=15"),
        (lambda c: c.confidence(0), ValueError, "k must be at least 1"),
        (lambda c: c.predict(0), ValueError, "n_neighbors must be at least 1"),
        (lambda c: NeighborCache([[1]]).predict(), ValueError, "No row is labelled"),
        (lambda c: NeighborCache([[1]], max_k=0), ValueError, "max_k"),
        (lambda c: NeighborCache([[1]], max_memory="1G"), TypeError, "max_memory"),
    ],
)
def test_bad_calls_change_nothing(call, error, message):
    cache = NeighborCache(np.eye(3))
    cache.add(0, 4)
    with pytest.raises(error, match=message):
        call(cache)
    assert cache.predict().tolist() == [4, 4, 4]


def test_a_set_of_rows_has_no_order_to_match_labels_by():
    with pytest.raises(TypeError, match="no order"):
        NeighborCache(np.eye(3)).add({2, 0}, ["c", "a"])
