"""Queries on a memory map of 50 million rows, in a temporary file of 6.4 GB."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import fastal
from benchmarks.contenders import fastal_round
from benchmarks.harness import Row, peak_memory
from benchmarks.workloads import table
from fastal._timing import format_seconds, race

COPIES = 50


def measure(data: Path | None) -> Iterator[Row]:
    """Time a round, with the file in the page cache, and trace its allocations."""
    with TemporaryDirectory() as folder:
        yield from _measure(Path(folder, "pool.npy"))


def _measure(path: Path) -> Iterator[Row]:
    X, y = table()
    shape = COPIES * len(X), X.shape[1]
    file = np.lib.format.open_memmap(path, "w+", X.dtype, shape)
    file.reshape(COPIES, *X.shape)[:] = X
    file.flush()
    pool = np.load(path, mmap_mode="r")
    for strategy in (
        fastal.BootstrapLV(),
        fastal.BootstrapLV(selection="top"),
        fastal.UncertaintySampling(),
    ):
        work = partial(fastal_round, pool, y, strategy=strategy)
        (time,) = race(work)
        yield {
            "strategy": f"`{strategy}`",
            "a round": format_seconds(time),
            "allocated": peak_memory(work),
        }
