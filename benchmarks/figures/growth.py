"""The time of a round against the size of the pool."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import fastal
from benchmarks.contenders import fastal_round, script_round
from benchmarks.harness import Row
from benchmarks.workloads import table
from fastal._timing import race

SIZES = [10_000, 30_000, 100_000, 300_000, 1_000_000, 3_000_000, 10_000_000]


def measure(data: Path | None) -> Iterator[Row]:
    """Time one round, on one thread, on T cut short or repeated."""
    X, y = table()
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
    top = fastal.BootstrapLV(selection="top")
    for n_rows in SIZES:
        pool = X.take(range(n_rows), axis=0, mode="wrap")
        rounds: dict[str, Callable[[], object]] = {
            "the script": partial(script_round, pool, y, tree),
            "fastal, top-k": partial(fastal_round, pool, y, strategy=top),
            "fastal, sampled": partial(fastal_round, pool, y),
        }
        with threadpool_limits(1):
            times = race(*rounds.values(), seconds=1, min_turns=2)
        cells = [f"{1e3 * time:.1f} ms" for time in times]
        yield {"rows": f"{n_rows:,}", **dict(zip(rounds, cells, strict=True))}


def draw(rows: list[Row], path: Path) -> None:
    """Plot the table."""
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    ax = figure.subplots()
    for name in list(rows[0])[1:]:
        times = [float(row[name].removesuffix(" ms")) for row in rows]
        ax.loglog(SIZES, times, marker="o", markersize=4, label=name)
    ax.set(xlabel="rows in the pool", ylabel="one round (ms)")
    ax.set_title(
        "Bootstrap-LV: fit ten trees on 2,000 labels, choose 100 rows", size=11
    )
    ax.grid(alpha=0.3)
    ax.legend()
    figure.savefig(path, dpi=110)
