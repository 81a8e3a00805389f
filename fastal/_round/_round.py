"""One state of the labels, and everything that is fitted on it when first needed."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from fastal._data import Pool, local_pool
from fastal._models import (
    Model,
    as_model,
    fit_committee,
    is_frozen,
    seeded_clone,
    steps_of,
    transform_unlabeled,
    transformers_of,
)
from fastal._neighbors import Features, check_features
from fastal._parallel import thread_count
from fastal._round._ledger import Ledger
from fastal._round._task import Task
from fastal._validation import Positions

Value = TypeVar("Value")

# Active picks skew the counts, so the classes' roles come from the earliest labels.
_INITIAL_SAMPLE = 30
_MODEL, _COMMITTEE, _FEATURES, _STRATEGY = range(4)


class Round:
    """What a strategy chooses from.

    Attributes
    ----------
    pool : Pool
    task : Task
    estimator : classifier
        Unfitted, unless it is frozen.
    rows, labels : ndarray
        The labelled positions in the order taught, and their labels.
    lasting : dict
        A strategy's caches that outlive the round. They must follow ``rows`` and
        ``labels``, which may have grown, shrunk or been corrected since.
    """

    def __init__(
        self,
        pool: Pool,
        task: Task,
        estimator: Any,
        ledger: Ledger,
        seed: int,
        n_jobs: int | None,
        lasting: dict[Hashable, Any],
    ) -> None:
        self.pool, self.task, self.estimator, self.seed = pool, task, estimator, seed
        self.rows: Positions = ledger.rows
        self.labels: NDArray[Any] = ledger.labels
        self.n_jobs, self.lasting = n_jobs, lasting
        self._n_first = ledger.n_first
        self._cache: dict[Hashable, Any] = {}

    def cached(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Return ``make()``, computed once in this round."""
        if key not in self._cache:
            self._cache[key] = make()
        value: Value = self._cache[key]
        return value

    @property
    def n_threads(self) -> int:
        return thread_count(self.n_jobs)

    @property
    def classes(self) -> NDArray[Any]:
        """The sorted labels known so far."""
        return self._encoded()[0]

    @property
    def codes(self) -> NDArray[np.intp]:
        """Each label's index in ``classes``."""
        return self._encoded()[1]

    def rng(self, purpose: int = _STRATEGY) -> np.random.Generator:
        """Return a new generator that depends only on the seed, round and purpose."""
        return self._rng(purpose, len(self.rows))

    def majority(self, label: Any = None) -> int:
        """Return the index of the majority class: ``label``, or else the commonest."""
        if label is None:
            initial = self.codes[: max(_INITIAL_SAMPLE, self._n_first)]
            return int(np.bincount(initial).argmax())
        if label not in (classes := self.classes.tolist()):
            raise ValueError(
                f"majority_class={label!r} is not among the labels taught: {classes}."
            )
        return int(classes.index(label))

    @property
    def has_model(self) -> bool:
        """Whether there is a model worth asking: frozen, or able to learn."""
        return is_frozen(self.estimator) or self.task.can_fit(self.labels)

    def fitted(self) -> Any:
        """Return the estimator fitted on all labels."""
        return self.cached("fitted", self._fit)

    def predictor(self) -> Model:
        """Return that estimator, ready to score blocks of the pool."""
        return self.cached("predictor", lambda: as_model(self.fitted()))

    def committee(self, size: int) -> Model:
        """Return ``size`` clones fitted on bootstrap samples of the labelled rows."""

        def fit() -> Model:
            X, rng = self.pool.take(self.rows), self.rng(_COMMITTEE)
            return fit_committee(
                self._held(), X, self.classes, self.codes, size, rng, self.n_threads
            )

        return self.cached(("committee", size), fit)

    def features(self) -> Any:
        """Return the whole pool after the Pipeline's transformers, if there are any.

        They are fitted once for all rounds, without labels.
        """
        if "features" not in self.lasting:
            X, rng = self.pool.whole(), self._rng(_FEATURES, 0)
            self.lasting["features"] = transform_unlabeled(self.estimator, X, rng)
        return self.lasting["features"]

    def features_of(self, rows: Positions, metric: str) -> Features:
        """Return a few rows of ``features``. With no transformer, no other is read."""
        pool = self.pool
        if transformers_of(self.estimator):
            pool = self.cached("transformed", lambda: local_pool(self.features()))
        return check_features(pool.take(rows), metric, self.n_threads, rows)

    def _rng(self, purpose: int, number: int) -> np.random.Generator:
        key = purpose, number
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    def _encoded(self) -> tuple[NDArray[Any], NDArray[np.intp]]:
        def encode() -> tuple[NDArray[Any], NDArray[np.intp]]:
            classes = np.unique(self.labels)
            return classes, classes.searchsorted(self.labels)

        return self.cached("encoded", encode)

    def _held(self) -> Any:
        """Return the estimator; one of fastal's is held to the learner's threads."""
        last = steps_of(self.estimator)[-1]
        is_ours = last.__module__.partition(".")[0] == "fastal"
        if not is_ours or self.n_jobs == -1 or getattr(last, "n_jobs", 1) != -1:
            return self.estimator
        held = clone(self.estimator)
        steps_of(held)[-1].set_params(n_jobs=self.n_jobs)
        return held

    def _fit(self) -> Any:
        if is_frozen(self.estimator):
            return self.estimator
        if not len(self.rows):
            raise NotFittedError("There is no model yet: teach some labels first.")
        model = seeded_clone(self._held(), self.rng(_MODEL))
        return self.task.fit(model, self.pool.take(self.rows), self.labels.copy())
