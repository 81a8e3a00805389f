"""From an estimator to the fastest kind of model that gives its answers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline

from fastal._data import Pool
from fastal._models._auto import AutoModel
from fastal._models._boosters import BoostedModel
from fastal._models._committee import Committee
from fastal._models._estimators import steps_of
from fastal._models._forest import ForestModel, check_pet_columns
from fastal._models._generic import GenericModel, check_plain_columns, members_of
from fastal._models._linear import LinearModel
from fastal._models._model import Model, classes_of, unfreeze
from fastal._models._pipeline import PipelineModel
from fastal._models._recoded import RecodedClassifier
from fastal._models._reordered import ReorderedClassifier
from fastal._models._torch import ModuleModel

#: Each returns a fitted estimator as its kind of model, or None for any other.
_ADOPTERS: tuple[Callable[[Any], Model | None], ...] = (
    AutoModel.adopt,
    ForestModel.adopt,
    BoostedModel.adopt,
    LinearModel.adopt,
    ModuleModel.adopt,
)


class EnsembleModel(GenericModel):
    """An ensemble that no kernel runs whole, though one may run its members."""

    def members(self) -> Model | None:
        members = members_of(self.estimator)
        return as_committee(members, self.classes) if members else None


def as_model(estimator: Any) -> Model:
    """Return a fitted estimator as the fastest kind that can represent it."""
    estimator = unfreeze(estimator)
    if model := _unwrapped(estimator):
        return model
    for adopt in _ADOPTERS:
        if model := adopt(estimator):
            return model
    has_parts = hasattr(estimator, "estimators_")
    return EnsembleModel(estimator) if has_parts else GenericModel(estimator)


def _unwrapped(estimator: Any) -> Model | None:
    """Return a wrapper as a model that keeps the kernel of the estimator inside."""
    # Not subclasses, which may answer otherwise: a Pipeline's steps may be samplers.
    kind = type(estimator)
    if kind in (GridSearchCV, RandomizedSearchCV):
        best = getattr(estimator, "best_estimator_", None)
        return None if best is None else as_model(best)
    if kind is Pipeline:
        *transformers, last = steps_of(estimator)
        inner = as_model(last)
        return PipelineModel(transformers, inner) if transformers else inner
    if kind is RecodedClassifier:
        inner = as_model(estimator.estimator_)
        if inner.concurrent and len(inner.classes) == len(estimator.classes_):
            return inner.relabeled(estimator.classes_)
    if kind is ReorderedClassifier:
        return BoostedModel.join([estimator.estimator_], estimator.classes_)
    return None


def as_committee(estimators: Sequence[Any], classes: Any = None) -> Model:
    """Return fitted estimators as one committee. Each may know only some classes."""
    members = list(map(unfreeze, estimators))
    if classes is None:
        classes = np.unique(np.concatenate(list(map(classes_of, members))))
    # A committee aligns its members' columns by itself.
    members = [m.estimator_ if type(m) is ReorderedClassifier else m for m in members]
    return (
        ForestModel.join(members, classes)
        or BoostedModel.join(members, classes)
        or Committee(list(map(as_model, members)), classes)
    )


def fused_bootstrap(
    estimator: Any,
    X: Any,
    classes: NDArray[Any],
    codes: NDArray[Any],
    counts: NDArray[np.int32],
    n_threads: int,
) -> Model | None:
    """Fit a member for each row of ``counts``, if a kernel can fit them all at once.

    ``codes`` are positions in ``classes`` or, where there are none, the targets.
    """
    arguments = estimator, X, classes, codes, counts, n_threads
    return AutoModel.bootstrap(*arguments) or ForestModel.bootstrap(*arguments)


def preflight(estimator: Any, pool: Pool) -> None:
    """Say what is wrong between a pool and an estimator, before any label."""
    check_pet_columns(estimator, pool)
    check_plain_columns(estimator, pool)
