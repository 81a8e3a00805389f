"""Ranking documents by an embedder's vectors, beside the ranking by their terms."""

import numpy as np
from numpy.typing import NDArray

from fastal._features._embedded import MEANING
from fastal._parallel import single_threaded_blas, spans
from fastal._strategies._round import Round
from fastal._validation import Floats, Positions

# The ridge, where the targets and the other rows each weigh 1 in all.
_RIDGE = 0.05
_BLOCK = 2048


class Meanings:
    """Every document's vector, since a search must be able to offer any of them."""

    def __init__(self, state: Round) -> None:
        encoder, n_rows = state.reading.encoder, state.pool.n_rows
        (self._part,) = (part for part in encoder.embedded if part.view == MEANING)
        self._vectors = np.empty((n_rows, encoder.widths[MEANING]), np.float32)
        self._is_blank = np.empty(n_rows, bool)
        for span in spans(n_rows, _BLOCK):
            X = state.pool.take(np.arange(span.start, span.stop))
            texts = self._part.cells(encoder.table(X))
            self._vectors[span] = self._part.of(texts)
            self._is_blank[span] = [not text.strip() for text in texts]
        # A blank says nothing either way.
        self._vectors[self._is_blank] = 0

    def scores(
        self, rows: Positions, hits: NDArray[np.bool_], phrase: str | None
    ) -> Floats:
        """Return every row's score, standardised. A phrase has the last of ``hits``."""
        X = self._vectors[rows]
        X = np.vstack([X, self._part.of([phrase])]) if phrase else X
        with single_threaded_blas():
            weights = direction_of(X.astype(np.float64), hits).astype(np.float32)
        scores = np.einsum("ij,j->i", self._vectors, weights).astype(np.float64)
        return np.asarray(scores / (scores.std() or 1.0))


def direction_of(X: Floats, hits: NDArray[np.bool_], ridge: float = _RIDGE) -> Floats:
    """Return the weights of a ridge regression in which both classes count alike."""
    mass = np.where(hits, 1 / hits.sum(), 1 / max((~hits).sum(), 1))
    X = X - (mass @ X / 2 if not hits.all() else 0)
    gram = (X.T * mass) @ X + ridge * np.eye(X.shape[1])
    return np.asarray(np.linalg.solve(gram, (mass * (hits - 0.5)) @ X))
