import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression

import fastal
from fastal import ActiveLearner
from tests.data import documents, mixed_frame, table, taught

X, y = table()
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.json"


def fixture_pool():
    rows = np.arange(50)
    return pd.DataFrame(
        {
            "number": np.where(rows % 7, rows / 8, np.nan),
            "text": [None if row % 9 == 4 else f"é{row % 3}" for row in rows],
            "flag": rows % 2 == 0,
            "day": pd.date_range("2020-01-01", periods=50),
        }
    )


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_file_of_each_version_opens_whole(form, version):
    file = STORED / f"run_version_{version}.json"
    with pytest.raises(ValueError, match="row 0 differs"):
        ActiveLearner.load(file, form(fixture_pool()[::-1]))
    learner = ActiveLearner.load(file, form(fixture_pool()))
    assert learner.labeled_rows.tolist() == [7, 3, 20, 41]
    assert learner.labels.tolist() == ["oui", "non", "1", "peut-être"]
    assert learner.skipped_rows.tolist() == [0, 49]
    assert repr(learner.strategy) == repr(fastal.BootstrapLV(7, "top", "non"))
    assert learner._work.estimator.min_samples_leaf == 1
    assert (learner._work.seed, learner._state.training.n_first) == (2**64 - 1, 3)


def test_version_3_keeps_who_said_what():
    learner = ActiveLearner.load(STORED / "run_version_3.json", fixture_pool())
    assert learner.columns["flag"] == "ignore"
    assert learner.query(1, by="cy").tolist() == [9]
    learner.teach(9, "oui", by="bo")
    learner.teach(7, "non", by="bo")
    assert learner.labels.tolist() == ["non", "non", "1", "peut-être", "oui"]


OLD_X = np.column_stack([np.arange(60) * 7 % 13, np.arange(60) * 5 % 11]).astype(float)


def test_the_audit_of_version_2_joins_the_record(path):
    tags = [{tag for tag, x in zip("aé", row, strict=True) if x > 5} for row in OLD_X]
    path.write_bytes((STORED / "run_version_2_audited.json").read_bytes())
    drawn = json.loads(path.read_text())["sampling"]["audit"]["rows"]
    for _ in "as it was", "saved again":
        learner = ActiveLearner.load(path, OLD_X)
        found = learner.estimate("accuracy")
        assert (learner.labels.tolist(), learner.skipped_rows.tolist()) == (
            tags[:20],
            [40],
        )
        assert [*found.rows, *found.pending] == drawn
        assert found.labels.tolist() == [tags[row] for row in drawn[:5]]
        learner.save(path)
    assert json.loads(path.read_text())["version"] == 3


def test_stored_classes_are_meant_whatever_they_look_like():
    learner = ActiveLearner.load(STORED / "run_version_2_odd_classes.json", OLD_X)
    learner.teach(range(5, 10), learner.labels)
    assert learner.labels.tolist() == ["Yes", "yes ", "", "nan", "NA"] * 2


@pytest.mark.parametrize("labels", [y, y + 2**62, y == 1, y.astype(str)])
def test_labels_keep_their_types(path, labels):
    learner = taught(X, labels, random_state=None)
    learner.skip([77, 55])
    learner.save(str(path))
    loaded = ActiveLearner.load(path, X)
    assert loaded.labels.dtype.kind == labels.dtype.kind
    assert_array_equal(loaded.labels, labels[:40])
    assert loaded.skipped_rows.tolist() == [55, 77]
    assert_array_equal(loaded.query(9), learner.query(9))


def test_the_majority_class_survives(path):
    learner = ActiveLearner(X, fastal.BootstrapLV(), random_state=0)
    learner.teach(range(30), [0] * 20 + [1] * 10)
    learner.teach(range(30, 90), [1] * 60)
    learner.save(path)
    assert_array_equal(ActiveLearner.load(path, X).scores(), learner.scores())


def test_a_new_process_gets_the_same_batch(path, tmp_path):
    learner = taught(X, y, random_state=None)
    learner.save(path)
    np.save(tmp_path / "X.npy", X)
    code = (
        "import sys, fastal, numpy;"
        "X = numpy.load(sys.argv[2]);"
        "print(fastal.ActiveLearner.load(sys.argv[1], X).query(9))"
    )
    command = [sys.executable, "-c", code, path, tmp_path / "X.npy"]
    assert subprocess.check_output(command, text=True).strip() == str(learner.query(9))


def test_what_cannot_be_rebuilt_is_named(path):
    def wanted(proba):
        return proba[:, 1]

    parts = {
        "strategy": fastal.ScoreSampling(wanted),
        "estimator": LogisticRegression(),
    }
    learner = taught(X, y, **parts)
    learner.save(path)
    with pytest.raises(ValueError, match=r"wanted.*strategy=\.\.\."):
        ActiveLearner.load(path, X, estimator=parts["estimator"])
    with pytest.raises(ValueError, match=r"LogisticRegression.*estimator=\.\.\."):
        ActiveLearner.load(path, X, strategy=parts["strategy"])
    assert_array_equal(ActiveLearner.load(path, X, **parts).query(5), learner.query(5))


@pytest.mark.parametrize(
    "form", [sp.csc_array, pd.DataFrame, pl.DataFrame, np.float32, np.ndarray.tolist]
)
def test_the_same_pool_in_another_container_is_taken(path, form):
    taught(X, y).save(path)
    assert_array_equal(
        ActiveLearner.load(path, form(X)).query(5), taught(X, y).query(5)
    )


def test_the_wrong_pool_is_refused(path):
    frame, texts = mixed_frame()[0], documents()[0]
    wrong_pools = [
        (X, [X[:-1], X[:, :-1], X[::-1], X[:, ::-1], X + 1]),
        (frame, [frame.assign(text="x"), frame[frame.columns[::-1]]]),
        (texts, [sorted(texts), [text.upper() for text in texts]]),
    ]
    for pool, others in wrong_pools:
        taught(pool, y, fastal.RandomSampling()).save(path, overwrite=True)
        for other in others:
            with pytest.raises(ValueError, match="not the pool"):
                ActiveLearner.load(path, other)


def test_a_huge_pool_is_not_read_and_the_file_is_small(path):
    pool = np.broadcast_to(X[0], (10**12, 6))
    taught(pool, y).save(path)
    assert len(ActiveLearner.load(path, pool).labels) == 40
    assert path.stat().st_size < 4000


def test_a_file_cut_anywhere_is_refused(path):
    taught(X, y).save(path)
    whole = path.read_bytes().rstrip()
    for length in range(0, len(whole), 37):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="truncated"):
            ActiveLearner.load(path, X)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4}, "newer fastal"),
        ({"by": [3] * 40}, "damaged"),
        ({"labelers": [[]]}, "damaged"),
        ({"columns": [1]}, "damaged"),
        ({"format": "other"}, "not a saved fastal run"),
        ({"labels": [0]}, "damaged.*length"),
        ({"skipped": [600]}, "damaged.*out of range"),
        ({"pool": {}}, "damaged.*lacks 'shape'"),
        ({"seed": None}, "damaged"),
        ({"strategy": {"class": "BootstrapLV", "params": {"x": 1}}}, "damaged"),
        ({"strategy": {"class": "os.system", "params": {}}}, "cannot rebuild"),
    ],
)
def test_a_damaged_or_newer_file_is_named(path, change, message):
    taught(X, y).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ValueError, match=message):
        ActiveLearner.load(path, X)


def test_a_full_disk_leaves_the_last_file(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    taught(X, y, n=5).save(path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        taught(X, y).save(path)
    assert len(ActiveLearner.load(path, X).labels) == 5
    assert list(path.parent.iterdir()) == [path]


def test_a_kill_in_mid_save_leaves_the_last_file(path):
    taught(X, y, n=5).save(path)
    code = (
        "import os, sys, fastal; os.fsync = lambda descriptor: os._exit(9);"
        "fastal.ActiveLearner([[0.0]], y=[1]).save(sys.argv[1], overwrite=True)"
    )
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 9
    assert len(ActiveLearner.load(path, X).labels) == 5


@pytest.mark.skipif(os.name != "posix", reason="links and modes")
def test_saving_keeps_a_link_and_the_permissions(path, tmp_path):
    path.touch(0o600)
    (link := tmp_path / "link").symlink_to(path)
    taught(X, y).save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
