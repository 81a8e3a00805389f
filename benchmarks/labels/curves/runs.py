"""Learning curves, of which the one that is behind runs on until it catches up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchmarks.labels.curves.arms import ARMS, errors
from benchmarks.labels.curves.sets import N_BATCHES, embed, split
from benchmarks.labels.lab import Lab
from fastal._evaluation._ratio import Ratios, label_ratios
from fastal._validation import Floats

_GROWTH = 1.5
# Random rows do not depend on the model, so it is fitted only after these batches.
_FITTED = np.array([1, 2, 3, 4, 6, 8, 11, 15, N_BATCHES])
_CHOICES_OF_C = 0.3, 1, 3, 10, 30, 100


def best_c(lab: Lab, name: str) -> float | None:
    """Tune logistic regression in hindsight: by its test error, half way along."""
    if (data := split(lab, name, 0)).kind == "table":
        return None
    rows = np.arange(len(data.first) * N_BATCHES // 2)

    def error(C: float) -> float:
        answer, _ = next(ARMS["random"](replace(data, C=C), rows, [len(rows)]))
        return errors(data, answer)["error"]

    return min(_CHOICES_OF_C, key=error)


def stage(lab: Lab, name: str, arm: str, number: int, seed: int) -> dict[str, Any]:
    """Label the equal batches or, from stage 1 on, one more batch that has grown."""
    data = split(lab, name, seed)
    if not arm.startswith("auto"):
        data = replace(data, C=lab.kept(best_c, name))
    if number:
        rows = np.array(lab.kept(stage, name, arm, number - 1, seed)["rows"])
        counts = fitted = np.array([len(rows)])
    else:
        counts = len(rows := data.first) * np.arange(1, N_BATCHES + 1)
        fitted = len(rows) * _FITTED if arm.endswith("random") else counts
    then = min(round(_GROWTH * counts[-1]), len(data.y_pool))
    steps = list(ARMS[arm](data, rows, [*fitted[1:].tolist(), then]))
    found = [errors(data, answer) for answer, _ in steps]
    curves = {
        metric: np.interp(np.log(counts), np.log(fitted), [x[metric] for x in found])
        for metric in found[0]
    }
    return {"counts": counts, "curves": curves, "rows": steps[-1][1]}


@dataclass
class Curves:
    """One arm's runs on one set: a list of stages, each with an entry for each seed."""

    stages: list[list[dict[str, Any]]]

    @property
    def counts(self) -> list[int]:
        """The labels at each point."""
        return [count for runs in self.stages for count in runs[0]["counts"]]

    @property
    def has_ended(self) -> bool:
        """Whether the whole pool is labelled."""
        return len(self.stages[-1][0]["rows"]) == self.counts[-1]

    def of(self, metric: str) -> Floats:
        """Return a measure, with a row for each seed."""
        return np.hstack([[x["curves"][metric] for x in runs] for runs in self.stages])


Runs = dict[tuple[str, str], Curves]


def started(lab: Lab, names: Sequence[str], arms: Iterable[str], n_seeds: int) -> Runs:
    """Return each arm's equal batches on each set."""
    for name in names:
        embed(lab, name)
    lab.map(best_c, [(name,) for name in names])
    pairs = [(name, arm) for name in names for arm in dict.fromkeys(arms)]
    found = lab.seeded(stage, [(*pair, 0) for pair in pairs], n_seeds)
    return {pair: Curves([runs]) for pair, runs in zip(pairs, found, strict=True)}


def compared(
    lab: Lab, runs: Runs, questions: Sequence[tuple[str, str, str]]
) -> dict[tuple[str, str, str], Ratios]:
    """Return Auto's label ratios for each set, baseline and measure."""
    answers, n_seeds = {}, len(next(iter(runs.values())).stages[0])
    # All start together, so an answer does not depend on what other questions need.
    while questions:
        behind = {}
        for name, arm, metric in questions:
            ours, theirs = runs[name, "auto"], runs[name, arm]
            counts = np.array(max(ours.counts, theirs.counts, key=len))
            ratios = label_ratios(counts, ours.of(metric), theirs.of(metric), N_BATCHES)
            pair = name, arm if ratios.leads else "auto"
            answers[name, arm, metric] = ratios
            if not (ratios.is_reached.all() or runs[pair].has_ended):
                behind[name, arm, metric] = pair
        questions, pairs = list(behind), list(dict.fromkeys(behind.values()))
        keys = [(*pair, len(runs[pair].stages)) for pair in pairs]
        for pair, found in zip(pairs, lab.seeded(stage, keys, n_seeds), strict=True):
            runs[pair].stages.append(found)
    return answers
