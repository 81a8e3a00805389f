"""The measurements behind docs/figures/strategies.md."""

from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.harness import Row
from benchmarks.reproduce._data import TABLES
from benchmarks.reproduce._lab import Lab
from benchmarks.reproduce._report import difference, median_saving, wins

_TITLES = {"bmae": "BMAE", "brier": "Brier score", "auc": "AUC", "accuracy": "accuracy"}


def goals(protocol: str, runs: Sequence[str], lab: Lab) -> Iterator[Row]:
    """Each strategy's saving against random, by each measure."""
    for name in TABLES:
        lab.run(protocol, name, ["random", *runs])  # to share the best estimator
    for run in runs:
        row = {"strategy": run}
        for metric, title in _TITLES.items():
            savings = lab.savings(protocol, run, metric=metric)
            row[title] = f"{median_saving(savings):z.0f}% ({wins(savings)})"
        yield row


def few_labels(runs: Sequence[str], lab: Lab) -> Iterator[Row]:
    """Points gained over random sampling in the first 100 labels."""
    results = [lab.run("few labels", name, ["random", *runs]) for name in TABLES]
    n_labels = results[0].n_labels.tolist()
    for run in runs:
        row = {"strategy": run}
        for metric in ("auc", "accuracy"):
            pairs = [
                r.curves[run][metric] - r.curves["random"][metric] for r in results
            ]
            for n in (10, 30, 100):
                gains = 100 * np.array(pairs)[:, :, n_labels.index(n)]
                row[f"{_TITLES[metric]} at {n}"] = (
                    difference(gains) if gains.any() else ""
                )
        yield row
