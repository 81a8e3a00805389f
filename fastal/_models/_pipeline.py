"""A Pipeline: its transformers, then whatever kind of model its last step is."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import NDArray

from fastal._data import call_on
from fastal._models._model import Model
from fastal._selection import Scorer
from fastal._validation import Floats


class PipelineModel(Model):
    """Transformers may share state, so blocks take turns even before a kernel."""

    def __init__(self, transformers: list[Any], last: Model) -> None:
        self._transformers, self._last = transformers, last
        self.classes, self.n_members = last.classes, last.n_members
        self.has_proba, self.has_tags = last.has_proba, last.has_tags
        self.route = f"transformers, then {last.route}"

    def proba(self, X: Any) -> Floats:
        return self._last.proba(self._transform(X))

    def predict(self, X: Any) -> NDArray[Any]:
        return self._last.predict(self._transform(X))

    def affinity(self, X: Any) -> Floats:
        return self._last.affinity(self._transform(X))

    @property
    def has_spread(self) -> bool:
        return self._last.has_spread

    def mapped(self, function: Callable[[Floats], Floats]) -> Model:
        return PipelineModel(self._transformers, self._last.mapped(function))

    def features(self, X: Any) -> Any:
        return self._last.features(self._transform(X))

    def proba_and_features(self, X: Any) -> tuple[Any, Any]:
        return self._last.proba_and_features(self._transform(X))

    def members(self) -> Model | None:
        members = self._last.members()
        return members and PipelineModel(self._transformers, members)

    def reduce(self, X: Any, measure: str, **options: int) -> Floats:
        return self._last.reduce(self._transform(X), measure, **options)

    def scorer(self, measure: str, **options: Any) -> Scorer:
        scorer = self._last.scorer(measure, **options)
        return replace(
            scorer,
            score=partial(self._after_transforming, scorer.score),
            concurrent=False,
            stored=False,
            row_bytes=max(scorer.row_bytes, self.row_bytes),
        )

    def _after_transforming(self, score: Any, X: Any) -> Any:
        return score(self._transform(X))

    def _transform(self, X: Any) -> Any:
        for transformer in self._transformers:
            X = call_on(transformer.transform, X)
        return X
