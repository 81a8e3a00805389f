"""A round of Auto and of Bootstrap-LV as the pool grows, and its picture."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from matplotlib.figure import Figure
from sklearn.ensemble import RandomForestClassifier

import fastal
from benchmarks.harness import Row
from benchmarks.speed._contenders import fastal_round, peer_round, script_round
from benchmarks.speed._setting import Call, Setting
from benchmarks.workloads import sliding
from fastal._timing import format_ratio, format_seconds

#: Each line of the picture: its colour and style, and whose baseline it is.
LINES = {
    "Auto": ("C0", "-", None),
    "scikit-activeml": ("C0", "--", "Auto"),
    "Bootstrap-LV": ("C1", "-", None),
    "the script": ("C1", "--", "Bootstrap-LV"),
    "top-k": ("C2", "-", None),
}
Times = dict[str, float]


def measure(setting: Setting) -> Iterator[Row]:
    """Time five sizes for the picture. The table has three of them."""
    X, y = setting.table()
    labels, n, times = y[: setting.n_labels], len(X), {}

    def race(n_rows: int, calls: dict[str, Call]) -> None:
        times[n_rows] = dict(zip(calls, setting.race(*calls.values()), strict=True))

    for n_rows in setting.size(n // 100, n // 5), setting.size(n // 10, n // 2), n:
        pool, forest = X[:n_rows], RandomForestClassifier(random_state=0)
        peer = {"scikit-activeml": partial(peer_round, pool, labels, forest)}
        race(n_rows, _sampled(pool, labels) | _scanned(pool, labels) | peer)
    # The peer would need 10 GB here.
    pool = X.take(range(10 * n), axis=0, mode="wrap")
    race(10 * n, _sampled(pool, labels) | _scanned(pool, labels))
    del pool
    race(1000 * n, _sampled(sliding(X, 1000 * n), labels, step=X.shape[1]))

    figure = _picture(times, len(labels))
    if setting.page:
        figure.savefig(setting.page.parent / "images" / "growth.png", dpi=110)
    for n_rows in list(times)[::2]:
        yield {"rows": f"{n_rows:,}"} | _cells(times[n_rows])


def _sampled(X: Any, labels: Any, step: int = 1) -> dict[str, Call]:
    return {
        "Auto": partial(fastal_round, X, labels, fastal.Auto(), step),
        "Bootstrap-LV": partial(fastal_round, X, labels, fastal.BootstrapLV(), step),
    }


def _scanned(X: Any, labels: Any) -> dict[str, Call]:
    return {
        "the script": partial(script_round, X, labels),
        "top-k": partial(fastal_round, X, labels, fastal.BootstrapLV(selection="top")),
    }


def _cells(times: Times) -> Row:
    return {
        name: format_seconds(times[name])
        + (f" ({format_ratio(times[name] / times[ours])})" if ours else "")
        for name, (_, _, ours) in LINES.items()
        if name in times
    }


def _picture(times: dict[int, Times], n_labels: int) -> Figure:
    figure = Figure(figsize=(7.2, 3.6), layout="constrained")
    ax = figure.subplots()
    for name, (color, style, _) in LINES.items():
        sizes = [size for size in times if name in times[size]]
        seconds = [times[size][name] for size in sizes]
        ax.loglog(sizes, seconds, style, color=color, marker="o", ms=4, label=name)
    ax.set(xlabel="rows in the pool", ylabel="seconds")
    ax.set_title(f"One round: fit on {n_labels:,} labels, choose 100 rows", size=11)
    ax.grid(alpha=0.3)
    figure.legend(loc="outside right center")
    return figure
