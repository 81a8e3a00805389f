"""The consensus of real crowds, beside a majority and crowd-kit's Dawid-Skene."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import fastal
from benchmarks.harness import Row
from benchmarks.labels.lab import Lab

SETS = "duck", "product", "dog", "face"


def shares(lab: Lab, name: str) -> list[float]:
    """Return the share of rows that end right. A disputed row counts as wrong."""
    from crowdkit.aggregation import DawidSkene, MajorityVote

    votes = pd.read_csv(lab.data / "crowd" / f"{name}.csv.gz")
    votes["row"] = pd.factorize(votes["row"])[0]
    truth = votes.groupby("row")["label"].first().to_numpy()
    learner = fastal.ActiveLearner(np.zeros((len(truth), 1)), fastal.RandomSampling())
    for person, own in votes.groupby("by"):
        learner.teach(own["row"].to_numpy(), own["answer"].to_numpy(), by=str(person))
    found = [np.sum(learner.labels == truth[learner.labeled_rows]) / len(truth)]
    votes = votes[["row", "by", "answer"]].set_axis(["task", "worker", "label"], axis=1)
    for peer in DawidSkene(), MajorityVote():
        found.append(np.mean(peer.fit_predict(votes).sort_index() == truth))
    return found


def table(lab: Lab) -> Iterator[Row]:
    """Yield a row for each set."""
    names, titles = lab.sets(SETS), ("fastal", "Dawid-Skene", "majority")
    for name, own in zip(names, lab.map(shares, [(x,) for x in names]), strict=True):
        yield {"set": name} | {k: f"{x:.1%}" for k, x in zip(titles, own, strict=True)}
