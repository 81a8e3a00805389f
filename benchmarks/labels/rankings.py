"""What Auto's rows do for a ranking: ``python -m benchmarks.labels.rankings DATA``."""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

import fastal
from benchmarks.harness import Row, markdown
from benchmarks.labels._arms import errors
from benchmarks.labels._sets import HELD_OUT, TUNED, Split, split

# The draw was tuned on the first half with its seeds, and on the letters J, L and Z
# against the rest. The second half only decided between the last two rules.
HALVES = {
    "tuned": (TUNED["tables"].split(), range(4)),
    "held out": (HELD_OUT["tables"].split(), range(100, 105)),
}
BANK_SEEDS = range(100, 110)
BATCH, COUNTS = 40, (240, 360, 480, 600)
METRICS = "error", "Brier", "1 - AUC"


def started(shuffled: Split) -> Split:
    """Return a shuffle whose first batch has ``BATCH`` rows, of both classes."""
    rng, y = np.random.default_rng([shuffled.seed, 2]), shuffled.y_pool
    while np.ptp(y[first := rng.choice(len(y), BATCH, replace=False)]) == 0:
        pass
    return replace(shuffled, first=first)


def answers(shuffled: Split, strategy: Any) -> Iterator[NDArray[Any]]:
    """Yield the test rows' probabilities at ``COUNTS``, up to half of the pool."""
    learner = fastal.ActiveLearner(
        shuffled.pool,
        strategy,
        estimator=fastal.AutoClassifier(),
        random_state=shuffled.seed,
        n_jobs=1,
    )
    y = shuffled.y_pool
    learner.teach(shuffled.first, y[shuffled.first])
    for count in COUNTS:
        if 2 * count <= len(y):
            while len(learner.labeled_rows) < count:
                learner.teach(rows := learner.query(BATCH), y[rows])
            yield learner.predict_proba(shuffled.test)


def ratios(shuffles: list[Split]) -> NDArray[Any]:
    """Return each metric's mean on Auto's rows, over its mean on random rows."""
    ours, random = (
        np.mean([errors(s, p) for s in shuffles for p in answers(s, strategy)], axis=0)
        for strategy in (fastal.Auto(), fastal.RandomSampling())
    )
    return ours / random


def table(data: Path, halves: list[str]) -> Iterator[Row]:
    """Yield a row for each set, and the geometric means."""

    def row(name: str, found: list[NDArray[Any]]) -> Row:
        means = np.exp(np.log(found).mean(axis=0))
        return {"set": name} | {
            metric: f"{mean:.2f}" for metric, mean in zip(METRICS, means, strict=True)
        }

    found = []
    for half in halves:
        names, seeds = HALVES[half]
        for name in names:
            found.append(ratios([started(split(data, name, seed)) for seed in seeds]))
            yield row(name + "*" * (half == "held out"), found[-1:])
        yield row(f"**{half}**", found[-len(names) :])
    if len(halves) > 1:
        yield row("**all**", found)


def bank(data: Path) -> Iterator[Row]:
    """Yield the AUC and the mean probability on ``bank.csv``, at 600 labels."""
    X = pd.read_csv(data / "as-published" / "bank.csv", sep=";")
    y, shuffles = (X.pop("y") == "yes").to_numpy(int), []
    for seed in BANK_SEEDS:
        test, pool = np.split(
            np.random.default_rng(seed).permutation(len(y)), [len(y) // 4]
        )
        frames = (X.iloc[rows].reset_index(drop=True) for rows in (pool, test))
        shuffles.append(started(Split("tables", seed, *frames, y[pool], y[test], pool)))
    for name, strategy in ("Auto", fastal.Auto()), ("random", fastal.RandomSampling()):
        last = [next(islice(answers(s, strategy), 3, None)) for s in shuffles]
        error, brier, loss = np.mean(list(map(errors, shuffles, last)), axis=0)
        yield {
            "rows": name,
            "error": f"{error:.4f}",
            "Brier": f"{brier:.4f}",
            "AUC": f"{1 - loss:.4f}",
            "mean probability": f"{np.mean(last, axis=(0, 1))[1]:.1%}",
            "true rate": f"{np.mean([s.y_test for s in shuffles]):.1%}",
        }


def main() -> None:
    """Print the ratios for the halves asked for, and the figures on ``bank.csv``."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("parts", nargs="*", help=f"any of {[*HALVES, 'bank']}")
    args = parser.parse_args()
    parts = args.parts or [*HALVES, "bank"]
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        if halves := [half for half in HALVES if half in parts]:
            print(markdown(list(table(args.data, halves))), end="\n\n", flush=True)
        if "bank" in parts:
            print(markdown(list(bank(args.data))))


if __name__ == "__main__":
    main()
