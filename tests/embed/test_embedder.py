import pickle
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from fastal import Embedder
from tests.embed.toys import Counting, by_length, by_topic, tickets

TEXTS, Y = tickets()


def test_it_is_a_transformer():
    model = make_pipeline(Embedder(by_topic), LogisticRegression()).fit(TEXTS, Y)
    assert pickle.loads(pickle.dumps(model)).score(TEXTS, Y) > 0.95
    frame = pd.DataFrame({"a": TEXTS, "b": "more", "n": 1.0})
    parts = make_column_transformer((Embedder(by_topic), ["a", "b"]))
    found = parts.set_output(transform="pandas").fit_transform(frame)
    assert found.columns[0] == "embedder__embedder0"
    np.testing.assert_allclose(found, by_topic(frame.a + " more"), rtol=1e-6)


def test_a_fitted_transformer_refuses_another_model():
    fitted = Embedder(by_topic).fit(TEXTS).set_params(model=by_length)
    with pytest.raises(ValueError, match="made by by_topic, and not by by_length"):
        fitted.transform(TEXTS)


@given(st.lists(st.lists(st.none() | st.text(max_size=3), max_size=6), max_size=4))
def test_each_text_is_embedded_once_however_it_is_asked_for(calls):
    embedder = Embedder(model := Counting(by_length))
    for texts in filter(None, calls):
        wanted = [by_length([x])[0] if x and x.strip() else [0] * 3 for x in texts]
        assert clone(embedder).transform(texts).tolist() == wanted
    assert len(set(model.seen)) == len(model.seen)


def test_the_cache_serves_a_reordered_and_grown_pool(tmp_path):
    Embedder(Counting(), cache=tmp_path).transform(TEXTS[:200])
    found = Embedder(model := Counting(), cache=tmp_path).transform(TEXTS[::-1])
    assert sorted(model.seen) == sorted(TEXTS[200:])
    np.testing.assert_array_equal(found, by_topic(TEXTS[::-1]).astype("f4"))


def test_models_share_a_folder_but_no_vector(tmp_path):
    for function in by_topic, by_length, lambda texts: -by_topic(texts):
        found = Embedder(Counting(function), cache=tmp_path).transform(TEXTS)
        np.testing.assert_allclose(found, function(TEXTS), rtol=1e-6)


def test_a_function_is_kept_on_disk_only_if_asked(tmp_path):
    Embedder(by_topic).transform(TEXTS)
    assert not list(tmp_path.iterdir())


def test_a_function_may_know_only_its_own_rows(tmp_path):
    for sign in 1, -1:
        known = dict(zip(TEXTS, sign * by_topic(TEXTS), strict=True))
        embedder = Embedder(lambda xs, k=known: [k[x] for x in xs], cache=tmp_path)
        assert embedder.transform(TEXTS)[0, 0] == np.float32(known[TEXTS[0]][0])


def flip_values(path):
    with closing(sqlite3.connect(path)) as file, file:
        file.execute("UPDATE kept SET value = zeroblob(length(value))")


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: shutil.rmtree(path.parent),
        lambda path: path.write_bytes(b"junk" * 2000),
        lambda path: path.write_bytes(path.read_bytes()[:9000]),
        flip_values,
    ],
)
def test_a_harmed_cache_loses_only_time(tmp_path, harm):
    embedder = Embedder(model := Counting(), cache=tmp_path / "cache")
    before = embedder.transform(TEXTS)
    harm(*tmp_path.glob("cache/*.sqlite"))
    for _ in range(2):
        np.testing.assert_array_equal(embedder.transform(TEXTS), before)
    assert len(model.seen) <= 2 * len(TEXTS)


def test_a_cache_that_cannot_be_written_gives_one_warning(tmp_path):
    (tmp_path / "file").touch()
    embedder = Embedder(model := Counting(), cache=tmp_path / "file" / "cache")
    with pytest.warns(UserWarning, match="cannot be kept") as caught:
        assert (embedder.transform(TEXTS) == embedder.transform(TEXTS)).all()
    assert (len(caught), len(model.seen)) == (1, len(TEXTS))


KILLED = """
import os, sys, fastal
from fastal._embedders import _store
from tests.embed.toys import Counting, tickets

def write(entries, file, usual=_store._write, calls=[]):
    file.execute("PRAGMA cache_size = 1")
    usual(entries, file)
    calls.append(1)
    if len(calls) == int(sys.argv[2]):
        os._exit(9)  # with its transaction half written

_store._write = write
fastal.Embedder(Counting(), cache=sys.argv[1]).transform(tickets(3000)[0])
"""


def test_two_processes_share_a_cache_and_one_is_killed(tmp_path):
    root, texts = Path(__file__).parents[2], tickets(3000)[0]
    runs = [
        subprocess.Popen([sys.executable, "-c", KILLED, tmp_path, last], cwd=root)
        for last in "24"
    ]
    assert [run.wait() for run in runs] == [9, 9]
    found = Embedder(model := Counting(), cache=tmp_path).transform(texts)
    np.testing.assert_array_equal(found, by_topic(texts).astype("f4"))
    assert len(model.seen) <= 3000 - 3 * 256


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (3, TEXTS, "model must be"),
        (Counting, TEXTS, "model must be"),
        ("./no/such/folder", TEXTS, "no folder"),
        (by_topic, "one text", "not one string"),
        (by_topic, np.ones((3, 2)), "holds numbers"),
        (by_topic, ["text", 3], "3 is not text"),
        (lambda xs: [1.0] * len(xs), TEXTS, "gave shape"),
        (lambda xs: [[1.0]], TEXTS, "gave shape"),
        (lambda xs: None, TEXTS, "row of numbers"),
        (lambda xs: [[np.nan]] * len(xs), TEXTS, "NaN"),
        (lambda xs: np.ones((len(xs), len(xs))), TEXTS, "one length"),
    ],
)
def test_bad_input(model, X, message):
    with pytest.raises((TypeError, ValueError, FileNotFoundError), match=message):
        Embedder(model).transform(X)


def test_a_folder_must_hold_a_model(tmp_path):
    with pytest.raises(ValueError, match="holds no model"):
        Embedder(tmp_path).transform(TEXTS)


def test_a_missing_library_is_named_before_any_download(monkeypatch):
    for module in "fastembed", "huggingface_hub":
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=r"pip install fastembed$"):
        Embedder().transform(TEXTS)


def test_a_failed_download_gives_its_cause(monkeypatch):
    hub = pytest.importorskip("huggingface_hub")

    def fail(*args, **options):
        raise OSError("Dry run cannot be performed") from OSError("offline mode is on")

    monkeypatch.setattr(hub, "snapshot_download", fail)
    with pytest.raises(OSError, match="cannot be downloaded: offline mode is on"):
        Embedder("some/model").transform(["a text"])
