"""A real Dask cluster of processes, which these tests share."""

import gc
import os
import pickle
import time
from collections import Counter
from functools import partial

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_worker, wait
from numpy.testing import assert_array_equal
from sklearn.naive_bayes import GaussianNB

import fastal
from fastal._data import _dask
from fastal._data._parcel import Parcel
from fastal._neighbors import _cluster
from fastal._neighbors._lists import NeighborLists
from fastal._neighbors._parts import parts_of
from tests.data import table, taught
from tests.learner.test_dask import assert_same_run
from tests.neighbors.oracle import assert_same_answers

X, y = table(20_000, 3)
CHUNKS = (2500, 0, 1, 17_499), -1


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        yield client


def pair(strategy, lazy=None, n=40):
    lazy = da.from_array(X, CHUNKS) if lazy is None else lazy
    return [taught(pool, y, strategy, n) for pool in (lazy, X)]


def play(remote, local, *sizes):
    for size in sizes:
        rows = local.query(size, exclude=[7777])
        assert_array_equal(remote.query(size, exclude=[7777]), rows)
        for learner in remote, local:
            learner.teach(rows, y[rows])


@pytest.mark.parametrize("strategy", [fastal.ACMS(density=1), fastal.CoreSet()])
def test_a_run_with_corrections(client, strategy):
    remote, local = pair(strategy, n=0)
    play(remote, local, 10, 60, 1)
    for learner in remote, local:
        learner.teach(learner.labeled_rows[3], 7)
    play(remote, local, 1)
    for learner in remote, local:
        learner.forget(learner.labeled_rows[5])
    play(remote, local, 5)
    assert_same_answers(remote, local)


def echo(part, marks, rows, n_threads):
    assert rows.flags.aligned
    return rows


def test_rows_reach_the_workers_and_come_back_aligned(client):
    parts = parts_of(da.from_array(X, (10_000, -1)), "cosine", 1)
    for size in range(1, 20_000, 1001):
        rows = np.arange(size)
        replies = parts.map(echo, [], 1, rows)
        assert_array_equal(np.concatenate(replies), rows % 10_000)
        assert all(reply.flags.aligned for reply in replies)


def sent_to_odd_addresses(value):
    frames = []
    message = pickle.dumps(value, 5, buffer_callback=frames.append)
    frames = [memoryview(bytearray(b" " + frame.raw()))[1:] for frame in frames]
    return pickle.loads(message, buffers=frames)


def test_a_parcel_and_a_partition_arrive_aligned():
    assert not sent_to_odd_addresses(X).flags.aligned
    part = _cluster._Partition(X, 0, None, None)
    for own in (
        sent_to_odd_addresses(Parcel(X)).value,
        sent_to_odd_addresses(part).space,
    ):
        assert own.flags.aligned
        assert_array_equal(own, X)


def test_two_learners_share_no_cache(client):
    # With this setting, Dask runs tasks that look alike only once.
    with dask.config.set(delayed_pure=True):
        pairs = [pair(fastal.ACMS(measures=m)) for m in ("sim_ratio", "avg_nun_index")]
        for remote, local in 2 * pairs:
            play(remote, local, 3)


def test_a_round_sends_only_what_is_new(client, monkeypatch):
    remote, local = pair(fastal.ACMS(), da.from_array(X, (10_000, -1)), n=3000)
    play(remote, local, 1)
    sizes, real = Counter(), _dask.Kept.map

    def counted(self, name, job, shares, n_threads):
        replies = real(self, name, job, shares, n_threads)
        sizes[name] += len(pickle.dumps((job, shares, replies)))
        return replies

    monkeypatch.setattr(_dask.Kept, "map", counted)
    play(remote, local, 1)
    assert sizes.keys() == {"moments", "search"}
    assert sizes.total() < 6000  # under two bytes for each label


def test_tasks_may_run_twice_and_caches_may_go_at_any_step(client, monkeypatch):
    real, rng = _dask.Kept.map, np.random.default_rng(0)

    def unreliable(self, *arguments):
        real(self, *arguments)
        if rng.random() < 0.5:
            client.submit(drop_caches, rng.choice(self._held[1]), pure=False).result()
        return real(self, *arguments)

    monkeypatch.setattr(_dask.Kept, "map", unreliable)
    play(*pair(fastal.ACMS(), da.from_array(X, (10_000, -1)), n=0), 10, 5, 1)


def drop_caches(kept):
    kept[1].caches.clear()


def count_caches():
    gc.collect()
    n_lists = sum(type(thing) is NeighborLists for thing in gc.get_objects())
    return n_lists + len(_cluster._HELD)


def test_caches_are_released_with_the_learner(client):
    remote, local = pair(fastal.ACMS())
    play(remote, local, 1)
    assert sum(client.run(count_caches).values()) >= 4
    del remote
    gc.collect()
    deadline = time.monotonic() + 30
    while any(client.run(count_caches).values()):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_learner_outlives_its_client(cluster):
    remote, local = pair(fastal.ACMS())
    for _ in range(2):
        with Client(cluster):
            play(remote, local, 2)
        play(remote, local, 1)


def fail_once(marker, block):
    if marker.exists():
        marker.unlink(missing_ok=True)
        raise OSError("The disk is busy.")
    return block


def test_a_read_that_failed_is_tried_again(cluster, tmp_path):
    read = partial(fail_once, tmp_path / "busy")
    lazy = da.from_array(X, (10_000, -1)).map_blocks(read, meta=X[:0])
    remote, local = pair(fastal.CoreSet(), lazy)
    remote.query()
    (tmp_path / "busy").touch()
    with Client(cluster):
        with pytest.raises(OSError, match="busy"):
            remote.query()
        play(remote, local, 3)


def test_a_users_own_score_travels_and_its_errors_come_back(client):
    lazy = da.from_array(X, (2500, -1))
    own_score = fastal.ScoreSampling(lambda proba: proba[:, 1])
    assert_same_run(lazy, X, y, own_score, estimator=GaussianNB())
    with pytest.raises(ValueError, match="is NaN"):
        taught(lazy, y, fastal.ScoreSampling(lambda p: p[:, 0] * np.nan)).query()


def stop_one_worker(marker, block, block_id=None):
    get_worker()  # Fails anywhere but on the user's cluster.
    if block_id[0] == 5 and not marker.exists():
        marker.touch()
        os._exit(1)
    return block


# It comes last, since it leaves the cluster a worker short.
def test_a_worker_is_stopped_in_mid_query_and_another_joins(client, tmp_path):
    assert _dask._client() is client
    persisted = da.from_array(X, (5000, -1)).persist()
    wait(persisted)
    learners = [pair(s, persisted) for s in (fastal.ACMS(), fastal.CoreSet())]
    for remote, local in learners:
        play(remote, local, 5)

    marker = tmp_path / "stopped"
    read = partial(stop_one_worker, marker)
    lazy = da.from_array(X, (2500, -1)).map_blocks(read, meta=X[:0])
    assert_same_run(lazy, X, y)
    assert marker.exists()
    for remote, local in learners:
        play(remote, local, 1)
    # The survivor hands its partitions to the newcomer.
    client.wait_for_workers(2)
    held = client.has_what()
    assert client.retire_workers([max(held, key=lambda worker: len(held[worker]))])
    for remote, local in learners:
        play(remote, local, 5)
