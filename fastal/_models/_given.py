"""Answers that the user's own model has already given, looked up by position."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastal._data import LocalPool
from fastal._models._committee import Committee
from fastal._models._generic import check_proba
from fastal._models._model import Model
from fastal._validation import Floats

# Half-precision probabilities may miss a sum of 1 by this.
_SLACK = 0.02


class GivenModel(Model):
    """Its rows are a column of positions in ``table`` and in the embeddings."""

    concurrent = True
    route = "looked up"

    def __init__(self, table: LocalPool, embeddings: LocalPool | None) -> None:
        self._table, self._embeddings = table, embeddings
        self.classes = np.arange(table.shape[1])

    def proba(self, X: Any) -> Floats:
        rows = X[:, 0]
        is_run = len(rows) > 1 and (np.diff(rows) == 1).all()
        block = self._table.take(slice(rows[0], rows[-1] + 1) if is_run else rows)
        proba = np.asarray(block, np.float64)
        for at in np.flatnonzero(~(abs(proba.sum(axis=1) - 1) <= _SLACK))[:1]:
            raise ValueError(
                f"Each row of proba must sum to 1, but row {rows[at]} sums to "
                f"{proba[at].sum():.3g}. If these are logits, apply a softmax."
            )
        return check_proba(proba, len(self.classes), "proba")

    def features(self, X: Any) -> Any:
        assert self._embeddings is not None
        return self._embeddings.take(X[:, 0])

    def scorer(self, measure: str, **options: Any) -> Any:
        return replace(super().scorer(measure, **options), row_bytes=self.row_bytes)


class GivenCommittee(Committee):
    """Several members' answers."""

    def __init__(self, members: Sequence[GivenModel]) -> None:
        super().__init__(members, members[0].classes)

    def features(self, X: Any) -> Any:
        return self._models[0].features(X)
