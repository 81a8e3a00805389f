"""The experiments of Hu, Delany and Mac Namee (2009)."""

from collections.abc import Iterator, Sequence

import numpy as np

import fastal
from benchmarks.harness import Row
from benchmarks.labels.lab import Lab
from benchmarks.labels.papers.cells import difference
from benchmarks.labels.papers.data import TEXTS, text
from benchmarks.labels.papers.runs import STRATEGIES, TEXT, results
from fastal._neighbors import MEASURES
from fastal._validation import Floats

_RIVALS = (
    "uncertainty",
    "random",
    "M1",
    "M2",
    "M3",
    "ACMS from random",
    "ACMS from typical by cosine",
    "ACMS with density",
)


def accuracies(lab: Lab, runs: Sequence[str]) -> dict[str, Floats]:
    """Return each run's mean percentage over its phases, by set and repeat."""
    found = [result.curves for result in results(lab, "text", runs).values()]
    return {
        run: 100 * np.mean([r[run]["labeling_accuracy"] for r in found], axis=2)
        for run in runs
    }


def table(lab: Lab) -> Iterator[Row]:
    """Set other runs beside ACMS."""
    found, names = accuracies(lab, ["ACMS", *_RIVALS]), lab.sets(TEXTS)
    for run, values in found.items():
        row = {"strategy": run}
        row |= {name: f"{v.mean():.1f}" for name, v in zip(names, values, strict=True)}
        row["mean"] = f"{values.mean():.1f}"
        if run != "ACMS":
            row["against ACMS"] = difference(values - found["ACMS"])
        yield row


def shares(lab: Lab) -> Iterator[Row]:
    """How often each measure gave the chosen row its rank."""
    keys = [(name, lab.runs(10)) for name in lab.sets(TEXTS)]
    found = dict(zip(lab.sets(TEXTS), lab.map(decisions, keys), strict=True))
    found["mean"] = np.mean(list(found.values()), axis=0)
    found["paper"] = np.array([0.3887, 0.3457, 0.2656])
    for index, measure in enumerate(MEASURES):
        cells = {name: f"{share[index]:.0%}" for name, share in found.items()}
        yield {"measure": f"M{index + 1}, `{measure}`"} | cells


def decisions(lab: Lab, name: str, n_repeats: int) -> list[float]:
    """Return each measure's share of the picks on one set."""
    (X, y, _), deciders = text(lab.data, name), []
    # These are the samples that simulate draws from the same seed.
    for rng in np.random.default_rng(TEXT["random_state"]).spawn(n_repeats):
        sample = rng.choice(len(y), TEXT["max_rows"], replace=False)
        learner = fastal.ActiveLearner(
            X[sample], STRATEGIES["ACMS"], random_state=rng, n_jobs=1
        )
        for size in [TEXT["n_initial"]] + [1] * TEXT["n_phases"]:
            rows = learner.query(size)
            if len(set(learner.labels)) > 1:
                deciders.extend(learner.explain(rows).decided_by)
            learner.teach(rows, y[sample[rows]])
    return [deciders.count(measure) / len(deciders) for measure in MEASURES]
