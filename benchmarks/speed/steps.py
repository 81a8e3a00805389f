"""Teaching Auto one row and asking for the next."""

import time
from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row
from benchmarks.speed._contenders import taught
from benchmarks.speed._setting import Setting
from benchmarks.workloads import read_texts
from fastal._timing import format_seconds


def measure(setting: Setting) -> Iterator[Row]:
    """Time enough steps for some full fits to fall among them."""
    pools = {
        "T": setting.table(),
        "Banking77's text": read_texts(setting.data, "multiclass-banking77"),
    }
    for name, (X, y) in pools.items():
        with threadpool_limits(1):
            learner, times = taught(X, y[: setting.n_labels]), []
            rows = learner.query(1)
            for _ in range(setting.size(300, 10)):
                start = time.perf_counter()
                learner.teach(rows, y[rows])
                rows = learner.query(1)
                times.append(time.perf_counter() - start)
        found = {"median": np.median(times), "mean": np.mean(times)}
        found["longest"] = max(times)
        yield {"pool": name} | {key: format_seconds(x) for key, x in found.items()}
