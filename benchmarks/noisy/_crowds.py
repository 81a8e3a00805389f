"""The consensus of real crowds, beside a majority and crowd-kit's Dawid-Skene."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import fastal
from benchmarks.harness import Row

SETS = "duck", "product", "dog", "face"


def measure(data: Path) -> Iterator[Row]:
    """Yield the share of rows that end right. A disputed row counts as wrong."""
    from crowdkit.aggregation import DawidSkene, MajorityVote

    every = []
    for name in SETS:
        table = pd.read_csv(data / "crowd" / f"{name}.csv.gz")
        table["row"] = pd.factorize(table["row"])[0]
        truth = table.groupby("row")["label"].first().to_numpy()
        learner = fastal.ActiveLearner(
            np.zeros((len(truth), 1)), fastal.RandomSampling()
        )
        for person, own in table.groupby("by"):
            learner.teach(
                own["row"].to_numpy(), own["answer"].to_numpy(), by=str(person)
            )
        shares = [np.sum(learner.labels == truth[learner.labeled_rows]) / len(truth)]
        answers = table[["row", "by", "answer"]].set_axis(
            ["task", "worker", "label"], axis=1
        )
        for peer in DawidSkene(), MajorityVote():
            shares.append(np.mean(peer.fit_predict(answers).sort_index() == truth))
        every.append(shares)
        disputed = len(truth) - len(learner.labeled_rows)
        yield _row(name, shares) | {"left disputed": str(disputed)}
    yield _row("**mean**", np.mean(every, axis=0).tolist())


def _row(name: str, shares: list[float]) -> Row:
    titles = "fastal", "Dawid-Skene", "majority"
    return {"set": name} | {k: f"{x:.1%}" for k, x in zip(titles, shares, strict=True)}
