"""Every container through every entry. A new container is one line of a table here."""

import io
import json
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import fastal
from fastal import ActiveLearner

# Eight bits a number, so that even bfloat16 holds the very same values.
X = np.random.default_rng(0).integers(-127, 128, (90, 6)) / 32
y = (X[:, 0] > 0).astype(int) + (X[:, 1] > 2)
need = pytest.importorskip


def named(X):
    return dict(zip("abcdef", X.T, strict=True))


def memory_map(X):
    mapped = np.memmap(tempfile.TemporaryFile(), X.dtype, shape=X.shape)  # noqa: SIM115
    mapped[:] = X
    return mapped


CONTAINERS = {
    "list of lists": np.ndarray.tolist,
    "list of arrays": list,
    "objects": lambda X: X.astype(object),
    "float16": np.float16,
    "masked": np.ma.masked_invalid,
    "memory map": memory_map,
    "csr": sp.csr_array,
    "coo matrix": sp.coo_matrix,
    "pandas": lambda X: pd.DataFrame(named(X), np.arange(len(X))[::-1]),
    "pandas, nullable": lambda X: pd.DataFrame(X).convert_dtypes(),
    "pandas on arrow": lambda X: pd.DataFrame(X).astype("double[pyarrow]"),
    "pandas, sparse": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "pandas series of arrays": lambda X: pd.Series(list(X)),
    "pandas column of arrays": lambda X: pd.DataFrame({"v": list(X)}),
    "pandas, lists and a number": lambda X: pd.DataFrame(
        {"v": X[:, :5].tolist(), "x": X[:, 5]}
    ),
    "polars": lambda X: pl.DataFrame(named(X)),
    "polars array series": pl.Series,
    "polars array column": lambda X: pl.DataFrame({"v": X}),
    "polars list column": lambda X: pl.DataFrame({"v": X.tolist()}),
    "arrow": lambda X: pa.table(named(X)),
    "arrow batch": lambda X: pa.record_batch(named(X)),
    "arrow list array": lambda X: pa.FixedSizeListArray.from_arrays(X.ravel(), 6),
    "arrow list column": lambda X: pl.DataFrame({"v": X}).to_arrow(),
    "hdf5": lambda X: need("h5py").File(io.BytesIO(), "w").create_dataset("X", data=X),
    "zarr": lambda X: need("zarr").create_array({}, data=X, chunks=(50, 6)),
    "tensor": lambda X: need("torch").tensor(X, requires_grad=True),
    "bfloat16 tensor": lambda X: need("torch").tensor(X).bfloat16(),
    "dask array": lambda X: need("dask.array").from_array(X, (50, 4)),
    "dask frame": lambda X: need("dask.dataframe").from_pandas(pd.DataFrame(X), 2),
}


def learn(strategy, estimator, pool):
    learner = ActiveLearner(pool, strategy, estimator=estimator, random_state=0)
    learner.teach(range(30), y[:30])
    return [
        *learner.query(5),
        *learner.predict(pool),
        *learner.predict_proba(pool)[:, 0],
    ]


def resume(pool):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "run.json"
        ActiveLearner(pool, y=[*y[:50]] + [None] * 40, random_state=0).save(path)
        # A column of vectors is one column, so only a flat table equals the array.
        is_flat = json.loads(path.read_text())["pool"]["shape"] == [*X.shape]
        return ActiveLearner.load(path, X if is_flat else pool).query(5)


def simulate(pool):
    arms = {"margin": fastal.UncertaintySampling()}
    result = fastal.simulate(
        pool, y, arms, n_phases=2, n_repeats=1, random_state=0, n_jobs=1
    )
    return list(result.curves["margin"].values())


def neighbors(pool):
    cache = fastal.NeighborCache(pool, metric="euclidean")
    cache.add(range(30), y[:30])
    return cache.confidence(2)


FOREST = RandomForestClassifier(2, random_state=0).fit(X, y)
ANYWHERE = {
    "bootstrap-lv": partial(learn, None, None),
    "linear model": partial(learn, fastal.UncertaintySampling(), LogisticRegression()),
    "forest": partial(learn, fastal.QueryByCommittee(2), FOREST),
    "auto": partial(learn, fastal.Auto(), None),
    "resume": resume,
    "acms": partial(learn, fastal.ACMS(), None),
    "core set": partial(learn, fastal.CoreSet(), None),
    "furthest": lambda pool: fastal.furthest_first(pool, 5, selected=[0]),
}
#: These need the pool in one process, and so refuse Dask.
WHOLE = {
    "typical": partial(learn, fastal.TypicalSampling(), None),
    "diverse": partial(learn, fastal.DiverseBatch(fastal.BootstrapLV()), None),
    "pet": lambda pool: fastal.PETClassifier().fit(pool, y).predict_proba(pool),
    "bag": lambda pool: (
        fastal.BaggedPETClassifier(3, 0).fit(pool, y).local_variance(pool)
    ),
    "compiled": lambda pool: fastal.compile_trees(FOREST).predict_proba(pool),
    "neighbors": neighbors,
    "simulate": simulate,
}
ENTRIES = ANYWHERE | WHOLE


@cache
def expected(entry):
    return ENTRIES[entry](X)


@pytest.mark.filterwarnings(
    "ignore:X has feature names", "ignore:pandas.DataFrame with"
)
@pytest.mark.parametrize(
    ("container", "entry"),
    [(c, e) for c in CONTAINERS for e in (ANYWHERE if "dask" in c else ENTRIES)],
)
def test_a_container_gives_the_plain_arrays_result(container, entry):
    found = ENTRIES[entry](CONTAINERS[container](X))
    assert_allclose(found, expected(entry), rtol=1e-3, atol=2e-3)
