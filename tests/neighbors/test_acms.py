import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays, from_dtype
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from fastal import ACMS, ActiveLearner, CoreSet, furthest_first
from fastal._kernels import AVAILABLE_ISAS, neighbors, use_isa
from fastal._neighbors import MEASURES, NeighborVote
from tests.arrays import LAYOUTS
from tests.neighbors import oracle
from tests.neighbors.oracle import FORMS, tied_pool

X, BLOBS = make_blobs(600, 6, centers=6, cluster_std=5, random_state=0)
Y = BLOBS % 3


def taught(X, strategy, rows, labels, **options):
    learner = ActiveLearner(X, strategy, random_state=0, **options)
    learner.teach(rows, labels)
    return learner


def test_thresholds_by_hand():
    # With one voter and k = 1, leave-one-out gives
    #   x  label  predicted  rank of the nearest unlike row
    #   0    a       a        3   (1, 3, then 7)
    #   1    a       a        3   (0, 3, then 7)
    #   3    a       a        3   (1, 0, then 7)
    #   7    b       a        4   (3, 1, 0, then 15), wrongly
    #  15    b       b        2   (7, then 3)
    # So a's threshold is the wrong 4, and b's is just under the right 2.
    pool = np.array([0, 1, 3, 7, 15, -1, 14, 6.0])[:, None]
    strategy = ACMS(1, 1, "euclidean", "avg_nun_index", n_initial=0, spread=False)
    learner = taught(pool, strategy, range(5), list("aaabb"))
    why = learner.explain([5, 6, 7])
    assert why.predicted.tolist() == ["a", "b", "b"]
    assert why.values[:, 0].tolist() == [4, 3, 2]
    assert why.thresholds[:, 0].tolist() == [4, *[np.nextafter(2, 0)] * 2]
    assert why.confident.tolist() == [False, True, True]
    logs = np.log(np.array([4, 3, 2]) + 1e-4)
    assert_allclose(why.rank, (logs - logs.mean()) / logs.std())
    # The row that is not confident comes first, though its measure is the highest.
    assert learner.query(3).tolist() == [5, 7, 6]


@given(
    seed=st.integers(0, 2**32),
    metric=st.sampled_from(["cosine", "euclidean"]),
    form=st.sampled_from(list(FORMS)),
    n_neighbors=st.sampled_from([1, 5, 7]),
    max_k=st.sampled_from([1, 4, 15]),
    used=st.sets(st.integers(0, 2), min_size=1).map(sorted),
)
def test_rounds_follow_the_description(seed, metric, form, n_neighbors, max_k, used):
    rng = np.random.default_rng(seed)
    pool = tied_pool(rng, 45, 3, metric)
    y = np.where(rng.random(45) < 0.8, pool[:, 0] > 0, rng.integers(0, 3, 45))
    y[:2] = 0, 1
    names = [MEASURES[m] for m in used]
    strategy = ACMS(n_neighbors, max_k, metric, names, n_initial=2, spread=False)
    start = rng.integers(2, 30)
    learner = taught(FORMS[form](pool), strategy, range(start), y[:start])
    for _ in range(3):
        labeled = {row: y[row] for row in learner.labeled_rows.tolist()}
        predicted, values, thresholds, ks, confident, rank = oracle.acms(
            pool, labeled, metric, n_neighbors, max_k, used
        )
        why = learner.explain()
        assert_array_equal(why.predicted, predicted)
        assert_array_equal(why.ks, ks)
        assert_array_equal(why.confident, confident)
        assert_allclose(why.values, values, rtol=1e-12)
        assert_allclose(why.thresholds, thresholds, rtol=1e-12)
        assert_allclose(why.rank, rank, atol=1e-8)

        batch = learner.query(45)
        blank = ~pool.any(axis=1) & (metric == "cosine")
        order = np.where(blank, 1e4, 1e3 * confident + rank)[batch]
        assert len(batch) == 45 - len(labeled)
        assert (np.diff(order) > -1e-8).all()
        assert (np.diff(learner.scores()[batch]) <= 0).all()
        learner.teach(batch[:1], y[batch[:1]])


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("form", FORMS)
def test_history_threads_and_instruction_sets_change_no_bit(metric, form):
    pool, strategy = FORMS[form](X), ACMS(metric=metric, density=0.5)
    learner = ActiveLearner(pool, strategy, random_state=0, n_jobs=1)
    for step in range(60):
        rows = learner.query(7 if step % 9 == 0 else 1)
        learner.teach(rows, Y[rows])
        if step % 7 == 6:
            learner.teach(learner.labeled_rows[step], 9 - step)
        if step % 11 == 10:
            learner.forget(learner.labeled_rows[3])
        if step % 4 == 0:
            scores = learner.scores()
            with use_isa(AVAILABLE_ISAS[step % len(AVAILABLE_ISAS)]):
                fresh = taught(pool, strategy, learner.labeled_rows, learner.labels)
                assert_array_equal(fresh.scores(), scores)
                assert_array_equal(fresh.query(5), learner.query(5))


def test_the_start_is_furthest_first_until_enough_rows_and_classes():
    expected = furthest_first(X, 14, metric="cosine")
    learner = ActiveLearner(X, ACMS())
    assert_array_equal(learner.query(14), expected)
    for i in range(13):
        assert learner.query()[0] == np.nanargmax(learner.scores()) == expected[i]
        learner.teach(expected[i], "one class")
    assert not learner.explain().confident.any()
    learner.teach(expected[13], "another")
    assert learner.query()[0] != furthest_first(X, 15, metric="cosine")[-1]


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_core_set_follows_the_labels_and_passes_over_blocked_rows(metric):
    learner = ActiveLearner(X, CoreSet(metric))
    for step in range(6):
        rows = learner.labeled_rows
        expected = furthest_first(X, 4, selected=rows, metric=metric)
        assert_array_equal(learner.query(4), expected)
        assert np.nanargmax(learner.scores()) == expected[0]
        learner.teach(expected[:3], Y[expected[:3]])
        if step % 2:
            learner.forget(rows[0])
    rows = learner.labeled_rows
    allowed = np.union1d(rows, np.arange(0, 600, 2))
    expected = furthest_first(
        X[allowed], 30, selected=allowed.searchsorted(rows), metric=metric
    )
    assert_array_equal(learner.query(30, exclude=range(1, 600, 2)), allowed[expected])


def test_core_set_scores_are_distances():
    learner = taught(np.array([[1e9 + 3], [1e9], [1e9 + 2]]), CoreSet(), [0], [1])
    assert_array_equal(learner.scores(), [np.nan, 3, 1])


@pytest.mark.parametrize("strategy", [ACMS(), ACMS(n_initial=2), CoreSet("cosine")])
def test_empty_rows_of_a_wide_pool_come_last(strategy):
    columns = [5, 999_999, 5, 999_999, 70]
    pool = sp.csr_array(([1.0] * 5, ([0, 1, 3, 4, 5], columns)), shape=(6, 10**6))
    learner = taught(pool, strategy, [0, 1], [0, 1])
    assert learner.query(9).tolist()[::3] == [5, 2]
    assert np.isfinite(learner.scores()[2:]).all()


def test_a_few_rows_among_many_that_are_excluded():
    learner, left = taught(X, ACMS(spread=False), range(40), Y[:40]), [77, 300, 599]
    batch = learner.query(9, exclude=np.setdiff1d(range(600), left))
    assert batch.tolist() == sorted(left, key=(-learner.scores()).__getitem__)


def test_equal_rows_are_chosen_fairly():
    pool, y = np.ones((8, 2)), [0, 1] + [None] * 6
    picks = {
        ActiveLearner(pool, ACMS(n_initial=2), y=y, random_state=seed).query()[0]
        for seed in range(60)
    }
    assert picks == set(range(2, 8))


def test_density_turns_from_outliers_to_crowds():
    rng = np.random.default_rng(0)
    sides = rng.normal(size=(40, 2)) + np.tile([[-6, 0], [6, 0]], (20, 1))
    pool = np.vstack([sides, [[0, 60]], rng.normal([-0.5, 0], 0.2, (30, 2))])
    labels, options = np.arange(20) % 2, {"metric": "euclidean", "spread": False}
    plain, dense = (
        taught(pool, ACMS(**options, density=weight), range(20), labels)
        for weight in (0, 1)
    )
    assert 40 in plain.query(25)  # the outlier
    assert (dense.query(25) > 40).all()
    assert_array_equal(dense.explain().confident, plain.explain().confident)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_density_is_taken_off_the_rank(metric):
    distances = cdist(X, X, metric) + np.diag(np.full(600, np.inf))
    nearest = np.sort(distances)[:, :10]
    density = (1 - nearest if metric == "cosine" else 1 / (1 + nearest)).mean(axis=1)
    plain, dense = (
        taught(X, ACMS(metric=metric, density=weight, spread=False), range(40), Y[:40])
        for weight in (0, 0.7)
    )
    why = dense.explain()
    expected = 0.7 * (density - density.mean()) / density.std()
    assert_allclose(plain.explain().rank - why.rank, expected, atol=1e-8)
    order = 40 + np.lexsort([why.rank[40:], why.confident[40:]])
    assert_array_equal(dense.query(560), order)


@given(
    data=st.data(),
    dtype=st.sampled_from(["f2", "f4", "f8", "i1", "u8", "?"]).map(np.dtype),
    shape=st.tuples(st.integers(1, 25), st.sampled_from([1, 2, 17])),
    layout=st.sampled_from(LAYOUTS),
    metric=st.sampled_from(["cosine", "euclidean"]),
    density=st.sampled_from([0, 1]),
)
def test_hard_arrays_give_a_full_batch_or_name_a_row(
    data, dtype, shape, layout, metric, density
):
    values = from_dtype(dtype, allow_nan=False, allow_infinity=False)
    pool = data.draw(arrays(dtype, shape, elements=values))
    rows = np.arange(data.draw(st.integers(0, len(pool) - 1)))
    strategy = ACMS(metric=metric, n_initial=3, density=density)
    clean, hard = (taught(A, strategy, rows, rows % 2) for A in (pool, layout(pool)))
    try:
        scores = clean.scores()
    except ValueError:
        assert dtype == "f8"
        with pytest.raises(ValueError, match=r"Row \d+ of X .* Rescale"):
            hard.query()
        return
    assert np.isfinite(scores[len(rows) :]).all()
    assert_array_equal(hard.scores(), scores)
    assert sorted(hard.query(25)) == list(range(len(rows), len(pool)))


@pytest.mark.parametrize("strategy", [ACMS(7, measures=MEASURES[1:]), CoreSet()])
def test_a_saved_run_goes_on_alike(strategy, tmp_path):
    labels = np.array(list("abc"))[Y]
    learner = ActiveLearner(X, strategy)
    learner.run(lambda rows: labels[rows], budget=40)
    learner.teach(learner.labeled_rows[3], "another")
    learner.forget(learner.labeled_rows[20])
    learner.skip(learner.query(2))
    learner.save(tmp_path / "run.json")
    resumed = ActiveLearner.load(tmp_path / "run.json", X)
    for each in (learner, resumed):
        each.run(lambda rows: labels[rows], budget=12, batch_size=3)
    assert_array_equal(resumed.labeled_rows, learner.labeled_rows)
    assert_array_equal(resumed.scores(), learner.scores())


@pytest.mark.parametrize("strategy", [ACMS(), CoreSet()])
def test_the_pool_is_transformed_once_and_the_classifier_never_fitted(strategy):
    sizes = []

    def note(rows):
        sizes.append(len(rows))
        return rows

    model = make_pipeline(FunctionTransformer(note), LogisticRegression(C=-1))
    learner = ActiveLearner(X, strategy, estimator=model)
    learner.run(lambda rows: Y[rows], budget=30, batch_size=3)
    learner.forget(learner.labeled_rows[0])
    learner.scores()
    assert sizes == [600]


def test_an_explanation_is_a_table():
    learner = taught(X, ACMS(), range(50), Y[:50])
    table = pd.DataFrame(learner.explain().to_dict())
    assert table.shape == (600, 14)
    assert set(table.decided_by) == set(MEASURES)
    assert_array_equal(table.predicted[50:], learner.predict(X[50:]))
    assert learner.explain([]).values.shape == (0, 3)
    with pytest.raises(NotFittedError, match="teach"):
        ActiveLearner(X, ACMS()).explain()


def test_a_pool_with_every_row_labelled_is_still_explained():
    why = taught(X[:20], ACMS(), range(20), Y[:20]).explain()
    assert_array_equal(why.rank, 0)


@pytest.mark.parametrize("kernel", ["insert", "refresh", "moments", "score"])
def test_an_interrupted_query_can_be_asked_again(kernel, monkeypatch):
    learner = taught(X, ACMS(), range(50), Y[:50])
    learner.query()
    learner.teach(50, Y[50])
    real = getattr(neighbors, kernel)

    def interrupted(*args):
        real(*args)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(neighbors, kernel, interrupted)
        with pytest.raises(KeyboardInterrupt):
            learner.query()
    assert_array_equal(learner.scores(), taught(X, ACMS(), range(51), Y[:51]).scores())


def test_documents_go_through_the_pipeline():
    texts = ["red car", "red bus", "green tea", "green leaf", "red tea", ""]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression())
    learner = taught(texts, ACMS(n_initial=2), [0, 2], ["go", "sip"], estimator=model)
    plain = taught(
        TfidfVectorizer().fit_transform(texts), ACMS(n_initial=2), [0, 2], [0, 1]
    )
    assert_array_equal(learner.scores(), plain.scores())
    assert learner.query(4).tolist()[::3] == [4, 5]
    assert isinstance(learner.model[-1], LogisticRegression)
    assert isinstance(plain.model, NeighborVote)


@pytest.mark.parametrize("strategy", [ACMS(), CoreSet()])
def test_a_mixed_frame_needs_a_pipeline(strategy):
    frame = pd.DataFrame({"size": X[:, 0], "kind": np.array(list("xyz"))[Y]})
    encoder = make_column_transformer(
        (StandardScaler(), ["size"]), (OneHotEncoder(), ["kind"])
    )
    model = make_pipeline(encoder, LogisticRegression())
    learner = taught(frame, strategy, range(20), Y[:20], estimator=model)
    plain = taught(encoder.fit_transform(frame), strategy, range(20), Y[:20])
    assert_array_equal(learner.query(9), plain.query(9))
    with pytest.raises(TypeError, match=r"'kind'.*Pipeline"):
        ActiveLearner(frame, strategy).query()


@pytest.mark.parametrize("strategy", [ACMS(), CoreSet()])
def test_nan_is_located(strategy):
    with pytest.raises(ValueError, match="NaN at row 1, column 0"):
        ActiveLearner(np.array([[1, 2], [np.nan, 3]]), strategy).query()


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_the_memory_budget_is_kept_before_any_label(estimator):
    with pytest.raises(MemoryError, match="needs 199,800 bytes"):
        ActiveLearner(X, ACMS(max_memory=199_799), estimator=estimator)
    with pytest.raises(MemoryError, match="needs 257,400 bytes"):
        ActiveLearner(sp.coo_array(X), ACMS(max_memory=199_800), estimator=estimator)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    with pytest.raises(MemoryError, match="needs 199,800 bytes"):
        ActiveLearner(X, ACMS(max_memory=1000), estimator=model).query()
    tight, free = (
        taught(X, ACMS(max_memory=m), range(40), Y[:40]) for m in (199_800, None)
    )
    assert_array_equal(tight.query(20), free.query(20))


@pytest.mark.parametrize("form", FORMS)
def test_the_size_that_is_asked_for_is_the_size_that_is_kept(form):
    pool = FORMS[form](np.random.default_rng(0).normal(size=(30_000, 4)))
    with pytest.raises(MemoryError) as refusal:
        ActiveLearner(pool, ACMS(density=1, max_memory=0))
    needed = int(str(refusal.value).split()[4].replace(",", ""))
    tracemalloc.start()
    try:
        learner = ActiveLearner(pool, ACMS(density=1, max_memory=needed))
        for size in (5, 5, 100, 1, 1):
            rows = learner.query(size)
            learner.teach(rows, rows % 2)
        kept = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert 0.95 * needed < kept < 1.05 * needed


def test_parameters_may_be_narrow_integers_and_sets():
    odd, plain = (
        taught(X, strategy, range(200), Y[:200])
        for strategy in (
            ACMS(np.int8(100), np.uint8(130), measures=set(MEASURES[:2])),
            ACMS(100, 130, measures=MEASURES[:2]),
        )
    )
    assert_array_equal(odd.scores(), plain.scores())
    assert_array_equal(odd.predict_proba(X), plain.predict_proba(X))


def test_more_neighbours_than_rows_take_no_more_memory():
    huge, enough = (taught(X[:30], ACMS(k, k), range(12), Y[:12]) for k in (10**12, 30))
    assert_array_equal(huge.scores(), enough.scores())


@pytest.mark.parametrize(
    "options",
    [
        {"n_neighbors": 0},
        {"max_k": 1.5},
        {"metric": "l1"},
        {"measures": ()},
        {"measures": None},
        {"measures": ["sim_ratio", "m4"]},
        {"n_initial": -1},
        {"density": -1},
        {"density": 1e308},
        {"max_memory": "1 GB"},
        {"spread": 1},
    ],
)
def test_bad_parameters_are_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        ActiveLearner(X, ACMS(**options))
