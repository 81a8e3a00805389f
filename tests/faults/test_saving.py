"""Whatever happens around a run, the labels that were paid for are kept."""

import json
import multiprocessing
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import fastal
from fastal import ActiveLearner

X = np.random.default_rng(0).random((1000, 4))
y = (X[:, 0] > 0.5).astype(int)
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.json"


def taught(pool=X, n=10):
    learner = ActiveLearner(pool, fastal.BootstrapLV(), random_state=0)
    learner.teach(range(n), y[:n])
    return learner


def n_saved(path, pool=X):
    return len(ActiveLearner.load(path, pool).labels)


def answer_together(path, seed, barrier, outcomes):
    def oracle(rows):
        barrier.wait(60)
        return y[rows]

    try:
        ActiveLearner(X, fastal.RandomSampling(), random_state=seed).run(
            oracle, budget=5, batch_size=5, save_to=path
        )
    except FileExistsError as error:
        outcomes.put(str(error))
    else:
        outcomes.put("saved")


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("attempt", range(3))
def test_two_processes_that_answer_at_once(path, attempt):
    context = multiprocessing.get_context("fork")
    shared = context.Barrier(2), context.Queue()
    for seed in 1, 2:
        context.Process(target=answer_together, args=(path, seed, *shared)).start()
    refused, saved = sorted(shared[1].get(timeout=60) for _ in range(2))
    assert "5 labels that this learner lacks" in refused
    assert (saved, n_saved(path)) == ("saved", 5)
    assert os.listdir(path.parent) == [path.name]


def add(frame):
    frame["predicted"] = 1


def replace(frame):
    frame["a"] = 0.0


def drop(frame):
    del frame["a"]


def insert(frame):
    frame.insert_column(0, pl.Series("predicted", y))


@pytest.mark.parametrize("change", [add, replace, drop, insert])
def test_a_frame_that_changes_between_runs(path, change):
    library = pl if change is insert else pd
    frame, original = (
        library.DataFrame(dict(zip("abcd", X.T, strict=True))) for _ in "12"
    )
    learner = ActiveLearner(frame, random_state=0)
    for _ in range(2):
        learner.run(y.__getitem__, budget=10, batch_size=5, save_to=path)
        if len(learner.labels) == 10:
            change(frame)
    assert n_saved(path, original) == 20


@posix
@pytest.mark.parametrize("harm", [Path.unlink, lambda file: os.truncate(file, 0)])
@pytest.mark.parametrize("kind", ["memmap", "parquet", "h5py"])
@pytest.mark.parametrize("verb", ["run", "teach"])
def test_saving_does_not_need_the_pool(path, harm, kind, verb):
    file = path.with_name("pool.npy")
    if kind == "memmap":
        np.save(file, X)
        pool = np.load(file, mmap_mode="r")
    elif kind == "parquet":
        pd.DataFrame(X, columns=list("abcd")).to_parquet(file)
        pool = pytest.importorskip("dask.dataframe").read_parquet(file)
    else:
        with (h5py := pytest.importorskip("h5py")).File(file, "w") as store:
            store["X"] = X
        pool = h5py.File(file)["X"]
    learner = taught(pool)

    def oracle(rows):
        harm(file)
        return y[rows]

    if verb == "run":
        learner.run(oracle, budget=5, batch_size=5, save_to=path)
    else:
        learner.teach(rows := learner.query(5), oracle(rows))
        learner.save(path)
    assert n_saved(path) == 15


@pytest.mark.filterwarnings("ignore:flock not supported")
@pytest.mark.parametrize("name", ["chmod", "chown", "fcntl.flock"])
def test_a_file_system_that_refuses(path, name, monkeypatch):
    def refuse(*_, **__):
        raise OSError(38 if "flock" in name else 1, "Operation not permitted")

    pytest.importorskip("fcntl")
    monkeypatch.setattr(name if "." in name else f"os.{name}", refuse)
    ActiveLearner(X).run(y.__getitem__, budget=20, batch_size=10, save_to=path)
    assert n_saved(path) == 20


@pytest.mark.parametrize("pair", [(101, 102), (1, 199), (150, 777)])
def test_any_labelled_row_out_of_place_is_refused(path, pair):
    taught(n=200).save(path)
    other = X.copy()
    other[[*pair]] = X[[*pair[::-1]]]
    with pytest.raises(ValueError, match=f"row {pair[0]} differs.*check_pool=False"):
        ActiveLearner.load(path, other)
    learner = ActiveLearner.load(path, other, check_pool=False)
    assert_array_equal(learner.labels, y[:200])
    learner.save(path)
    assert n_saved(path, other) == 200


@pytest.mark.parametrize(
    "make",
    [
        lambda i: Path(f"folder{i}") / "image.png",
        lambda i: f"folder{i}/image.png",
        lambda i: [1_700_000_000 + i],
        lambda i: [2**60 + i],
        lambda i: pd.Timestamp(2020, 1, 1, 0, i),
        lambda i: {"id": i},
    ],
)
def test_a_reversed_pool_is_refused_however_little_its_rows_differ(path, make):
    pool = list(map(make, range(40)))
    learner = ActiveLearner(pool, fastal.RandomSampling(), y=y[:40])
    learner.save(path)
    assert n_saved(path, list(map(make, range(40)))) == 40
    with pytest.raises(ValueError, match="is not the pool"):
        ActiveLearner.load(path, pool[::-1])


def test_the_labels_of_a_refused_pool_need_room(path):
    taught().save(path)
    assert len(ActiveLearner.load(path, X[:10, :2], check_pool=False).labels) == 10
    with pytest.raises(ValueError, match="names row 9, but X has only 9 rows"):
        ActiveLearner.load(path, X[:9], check_pool=False)


def test_another_learners_skips_are_kept(path):
    taught().save(path)
    first, second = (ActiveLearner.load(path, X) for _ in range(2))
    first.skip([500, 501])
    first.save(path)
    second.run(y.__getitem__, budget=2, save_to=path)
    assert ActiveLearner.load(path, X).skipped_rows.tolist() == [500, 501]


def test_a_save_erases_nothing_unless_told(path):
    taught(n=200).save(path)
    for learner in ActiveLearner(X), taught():
        with pytest.raises(FileExistsError, match=r"labels that.*overwrite=True"):
            learner.save(path)
    assert n_saved(path) == 200
    taught(n=300).save(path)  # it knows all that the file does
    taught().save(path, overwrite=True)
    assert n_saved(path) == 10


@pytest.mark.parametrize(
    "text",
    ["id,label\n1,yes\n", '{"format": "fastal-run", "version": 99}', '{"rows": ['],
)
def test_nor_does_it_replace_what_it_cannot_read(path, text):
    path.write_text(text)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        taught().save(path)
    assert path.read_text() == text


def test_an_oracle_that_changes_directory(path, monkeypatch):
    (elsewhere := path.parent / "elsewhere").mkdir()
    monkeypatch.chdir(path.parent)

    def oracle(rows):
        os.chdir(elsewhere)
        return y[rows]

    ActiveLearner(X).run(oracle, budget=4, save_to=path.name)
    assert (n_saved(path), os.listdir(elsewhere)) == (4, [])


@pytest.mark.parametrize("ending", [None, KeyboardInterrupt, EOFError, "a bad label"])
def test_a_generator_that_ends_early(path, ending):
    def oracle(rows):
        yield from y[rows[:7]]
        if isinstance(ending, str):
            yield ending
        elif ending:
            raise ending

    with pytest.raises(ending if isinstance(ending, type) else (TypeError, ValueError)):
        ActiveLearner(X).run(oracle, budget=10, batch_size=10, save_to=path)
    loaded = ActiveLearner.load(path, X)
    assert_array_equal(loaded.labels, y[loaded.labeled_rows])
    assert len(loaded.labels) == 7


@posix
def test_what_is_no_ordinary_file_is_left_alone(path):
    taught().save(path)
    path.chmod(0o444)
    os.mkfifo(fifo := path.with_name("fifo"))
    for target in path, fifo, path.parent, path.parent / "missing" / "run.json":
        with pytest.raises(OSError, match=f"'{target}'$"):
            taught(n=20).save(target)
        with pytest.raises(OSError, match=f"'{target}'$"):
            taught().run(pytest.fail, budget=1, save_to=target)
    assert (n_saved(path), fifo.is_fifo()) == (10, True)


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="needs root")
def test_a_file_keeps_its_group(path):
    (learner := taught()).save(path)
    os.chown(path, 4321, 1234)
    learner.save(path)
    assert (path.stat().st_uid, path.stat().st_gid) == (4321, 1234)


@pytest.mark.parametrize("key", [None, "strategy", "labels", "rows"])
@pytest.mark.parametrize("depth", [2, 600, 100_000])
def test_deep_nesting_is_damage(path, key, depth):
    taught().save(path)
    text = json.dumps(json.loads(path.read_text()) | {key: "HERE"}) if key else '"HERE"'
    path.write_text(text.replace('"HERE"', "[" * depth + "]" * depth))
    with pytest.raises((TypeError, ValueError), match="damaged"):
        ActiveLearner.load(path, X)


def test_a_file_that_another_program_holds_for_a_moment(path, monkeypatch):
    refusals, rename, synced = [PermissionError(13, "in use")] * 3, os.replace, []

    def busy(*paths):
        if refusals:
            raise refusals.pop()
        rename(*paths)

    monkeypatch.setattr(os, "replace", busy)
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file).st_ino))
    taught().save(path)
    assert n_saved(path) == 10
    assert os.name != "posix" or synced == [
        path.stat().st_ino,
        path.parent.stat().st_ino,
    ]


def test_a_stale_learner_does_not_erase_an_audit(path):
    (first := taught()).save(path)
    stale = ActiveLearner.load(path, X)
    first.audit(50)
    first.save(path)
    with pytest.raises(FileExistsError, match="50 audit rows"):
        stale.save(path)


def test_equal_labels_of_another_pool_are_not_erased(path):
    taught().save(path)
    with pytest.raises(FileExistsError, match="10 labels"):
        taught(X + 1).save(path)


def test_a_correction_may_replace_the_learners_own_earlier_files(path):
    (learner := taught()).save(path)
    learner.save(backup := path.with_name("backup.json"))
    copies = pickle.loads(pickle.dumps(learner)), ActiveLearner.load(path, X)
    for copy, target in zip(copies, [path, backup], strict=True):
        copy.teach(0, 1 - y[0])
        copy.save(target)
        assert ActiveLearner.load(target, X).labels[0] == 1 - y[0]


def test_a_model_replaces_only_a_model(path):
    taught().save(path)
    model = fastal.AutoClassifier().fit(X[:20], y[:20])
    with pytest.raises(FileExistsError, match="not a model file"):
        model.save(path)
    assert n_saved(path) == 10
    for _ in range(2):
        model.save(path.with_suffix(".fastal"))
