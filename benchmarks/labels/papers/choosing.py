"""The classic strategies and starts, each beside random rows with the same model."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row
from benchmarks.labels.lab import Lab
from benchmarks.labels.papers.cells import difference, median_saving, wins
from benchmarks.labels.papers.runs import results, savings

_TITLES = {"bmae": "BMAE", "brier": "Brier score", "auc": "AUC", "accuracy": "accuracy"}
_SHARED = "Bootstrap-LV", "WUS", "uncertainty"
_RUNS = {
    "tree": (*_SHARED, "direct selection", "committee"),
    "logistic": (*_SHARED, "diverse uncertainty", "diverse uncertainty, oversample 2"),
}
_STARTS = (
    "uncertainty",
    "diverse uncertainty",
    "uncertainty from typical",
    "uncertainty from furthest-first",
    "core set from furthest-first",
)


def classic(lab: Lab) -> Iterator[Row]:
    """Yield each strategy's median saving and, in brackets, the sets that it wins."""
    for protocol, runs in _RUNS.items():
        for run in runs:
            row = {"model": protocol, "strategy": run}
            for metric, title in _TITLES.items():
                found = savings(lab, protocol, run, metric=metric)
                row[title] = f"{median_saving(found):z.0f}% ({wins(found)})"
            yield row


def starts(lab: Lab) -> Iterator[Row]:
    """Yield the points gained over random sampling in the first 100 labels."""
    found = list(results(lab, "few labels", ["random", *_STARTS]).values())
    n_labels = found[0].n_labels.tolist()
    for run in _STARTS:
        row = {"strategy": run}
        for metric in ("auc", "accuracy"):
            pairs = [r.curves[run][metric] - r.curves["random"][metric] for r in found]
            for n in (10, 30, 100):
                gains = 100 * np.array(pairs)[:, :, n_labels.index(n)]
                row[f"{_TITLES[metric]} at {n}"] = (
                    difference(gains) if gains.any() else ""
                )
        yield row
