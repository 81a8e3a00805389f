"""The labels that LabelAll buys, beside PAC labelling's."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import fastal
from benchmarks.harness import Row
from benchmarks.labels.curves.figure import SUMMARIES, Figure
from benchmarks.labels.lab import Lab
from benchmarks.labels.pools import pac
from benchmarks.labels.pools.sets import GROUPS, JOBS, shuffled

_BATCH, _N_SEEDS = 50, 5


def run(lab: Lab, name: str, goal: float, seed: int) -> dict[str, Any]:
    """Label one pool, and judge the forecast that was made a third of the way."""
    job, (X, y) = JOBS[name], shuffled(lab.data, name, seed)
    strategy = fastal.LabelAll(goal, tolerance=job.tolerance, strategy=job.strategy)
    options = {"estimator": job.estimator, "n_jobs": 1}
    learner = fastal.ActiveLearner(
        X, strategy, random_state=seed, task=job.task, **options
    )
    counts = [0]
    with TemporaryDirectory() as folder:
        while len(rows := learner.query(_BATCH)):
            learner.teach(rows, y[rows])
            counts.append(counts[-1] + len(rows))
            # Which batch lies a third of the way is known only at the end.
            if 3 * counts[-2] <= len(y):
                learner.save(Path(folder, f"{counts[-1]}.json"))
        third = min(counts[1:], key=lambda count: abs(3 * count - counts[-1]))
        path = Path(folder, f"{third}.json")
        said = fastal.ActiveLearner.load(path, X, **options).labels_needed()
    return {
        "rows": len(y),
        "labels": counts[-1],
        "error": job.wrong(learner.all_labels().labels, y).mean(),
        "foreseen": said.low <= counts[-1] - third <= said.high,
    }


def table(lab: Lab, group: str = "main", goal: float = 0.05) -> Iterator[Row]:
    """Yield a row for each set, and then the mean and the median."""
    keys = [(name, goal) for name in lab.sets(GROUPS[group])]
    rivals = [key for key in keys if JOBS[key[0]].has_baseline]
    grids = dict(zip(rivals, lab.seeded(pac.costs, rivals, _N_SEEDS), strict=True))
    figures = []
    for key, runs in zip(keys, lab.seeded(run, keys, _N_SEEDS), strict=True):
        ours = np.mean([x["labels"] for x in runs])
        row = {"set": key[0], "rows": f"{runs[0]['rows']:,}", "labels": f"{ours:,.0f}"}
        if key in grids:
            theirs = np.mean(grids[key], axis=0).min()
            figures.append(Figure(ours / theirs))
            row |= {"PAC labelling": f"{theirs:,.0f}", "saved": str(figures[-1])}
        yield row | {
            "most wrong": f"{max(x['error'] for x in runs):.1%}",
            "foreseen": f"{sum(x['foreseen'] for x in runs)}/{len(runs)}",
        }
    for label, summary in SUMMARIES.items() if len(figures) > 1 else ():
        yield {"set": label, "saved": str(Figure.over(figures, summary))}
