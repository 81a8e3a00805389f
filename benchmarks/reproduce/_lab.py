"""The protocols and the strategies by name, and runs of them that are made once."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import fastal
from benchmarks.reproduce import _data
from benchmarks.reproduce._first_crossing import paper_savings
from fastal._evaluation import Simulation
from fastal._evaluation._labels_saved import Savings

_PAPER = {"max_rows": 8000, "random_state": 0}
_SMALL = {"max_rows": 2000, "n_phases": 10, "random_state": 0}
_SHORT = {
    "max_rows": 16_000,
    "n_repeats": 5,
    "metrics": ["brier", "auc"],
    "random_state": 0,
}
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
PROTOCOLS: dict[str, tuple[Callable[[Path, str], _data.Task], dict[str, Any]]] = {
    "tree": (_data.tree, _PAPER),
    "bagged": (_data.bagged, _PAPER),
    "short, tree": (_data.tree, _SHORT),
    "short, 10 trees": (_data.bagged, _SHORT),
    "short, 50 trees": (partial(_data.bagged, n_trees=50), _SHORT),
    "small tree": (_data.tree, _SMALL),
    "logistic": (_data.logistic, _SMALL),
    "few labels": (_data.logistic, _SMALL | _FEW),
    "text": (_data.text, TEXT),
}

STRATEGIES = {
    "random": fastal.RandomSampling(),
    "Bootstrap-LV": fastal.BootstrapLV(),
    "own committee": fastal.BootstrapLV("own"),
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


@dataclass(frozen=True)
class Lab:
    """Runs simulations, and keeps each strategy's curves in a file under ``cache``.

    A strategy's curves do not depend on which others run beside it, so any table can
    be put together from those files.
    """

    data: Path
    cache: Path
    n_jobs: int

    def run(self, protocol: str, name: str, runs: Sequence[str]) -> Simulation:
        """Return the curves of these runs on one set."""
        folder = self.cache / protocol / name
        folder.mkdir(parents=True, exist_ok=True)
        by_start: dict[str, dict[str, Any]] = {}
        for run in runs:
            if not (folder / f"{run}.npz").exists():
                strategy, _, start = run.partition(" from ")
                by_start.setdefault(start, {})[run] = STRATEGIES[strategy]
        for start, strategies in by_start.items():
            result = self._simulate(protocol, name, strategies, start)
            for run, curves in result.curves.items():
                np.savez(folder / f"{run}.npz", n_labels=result.n_labels, **curves)
        stored = {}
        for run in runs:
            with np.load(folder / f"{run}.npz") as arrays:
                stored[run] = dict(arrays)
            n_labels = stored[run].pop("n_labels")
        return Simulation(n_labels, stored)

    def savings(
        self,
        protocol: str,
        run: str,
        baseline: str = "random",
        metric: str | None = None,
        sets: Sequence[str] = _data.TABLES,
    ) -> dict[str, Savings]:
        """Return one run's savings on each set, by the paper's measure."""
        results = {name: self.run(protocol, name, [run, baseline]) for name in sets}
        return {
            name: paper_savings(r, run, baseline, metric) for name, r in results.items()
        }

    def _simulate(
        self, protocol: str, name: str, strategies: dict[str, Any], start: str
    ) -> Simulation:
        began = time.perf_counter()
        load, options = PROTOCOLS[protocol]
        X, y, estimator = load(self.data, name)
        if options is _SHORT:
            # Batches of 50, unless 20 of them would take over half of the pool.
            options = options | {"batch_size": min(50, len(y) * 3 // 4 // 40)}
        if start:
            options = options | {"start": STARTS[start]}
        result = fastal.simulate(
            X, y, strategies, estimator=estimator, n_jobs=self.n_jobs, **options
        )
        seconds = time.perf_counter() - began
        print(f"{seconds:5.1f} s  {protocol}, {name}: {[*strategies]}", file=sys.stderr)
        return result
