"""Ranking documents by an embedder's vectors, beside the ranking by their terms."""

import numpy as np

from fastal._parallel import spans
from fastal._strategies._round import Round
from fastal._validation import Floats, Positions

_BLOCK = 2048
# The default model stops after about so many words, often before an abstract's methods.
# What follows is a second passage, unless it is very short. A third gained nothing.
_PASSAGE_WORDS, _FEWEST_WORDS = 80, 16
# In a larger pool, that is not worth twice the wait for the first batch.
_TWO_PASSAGES = 20_000


class Meanings:
    """Every document's vectors, since a search must be able to offer any of them."""

    def __init__(self, state: Round) -> None:
        encoder, n_rows = state.reading.encoder, state.pool.n_rows
        self._part = encoder.meaning
        n_passages = 2 if n_rows <= _TWO_PASSAGES else 1
        shape = n_passages, n_rows, self._part.direction.width
        self._vectors = np.empty(shape, np.float32)
        self._is_blank = np.empty(n_rows, bool)
        for span in spans(n_rows, _BLOCK):
            X = state.pool.take(np.arange(span.start, span.stop))
            texts = self._part.cells(encoder.table(X))
            self._vectors[0, span] = self._part.of(texts)
            if n_passages > 1:
                self._vectors[1, span] = self._part.of(list(map(_later, texts)))
            self._is_blank[span] = [not text.strip() for text in texts]
        self._vectors[:, self._is_blank] = 0

    def scores(self, targets: Positions, phrase: str | None) -> Floats:
        """Return how like the targets each row's likest passage is, standardised.

        A fit against the other rows did worse: those that were read are near misses,
        and the last targets look like them.
        """
        theirs = self._vectors[:, targets].sum(axis=0)
        theirs /= np.linalg.norm(theirs, axis=1, keepdims=True).clip(1e-9)
        known = np.vstack([theirs, self._part.of([phrase] if phrase else [])])
        scores = np.einsum("pij,j->pi", self._vectors, known.mean(axis=0)).max(axis=0)
        # A blank says nothing either way.
        scores = np.where(self._is_blank, 0, scores - scores.mean())
        return np.asarray(scores / (scores.std() or 1.0), np.float64)


def _later(text: str) -> str:
    """Return a text's second passage, or a short text itself, which costs nothing."""
    *_, rest = text.split(maxsplit=_PASSAGE_WORDS) or [""]
    return rest if len(rest.split(maxsplit=_FEWEST_WORDS)) >= _FEWEST_WORDS else text
