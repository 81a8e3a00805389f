"""One repeat: every strategy on the same split, from the same start."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._data import local_pool
from fastal._labels import Task
from fastal._learner import ActiveLearner
from fastal._measure import METRICS, Metric, Phase, Split
from fastal._models import bagged_pets
from fastal._parallel import single_threaded_blas
from fastal._strategies import RandomSampling, Strategy
from fastal._validation import Floats

_BAG = 30


@dataclass(frozen=True)
class Protocol:
    """What all repeats share."""

    strategies: dict[str, Strategy]
    start: Strategy
    estimators: dict[str, Any]  # by strategy; most are the same object
    metrics: dict[str, Metric]
    task: Task
    classes: NDArray[Any] | None  # every class, or the tag of each column of the labels
    target: Any  # what "found" looks for
    n_initial: int
    batch_size: int
    n_phases: int
    descriptions: dict[Any, str]

    def run(self, split: Split, rng: np.random.Generator) -> Floats:
        """Return measures of shape (strategies, metrics, phases + 1)."""
        # Sharing a seed keeps a strategy's curve free of which others are run.
        start_seed, seed = rng.integers(2**63, size=2).tolist()
        # More threads would change an estimator's rounding with n_jobs.
        with single_threaded_blas():
            starter = self.starter(split.X, start_seed)
            first = starter.query(self.n_initial)
            models = {id(model): model for model in self.estimators.values()}
            bests = {
                key: _best(model, split, deepcopy(rng))
                for key, model in models.items()
                if self.metrics.get("bmae") == METRICS["bmae"]
            }
            curves = []
            for name, model in self.estimators.items():
                learner = self.learner(split.X, name, seed)
                learner.teach(first, split.y[first])
                try:
                    curves.append(self._curves(learner, split, bests.get(id(model))))
                except Exception as error:
                    error.add_note(
                        f"In {name!r}, at {len(learner.labeled_rows)} labels."
                    )
                    raise
        return np.array(curves)

    def learner(self, X: Any, name: str, seed: int) -> ActiveLearner:
        """Return the learner of one of the strategies."""
        return self._learner(X, self.strategies[name], self.estimators[name], seed)

    def starter(self, X: Any, seed: int) -> ActiveLearner:
        """Return the learner that picks the first rows."""
        return self._learner(X, self.start, next(iter(self.estimators.values())), seed)

    def _learner(
        self, X: Any, strategy: Strategy, estimator: Any, seed: int
    ) -> ActiveLearner:
        classes: Any = self.classes
        if self.descriptions and classes is not None:
            classes = {name: self.descriptions.get(name) for name in classes.tolist()}
        return _learner(
            X, strategy, estimator, seed, task=self.task.name, classes=classes
        )

    def _curves(
        self, learner: ActiveLearner, split: Split, best: Floats | None
    ) -> Floats:
        curves = np.empty((len(self.metrics), self.n_phases + 1))
        wanted = None
        if self.target is not None:
            wanted = self.task.hits(self.task.read(split.y, "y").labels, self.target)
        for number in range(self.n_phases + 1):
            if number:
                rows = learner.query(self.batch_size)
                learner.teach(rows, split.y[rows])
            phase = Phase(learner, split, best, wanted)
            curves[:, number] = [
                m.measure(phase) for m in self.metrics.values() if m.measure
            ]
        return curves


def _learner(
    X: Any, strategy: Strategy, estimator: Any, seed: int, **task: Any
) -> ActiveLearner:
    # One thread: it is the repeats that run in parallel.
    return ActiveLearner(
        X, strategy, estimator=estimator, random_state=seed, n_jobs=1, **task
    )


def _best(estimator: Any, split: Split, rng: np.random.Generator) -> Floats:
    """Return the test probabilities of the estimator bagged on the whole pool."""
    if bag := bagged_pets(estimator, _BAG, rng):
        proba = bag.fit(split.X, split.y).predict_proba(split.X_test)
        return split.aligned(proba, bag.classes_)
    pool, total = local_pool(split.X), np.zeros(split.truth.shape)
    for seed in rng.integers(2**63, size=_BAG).tolist():
        rows = rng.integers(pool.n_rows, size=pool.n_rows)
        member = _learner(
            pool.take(rows), RandomSampling(), estimator, seed, classes=split.classes
        )
        member.teach(np.arange(len(rows)), split.y[rows])
        total += Phase(member, split, None).proba
    return total / _BAG
