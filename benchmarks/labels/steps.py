"""Updates against full fits: ``python -m benchmarks.labels.steps DATA``."""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

import fastal
from benchmarks.harness import Row, markdown
from benchmarks.labels._arms import errors
from benchmarks.labels._sets import Split, split
from fastal._strategies import _steps

SETS = "letter-vowel trec6 diamonds goemotions"
COUNTS = range(128, 257, 32)


def loss(shuffled: Split, n_rows: int, arm: str) -> float:
    """Return the mean, over ``COUNTS``, of the Brier score or the task's own loss."""
    is_numeric, y = shuffled.task == "regression", shuffled.y_pool
    learner = fastal.ActiveLearner(
        shuffled.pool[:n_rows],
        fastal.RandomSampling() if arm == "random" else fastal.Auto(),
        estimator=fastal.AutoRegressor() if is_numeric else fastal.AutoClassifier(),
        random_state=shuffled.seed,
        n_jobs=1,
        task=shuffled.task,
        classes=range(shuffled.n_classes)
        if shuffled.task == "classification"
        else None,
    )
    learner.teach(range(64), y[:64])
    losses, predict = [], learner.predict if is_numeric else learner.predict_proba
    with patch.object(_steps, "MOST_ROWS", int(arm == "updates")):
        for count in COUNTS:
            while len(learner.labeled_rows) < count:
                learner.teach(rows := learner.query(1), y[rows])
            found = errors(shuffled, predict(shuffled.test))
            losses.append(found[shuffled.task == "classification"])
    return float(np.mean(losses))


def table(data: Path, names: list[str], n_shuffles: int, n_rows: int) -> Iterator[Row]:
    """Yield each arm's loss over that with full fits, and its standard error."""
    arms = "full fits", "updates", "random"

    def row(name: str, logs: list[list[float]]) -> Row:
        gaps = (np.array(logs) - np.array(logs)[:, :1]).T
        return {"set": name} | {
            arm: f"{np.exp(gap.mean()):.3f} ± {gap.std(ddof=1) / len(gap) ** 0.5:.3f}"
            for arm, gap in zip(arms[1:], gaps[1:], strict=True)
        }

    logs = []
    for name in names:
        for seed in range(n_shuffles):
            shuffled = split(data, name, seed)
            logs.append([np.log(loss(shuffled, n_rows, arm)) for arm in arms])
        yield row(name, logs[-n_shuffles:])
    yield row("**all**", logs)


def main() -> None:
    """Print the table for the sets asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("sets", nargs="*", default=SETS.split())
    parser.add_argument("--shuffles", type=int, default=3)
    parser.add_argument("--rows", type=int, default=4000, help="the most in a pool")
    args = parser.parse_args()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        print(markdown(list(table(args.data, args.sets, args.shuffles, args.rows))))


if __name__ == "__main__":
    main()
