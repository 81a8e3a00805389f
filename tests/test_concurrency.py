import gc
import multiprocessing
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_info

import fastal
from fastal._cached import cached_property
from tests.data import table, taught

X, y = table(40_000)


def every_kernel(seed=0):
    """Run each kernel on enough rows that it starts threads."""
    strategies = fastal.BootstrapLV(), fastal.BootstrapLV(4, "top"), fastal.ACMS()
    strategies += (fastal.CoreSet(),)
    options = {"n": 600, "random_state": seed, "n_jobs": 2}
    batches = [taught(X, y, strategy, **options).query(5) for strategy in strategies]
    draws = fastal.weighted_sample(np.arange(3e6), 5, random_state=seed, n_jobs=2)
    return np.concatenate([*batches, draws]).tolist()


@pytest.mark.skipif(sys.platform != "linux", reason="only there is fork safe")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_after_fork():
    expected = every_kernel()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(every_kernel).get(120) == expected


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_inside_joblib_workers(backend):
    limits = [library["num_threads"] for library in threadpool_info()]
    found = Parallel(2, backend=backend)(map(delayed(every_kernel), range(3)))
    assert found == list(map(every_kernel, range(3)))
    assert limits == [library["num_threads"] for library in threadpool_info()]


@pytest.mark.parametrize("strategy", [fastal.BootstrapLV(), fastal.ACMS()], ids=repr)
def test_threads_that_share_a_learner_lose_no_label(strategy):
    learner = taught(X[:2_000], y, strategy)

    def work(first):
        for row in range(first, first + 15):
            learner.teach(row, y[row])
            assert row not in learner.query(3)

    with ThreadPoolExecutor(4) as executor:
        list(executor.map(work, [100, 200, 300, 400]))
    rows = learner.labeled_rows
    assert len(rows) == 100
    alone = taught(X[:2_000], y, strategy)
    alone.teach(rows[40:], y[rows[40:]])
    assert learner.query(5).tolist() == alone.query(5).tolist()


def test_threads_share_a_model():
    forest = RandomForestClassifier(5, random_state=0).fit(X[:500], y[:500])
    bagged = fastal.BaggedPETClassifier(random_state=0).fit(X[:500], y[:500])
    for model in fastal.compile_trees(forest), bagged:
        with ThreadPoolExecutor(4) as executor:
            blocks = executor.map(model.predict_proba, np.array_split(X, 16))
        assert np.array_equal(np.vstack(list(blocks)), model.predict_proba(X))


@pytest.mark.parametrize("strategy", [fastal.BootstrapLV(), fastal.ACMS()], ids=repr)
def test_a_thousand_rounds_leak_nothing(strategy):
    learner = taught(X[:1_000], y, strategy, n=100)

    def rounds(count):
        for _ in range(count):
            rows = learner.query(1)
            learner.teach(rows, y[rows])
            learner.query(1)
            learner.forget(rows)
        gc.collect()
        return np.array([sys.getallocatedblocks(), psutil.Process().memory_info().rss])

    growth = np.diff([rounds(50), *(rounds(125) for _ in range(4))], axis=0)
    assert growth[:, 0].sum() < 400
    # A leak shows in every stretch, while an allocator grows only now and then.
    resident = len(growth) * growth[:, 1].min()
    # A sanitizer holds on to freed memory, and looks for leaks in its own way.
    assert resident < 4e6 or "asan" in os.environ.get("LD_PRELOAD", "")


def test_teaching_and_saving_do_not_wait_for_a_fit(tmp_path):
    has_begun, may_end = threading.Event(), threading.Event()

    class Slow(GaussianNB):
        def fit(self, X, y):
            has_begun.set()
            assert may_end.wait(60)
            return super().fit(X, y)

    learner = taught(X[:500], y, fastal.UncertaintySampling(), estimator=Slow())
    with ThreadPoolExecutor(1) as executor:
        batch = executor.submit(learner.query, 5)
        assert has_begun.wait(60)
        learner.teach([100, 101], y[100:102])
        learner.skip(102)
        learner.save(tmp_path / "run.json")
        assert len(learner.labels) == 42
        assert not batch.done()
        may_end.set()
    before = taught(X[:500], y, fastal.UncertaintySampling(), estimator=GaussianNB())
    assert batch.result().tolist() == before.query(5).tolist()
    assert learner.model.class_count_.sum() == 42


def test_one_objects_slow_property_holds_up_no_other_object():
    both = threading.Barrier(2, timeout=30)

    class Slow:
        @cached_property
        def place(self):
            return both.wait()

    with ThreadPoolExecutor(2) as threads:
        assert sorted(threads.map(lambda one: one.place, [Slow(), Slow()])) == [0, 1]
