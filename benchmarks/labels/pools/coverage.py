"""How often LabelAll's proof is false, over many runs on the hard cases."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from sklearn.frozen import FrozenEstimator

import fastal
from benchmarks.harness import Row
from benchmarks.labels.lab import Lab
from benchmarks.labels.pools.cases import CASES, MAX_ERROR, Pool, Reader, hidden
from fastal._validation import Positions

UNRULY = "an unruly user"
NAMES = (*CASES, UNRULY)
_N_BATCHES, _UNRULY_STEPS = 20, 12
_RUNS, _WEAKENED_RUNS = 500, 200


@dataclass(frozen=True)
class Claim:
    """The bound that is put to the test, as if it held at 95% confidence."""

    confidence: float = 0.95
    #: The share of the proved bound that is reported, and that must meet the goal.
    shrink: float = 1.0


CLAIMS = {
    "as it is": Claim(),
    "confidence 0.5": Claim(confidence=0.5),
    "a fifth smaller": Claim(shrink=0.8),
}


class Outcome(NamedTuple):
    """Of one run or, as shares, of many."""

    #: It ended with the goal claimed, and with more labels wrong than that.
    failed: float
    #: At some look, the bound was below the true share of wrong labels.
    ever_below: float


class _Run:
    """A learner, and a judge who knows the truth."""

    def __init__(self, pool: Pool, claim: Claim, seed: int) -> None:
        self.pool, self.claim, self.ever_below = pool, claim, False
        # Half of the runs have a model that is fixed, and half one that is fitted.
        self.model: Any = Reader()
        if seed % 2:
            self.model = FrozenEstimator(Reader().fit(None, [0, 1]))
        self.strategy = fastal.LabelAll(
            MAX_ERROR / claim.shrink, confidence=claim.confidence
        )
        self.options = {"estimator": self.model, "n_jobs": 1}
        self.learner = fastal.ActiveLearner(
            pool.X, self.strategy, random_state=seed, classes=[0, 1, 2], **self.options
        )
        self.size = len(pool.y) // _N_BATCHES

    def teach(self, rows: Positions) -> None:
        self.learner.teach(rows, self.pool.y[rows])

    def look(self) -> tuple[float, float]:
        """Return the true share of wrong labels, and the bound claimed for it."""
        result = self.learner.all_labels()
        error = float(np.mean(result.labels != self.pool.y))
        proved = result.error_bound
        bound = 1.0 if proved is None else self.claim.shrink * proved + 1e-12
        self.ever_below |= bound < error
        return error, bound

    def finish(self) -> Outcome:
        while len(rows := self.learner.query(self.size)):
            self.teach(rows)
            self.look()
        error, bound = self.look()
        is_proved = bound <= MAX_ERROR + 1e-9
        # Only skipped rows can excuse a run that stops short of its goal.
        is_claimed = is_proved or not len(self.learner.skipped_rows)
        failed = is_claimed and error > MAX_ERROR + 1e-12
        return Outcome(failed, self.ever_below)


class _UnrulyRun(_Run):
    """Each step is a batch, handled in a way that keeps errors out of sight."""

    def meddle(self, rng: np.random.Generator) -> None:
        self.teach(self.learner.query(self.size))
        steps = [self.skip, self.dawdle, self.correct, self.forget, self.detour]
        once = [self.grow, self.reload]
        for at in rng.permutation(_UNRULY_STEPS):
            (once[at] if at < len(once) else steps[at % len(steps)])(rng)
            self.look()

    def skip(self, rng: np.random.Generator) -> None:
        rows = self.learner.query(self.size)
        self.learner.skip(rows[self.pool.wrong[rows]])
        self.teach(rows[~self.pool.wrong[rows]])

    def dawdle(self, rng: np.random.Generator) -> None:
        """Answer the later of two batches first, and the model's errors last."""
        first = self.learner.query(self.size)
        second = self.learner.query(self.size, exclude=first)
        rows = np.concatenate([second, first])
        self.teach(rows[~self.pool.wrong[rows]])
        self.look()
        self.teach(rng.permutation(rows[self.pool.wrong[rows]]))

    def correct(self, rng: np.random.Generator) -> None:
        """Agree with the model, and put that right only after a further batch."""
        rows = self.learner.query(self.size)
        self.learner.teach(rows, self.pool.X[rows].argmax(axis=1))
        # The proof takes labels as right, so there is no look in between.
        self.teach(self.learner.query(self.size // 2))
        self.teach(rows)

    def forget(self, rng: np.random.Generator) -> None:
        self.teach(self.learner.query(self.size))
        rows = self.learner.labeled_rows
        self.learner.forget(rows[self.pool.wrong[rows] & (rng.random(len(rows)) < 0.5)])

    def detour(self, rng: np.random.Generator) -> None:
        self.learner.strategy = fastal.UncertaintySampling()
        self.teach(self.learner.query(self.size // 2))
        self.look()
        self.learner.strategy = self.strategy

    def grow(self, rng: np.random.Generator) -> None:
        """Add rows that the model is sure of, and a fifth of which it gets wrong."""
        X, y = hidden(rng, len(self.pool.y) // 4)
        y = X.argmax(axis=1) ^ (rng.random(len(y)) < 0.2)
        self.pool = Pool(np.vstack([self.pool.X, X]), np.append(self.pool.y, y))
        self.learner.grow(self.pool.X)

    def reload(self, rng: np.random.Generator) -> None:
        rows = self.learner.query(self.size)
        with TemporaryDirectory() as folder:
            self.learner.save(path := Path(folder, "run.json"))
            self.learner = fastal.ActiveLearner.load(path, self.pool.X, **self.options)
        self.teach(rows)


def outcome(name: str, claim: Claim, seed: int) -> Outcome:
    """Run one case to its end, with a look at the bound after each batch."""
    rng = np.random.default_rng([seed, NAMES.index(name)])
    with warnings.catch_warnings(action="ignore"):
        if name != UNRULY:
            return _Run(CASES[name](rng), claim, seed).finish()
        (run := _UnrulyRun(hidden(rng, 800), claim, seed)).meddle(rng)
        return run.finish()


def shares(name: str, claim: Claim, runs: int) -> Outcome:
    """Return the mean outcome of the first so many seeds."""
    found = [outcome(name, claim, seed) for seed in range(runs)]
    return Outcome(*np.mean(found, axis=0).tolist())


def case(lab: Lab, name: str, claim: str, runs: int) -> Row:
    """Return how often one case's proof was false."""
    found = shares(name, CLAIMS[claim], runs)
    return {
        "ended above the goal": f"{found.failed:.1%}",
        "bound ever too low": f"{found.ever_below:.1%}",
    }


def table(lab: Lab) -> Iterator[Row]:
    """Yield a row for each case."""
    keys = [(name, "as it is", lab.runs(_RUNS)) for name in lab.sets(NAMES)]
    for (name, *_), cells in zip(keys, lab.map(case, keys), strict=True):
        yield {"case": name} | cells


def weakened(lab: Lab) -> Iterator[Row]:
    """Show that the check fails for two bounds that are not proved."""
    names = lab.sets(["a useless model", "errors just above the limit"])
    runs = lab.runs(_WEAKENED_RUNS)
    keys = [(name, claim, runs) for claim in [*CLAIMS][1:] for name in names]
    for (name, claim, _), cells in zip(keys, lab.map(case, keys), strict=True):
        yield {"case": name, "bound": claim} | cells
