"""One repeat: every strategy on the same split, from the same start."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastal._evaluation._metrics import METRICS, Phase, Split
from fastal._learner import ActiveLearner
from fastal._parallel import single_threaded_blas
from fastal._pool import local_pool
from fastal._strategies import RandomSampling, Strategy
from fastal._trees import BaggedPETClassifier, PETClassifier
from fastal._validation import Floats

_BAG = 30


@dataclass(frozen=True)
class Protocol:
    """What all repeats share."""

    strategies: dict[str, Strategy]
    start: Strategy
    estimator: Any
    metrics: tuple[str, ...]
    n_initial: int
    batch_size: int
    n_phases: int

    def run(self, split: Split, rng: np.random.Generator) -> Floats:
        """Return measures of shape (strategies, metrics, phases + 1)."""
        # Sharing a seed keeps a strategy's curve free of which others are run.
        start_seed, seed = rng.integers(2**63, size=2).tolist()
        # More threads would change an estimator's rounding with n_jobs.
        with single_threaded_blas():
            starter = self.learner(split.X, self.start, start_seed)
            first = starter.query(self.n_initial)
            best = self._best(split, rng) if "bmae" in self.metrics else None
            curves = []
            for name, strategy in self.strategies.items():
                learner = self.learner(split.X, strategy, seed)
                learner.teach(first, split.y[first])
                try:
                    curves.append(self._curves(learner, split, best))
                except Exception as error:
                    error.add_note(f"In {name!r}, at {len(learner.labels)} labels.")
                    raise
        return np.array(curves)

    def learner(self, X: Any, strategy: Strategy, seed: int) -> ActiveLearner:
        """Return a learner on one thread: it is the repeats that run in parallel."""
        return ActiveLearner(
            X, strategy, estimator=self.estimator, random_state=seed, n_jobs=1
        )

    def _curves(
        self, learner: ActiveLearner, split: Split, best: Floats | None
    ) -> Floats:
        curves = np.empty((len(self.metrics), self.n_phases + 1))
        for number in range(self.n_phases + 1):
            if number:
                rows = learner.query(self.batch_size)
                learner.teach(rows, split.y[rows])
            phase = Phase(learner, split, best)
            curves[:, number] = [METRICS[name].measure(phase) for name in self.metrics]
        return curves

    def _best(self, split: Split, rng: np.random.Generator) -> Floats:
        """Return the test probabilities of the estimator bagged on the whole pool."""
        if type(self.estimator) in (PETClassifier, BaggedPETClassifier):
            own = {"n_estimators": _BAG, "random_state": rng, "n_jobs": 1}
            bag = BaggedPETClassifier(**self.estimator.get_params() | own)
            proba = bag.fit(split.X, split.y).predict_proba(split.X_test)
            return split.aligned(proba, bag.classes_)
        pool, total = local_pool(split.X), np.zeros(split.truth.shape)
        for seed in rng.integers(2**63, size=_BAG).tolist():
            rows = rng.integers(pool.n_rows, size=pool.n_rows)
            member = self.learner(pool.take(rows), RandomSampling(), seed)
            member.teach(np.arange(len(rows)), split.y[rows])
            total += Phase(member, split, None).proba
        return total / _BAG
