"""Models that 0.2.0 pickled answer as they did, even where it misread their rows.

Run as a script under that release, this wrote the file. Never remake it.
"""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import fastal

PATH = Path(__file__).with_name("0.2.0-auto.pickle.gz")
N = 30
ROWS = np.arange(N)
x = np.sin(ROWS * 1.7)
TEXTS = [
    f"{'“Refund” für 退款… ' if v > 0 else 'the Straße crashed'} in case {i % 7} of {i}"
    for i, v in enumerate(x)
]
TEXTS[3] = "pad " * 2600 + TEXTS[3] + " and then more"
FRAME = pd.DataFrame(
    {
        "row": ROWS,
        "amount": ["$5", "?", *x[2:].round(3).astype(str)],
        "day": ["3 May 2021", *(f"2021-05-{1 + i % 28:02d}" for i in ROWS[1:])],
        "flag": [["TRUE", "true", " true", "\uff54rue", None][i % 5] for i in ROWS],
        "id": [f"k-{i}" for i in ROWS],
        "title": TEXTS,
        "body": TEXTS[::-1],
    }
)
VECTORS = np.outer(x, np.cos(np.arange(96))) + np.sin(np.outer(ROWS, np.arange(96))) / 9
POOLS = {
    "frame": FRAME,
    "documents": TEXTS,
    "vectors": pd.DataFrame({"v": list(VECTORS), "flag": FRAME["flag"]}),
    "sparse": sp.csr_array((x + 2, (ROWS, 600 * (x > 0) + ROWS % 3))),
}
CASES = {
    "frame, two classes": (fastal.AutoClassifier, x > 0),
    "frame, tree": (fastal.PETClassifier, x > 0),
    "frame, amounts": (fastal.AutoRegressor, np.exp(3 * x)),
    "documents, three classes": (
        fastal.AutoClassifier,
        np.array([*"abc"] * 10, object),
    ),
    "vectors, tags": (fastal.AutoClassifier, np.c_[x > 0, x > 0.5]),
    "sparse, amounts": (fastal.AutoRegressor, x),
}


def answers(model, name):
    X = POOLS[name.partition(",")[0]]
    if isinstance(model, fastal.AutoRegressor):
        return model.predict(X, return_std=True)
    return model.predict_proba(X)


@pytest.mark.parametrize("name", CASES)
def test_a_model_answers_as_it_did(name, tmp_path):
    model, expected = pickle.loads(gzip.decompress(PATH.read_bytes()))[name]
    forms = [model, pickle.loads(pickle.dumps(model))]
    if hasattr(model, "save"):
        model.save(tmp_path / "model")
        forms.append(fastal.load_model(tmp_path / "model"))
    for form in forms:
        assert_allclose(answers(form, name), expected, rtol=1e-5, atol=1e-6)
    assert repr(model) == f"{type(model).__name__}()"


if __name__ == "__main__":
    stored = {}
    for name, (kind, y) in CASES.items():
        model = kind().fit(POOLS[name.partition(",")[0]], y)
        stored[name] = model, answers(model, name)
    PATH.write_bytes(gzip.compress(pickle.dumps(stored), mtime=0))
