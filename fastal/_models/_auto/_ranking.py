"""A search's weights on terms, in the form in which a fitted model is explained."""

from typing import Any

import numpy as np

from fastal._features import RowEncoder, Views
from fastal._validation import Floats


class TermRanking:
    """Stands for both an estimator of amounts and its experts."""

    views = ("terms",)
    gamma = 1.0  # It has no kernel, so any reach will do.

    def __init__(self, encoder: RowEncoder, weights: Floats) -> None:
        self._encoder, self._weights = encoder, weights

    @property
    def _experts(self) -> "TermRanking":
        return self

    def _views(self, X: Any) -> Views:
        return self._encoder(X, self.views)

    def __call__(self, views: Views, at: Views | None = None) -> Floats:
        scores = np.asarray(views["terms"] @ self._weights)[:, None]
        return scores[at["terms"]] if at else scores

    def geometry(self, views: Views) -> Any:
        return views["terms"]

    def slopes(self, row: Any, aims: Floats) -> Floats:
        """Return the weights of a row's terms."""
        return np.asarray(self._weights[row.indices, None])
