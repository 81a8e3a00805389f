"""Ranking documents by an embedder's vectors, beside the ranking by their terms."""

import numpy as np

from fastal._features._embedded import MEANING
from fastal._parallel import spans
from fastal._strategies._round import Round
from fastal._validation import Floats, Positions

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

    def scores(self, targets: Positions, phrase: str | None) -> Floats:
        """Return each row's mean similarity to the targets, standardised.

        A fit against the other rows did worse: those that were read are near misses,
        and the last targets look like them.
        """
        known = [self._vectors[targets], self._part.of([phrase] if phrase else [])]
        scores = np.einsum("ij,j->i", self._vectors, np.vstack(known).mean(axis=0))
        return np.asarray(scores / (scores.std() or 1.0), np.float64)
