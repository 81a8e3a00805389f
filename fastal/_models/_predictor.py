"""A fitted model's probabilities, through the tree kernel where there is one."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from fastal._data import as_pool
from fastal._forest import uncertainty
from fastal._models._convert import native_forest
from fastal._models._estimators import steps_of
from fastal._selection import Scorer, map_blocks, map_rows
from fastal._validation import Floats

# Rounding may leave a probability this far outside [0, 1].
ROUNDING = 1e-6


class Predictor:
    """Turns blocks of the pool into probabilities or uncertainties."""

    def __init__(self, model: Any) -> None:
        self.classes = np.asarray(model.classes_)
        while isinstance(model, FrozenEstimator):
            model = model.estimator
        *transformers, last = steps_of(model) if type(model) is Pipeline else [model]
        self._forest = native_forest(last)
        self._transformers = transformers if self._forest else []
        self._model = None if self._forest else model
        self._native = self._model is None and not self._transformers

    def predict_proba(self, X: Any, n_threads: int) -> Floats:
        """Return the probabilities of any number of rows, on disk or on Dask too."""
        scorer = self._by_blocks(self.proba)
        return map_rows(as_pool(X), scorer, len(self.classes), n_threads)

    def predict(self, X: Any, n_threads: int) -> NDArray[Any]:
        """Return the labels of any number of rows, on disk or on Dask too."""
        blocks = map_blocks(as_pool(X), self._by_blocks(self._labels), n_threads)
        return np.concatenate(blocks or [self.classes[:0]])

    def proba(self, X: Any) -> Floats:
        """Return checked probabilities, one column for each of ``classes``."""
        if self._model is None:
            return self._reduce("proba", X)
        proba = np.asarray(self._model.predict_proba(X), dtype=np.float64)
        name = type(self._model).__name__
        if proba.ndim != 2 or proba.shape[1] != len(self.classes):
            raise ValueError(
                f"{name}.predict_proba must give one column for each of "
                f"{len(self.classes)} classes, got shape {proba.shape}."
            )
        lowest, highest = proba.min(), proba.max()
        if lowest >= 0 and highest <= 1:
            return proba
        if lowest >= -ROUNDING and highest <= 1 + ROUNDING:
            return proba.clip(0, 1)
        raise ValueError(
            f"Probabilities must lie in [0, 1], but {name}.predict_proba gave "
            f"{highest if lowest >= -ROUNDING else lowest}."
        )

    def scorer(self, measure: str, *, sampled: bool) -> Scorer:
        """Return a scorer for one of the uncertainty measures."""
        n_classes = len(self.classes)
        bounds = {"least_confident": 1 - 1 / n_classes, "entropy": np.log(n_classes)}
        return Scorer(
            partial(self._uncertainty, measure),
            sampled,
            float(bounds.get(measure, 1)) + ROUNDING if sampled else None,
            native=self._native,
            row_bytes=16 if self._native else self.row_bytes,
        )

    @property
    def row_bytes(self) -> int:
        """Working memory for a row's probabilities."""
        return 32 * len(self.classes)

    def _by_blocks(self, function: Callable[[Any], Any]) -> Scorer:
        return Scorer(function, False, native=self._native, row_bytes=self.row_bytes)

    def _labels(self, X: Any) -> Any:
        # A model's own predict may use a threshold, or a rule for ties.
        if self._model is not None and hasattr(self._model, "predict"):
            return self._model.predict(X)
        return self.classes[self.proba(X).argmax(axis=1)]

    def _uncertainty(self, measure: str, X: Any) -> Floats:
        if self._model is None:
            return self._reduce(measure, X)
        return uncertainty(self.proba(X), measure)

    def _reduce(self, measure: str, X: Any) -> Floats:
        assert self._forest is not None
        for transformer in self._transformers:
            X = transformer.transform(X)
        return self._forest.reduce(X, measure)
