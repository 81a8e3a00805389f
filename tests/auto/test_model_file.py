import io
import json
import pickle
import pickletools
import zipfile
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

import fastal
from fastal._storage._model_file import read_model, write_model

N = 80
rng = np.random.default_rng(0)
x = rng.normal(size=N)
FRAME = pd.DataFrame(
    {
        "price": [f"{'$€'[i % 2]}{v:.2f}" for i, v in enumerate(x)],
        "day": [f"{1 + i % 12}/{1 + i % 7}/2021" for i in range(N)],
        "kind": rng.choice(["a", "b", None], N),
        "title": [f"case {i} is {'good' if v > 0 else 'bad'}" for i, v in enumerate(x)],
        "body": [f"我想要退款订单{i}" for i in range(N)],
        "vector": [
            None,
            *(np.outer(x[1:], rng.normal(size=100)) + rng.random((N - 1, 100))),
        ],
    }
)
POOLS = {
    "frame": FRAME,
    "documents": FRAME["title"].tolist(),
    "array": np.c_[x, x**2],
    "sparse": sp.random(N, 900, 0.05, "csr", random_state=0),
    "odd names": pd.DataFrame({(1, "a"): x, (2, "b"): FRAME["kind"]}),
}
LABELS = {
    "flags": x > 0,
    "words": np.array(["low", "mid", "high"], object)[np.digitize(x, [-1, 1])],
    "tags": np.c_[x > 0, x > 1],
    "amounts": np.exp(x),
}


def fitted(pool, labels):
    kind = fastal.AutoRegressor if labels == "amounts" else fastal.AutoClassifier
    return kind(random_state=0).fit(POOLS[pool], LABELS[labels])


def answers(model, X):
    if isinstance(model, fastal.AutoRegressor):
        return model.predict(X, return_std=True)
    return model.predict_proba(X), model.predict(X)


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("pool", POOLS)
def test_a_file_and_a_pickle_give_the_same_answers(pool, labels, tmp_path):
    model, X = fitted(pool, labels), POOLS[pool]
    model.save(path := tmp_path / "model.fastal")
    pickled = pickle.dumps(model)
    for twin in fastal.load_model(path), pickle.loads(pickled):
        assert (twin.get_params(), twin.columns_) == (
            model.get_params(),
            model.columns_,
        )
        for found, expected in zip(answers(twin, X), answers(model, X), strict=True):
            assert_array_equal(found, expected, strict=True)
        twin.save(tmp_path / "again")
        assert (tmp_path / "again").read_bytes() == path.read_bytes()
    words = [
        word for _, word, _ in pickletools.genops(pickled) if isinstance(word, str)
    ]
    assert not [word for word in words if word.startswith(("fastal.", "scipy"))]


@pytest.mark.parametrize("tags", [["big", "up"], ["up"]])
def test_a_learners_model_of_tags(tags, tmp_path):
    learner = fastal.ActiveLearner(FRAME, task="multilabel", columns={"body": "ignore"})
    learner.teach(range(N), [set(tags[: int(v > 0) + int(v > 1)]) for v in x])
    learner.model.save(tmp_path / "tags")
    model = fastal.load_model(tmp_path / "tags")
    assert (model.tags_.tolist(), model.columns_["body"]) == (tags, "ignore")
    assert_array_equal(model.predict_proba(FRAME), learner.predict_proba(FRAME))
    assert np.mean(model.predict(FRAME)[:, 0] == (x > 0)) > 0.9


def test_only_a_fitted_model_is_saved(tmp_path):
    with pytest.raises(NotFittedError):
        fastal.AutoRegressor().save(tmp_path / "model")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for labels in LABELS:
        fitted("frame", labels).save(folder / labels)
    return folder


def refusal(path):
    with pytest.raises(ValueError, match="cannot be loaded") as caught:
        fastal.load_model(path)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_other_files_are_refused(files, tmp_path):
    path, whole = tmp_path / "file", (files / "flags").read_bytes()
    flipped = whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:]
    for data, cause in [
        (b"", "not a model file"),
        (pickle.dumps(fitted("array", "flags")), "not a model file"),
        (whole[:-100], "damaged"),
        (flipped, "damaged"),
    ]:
        path.write_bytes(data)
        assert cause in refusal(path)


def test_a_later_releases_file_is_refused(files, tmp_path):
    state = read_model(files / "flags")
    write_model(path := tmp_path / "file", state | {"version": 2})
    assert "Upgrade fastal" in refusal(path)
    state["model"]["experts"]["linear"] = {}
    write_model(path, state)
    assert "'linear'. Upgrade fastal" in refusal(path)


def test_an_array_of_objects_is_not_unpickled(tmp_path):
    np.save(array := io.BytesIO(), np.array([{}]))
    with zipfile.ZipFile(tmp_path / "file", "w") as archive:
        archive.writestr("model.json", json.dumps({"a": {"$array": "1.npy"}}))
        archive.writestr("1.npy", array.getvalue())
    assert "allow_pickle" in refusal(tmp_path / "file")


def places(part):
    for key in list(part) if isinstance(part, dict) else range(len(part))[:3]:
        yield part, key
        if isinstance(part[key], dict | list):
            yield from places(part[key])


ARRAY_FAULTS = [
    lambda a: a[:-1],
    lambda a: a[..., :-1],
    lambda a: a[None],
    lambda a: a[::-1],
    lambda a: a.astype("U3"),
    lambda a: np.full(a.shape, np.nan),
    lambda a: np.full(a.shape, 2**30).astype(a.dtype),
    lambda a: np.full(a.shape, -7).astype(a.dtype),
]


@given(st.sampled_from(list(LABELS)), st.integers(0), st.data())
def test_a_damaged_state_is_refused_or_harmless(files, labels, place, data):
    state = deepcopy(read_model(files / labels))
    part, key = (every := list(places(state)))[place % len(every)]
    if isinstance(part[key], np.ndarray):
        part[key] = data.draw(st.sampled_from(ARRAY_FAULTS))(part[key])
    else:
        part[key] = data.draw(st.sampled_from([None, -1, 0, 10**12, "x", [], {}]))
    write_model(path := files / "damaged", state)
    try:
        with np.errstate(all="ignore"):
            answers(fastal.load_model(path), FRAME)
    except (TypeError, ValueError) as error:
        # With another name or width, the frame is no longer what the model reads.
        assert any(part in str(error) for part in ("cannot be loaded", "X "))  # noqa: PT017
