"""Models of tags. Each tag is a question of two classes, and a score is their mean."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fastal._data import call_on, local_pool
from fastal._forest import UNCERTAINTIES, uncertainty
from fastal._models._committee import disagreement
from fastal._models._generic import (
    ADD_PROBABILITIES,
    ENSEMBLES,
    check_proba,
    members_of,
)
from fastal._models._model import ROUNDING, Model
from fastal._validation import Floats


class TagModel(Model):
    """``proba`` has a column for each tag, and ``classes`` numbers those columns."""

    has_tags = True

    def __init__(self, n_tags: int) -> None:
        self.classes = np.arange(n_tags)

    def predict(self, X: Any) -> NDArray[Any]:
        return self.affinity(X) > 0.5

    def reduce(
        self, X: Any, measure: str, *, majority: int = 0, n_threads: int = 1
    ) -> Floats:
        proba = self.proba(X)
        if measure == "proba":
            return proba
        return uncertainty(_as_pairs(proba), measure).reshape(proba.shape).mean(axis=1)

    @property
    def row_bytes(self) -> int:
        return (50 * self.n_members + 32) * len(self.classes)

    def bound(self, measure: str) -> float:
        return tag_bound(measure, self.n_members)


def tag_bound(measure: str, n_members: int) -> float:
    """Return a value that the mean of a row's tags' scores does not exceed."""
    bounds = {"local_variance": n_members - 1, "least_confident": 0.5, "margin": 1}
    return bounds.get(measure, math.log(2)) + ROUNDING


def _as_pairs(proba: Floats) -> Floats:
    """Turn the axes (rows, tags) into (rows * tags, 2): absent, and present."""
    flat = proba.reshape(*proba.shape[:-2], -1)
    return np.stack([1 - flat, flat], axis=-1)


class JointTags(TagModel):
    """A multi-output estimator, called through its own methods."""

    def __init__(self, estimator: Any, n_tags: int) -> None:
        super().__init__(n_tags)
        self.estimator, self._name = estimator, type(estimator).__name__
        self.has_proba = hasattr(estimator, "predict_proba")
        self.route = f"not native, calls {self._name}"

    def proba(self, X: Any) -> Floats:
        if not self.has_proba:
            raise TypeError(f"{self._name} has no predict_proba. {ADD_PROBABILITIES}")
        found = call_on(self.estimator.predict_proba, X)
        if isinstance(found, list):
            # An array for each tag, with a column for each value that the tag has had.
            pairs = zip(found, self.estimator.classes_, strict=True)
            found = np.column_stack([p @ (np.asarray(c) == 1) for p, c in pairs])
        name = f"{self._name}.predict_proba"
        return check_proba(np.asarray(found, np.float64), len(self.classes), name)

    def affinity(self, X: Any) -> Floats:
        return self.proba(X) if self.has_proba else expit(self._decision(X))

    def predict(self, X: Any) -> NDArray[Any]:
        if not hasattr(self.estimator, "predict"):
            return super().predict(X)
        return np.asarray(call_on(self.estimator.predict, X), bool)

    def reduce(self, X: Any, measure: str, **options: int) -> Floats:
        if measure == "margin" and not self.has_proba:
            return np.mean(1 / (1 + abs(self._decision(X))), axis=1)
        return super().reduce(X, measure)

    def members(self) -> Model | None:
        if not isinstance(self.estimator, ENSEMBLES):
            return None
        n_tags = len(self.classes)
        return TagCommittee([JointTags(m, n_tags) for m in members_of(self.estimator)])

    def _decision(self, X: Any) -> Floats:
        return np.asarray(call_on(self.estimator.decision_function, X), np.float64)


class AutoTags(JointTags):
    """``AutoClassifier`` on tags, which also lays rows out for distances."""

    def __init__(self, estimator: Any, n_tags: int, model: Model) -> None:
        super().__init__(estimator, n_tags)
        self._model = model
        self.route, self.has_geometry = model.route, model.has_geometry

    def features(self, X: Any) -> Any:
        return self._model.features(X)


class SeparateTags(TagModel):
    """A model of two classes for each tag, so each keeps its own kernel."""

    def __init__(self, models: Sequence[Model]) -> None:
        super().__init__(len(models))
        self._models, self.n_members = models, models[0].n_members
        self.has_proba = models[0].has_proba
        self.concurrent = all(model.concurrent for model in models)
        self.route = f"for each tag, {models[0].route}"

    def proba(self, X: Any) -> Floats:
        return np.column_stack([model.proba(X)[:, 1] for model in self._models])

    def affinity(self, X: Any) -> Floats:
        if self.has_proba:
            return self.proba(X)
        gaps = [np.diff(model.affinity(X)) for model in self._models]
        return np.asarray(expit(np.hstack(gaps)))

    def predict(self, X: Any) -> NDArray[Any]:
        return np.column_stack([model.predict(X) == 1 for model in self._models])

    def reduce(self, X: Any, measure: str, **options: int) -> Floats:
        if measure == "proba":
            return self.proba(X)
        total = sum(model.reduce(X, measure) for model in self._models)
        return np.divide(total, len(self._models))

    def members(self) -> Model | None:
        found = [members for model in self._models if (members := model.members())]
        return SeparateTags(found) if len(found) == len(self._models) else None


class PaddedTags(TagModel):
    """A model of the tags that vary, beside those that all rows or none have had."""

    def __init__(
        self, inner: Model | None, columns: NDArray[np.intp], constants: Floats
    ) -> None:
        super().__init__(len(constants))
        self._inner, self._columns, self._constants = inner, columns, constants
        self.route = "constant" if inner is None else inner.route
        if inner is not None:
            self.n_members, self.has_proba = inner.n_members, inner.has_proba
            self.concurrent = inner.concurrent

    def proba(self, X: Any) -> Floats:
        return self._padded("proba", X)

    def affinity(self, X: Any) -> Floats:
        return self._padded("affinity", X)

    def predict(self, X: Any) -> NDArray[Any]:
        return self._padded("predict", X).astype(bool)

    def reduce(self, X: Any, measure: str, **options: int) -> Floats:
        from_proba = self.has_proba and measure in UNCERTAINTIES
        if self._inner is None or from_proba or measure == "proba":
            return super().reduce(X, measure)
        # A constant tag scores 0 by every measure.
        share = len(set(self._columns.tolist())) / len(self.classes)
        return self._inner.reduce(X, measure) * share

    def members(self) -> Model | None:
        members = self._inner and self._inner.members()
        return members and PaddedTags(members, self._columns, self._constants)

    def _padded(self, method: str, X: Any) -> Floats:
        found = np.tile(self._constants, (local_pool(X).n_rows, 1))
        if self._inner is not None:
            found[:, self._columns] = getattr(self._inner, method)(X)
        return found


class TagCommittee(TagModel):
    """Members that each give every tag's probability."""

    def __init__(self, models: Sequence[Model]) -> None:
        super().__init__(len(models[0].classes))
        self._models, self.n_members = models, len(models)
        self.route = f"{len(models)} members in turn: {models[0].route}"

    def proba(self, X: Any) -> Floats:
        return np.divide(sum(model.proba(X) for model in self._models), self.n_members)

    def members(self) -> Model:
        return self

    def reduce(self, X: Any, measure: str, **options: int) -> Floats:
        if measure in ("proba", *UNCERTAINTIES):
            return super().reduce(X, measure)
        probas = np.array([model.proba(X) for model in self._models])
        scores = disagreement(_as_pairs(probas), measure)
        return scores.reshape(probas.shape[1:]).mean(axis=1)
