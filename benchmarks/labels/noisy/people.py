"""The test error after 800 answers from three people who make mistakes."""

from collections.abc import Iterator

import numpy as np

import fastal
from benchmarks.harness import Row
from benchmarks.labels.lab import Lab
from benchmarks.labels.noisy.sets import drawn, flipped

SETS = "adult", "letter-a", "pendigits", "optdigits", "banking77", "agnews"
RATES = {"ann": 0.05, "bob": 0.1, "cy": 0.25}
_ANSWERS, _BATCH, _ROWS, _N_SEEDS = 800, 20, 6000, 3


def error(lab: Lab, name: str, are_named: bool, seed: int) -> float:
    """Return the test error, with or without ``by=``."""
    X, y = drawn(lab, name, seed, _ROWS)
    cut, rng = 3 * len(y) // 4, np.random.default_rng([seed, 2])
    said = {person: flipped(y, rate, rng) for person, rate in RATES.items()}
    learner = fastal.ActiveLearner(X[:cut], random_state=seed, n_jobs=1)
    for turn in range(_ANSWERS // _BATCH):
        person = [*RATES][turn % len(RATES)]
        by = {"by": person} if are_named else {}
        rows = learner.query(_BATCH, **by)
        learner.teach(rows, said[person][rows], **by)
    return np.mean(learner.predict(X[cut:]) != y[cut:])


def table(lab: Lab) -> Iterator[Row]:
    """Yield the errors with the people's names, beside those without."""
    names = lab.sets(SETS)
    keys = [(name, are_named) for name in names for are_named in (True, False)]
    means = np.mean(lab.seeded(error, keys, _N_SEEDS, first=11), axis=1).reshape(-1, 2)
    for name, (named, unnamed) in zip(names, means, strict=True):
        yield {"set": name, "with names": f"{named:.1%}", "without": f"{unnamed:.1%}"}
