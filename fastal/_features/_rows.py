"""A pool's rows as one matrix, for a model or a distance that cannot embed."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from fastal._features._encoder import RowEncoder
from fastal._features._pool import PoolFeatures
from fastal._neighbors._similarity import Singles
from fastal._storage._state import State


class EmbeddedRows(TransformerMixin, BaseEstimator):
    """Each embedding, and then the other columns. It has learnt from the pool."""

    def __init__(self, features: PoolFeatures | RowEncoder) -> None:
        self.features = features

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Singles:
        encoder = self._encoder
        views = encoder(X, names := [part.view for part in encoder.embedded])
        if "table" in views:
            # In a distance, the table then counts a quarter as much as an embedding.
            kinds = encoder.schema.kinds.values()
            n_columns = sum(kind in ("number", "category", "time") for kind in kinds)
            views["table"] = views["table"] / np.sqrt(4 * max(n_columns, 1))
        parts = [views[name] for name in (*names, "vectors", "table") if name in views]
        return np.hstack(parts, dtype=np.float32)

    @property
    def _encoder(self) -> RowEncoder:
        own = self.features
        return own if isinstance(own, RowEncoder) else own.encoder

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return "EmbeddedRows()"

    def __sklearn_clone__(self) -> Self:
        return type(self)(self.features)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __getstate__(self) -> dict[str, Any]:
        encoder = self._encoder
        return {"encoder": encoder.to_state(), "embedder": encoder.embedded[0].embedder}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.features = RowEncoder.from_state(
            State(state["encoder"]), state["embedder"]
        )
