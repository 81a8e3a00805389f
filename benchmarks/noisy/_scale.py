"""Time and memory as hints, answers and labellers grow."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import fastal
from benchmarks.harness import Row
from benchmarks.noisy._sets import flipped


def _pool(n_rows: int) -> tuple[Any, Any, np.random.Generator]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, 8), np.float32)
    return X, X[:, :4].argmax(axis=1), rng


def _with_hints(n_rows: int, path: Path) -> Callable[[], Any]:
    X, y, rng = _pool(n_rows)
    hints, confidence = flipped(y, 0.2, rng).tolist(), rng.random(n_rows)

    def work() -> Any:
        learner = fastal.ActiveLearner(X, random_state=0, n_jobs=1)
        learner.hint(hints, confidence=confidence)
        learner.run(y.__getitem__, budget=100, batch_size=50, progress=False)
        learner.save(path, overwrite=True)
        return fastal.ActiveLearner.load(path, X, n_jobs=1).labelers()

    return work


def _with_people(n_answers: int, path: Path) -> Callable[[], Any]:
    X, y, rng = _pool(n_answers // 10)
    rows = [rng.choice(len(y), n_answers // 200, False) for _ in range(200)]
    said = [flipped(y, rng.uniform(0, 0.4), rng)[own] for own in rows]

    def work() -> Any:
        learner = fastal.ActiveLearner(X, random_state=0, n_jobs=1)
        for person, own in enumerate(rows):
            learner.teach(own, said[person], by=str(person))
        learner.save(path, overwrite=True)
        return fastal.ActiveLearner.load(path, X, n_jobs=1).labelers()

    return work


def measure() -> Iterator[Row]:
    """Yield the cost of teaching, saving, loading and asking for ``labelers``."""
    jobs = [("hinted rows", partial(_with_hints), n) for n in (250_000, 1_000_000)]
    jobs += [
        ("answers by 200 people", partial(_with_people), n) for n in (50_000, 200_000)
    ]
    with TemporaryDirectory() as folder:
        for title, make, size in jobs:
            work = make(size, path := Path(folder, "run.json"))
            start = time.process_time()
            work()
            seconds = time.process_time() - start
            tracemalloc.start()
            work()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            yield {
                "work": f"{size:,} {title}",
                "seconds": f"{seconds:.1f}",
                "memory": f"{peak / 1e6:.0f} MB",
                "file": f"{path.stat().st_size / 1e6:.1f} MB",
            }
