"""Scoring every row with scikit-learn's trees, against it and tree compilers."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from threadpoolctl import threadpool_limits

import fastal
from benchmarks import workloads
from benchmarks.harness import Row, compare

N_LABELED, BATCH = 2_000, 100
Predict = Callable[[NDArray[Any]], NDArray[Any]]


def committee(X: NDArray[Any], y: NDArray[Any]) -> RandomForestClassifier:
    """Fit ten entropy trees on bootstrap samples, as a forest that any peer imports."""
    model = RandomForestClassifier(
        10, criterion="entropy", min_samples_leaf=2, max_features=None, random_state=0
    )
    return model.fit(X[:N_LABELED], y[:N_LABELED])


def numpy_variance(model: RandomForestClassifier, X: NDArray[Any]) -> NDArray[Any]:
    """Return the local variance from each tree's ``predict_proba``."""
    p = np.array([tree.predict_proba(X)[:, 1] for tree in model.estimators_])
    mean = p.mean(axis=0)
    return np.divide(len(p) * p.var(axis=0), mean, out=mean, where=mean > 0)


def tl2cgen_predictor(model: RandomForestClassifier, threads: int) -> Predict:
    """Compile the trees to C, with branch hints; its "quantize" is slower here."""
    import tl2cgen
    import treelite

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        library = Path(folder) / "trees.so"
        trees = treelite.sklearn.import_model(model)
        tl2cgen.export_lib(trees, "gcc", library, options=["-march=native"])
        with threadpool_limits(threads):  # it refuses more than OpenMP's limit
            predictor = tl2cgen.Predictor(library, nthread=threads)
    return lambda X: predictor.predict(tl2cgen.DMatrix(X))[:, 0]


def onnx_predictor(model: RandomForestClassifier, threads: int) -> Predict:
    """Convert the trees for ONNX Runtime, with a plain array as their output."""
    import onnxruntime
    import skl2onnx

    sample = np.zeros((1, model.n_features_in_), np.float32)
    graph = skl2onnx.to_onnx(model, sample, options={"zipmap": False})
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Threads that spin after a call would slow the next contender.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    return lambda X: session.run(["probabilities"], {"X": X})[0]


def variance(name: str, model: RandomForestClassifier, X: NDArray[Any]) -> list[Row]:
    """Time the local variance of every row, conversion of the trees included."""

    def ours() -> NDArray[Any]:
        return fastal.compile_trees(model, n_jobs=1).local_variance(X, majority=0)

    baseline = partial(numpy_variance, model, X)
    assert_allclose(ours(), baseline(), rtol=1e-9, atol=1e-12)
    baselines = {"`predict_proba` and NumPy": baseline}
    return compare(f"{name}: variance of 10 trees", ours, baselines)


def probability(
    name: str, model: RandomForestClassifier, X: NDArray[Any], threads: int = 1
) -> list[Row]:
    """Time the mean probability of every row, each contender compiled beforehand."""
    ours = partial(fastal.compile_trees(model, n_jobs=threads).predict_proba, X)
    peers = {
        "TL2cgen": partial(tl2cgen_predictor(model, threads), X),
        "ONNX Runtime": partial(onnx_predictor(model, threads), X),
    }
    expected = model.predict_proba(X)
    assert_array_equal(ours(), expected)
    for peer in peers.values():
        # A peer may round a threshold to float32, and so misroute the odd row.
        assert np.isclose(peer(), expected, atol=1e-5).mean() > 0.999
    work = f"{name}: mean probability of 10 trees"
    return compare(work, ours, peers, threads=threads)


def margin_query(model: FrozenEstimator, X: NDArray[Any], threads: int) -> NDArray[Any]:
    """Build a learner, and ask it for the rows with the smallest margin."""
    strategy = fastal.UncertaintySampling("margin")
    learner = fastal.ActiveLearner(
        X, strategy, estimator=model, random_state=0, n_jobs=threads
    )
    return learner.query(BATCH)


def margin(name: str, model: FrozenEstimator, X: NDArray[Any]) -> list[Row]:
    """Time a margin query with a frozen forest."""

    def margins(rows: NDArray[Any]) -> NDArray[Any]:
        proba = model.predict_proba(rows)
        return np.abs(proba[:, 1] - proba[:, 0])

    def baseline() -> NDArray[Any]:
        return np.argpartition(margins(X), BATCH)[:BATCH]

    ours = partial(margin_query, model, X, 1)
    # Many rows tie, so the two batches need only have the same margins.
    assert_allclose(margins(X[ours()]), np.sort(margins(X[baseline()])), atol=1e-12)
    baselines = {"`predict_proba` and `argpartition`": baseline}
    return compare(f"{name}: margin query, 100 trees", ours, baselines, min_turns=2)


def scaling(work: str, function: Callable[[int], NDArray[Any]]) -> list[Row]:
    """Time fastal on all cores against itself on one."""
    threads = joblib.cpu_count()
    assert_array_equal(function(threads), function(1))
    baselines = {"fastal on one thread": partial(function, 1)}
    return compare(work, partial(function, threads), baselines, threads=threads)


def frozen_forest(X: NDArray[Any], y: NDArray[Any]) -> FrozenEstimator:
    """Fit scikit-learn's default forest."""
    model = RandomForestClassifier(random_state=0)
    return FrozenEstimator(model.fit(X[:N_LABELED], y[:N_LABELED]))


def public_table(data: Path, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return a public table shuffled, as float32, with its text as level numbers."""
    frame, y = workloads.read_table(data, name)
    for column in frame.select_dtypes(exclude="number"):
        frame[column] = pd.factorize(frame[column], sort=True)[0]
    order = np.random.default_rng(0).permutation(len(y))
    return np.ascontiguousarray(frame.to_numpy(np.float32)[order]), y[order]


def measure(data: Path | None) -> Iterator[Row]:
    """Yield the rows for workload T and, given the data, for two public tables."""
    X, y = workloads.table()
    trees, forest = committee(X, y), frozen_forest(X, y)
    yield from variance("T", trees, X)
    yield from probability("T", trees, X)
    yield from margin("T", forest, X)
    if joblib.cpu_count() > 1:
        yield from probability("T", trees, X, joblib.cpu_count())
        yield from scaling(
            "T: variance of 10 trees",
            lambda n: fastal.compile_trees(trees, n_jobs=n).local_variance(X),
        )
        yield from scaling(
            "T: margin query, 100 trees", partial(margin_query, forest, X)
        )
    for name in ("large-fars", "large-skin") if data else ():
        rows, labels = public_table(data, name)
        trees = committee(rows, labels)
        yield from variance(name, trees, rows)
        yield from probability(name, trees, rows)
        yield from margin(name, frozen_forest(rows, labels), rows)
