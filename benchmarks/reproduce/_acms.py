"""The experiments of Hu, Delany and Mac Namee (2009)."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import fastal
from benchmarks.harness import Row
from benchmarks.reproduce._data import TEXTS, text
from benchmarks.reproduce._lab import STRATEGIES, TEXT, Lab
from benchmarks.reproduce._report import difference, panels
from fastal._neighbors import MEASURES
from fastal._validation import Floats


def accuracies(lab: Lab, runs: Sequence[str]) -> dict[str, Floats]:
    """Return each run's mean percentage over its phases, by set and repeat."""
    results = [lab.run("text", name, runs).curves for name in TEXTS]
    return {
        run: 100 * np.mean([r[run]["labeling_accuracy"] for r in results], axis=2)
        for run in runs
    }


def compare(runs: Sequence[str], lab: Lab) -> Iterator[Row]:
    """Set other runs beside ACMS."""
    found = accuracies(lab, ["ACMS", *runs])
    for run, values in found.items():
        row = {"strategy": run}
        row |= {name: f"{v.mean():.1f}" for name, v in zip(TEXTS, values, strict=True)}
        row["mean"] = f"{values.mean():.1f}"
        if run != "ACMS":
            row["against ACMS"] = difference(values - found["ACMS"])
        yield row


def shares(lab: Lab) -> Iterator[Row]:
    """How often each measure gave the chosen row its rank."""
    found = {name: _decisions(lab, name) for name in TEXTS}
    found["mean"] = np.mean(list(found.values()), axis=0)
    found["paper"] = np.array([0.3887, 0.3457, 0.2656])
    for index, measure in enumerate(MEASURES):
        cells = {name: f"{share[index]:.0%}" for name, share in found.items()}
        yield {"measure": f"M{index + 1}, `{measure}`"} | cells


def _decisions(lab: Lab, name: str) -> Floats:
    path = lab.cache / f"decisions on {name}.npy"
    if not path.exists():
        X, y, _ = text(lab.data, name)
        deciders = []
        # These are the samples that simulate draws from the same seed.
        for rng in np.random.default_rng(TEXT["random_state"]).spawn(10):
            sample = rng.choice(len(y), TEXT["max_rows"], replace=False)
            strategy = STRATEGIES["ACMS"]
            learner = fastal.ActiveLearner(X[sample], strategy, random_state=rng)
            for size in [TEXT["n_initial"]] + [1] * TEXT["n_phases"]:
                rows = learner.query(size)
                if len(set(learner.labels)) > 1:
                    deciders.extend(learner.explain(rows).decided_by)
                learner.teach(rows, y[sample[rows]])
        np.save(path, [deciders.count(measure) / len(deciders) for measure in MEASURES])
    return np.load(path)


def curves(lab: Lab, images: Path) -> None:
    """Draw the paper's figure 2."""
    with panels(images / "acms.png", 2, 3) as axes:
        for name, ax in zip(TEXTS, axes.flat, strict=True):
            result = lab.run("text", name, ["ACMS", "random", "uncertainty"])
            result.plot(ax=ax).set_title(name)
