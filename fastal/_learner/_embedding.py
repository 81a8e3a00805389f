"""What an embedder asks of a learner: a model that can use it, and rows it can read."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fastal._data import Pool
from fastal._embedders import Embedder, check_embedder
from fastal._features import EmbeddedRows, PoolFeatures
from fastal._labels import Task
from fastal._learner._state import RunState
from fastal._models import is_frozen, steps_of
from fastal._models._auto import AutoEstimator
from fastal._parallel import spans
from fastal._positions import without
from fastal._storage._run_file import State
from fastal._strategies import Auto, LabelAll, Strategy, TypicalSampling, default_model
from fastal._validation import Positions

_BLOCK = 4096


def with_threads(embedder: Embedder | None, n_jobs: int | None) -> Embedder | None:
    """Return an embedder that keeps to the learner's threads, unless it has its own."""
    if (twin := check_embedder(embedder)) is not None and twin.n_jobs == -1:
        twin.n_jobs = n_jobs
    return twin


def embedding_model(
    strategy: Strategy, estimator: Any, task: Task, features: PoolFeatures
) -> Any:
    """Return the estimator as one that reads the pool through the embedder."""
    if estimator is None:
        estimator = default_model(strategy, task)
    if isinstance(estimator, AutoEstimator):
        return estimator
    first = steps_of(estimator)[0]
    is_tagged = hasattr(first, "__sklearn_tags__") and hasattr(first, "transform")
    if is_frozen(estimator) or (
        is_tagged and not get_tags(first).input_tags.two_d_array
    ):
        raise ValueError(
            "With embedder=, an estimator is fitted on the vectors. But this one "
            f"{'is frozen' if is_frozen(estimator) else 'reads the text itself'}. "
            "Leave embedder= out: an Embedder can be a step of your own Pipeline."
        )
    return Pipeline([("embedder", EmbeddedRows(features)), ("model", estimator)])


def check_embedded_by(stored: State) -> None:
    """Refuse another model than the one that made a stored run's vectors."""
    if (embedder := stored.get("embedder")) is None:
        embedder = getattr(stored["estimator"], "embedder", None)
    if isinstance(embedder, Embedder):
        embedder._expect(stored.get("embedded_by") or {})


def unreadable_rows(
    strategy: Strategy,
    pool: Pool,
    features: PoolFeatures,
    rows: Positions,
    state: RunState,
) -> Positions:
    """Return the rows to skip before a batch is chosen again, if it has any such."""
    found = rows[features.unreadable(rows)]
    samples = isinstance(strategy._inner(), Auto | LabelAll | TypicalSampling)
    if not len(found) or samples or not strategy._needs():
        return found
    # A scan would offer the others next, a batch at a time, since they all look alike.
    rows = without(np.arange(pool.n_rows), state.taken(found))
    blocks = (rows[span] for span in spans(len(rows), _BLOCK))
    return np.concatenate([found, *(x[features.unreadable(x)] for x in blocks)])
