"""PETs, and scikit-learn's trees and forests, through the native scan."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)
from sklearn.utils import get_tags

from fastal._data import Pool
from fastal._data._numeric import NumericInput
from fastal._forest._forest import Forest
from fastal._forest._tops import Tops
from fastal._models._generic import ENSEMBLES
from fastal._models._model import Model, classes_of, unfreeze
from fastal._models._subclasses import predicts_as
from fastal._pet import (
    BaggedPETClassifier,
    PETClassifier,
    check_columns,
    fit_pet_committee,
)
from fastal._selection import Scorer, Screened
from fastal._validation import Floats

_PETS = PETClassifier, BaggedPETClassifier
_TREES = DecisionTreeClassifier, DecisionTreeRegressor
_LARGEST = 1e150  # its square, summed over the trees, is still finite
_FEWEST_SCREENED = 2048  # rows that repay making the top of a forest
_MONOTONIC_NAN = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 9)


class ForestModel(Model):
    """Trees with probabilities or numbers for leaves. They are their own committee."""

    concurrent = True

    def __init__(self, forest: Forest, classes: Any = None) -> None:
        self.forest, self.n_members = forest, forest.n_trees
        self.classes = forest.classes if classes is None else classes
        self.route = f"{forest.n_trees} native trees"

    @classmethod
    def adopt(cls, estimator: Any) -> Model | None:
        forest = native_forest(estimator)
        return cls(forest) if forest else None

    @classmethod
    def join(cls, estimators: Sequence[Any], classes: NDArray[Any]) -> Model | None:
        forest = native_forest(list(estimators))
        return cls(forest) if forest and len(forest.classes) == len(classes) else None

    @classmethod
    def bootstrap(
        cls,
        estimator: Any,
        X: Any,
        classes: NDArray[Any],
        codes: NDArray[np.intp],
        counts: NDArray[np.int32],
        n_threads: int,
    ) -> Model | None:
        if type(estimator) is not PETClassifier:
            return None
        trees = fit_pet_committee(estimator, X, codes, len(classes), counts, n_threads)
        return cls(trees, classes)

    def proba(self, X: Any) -> Floats:
        return self.reduce(X, "proba")

    def predict(self, X: Any) -> NDArray[Any]:
        return self.reduce(X, "mean") if self.forest.is_real else super().predict(X)

    def bound(self, measure: str) -> float | None:
        if measure == "variance":
            return self.forest.largest_variance() or None
        return super().bound(measure)

    def members(self) -> Model:
        return self

    def mapped(self, function: Callable[[Floats], Floats]) -> Model:
        return ForestModel(self.forest.with_values(function))

    def reduce(self, X: Any, measure: str, **options: int) -> Floats:
        return self.forest.reduce(self._table(X), measure, **options)

    def scorer(self, measure: str, *, sampled: bool, majority: int = 0) -> Scorer:
        scorer = super().scorer(measure, sampled=sampled, majority=majority)
        if measure != "variance" or not (tops := Tops(self.forest)).sizes:
            return scorer
        stages = [partial(self._ceilings, tops, size) for size in tops.sizes]
        return replace(scorer, score=Screened(scorer.score, stages, _FEWEST_SCREENED))

    def _ceilings(self, tops: Tops, size: int, X: Any, bar: float) -> Floats:
        return tops.ceilings(size, self._table(X))

    def _table(self, X: Any) -> Any:
        """Return rows as the trees were given them."""
        return X


def check_pet_columns(estimator: Any, pool: Pool) -> None:
    """Refuse columns that the estimator cannot read, if it is a PET."""
    if type(estimator) in _PETS:
        check_columns(pool, estimator.categorical_features)


def is_tree(estimator: Any) -> bool:
    """Say whether it is a lone tree, which fits any labels and on any thread."""
    return type(estimator) in (
        *_TREES,
        ExtraTreeClassifier,
        ExtraTreeRegressor,
        PETClassifier,
    )


def bagged_pets(estimator: Any, size: int, rng: np.random.Generator) -> Any:
    """Return an unfitted bag of ``size`` PETs like this one, or None if it is none."""
    if type(estimator) not in _PETS:
        return None
    changes = {"n_estimators": size, "random_state": rng, "n_jobs": 1}
    bag = BaggedPETClassifier(**estimator.get_params() | changes)
    return bag._with_pool_reading(estimator._pool_reading)


class Member(NamedTuple):
    """One model of an ensemble, the features it sees and the classes it knows."""

    model: Any
    features: NDArray[np.intp] | None
    columns: NDArray[np.intp]


def split_members(model: Any) -> tuple[NDArray[Any], list[Member]]:
    """Return the classes and the members of an ensemble, a list or a lone model."""
    model = unfreeze(model)
    if isinstance(model, ENSEMBLES):
        subsets = getattr(model, "estimators_features_", [None] * len(model))
        # Ensembles fit their members on the positions of the classes.
        return classes_of(model), [
            Member(member, features, classes_of(member).astype(np.intp))
            for member, features in zip(model.estimators_, subsets, strict=True)
        ]
    if not isinstance(model, list | tuple):
        classes = classes_of(model)
        return classes, [Member(model, None, np.arange(len(classes)))]
    classes = np.unique(np.concatenate(list(map(classes_of, model))))
    return classes, [
        Member(unfreeze(member), None, np.searchsorted(classes, classes_of(member)))
        for member in model
    ]


def native_forest(model: Any) -> Forest | None:
    """Return the forest that predicts as a fitted model does, if there is one.

    The columns of its probabilities are labelled by its ``classes``.
    """
    model = unfreeze(model)
    if isinstance(forest := getattr(model, "_forest", None), Forest):
        return forest if any(predicts_as(model, base) for base in _PETS) else None
    if isinstance(model, list | tuple):
        owners = [unfreeze(member) for member in model]
        if not owners or not all(map(_is_plain_tree, owners)):
            return None
    elif _is_plain_tree(model) or _is_plain_ensemble(model):
        owners = [model]
    else:
        return None
    prepare, *others = [NumericInput.of(owner) for owner in owners]
    if any(
        (o.n_features, o.names) != (prepare.n_features, prepare.names) for o in others
    ):
        return None

    classes, members = split_members(model)
    nodes = _node_arrays(members, len(classes))
    # Negative sample weights can leave leaves that are not probabilities.
    least, most = (0, 1 + 1e-9) if len(classes) else (-_LARGEST, _LARGEST)
    if not (nodes["values"].min() >= least and nodes["values"].max() <= most):
        return None
    return Forest(
        **nodes,
        n_features=prepare.n_features,
        prepare=prepare,
        classes=classes.copy(),
        allow_nan=all(map(_accepts_nan, [members[0].model, *owners[1:]])),
    )


def _node_arrays(members: list[Member], n_classes: int) -> dict[str, Any]:
    trees = [member.model.tree_ for member in members]
    feature = np.concatenate([tree.feature for tree in trees])
    values = np.zeros((len(feature), n_classes or 1))
    start = 0
    for (_, features, columns), tree in zip(members, trees, strict=True):
        nodes = slice(start, start := start + tree.node_count)
        known = slice(None) if len(columns) == n_classes else columns
        values[nodes, known] = tree.value[:, 0, : len(columns) or 1]
        if features is not None:
            feature[nodes] = features[np.maximum(feature[nodes], 0)]
    return {
        "sizes": [tree.node_count for tree in trees],
        "feature": feature,
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "left": np.concatenate([tree.children_left for tree in trees]),
        "right": np.concatenate([tree.children_right for tree in trees]),
        "left_share": np.concatenate([tree.missing_go_to_left for tree in trees]) != 0,
        "values": values,
    }


def _is_plain_tree(model: Any) -> bool:
    return (
        any(predicts_as(model, base) for base in _TREES)
        and hasattr(model, "tree_")
        and model.n_outputs_ == 1
        # With categories, X is encoded first and a node's threshold may mean nothing.
        and getattr(model, "is_categorical_", None) is None
        and not (
            hasattr(model.tree_, "split_kind") and model.tree_.split_kind.max() > 0
        )
    )


def _is_plain_ensemble(model: Any) -> bool:
    return (
        any(predicts_as(model, base) for base in ENSEMBLES)
        and bool(getattr(model, "estimators_", None))
        and getattr(model, "is_categorical_", None) is None
        # Bagging, unlike a forest, predicts by its parameter and not by what it holds.
        and (
            not isinstance(model, BaggingClassifier | BaggingRegressor)
            or len(model) == model.n_estimators
        )
        and all(map(_is_plain_tree, model.estimators_))
    )


def _accepts_nan(tree: Any) -> bool:
    return get_tags(tree).input_tags.allow_nan and (
        _MONOTONIC_NAN or tree.monotonic_cst is None
    )
