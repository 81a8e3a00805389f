"""The labels that LabelAll buys, beside PAC labelling's and an oracle's."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

import fastal
from benchmarks.harness import Row
from benchmarks.kept import kept
from benchmarks.label_all import _pac
from benchmarks.label_all._sets import JOBS, shuffled

GOALS = (0.05, 0.02)
_BATCH = 50
# Each of the oracle's looks costs a scan, so the labels grow this much between them.
_LOOK_GROWTH = 1.4


def run(data: Path, name: str, goal: float, seed: int) -> dict[str, Any]:
    """Label one pool, and return the counts as JSON values."""
    job, (X, y) = JOBS[name], shuffled(data, name, seed)
    strategy = fastal.LabelAll(goal, tolerance=job.tolerance, strategy=job.strategy)
    options = {"estimator": job.estimator, "n_jobs": 1}
    learner = fastal.ActiveLearner(
        X, strategy, random_state=seed, task=job.task, **options
    )
    counts, oracle, next_look = [0], len(y), 2.0 * _BATCH
    with TemporaryDirectory() as folder:
        while len(rows := learner.query(_BATCH)):
            learner.teach(rows, y[rows])
            counts.append(counts[-1] + len(rows))
            # Which batch lies a third of the way is known only at the end.
            if 3 * counts[-2] <= len(y):
                learner.save(Path(folder, f"{counts[-1]}.json"))
            if next_look <= counts[-1] < oracle:
                next_look = _LOOK_GROWTH * counts[-1]
                result = learner.all_labels()
                wrong = job.wrong(result.labels, y)
                oracle = min(oracle, counts[-1] + _to_mend(result, wrong, goal))
        third = min(counts[1:], key=lambda count: abs(3 * count - counts[-1]))
        path = Path(folder, f"{third}.json")
        said = fastal.ActiveLearner.load(path, X, **options).labels_needed()
    result = learner.all_labels()
    wrong = job.wrong(result.labels, y)
    return {
        "rows": len(y),
        "labels": counts[-1],
        "error": float(wrong.mean()),
        "bound": result.error_bound,
        "oracle": min(oracle, counts[-1] + _to_mend(result, wrong, goal)),
        "third": third,
        "forecast": [int(said.value), int(said.low), int(said.high)],
    }


def _to_mend(result: Any, wrong: NDArray[np.bool_], goal: float) -> int:
    """Count the most doubtful rows that must be labelled to meet the goal."""
    doubtful = np.argsort(result.confidence[result.by_model], kind="stable")
    errors = np.flatnonzero(wrong[result.by_model][doubtful])
    n_over = len(errors) - int(goal * len(wrong) + 1e-9)
    return int(errors[n_over - 1]) + 1 if n_over > 0 else 0


def baselines(
    data: Path, names: list[str], seeds: list[int], jobs: int, cache: Path | None
) -> dict[tuple[str, float], tuple[float, str]]:
    """Return, by set and goal, PAC labelling's lowest mean cost and its sizes."""
    names, folder = [n for n in names if JOBS[n].has_baseline], cache and cache / "pac"
    runs = Parallel(jobs, return_as="generator")(
        delayed(_kept)(folder, partial(_pac.costs, data, goals=GOALS), name, seed)
        for name in names
        for seed in seeds
    )
    best = {}
    for name in names:
        each = [next(runs) for _ in seeds]
        for goal in GOALS:
            grids = [costs[str(goal)] for costs in each]
            best[name, goal] = min(
                (float(np.mean([grid[sizes] for grid in grids])), sizes)
                for sizes in grids[0]
            )
    return best


def measure(
    data: Path, names: list[str], seeds: list[int], jobs: int, cache: Path | None
) -> Iterator[Row]:
    """Yield a row for each set and goal, and then those for them all."""
    pac, folder = baselines(data, names, seeds, jobs, cache), cache and cache / "fastal"
    keys = [(name, goal) for name in names for goal in GOALS]
    runs = Parallel(jobs, return_as="generator")(
        delayed(_kept)(folder, partial(run, data), *key, seed)
        for key in keys
        for seed in seeds
    )
    every, ratios = [], []
    for name, goal in keys:
        every += (own := [next(runs) for _ in seeds])
        labels, oracle = np.mean([[r["labels"], r["oracle"]] for r in own], axis=0)
        errors = [r["error"] for r in own]
        row = {
            "set": name,
            "rows": f"{own[0]['rows']:,}",
            "goal": f"{goal:.0%}",
            "labels": f"{labels:,.0f}",
            "wrong (most)": f"{np.mean(errors):.1%} ({max(errors):.1%})",
            "oracle": f"{oracle:,.0f}",
        }
        if (name, goal) in pac:
            theirs, sizes = pac[name, goal]
            ratios.append([labels / theirs, oracle / theirs])
            row["PAC (train + test)"] = f"{theirs:,.0f} ({sizes})"
            row |= _ratios(*ratios[-1])
        yield row | _forecasts(own)
    if ratios:
        yield {"set": "**geometric mean**"} | _ratios(*gmean(ratios))
        yield {"set": "**worst**"} | _ratios(*np.max(ratios, axis=0))
    yield {"set": "**all runs**"} | _forecasts(every)


def _kept(folder: Path | None, work: Callable[..., Any], *key: Any) -> Any:
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        return kept(folder, key, partial(work, *key))


def _ratios(ours: float, oracle: float) -> Row:
    return {"labels / PAC": f"{ours:.2f}", "oracle / PAC": f"{oracle:.2f}"}


def _forecasts(runs: list[dict[str, Any]]) -> Row:
    """Judge the forecasts by the labels that were still to buy, not by the total."""
    needed = np.array([r["labels"] - r["third"] for r in runs])
    value, low, high = np.array([r["forecast"] for r in runs]).T
    inside = (low <= needed) & (needed <= high)
    near = (needed <= 1.5 * value) & (value <= 1.5 * needed)
    return {
        "forecast inside": f"{inside.sum()} of {len(runs)}",
        "within 1.5": f"{near.sum()} of {len(runs)}",
    }
