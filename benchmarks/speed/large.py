"""Rounds on a file that is not in the page cache, and runs with many rows or labels."""

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import fastal
from benchmarks.harness import Row, peak_memory
from benchmarks.speed._contenders import fastal_round
from benchmarks.speed._setting import Call, Setting
from fastal._timing import format_seconds

_COPIES, _PEOPLE = 50, 200


def measure(setting: Setting) -> Iterator[Row]:
    """Give each work's time and, from another run, the most that it allocates."""
    X, y = setting.table()
    labels, rng = y[: setting.n_labels], np.random.default_rng(0)
    with TemporaryDirectory() as folder, threadpool_limits(1):
        with open(pool := Path(folder, "pool"), "wb") as file:
            for _ in range(_COPIES):
                X.tofile(file)
            file.flush()
            os.fsync(file.fileno())
        strategies = {
            "Auto from disk": fastal.Auto(),
            "Bootstrap-LV from disk": fastal.BootstrapLV(),
            "top-k from disk": fastal.BootstrapLV(selection="top"),
        }
        works: dict[str, Call] = {
            name: partial(_from_disk, pool, X, labels, strategy)
            for name, strategy in strategies.items()
        }
        run = Path(folder, "run.json")
        said = np.where(rng.random(len(y)) < 0.2, 1 - y, y).tolist()
        works["`LabelAll(0.1)` on T"] = partial(_label_all, X, y)
        works["a million hints"] = partial(_hints, X, y, said, run)
        works["200,000 answers"] = partial(_answers, X, y, run)
        for name, work in works.items():
            # The traced run comes first, and pays for any imports.
            memory, start = peak_memory(work), time.perf_counter()
            work()
            seconds = format_seconds(time.perf_counter() - start)
            yield {"work": name, "time": seconds, "memory": memory}


def _from_disk(path: Path, X: Any, labels: Any, strategy: Any) -> Any:
    with open(path, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    pool = np.memmap(path, X.dtype, "r", shape=(_COPIES * len(X), X.shape[1]))
    return fastal_round(pool, labels, strategy)


def _label_all(X: Any, y: Any) -> Any:
    """Label the pool in batches of a tenth of the labels so far, and at least 50."""
    learner = fastal.ActiveLearner(X, fastal.LabelAll(0.1), random_state=0, n_jobs=1)
    while len(rows := learner.query(max(50, len(learner.labeled_rows) // 10))):
        learner.teach(rows, y[rows])
    return learner.all_labels()


def _hints(X: Any, y: Any, hints: list[int], path: Path) -> Any:
    learner = fastal.ActiveLearner(X, random_state=0, n_jobs=1)
    learner.hint(hints)
    learner.run(y.take, budget=100, batch_size=50, progress=False)
    return _reopened(learner, X, path).labelers()


def _answers(X: Any, y: Any, path: Path) -> Any:
    """Let each row of a fiftieth of the pool have about ten answers."""
    rng, n_rows = np.random.default_rng(0), len(X) // 50
    learner = fastal.ActiveLearner(X, random_state=0, n_jobs=1)
    for person in range(_PEOPLE):
        rows = rng.choice(n_rows, 10 * n_rows // _PEOPLE, replace=False)
        is_wrong = rng.random(len(rows)) < rng.uniform(0, 0.4)
        learner.teach(rows, y[rows] ^ is_wrong, by=str(person))
    return _reopened(learner, X, path).labelers()


def _reopened(learner: fastal.ActiveLearner, X: Any, path: Path) -> Any:
    learner.save(path, overwrite=True)
    return fastal.ActiveLearner.load(path, X, n_jobs=1)
