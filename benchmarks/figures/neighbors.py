"""ACMS's rounds and first fill, and furthest-first, on one thread."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

import fastal
from benchmarks.harness import Row, compare, format_ratio
from benchmarks.workloads import embeddings, read_texts
from fastal import reference
from fastal._timing import format_seconds, race

N_LABELED = 1000
# Rounds differ in cost, so the time compared is the mean of this many in a row.
N_ROUNDS = 20


def rounds(
    X: Any, y: NDArray[Any], n_labeled: int = N_LABELED, n_jobs: int = 1
) -> Callable[[], None]:
    """Return a function that plays ``N_ROUNDS`` rounds: teach one row, query one."""
    learner = fastal.ActiveLearner(X, fastal.ACMS(), random_state=0, n_jobs=n_jobs)
    learner.teach(np.arange(n_labeled), y[:n_labeled])
    rows = learner.query()

    def play() -> None:
        nonlocal rows
        for _ in range(N_ROUNDS):
            learner.teach(rows, y[rows])
            rows = learner.query()

    return play


def compare_rounds(
    work: str, X: Any, y: NDArray[Any], baselines: dict[str, Callable[[], object]]
) -> Iterator[Row]:
    """Race a mean round against baselines that do one round's work."""
    play = rounds(X, y)
    with threadpool_limits(1):
        ours, *times = race(play, *baselines.values(), seconds=1, min_turns=2)
    for name, time in zip(baselines, times, strict=True):
        yield {
            "work": work,
            "threads": "1",
            "fastal": format_seconds(ours / N_ROUNDS),
            "baseline": name,
            "its time": format_seconds(time),
            "speed-up": format_ratio(time * N_ROUNDS / ours),
        }


class CachedMatrix(reference.NeighborCache):
    """The twin, with its similarities kept: a round computes one more column."""

    def __init__(self, X: NDArray[Any], y: NDArray[Any]) -> None:
        super().__init__(X)
        self.add(np.arange(N_LABELED), y[:N_LABELED])
        self._unit = normalize(X)
        self._matrix = self._unit @ self._unit[:N_LABELED].T
        np.fill_diagonal(self._matrix, -np.inf)

    def play(self) -> object:
        """Redo the newest column, then take every row's measures."""
        self._matrix[:, -1] = self._unit @ self._unit[N_LABELED - 1]
        self._matrix[N_LABELED - 1, -1] = -np.inf
        return self.confidence(15)

    def _blocks(self) -> Iterator[NDArray[Any]]:
        yield from np.array_split(self._matrix, len(self._matrix) // 512)


def documents(data: Path | None, n_rows: int = 100_000) -> tuple[Any, NDArray[Any]]:
    """Workload S: TF-IDF rows of 20 topics, whose class is the topic modulo 2."""
    rng = np.random.default_rng(0)
    if data is None:
        # Zipf's law, with a third of each row's words from its topic's own ordering.
        topics = rng.integers(20, size=n_rows)
        rows = np.arange(n_rows).repeat(rng.lognormal(4.6, 0.7, n_rows).astype(int) + 1)
        words = np.exp(rng.uniform(np.log(30), np.log(80_000), len(rows))).astype(int)
        words += (rng.random(len(rows)) < 1 / 3) * 211 * (1 + topics[rows])
        counts = sp.csr_matrix((np.ones(len(rows)), (rows, words)))
        return TfidfTransformer().fit_transform(counts), topics % 2
    texts, labels = read_texts(data, "multiclass-20newsgroups")
    picks = rng.permutation(n_rows) % len(texts)
    X = TfidfVectorizer(stop_words="english").fit_transform(texts)[picks]
    X.data *= rng.uniform(0.5, 1.5, X.nnz)  # so that no row is another's double
    return normalize(X), np.unique(labels, return_inverse=True)[1][picks] % 2


def measure(data: Path | None) -> Iterator[Row]:
    """Yield the rows of the table."""
    X, y = embeddings()
    unit, labeled = normalize(X), np.arange(N_LABELED)
    index = faiss.IndexFlatIP(X.shape[1])
    index.add(unit[labeled])
    faiss.omp_set_num_threads(1)
    search = {"FAISS IndexFlatIP, 15 nearest": lambda: index.search(unit, 15)}

    def twin(y: NDArray[Any]) -> dict[str, Callable[[], object]]:
        cache = reference.NeighborCache(X)
        cache.add(labeled, y[labeled])
        return {"NumPy twin, measures from scratch": lambda: cache.confidence(15)}

    cached = {"NumPy, similarity matrix cached": CachedMatrix(X, y).play}
    yield from compare_rounds("a round on E", X, y, twin(y) | cached | search)
    del cached
    y20 = embeddings(n_classes=20)[1]
    yield from compare_rounds("a round on E, 20 classes", X, y20, twin(y20) | search)

    S, topics = documents(data)
    brute = NearestNeighbors(n_neighbors=15, metric="cosine", algorithm="brute")
    brute.fit(S[labeled])
    baseline = {"scikit-learn kneighbors": lambda: brute.kneighbors(S)}
    yield from compare_rounds("a round on S", S, topics, baseline)

    yield from compare(
        "furthest_first, 500 picks on E",
        lambda: fastal.furthest_first(X, 500, n_jobs=1),
        {"NumPy, one pass a pick": lambda: reference.furthest_first(X, 500)},
        min_turns=2,
    )
