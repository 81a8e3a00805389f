"""A round whose model has been run already, by the user."""

from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from fastal._data import LocalPool, local_pool
from fastal._labels import Classification, Consensus, Tags
from fastal._models import Model
from fastal._strategies._round import Round
from fastal._validation import Positions


class PrecomputedRound(Round):
    """Its pool is a column of positions, for the model to look up."""

    def __init__(
        self,
        n_rows: int,
        model: Model | None,
        embeddings: LocalPool | None,
        labeled: Positions,
        seed: int,
        n_jobs: int | None,
    ) -> None:
        pool = local_pool(np.arange(n_rows)[:, None])
        estimator = None if model is None else FrozenEstimator(model)
        labels = Consensus(labeled, np.zeros(len(labeled), np.int64))
        task = Tags(model.classes) if model and model.has_tags else Classification()
        super().__init__(pool, task, estimator, labels, seed, n_jobs)
        self.space, self._model = embeddings, model

    def predictor(self) -> Model:
        assert self._model is not None
        return self._model

    @property
    def transformers(self) -> list[Any]:
        return []
