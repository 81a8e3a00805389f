"""The protocols and the strategies by name, and runs of them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import fastal
from benchmarks.labels.lab import Lab
from benchmarks.labels.papers import data
from benchmarks.labels.papers.first_crossing import paper_savings
from fastal._evaluation import Simulation
from fastal._evaluation._labels_saved import Savings

_PAPER = {"max_rows": 8000, "random_state": 0}
_SMALL = {"max_rows": 2000, "n_phases": 10, "random_state": 0}
_FEW = {"n_phases": 9, "batch_size": 10, "metrics": ["brier", "auc", "accuracy"]}
TEXT = {
    "max_rows": 450,
    "test_size": 0,
    "start": fastal.CoreSet("cosine"),
    "n_initial": 10,
    "batch_size": 1,
    "n_phases": 100,
    "random_state": 0,
}

# Each protocol's data and model, and its arguments to simulate.
PROTOCOLS: dict[str, tuple[Callable[[Path, str], data.Task], dict[str, Any]]] = {
    "tree": (data.tree, _PAPER),
    "bagged": (data.bagged, _PAPER),
    "logistic": (data.logistic, _SMALL),
    "few labels": (data.logistic, _SMALL | _FEW),
    "text": (data.text, TEXT),
}

STRATEGIES = {
    "random": fastal.RandomSampling(),
    "Bootstrap-LV": fastal.BootstrapLV(),
    "direct selection": fastal.BootstrapLV(selection="top"),
    "uncertainty": fastal.UncertaintySampling(),
    "WUS": fastal.WeightedUncertaintySampling(),
    "committee": fastal.QueryByCommittee(),
    "diverse uncertainty": fastal.DiverseBatch(fastal.UncertaintySampling()),
    "diverse uncertainty, oversample 2": fastal.DiverseBatch(
        fastal.UncertaintySampling(), 2
    ),
    "core set": fastal.CoreSet(),
    "ACMS": fastal.ACMS(spread=False),
    "M1": fastal.ACMS(measures="avg_nun_index", spread=False),
    "M2": fastal.ACMS(measures="sim_ratio", spread=False),
    "M3": fastal.ACMS(measures="sim_ratio_k", spread=False),
    "ACMS with density": fastal.ACMS(density=0.5, spread=False),
}

# A run named "STRATEGY from START" departs from its protocol's start.
STARTS = {
    "random": fastal.RandomSampling(),
    "furthest-first": fastal.CoreSet(),
    "typical": fastal.TypicalSampling(),
    "typical by cosine": fastal.TypicalSampling("cosine"),
}
_REPEATS = 10


def simulation(
    lab: Lab, protocol: str, name: str, run: str, n_repeats: int
) -> dict[str, Any]:
    """Return one run's curves, which do not depend on what is run beside it."""
    (load, options), (strategy, _, start) = PROTOCOLS[protocol], run.partition(" from ")
    X, y, estimator = load(lab.data, name)
    options = options | ({"start": STARTS[start]} if start else {})
    options |= {"estimator": estimator, "n_repeats": n_repeats, "progress": False}
    result = fastal.simulate(X, y, {run: STRATEGIES[strategy]}, n_jobs=1, **options)
    return {"n_labels": result.n_labels, "curves": result.curves[run]}


def results(lab: Lab, protocol: str, runs: Sequence[str]) -> dict[str, Simulation]:
    """Return the curves of these runs on each of the protocol's sets."""
    names = lab.sets(data.TEXTS if protocol == "text" else data.TABLES)
    keys = [(protocol, name, run, lab.runs(_REPEATS)) for name in names for run in runs]
    found, joined = iter(lab.map(simulation, keys)), {}
    for name in names:
        own = {run: next(found) for run in runs}
        curves = {
            run: {metric: np.array(values) for metric, values in x["curves"].items()}
            for run, x in own.items()
        }
        joined[name] = Simulation(np.array(own[runs[0]]["n_labels"]), curves)
    return joined


def savings(
    lab: Lab, protocol: str, run: str, baseline: str = "random", metric: str = "bmae"
) -> dict[str, Savings]:
    """Return one run's savings on each set, by the paper's measure."""
    found = results(lab, protocol, [run, baseline])
    return {name: paper_savings(x, run, baseline, metric) for name, x in found.items()}
