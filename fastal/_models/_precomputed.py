"""Answers that the user's own model has already given, looked up by position."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastal._data import LocalPool, is_off_host, widest_float
from fastal._forest import UNCERTAINTIES
from fastal._models import _device
from fastal._models._committee import Committee
from fastal._models._generic import check_proba
from fastal._models._model import Model
from fastal._validation import Floats, Positions

# Half-precision probabilities may miss a sum of 1 by this.
_SLACK = 0.02


class PrecomputedModel(Model):
    """Its rows are a column of positions in ``table`` and in the embeddings."""

    route = "looked up"

    def __init__(self, table: LocalPool, embeddings: LocalPool | None) -> None:
        self._table, self._embeddings = table, embeddings
        self.classes = np.arange(table.shape[1])
        pools = [table] if embeddings is None else [table, embeddings]
        self.concurrent = not any(is_off_host(pool.X) for pool in pools)

    def proba(self, X: Any) -> Floats:
        rows = X[:, 0]
        proba = np.asarray(self._table.take(_as_run(rows)), np.float64)
        for at in np.flatnonzero(~(abs(proba.sum(axis=1) - 1) <= _SLACK))[:1]:
            raise ValueError(
                f"Each row of proba must sum to 1, but row {rows[at]} sums to "
                f"{proba[at].sum():.3g}. If these are logits, apply a softmax."
            )
        return check_proba(proba, len(self.classes), "proba")

    def features(self, X: Any) -> Any:
        assert self._embeddings is not None
        return self._embeddings.take(X[:, 0])

    def proba_and_features(self, X: Any) -> tuple[Any, Any]:
        assert self._embeddings is not None
        proba = self.on_device(X)
        features = self._embeddings.stored(_as_run(X[:, 0]))
        return self.proba(X) if proba is None else proba, features

    def reduce(self, X: Any, measure: str, **options: int) -> Floats:
        if measure in UNCERTAINTIES and (proba := self.on_device(X)) is not None:
            return _device.to_floats(_device.uncertainty_of(proba, measure))
        return super().reduce(X, measure)

    def on_device(self, X: Any) -> Any:
        """Return a tensor if the table is on a device, and these rows are in order."""
        if not is_off_host(self._table.X):
            return None
        proba = self._table.stored(_as_run(X[:, 0])).to(widest_float(self._table.X))
        adds_up = (proba.sum(1) - 1).abs() <= _SLACK
        return proba if (adds_up & ((proba >= 0) & (proba <= 1)).all(1)).all() else None

    def scorer(self, measure: str, **options: Any) -> Any:
        return replace(super().scorer(measure, **options), row_bytes=self.row_bytes)


class PrecomputedCommittee(Committee):
    """Several members' answers."""

    def __init__(self, members: Sequence[PrecomputedModel]) -> None:
        super().__init__(members, members[0].classes)
        self._given = members

    def features(self, X: Any) -> Any:
        return self._models[0].features(X)

    def proba_and_features(self, X: Any) -> tuple[Any, Any]:
        each, features = self._on_device(X), self._given[0].proba_and_features(X)[1]
        return self.proba(X) if each is None else each.mean(0), features

    def reduce(
        self, X: Any, measure: str, *, majority: int = 0, n_threads: int = 1
    ) -> Floats:
        if measure == "proba" or (each := self._on_device(X)) is None:
            return super().reduce(X, measure, majority=majority)
        return _device.to_floats(_device.measure_of(each, measure, majority))

    def _on_device(self, X: Any) -> Any:
        each = [member.on_device(X) for member in self._given]
        return (
            None if any(p is None for p in each) else sys.modules["torch"].stack(each)
        )


def _as_run(rows: Positions) -> Positions | slice:
    """Return adjacent positions as a slice, which needs no copy."""
    is_run = len(rows) > 1 and (np.diff(rows) == 1).all()
    return slice(rows[0], rows[-1] + 1) if is_run else rows
