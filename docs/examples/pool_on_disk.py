"""Query a pool that stays on disk: ``python pool_on_disk.py [rows]``."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import fastal


def write_pool(path: Path, n_rows: int) -> None:
    """Make up a pool, a piece at a time."""
    rng = np.random.default_rng(0)
    pool = np.lib.format.open_memmap(path, "w+", np.float32, (n_rows, 32))
    for start in range(0, n_rows, 100_000):
        rng.random(dtype=np.float32, out=pool[start : start + 100_000])
    pool.flush()


def label(path: Path) -> None:
    """Run five rounds, and then rank every row."""
    X = np.load(path, mmap_mode="r")

    # A sampled query reads only the few rows that could win.
    start = time.perf_counter()
    learner = fastal.ActiveLearner(X, fastal.BootstrapLV(), random_state=0)
    learner.run(lambda rows: X[rows, 0] * X[rows, 1] > 0.4, budget=500, batch_size=100)
    print(f"{learner} in {time.perf_counter() - start:.3f} s")

    # A top-k query reads them all, a block at a time.
    start = time.perf_counter()
    scanner = fastal.ActiveLearner(
        X, fastal.UncertaintySampling(), estimator=fastal.PETClassifier()
    )
    scanner.teach(learner.labeled_rows, learner.labels)
    rows = scanner.query(5, progress=None)
    print(f"least certain: {rows}, in {time.perf_counter() - start:.3f} s")


with TemporaryDirectory() as folder:
    file = Path(folder, "pool.npy")
    write_pool(file, int(sys.argv[1]) if sys.argv[1:] else 5_000_000)
    label(file)
