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
from fastal._models._model import ROUNDING, Model
from fastal._models._tag_models import TagCommittee, TagModel
from fastal._validation import Floats, Positions

# Half-precision probabilities may miss a sum of 1 by this.
_SLACK = 0.02
# If no more than this share of the rows miss it, they may be faults and not tags.
_STRAYS = 0.05


class _LookedUp(Model):
    """Its rows are a column of positions in ``table`` and in the embeddings."""

    route = "looked up"

    def __init__(self, table: LocalPool, embeddings: LocalPool | None) -> None:
        self._table, self._embeddings = table, embeddings
        self.classes = np.arange(table.shape[1])
        self.concurrent = not any(is_off_host(x.X) for x in (table, embeddings) if x)

    def features(self, X: Any) -> Any:
        assert self._embeddings is not None
        return self._embeddings.take(X[:, 0])

    def scorer(self, measure: str, **options: Any) -> Any:
        return replace(super().scorer(measure, **options), row_bytes=self.row_bytes)


class PrecomputedModel(_LookedUp):
    """Each row of the table holds the probabilities of classes."""

    def proba(self, X: Any) -> Floats:
        rows = X[:, 0]
        proba = np.asarray(self._table.take(_as_run(rows)), np.float64)
        for at in np.flatnonzero(~(abs(proba.sum(axis=1) - 1) <= _SLACK))[:1]:
            raise ValueError(
                f"Each row of proba must sum to 1, but row {rows[at]} sums to "
                f"{proba[at].sum():.3g}. If these are logits, apply a softmax. If each "
                'column is a tag, give probabilities and task="multilabel".'
            )
        return check_proba(proba, len(self.classes), "proba")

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


class PrecomputedTags(_LookedUp, TagModel):
    """Each column of the table holds a tag's own probability."""

    def proba(self, X: Any) -> Floats:
        rows = X[:, 0]
        proba = np.asarray(self._table.take(_as_run(rows)), np.float64)
        for at, tag in np.argwhere(~_is_probability(proba))[:1]:
            raise ValueError(
                f"Probabilities must lie in [0, 1], but row {rows[at]} of proba has "
                f"{proba[at, tag]:.3g}. If these are logits, apply a sigmoid."
            )
        return proba.clip(0, 1)


class PrecomputedTagCommittee(TagCommittee):
    """Several members' answers for tags."""

    def features(self, X: Any) -> Any:
        return self._models[0].features(X)


def precomputed(
    tables: Sequence[LocalPool], embeddings: LocalPool | None, has_tags: bool
) -> Model:
    """Return the model, or the committee, whose answers these tables hold."""
    if has_tags:
        tags = [PrecomputedTags(table, embeddings) for table in tables]
        return PrecomputedTagCommittee(tags) if len(tags) > 1 else tags[0]
    members = [PrecomputedModel(table, embeddings) for table in tables]
    return PrecomputedCommittee(members) if len(members) > 1 else members[0]


def looks_like_tags(table: LocalPool, rows: Positions) -> bool:
    """Say whether these rows hold probabilities, many of which do not sum to 1."""
    if is_off_host(table.X):
        proba = table.stored(rows).to(widest_float(table.X))
    else:
        proba = np.asarray(table.take(rows), np.float64)
    if not _is_probability(proba).all():
        return False
    n_apart = int((abs(proba.sum(1) - 1) > _SLACK).sum())
    return n_apart > _STRAYS * len(rows)


def _is_probability(values: Any) -> Any:
    return (values >= -ROUNDING) & (values <= 1 + ROUNDING)


def _as_run(rows: Positions) -> Positions | slice:
    """Return adjacent positions as a slice, which needs no copy."""
    is_run = len(rows) > 1 and (np.diff(rows) == 1).all()
    return slice(rows[0], rows[-1] + 1) if is_run else rows
