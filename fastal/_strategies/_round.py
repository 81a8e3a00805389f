"""One state of the labels, and everything that is fitted on it when first needed."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError

from fastal._cached import cached_property
from fastal._data import Pool, local_pool, naming_the_row, spread
from fastal._features import EmbeddedRows, PoolFeatures
from fastal._features._names import Names
from fastal._labels import Consensus, Hints, Task
from fastal._models import (
    Model,
    copy_of,
    is_frozen,
    is_tree,
    member_committee,
    seeded_clone,
    steps_of,
    transform_unlabeled,
    transformers_of,
)
from fastal._models._auto import AutoClassifier, AutoEstimator, with_pool_features
from fastal._neighbors import HostSpace, check_features
from fastal._parallel import thread_count
from fastal._pet import bootstrap_counts
from fastal._strategies._cache import PoolCache
from fastal._strategies._review import weights
from fastal._strategies._streams import Stream
from fastal._strategies._tutor import Tutor
from fastal._validation import Floats, Positions, warn

Value = TypeVar("Value")

_PROBES, _COMMITTEE_SIZE = 32, 10


class Round:
    """What a strategy chooses from: a snapshot that later labels do not change.

    Attributes
    ----------
    pool : Pool
    space : Pool or None
        The rows among which distances are measured and copies are found. It is
        ``pool``, except in ``select``, where it is the embeddings, if there are any.
        It is None if only a model can read the rows.
    task : Task
    estimator : estimator
        Unfitted, unless it is frozen.
    rows, labels : ndarray
        The labelled positions in the order taught, and their labels.
    pool_features : PoolFeatures
        How the pool's columns are read.
    term_weights : ndarray or None
        A search's weights on the view "terms", once it has ranked rows by them.
    """

    def __init__(
        self,
        pool: Pool,
        task: Task,
        estimator: Any,
        agreed: Consensus,
        seed: int,
        n_jobs: int | None,
        cache: PoolCache | None = None,
        features: PoolFeatures | None = None,
        hints: Mapping[str, Hints] | None = None,
    ) -> None:
        self.pool, self.task, self.estimator, self.seed = pool, task, estimator, seed
        self.agreed, self.n_jobs, self.hints = agreed, n_jobs, hints or {}
        self.rows: Positions = agreed.rows
        self.labels: NDArray[Any] = agreed.labels
        self.space: Pool | None = pool
        self.term_weights: Floats | None = None
        self._pool_cache = cache = cache or PoolCache()
        self.pool_features = features or cache.get(
            PoolFeatures, lambda: PoolFeatures(pool, seed)
        )
        self._values: dict[Hashable, Any] = {}

    def with_labels(self, agreed: Consensus) -> "Round":
        """Return the round that other labels would give."""
        shared = self.seed, self.n_jobs, self._pool_cache, self.pool_features
        return Round(self.pool, self.task, self.estimator, agreed, *shared, self.hints)

    def serves(self, task: Task, agreed: Consensus) -> bool:
        """Say whether its models are those that these labels would give."""
        return task is self.task and self.agreed.fits_alike(agreed)

    def kept(self, owner: Hashable, agreed: Consensus, count: int = 1) -> "Round":
        """Return ``with_labels``, or one of the last ``count`` that the owner got.

        Such a round outlives this one, and so do the models that it has fitted.
        """
        last: list[Round] = self.per_pool(owner, list)
        known = (other for other in last if other.serves(self.task, agreed))
        found = next(known, None) or self.with_labels(agreed)
        last[:] = [*(other for other in last if other is not found), found][-count:]
        return found

    def earlier(self, count: int) -> "Round":
        """Return the round as it was with the first ``count`` labels."""
        is_now = count == len(self.rows)
        return self if is_now else self.with_labels(self.agreed.first(count))

    def weights(self) -> Floats | None:
        """Return how much each label counts in a fit, unless all count alike."""
        return self.per_round(Round.weights, lambda: weights(self))

    def unweighted(self) -> "Round":
        """Return the round in which every label counts alike."""
        if self.agreed.votes is None:
            return self
        plain = self.agreed._replace(votes=None)
        return self.per_round(Round.unweighted, lambda: self.with_labels(plain))

    def per_round(self, owner: Hashable, make: Callable[[], Value]) -> Value:
        """Return ``make()``, computed once for the function that asks."""
        if owner not in self._values:
            self._values[owner] = make()
        value: Value = self._values[owner]
        return value

    def per_pool(self, owner: Hashable, make: Callable[[], Value]) -> Value:
        """Return ``make()``, computed once for all rounds; see ``PoolCache``."""
        # Transformers are fitted anew on a longer pool, which moves every row.
        return self._pool_cache.get(
            owner, make, lambda: 0 if self.transformers else self.n_threads
        )

    @property
    def n_threads(self) -> int:
        return thread_count(self.n_jobs)

    @cached_property
    def classes(self) -> NDArray[Any]:
        """The sorted labels known so far."""
        return np.unique(self.labels)

    @cached_property
    def codes(self) -> NDArray[np.intp]:
        """Each label's index in ``classes``."""
        return self.classes.searchsorted(self.labels)

    def rng(self, stream: Stream = Stream.STRATEGY) -> np.random.Generator:
        """Return a new generator that depends only on the seed, round and stream."""
        return self._rng(stream, len(self.rows))

    def rng_for_pool(self, stream: Stream) -> np.random.Generator:
        """Return a new generator that is the same in every round."""
        return self._rng(stream, 0)

    @property
    def has_model(self) -> bool:
        """Whether there is a model worth asking: frozen, or able to learn."""
        return is_frozen(self.estimator) or self.task.can_fit(self.labels)

    @property
    def is_fitted(self) -> bool:
        """Whether ``own`` would answer at once."""
        return Round.own in self._values

    @property
    def can_answer(self) -> bool:
        """Whether there is such a model, or else one of hints or of names."""
        return self.has_model or self.tutor() is not None or self.names() is not None

    @property
    def reading(self) -> PoolFeatures:
        """How the estimator reads the pool's columns."""
        return self.pool_features.as_read_by(self.estimator)

    def names(self) -> Names | None:
        """Return what the classes' names tell Auto's model, if anything."""
        classes = self.task.classes
        if classes is None or type(self.estimator) is not AutoClassifier:
            return None
        if (names := self.reading.names(classes)) is None or self.task.has_tags:
            return names
        # A search that has had only targets makes up a class for the other rows.
        return names if set(self.labels.tolist()) <= set(classes.tolist()) else None

    def tutor(self) -> Tutor | None:
        """Return what hints teach, if there are any and they give or help a model."""
        if not self.hints:
            return None
        tutor = self.per_round(Tutor, lambda: Tutor(self))
        return tutor if tutor.has_model else None

    def own(self) -> Any:
        """Return the estimator fitted on all labels, and on no hint."""
        return self.per_round(Round.own, self._fit)

    def own_model(self) -> Model:
        """Return that estimator, ready to score blocks of the pool."""
        return self.per_round(Round.own_model, lambda: self.task.model(self.own()))

    def fitted(self) -> Any:
        """Return the estimator that has learnt from any hints too, and needs none."""
        return tutor.fitted if (tutor := self.tutor()) else self.own()

    def predictor(self) -> Model:
        """Return that estimator, ready to score blocks of the pool."""
        if self.tutor() is None:
            return self.own_model()
        return self.per_round(Round.predictor, lambda: self.task.model(self.fitted()))

    def pool_model(self) -> Model:
        """Return the best model for the pool's own rows. Call its ``at`` first."""
        return tutor.model if (tutor := self.tutor()) else self.own_model()

    def chooser(self) -> Model:
        """Return the predictor to choose rows by, with a warning if it is constant."""
        model = self.predictor()
        return self.per_round(Round.chooser, lambda: self._warn_if_constant(model))

    def committee(self, size: int) -> Model:
        """Return ``size`` clones fitted on bootstrap samples of the labelled rows."""

        def fit() -> Model:
            if is_frozen(self.estimator) and (
                passes := self.predictor().perturbed(size, self.rng(Stream.COMMITTEE))
            ):
                return passes
            X, rng = self.pool.take(self.rows), self.rng(Stream.COMMITTEE)
            counts = bootstrap_counts(rng, size, len(self.rows))
            with naming_the_row(X, self.rows):
                committee = self.task.committee(
                    self._held(), X, self.labels, counts, rng, self.n_threads
                )
            return self._warn_if_constant(committee)

        return self.per_round((Round.committee, size), fit)

    def members(self) -> Model | None:
        """Return the predictor's own members or, in regression, its own spread."""
        return self.per_round(Round.members, lambda: member_committee(self.predictor()))

    def ensemble(self) -> Model | None:
        """Return the cheapest model that has a variance; None if none can be fitted."""
        if (members := self.members()) is not None or is_frozen(self.estimator):
            return members
        return self.committee(_COMMITTEE_SIZE)

    @property
    def transformers(self) -> list[Any]:
        """The steps after which distances are measured."""
        if isinstance(self.estimator, AutoEstimator) and self.reading.embedded_kinds:
            return [EmbeddedRows(self.reading)]
        return transformers_of(self.estimator, nested=self.pool.is_local)

    def features(self) -> Any:
        """Return the whole pool after the Pipeline's transformers, if there are any.

        They are fitted once for all rounds, without labels.
        """

        def transform() -> Any:
            X = (self.space or self.pool).whole()
            rng = self.rng_for_pool(Stream.TRANSFORMERS)
            with naming_the_row(X, slice(0, None)):
                return transform_unlabeled(self.transformers, X, rng)

        return self.per_pool(Round.features, transform)

    def features_of(self, rows: Positions, metric: str) -> HostSpace:
        """Return a few rows of ``features``. With no transformer, no other is read."""
        pool = self.space or self.pool
        if [type(step) for step in self.transformers] == [EmbeddedRows]:
            X = self.transformers[0].transform(pool.take(rows))
            return check_features(X, metric, self.n_threads, rows)
        if self.transformers:
            pool = self.per_round(
                Round.features_of, lambda: local_pool(self.features())
            )
        return check_features(pool.take(rows), metric, self.n_threads, rows)

    def _rng(self, stream: Stream, number: int) -> np.random.Generator:
        key = stream, number
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    def _held(self) -> Any:
        """Return the estimator; one of fastal's gets the learner's threads and pool."""
        if not _is_ours(last := steps_of(self.estimator)[-1]):
            return self.estimator
        held = copy_of(self.estimator)
        if getattr(last, "n_jobs", 1) == -1:
            steps_of(held)[-1].set_params(n_jobs=self.n_jobs)
        return with_pool_features(held, self.pool_features)

    def _fit(self) -> Any:
        if is_frozen(self.estimator):
            return self.estimator
        if names := self.names():
            return self._fit_named(names)
        if not len(self.rows):
            n_ties = len(self.agreed.disputed)
            raise NotFittedError(
                f"There is no model yet: the votes on all {n_ties:,} rows tie. "
                "Ask another person, with query(by=)."
                if n_ties
                else "There is no model yet: teach some labels first."
            )
        model = seeded_clone(self._held(), self.rng(Stream.MODEL))
        worth = self.weights()
        with naming_the_row(X := self.pool.take(self.rows), self.rows):
            return self.task.fit(model, X, self.labels.copy(), worth)

    def _fit_named(self, names: Names) -> Any:
        model = seeded_clone(self._held(), self.rng(Stream.MODEL))
        if not len(self.rows):
            return model._fit_names(names, self.task.has_tags)
        y, worth = self.task.table(self.labels)[0], self.weights()
        with naming_the_row(X := self.pool.take(self.rows), self.rows):
            return model._fit_named(names, X, y, worth)

    def _warn_if_constant(self, model: Model) -> Model:
        last = steps_of(self.estimator)[-1]
        warned: list[type] = self.per_pool(Round._warn_if_constant, list)
        # A tree that has found no split yet is as it should be.
        if warned or is_tree(last) or _is_ours(last):
            return model
        if is_frozen(self.estimator) or not self.has_model:
            return model
        answer = model.affinity if len(model.classes) else model.predict
        for rows in self.rows[spread(len(self.rows), _PROBES)], self.rows:
            answers = answer(self.pool.take(rows))
            if (answers != answers[0]).any():
                return model
        warned.append(type(last))
        warn(
            f"{type(last).__name__} is constant: it gives all {len(self.rows):,} "
            "labelled rows the same answer, so rows are chosen at random. It needs "
            "more labels or smaller leaves (min_child_samples in LightGBM). Auto() "
            "with its own model learns from the first few."
        )
        return model


def _is_ours(estimator: Any) -> bool:
    return type(estimator).__module__.partition(".")[0] == "fastal"
