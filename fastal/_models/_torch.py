"""A frozen torch module as an estimator, and its dropout passes as a committee."""

import copy
import sys
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metaestimators import available_if

from fastal._data import Pool, is_off_host, local_pool, to_numpy
from fastal._models import _device
from fastal._models._generic import check_proba
from fastal._models._model import ROUNDING, Model, unfreeze
from fastal._models._network import Network, is_module
from fastal._models._tag_models import tag_bound
from fastal._storage._migrations._models import current_module_estimator
from fastal._validation import Floats

_PROBES, _PASSES = 8, 10
# Probabilities in half precision add up to 1 only roughly.
_ROUGHLY = 0.02


def with_module_frozen(
    estimator: Any, pool: Pool, classes: Any, *, is_regressor: bool, has_tags: bool
) -> Any:
    """Return a torch module, bare or frozen, as an estimator; others as they are."""
    if not is_module(module := unfreeze(estimator)):
        return estimator
    # A module may have a method called fit, and yet be no estimator.
    if hasattr(module, "get_params") or hasattr(module, "classes_"):
        return estimator
    if not pool.n_rows:
        raise ValueError("A torch module needs a pool with rows, to find its outputs.")
    source: Any = pool
    sample = (source.stored if pool.is_local else pool.take)(pool.sample(_PROBES))
    network = Network(module, sample)
    return FrozenEstimator(ModuleEstimator(network, classes, is_regressor, has_tags))


def weights_mark(estimator: Any) -> bytes:
    """Return what changes when the user trains a module further; empty for others."""
    if type(frozen := unfreeze(estimator)) is not ModuleEstimator:
        return b""
    state = chain(frozen.module.parameters(), frozen.module.buffers())
    lengths = [float(t.detach().float().norm()) for t in state if t.is_floating_point()]
    return np.array(lengths).tobytes()


class ModuleEstimator(BaseEstimator):
    """A module under scikit-learn's methods. ``module`` is the user's own."""

    def __init__(
        self, network: Network, classes: Any, is_regressor: bool, has_tags: bool
    ) -> None:
        self.network, self.classes = network, classes
        self.is_regressor, self.has_tags = is_regressor, has_tags
        self.module, self.n_outputs_ = network.module, network.sample.shape[1]
        if not is_regressor:
            self.classes_ = self._name_outputs()
        elif self.n_outputs_ != 1:
            raise ValueError(
                f"Regression needs one output, but {self!r} has {self.n_outputs_}."
            )
        sample = network.sample[network.sample.isfinite().all(1)]
        adds_up = ((sample.sum(1) - 1).abs() < _ROUGHLY).all()
        self.gives_proba_ = bool(
            not network.ends_linear
            and ((sample >= 0) & (sample <= 1)).all()
            and (adds_up or self.n_outputs_ == 1 or has_tags)
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(current_module_estimator(state))

    def __repr__(self) -> str:
        return f"the torch module {type(self.module).__name__}"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.is_regressor else "classifier"
        return tags

    def fit(self, X: Any, y: Any = None) -> "ModuleEstimator":
        """Change nothing: training the module is the user's."""
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return labels, numbers, or a matrix of tags."""
        return ModuleModel(self).predict(X)

    @available_if(lambda self: not self.is_regressor)
    def predict_proba(self, X: Any) -> Floats:
        """Return a column for each class or tag."""
        return ModuleModel(self).proba(X)

    def transform(self, X: Any) -> Any:
        """Return the input of the last Linear layer, on the rows' device."""
        features = self.network.outputs_and_features(X)[1]
        return features if is_off_host(X) else local_pool(features).take(slice(None))

    def _name_outputs(self) -> NDArray[Any]:
        width = self.n_outputs_ if self.has_tags else max(2, self.n_outputs_)
        if self.classes is None:
            return np.arange(width)
        is_set = isinstance(self.classes, set | frozenset)
        names = sorted(self.classes) if is_set else list(self.classes)
        if len(names) != width:
            raise ValueError(
                f"classes has {len(names)} labels, but {self!r} has {width}."
            )
        if self.has_tags:
            return np.arange(width)
        if names != sorted(names):
            raise ValueError(
                "A torch module's outputs must be in the sorted order of the classes, "
                f"{sorted(names)}, but classes is {names}. Reorder the outputs, or "
                "teach each class by the position of its output."
            )
        return np.array(names)


class ModuleModel(Model):
    """Scores are worked out where the module is. With seeds, it is a committee."""

    reads_stored = True

    def __init__(self, estimator: ModuleEstimator) -> None:
        self._estimator, self._network = estimator, estimator.network
        self._seeds: Sequence[int | None] = [None]
        self.classes = getattr(estimator, "classes_", np.empty(0))
        self.has_tags = estimator.has_tags
        self.route = f"calls {estimator!r} on its device"

    @classmethod
    def adopt(cls, estimator: Any) -> Model | None:
        return cls(estimator) if type(estimator) is ModuleEstimator else None

    def proba(self, X: Any) -> Floats:
        return _device.to_floats(self._each(X).mean(0))

    def predict(self, X: Any) -> NDArray[Any]:
        if not len(self.classes):
            return self.proba(X)[:, 0]
        return self.proba(X) > 0.5 if self.has_tags else super().predict(X)

    def features(self, X: Any) -> Any:
        features = self._network.outputs_and_features(X)[1]
        return local_pool(features).take(slice(None))

    def proba_and_features(self, X: Any) -> tuple[Any, Any]:
        if self._network.hides_features:
            raise TypeError(
                "Gradients need the input of the last Linear layer, which TorchScript "
                "hides. Pass the module as it was before it was scripted or traced."
            )
        outputs, features = self._network.outputs_and_features(X)
        return self._answers(outputs), features

    def members(self) -> Model | None:
        return self.perturbed(_PASSES, np.random.default_rng(0))

    def perturbed(self, size: int, rng: np.random.Generator) -> Model | None:
        if not self._network.dropouts:
            return None
        committee = copy.copy(self)
        committee._seeds = rng.integers(2**63, size=size).tolist()
        committee.n_members = size
        committee.route = f"{size} dropout passes: {self.route}"
        return committee

    @property
    def row_bytes(self) -> int:
        return (40 * self.n_members + 32) * max(1, len(self.classes))

    def bound(self, measure: str) -> float | None:
        if self.has_tags:
            return tag_bound(measure, self.n_members)
        return super().bound(measure)

    def reduce(
        self, X: Any, measure: str, *, majority: int = 0, n_threads: int = 1
    ) -> Floats:
        if measure in ("proba", "mean"):
            return super().reduce(X, measure)
        each = self._each(X)
        n_rows = each.shape[1]
        if self.has_tags:  # each tag of each row is a question of two classes
            each = each.flatten(1)
            each, majority = sys.modules["torch"].stack([1 - each, each], 2), 0
        scores = _device.measure_of(each, measure, majority)
        return _device.to_floats(scores.view(n_rows, -1).mean(1) if n_rows else scores)

    def _each(self, X: Any) -> Any:
        """Return a (members, rows, columns) tensor of probabilities or numbers."""
        outputs = (self._network.outputs(X, seed) for seed in self._seeds)
        return sys.modules["torch"].stack(list(map(self._answers, outputs)))

    def _answers(self, outputs: Any) -> Any:
        if not len(self.classes):
            return outputs
        if not self._estimator.gives_proba_:
            return outputs.sigmoid() if self.has_tags else _device.proba_of(outputs)
        if ((outputs < -ROUNDING) | (outputs > 1 + ROUNDING)).any():
            name = (
                f"{self._estimator!r}, whose first outputs looked like probabilities,"
            )
            check_proba(to_numpy(outputs), outputs.shape[1], name)
        outputs = outputs.clamp(0, 1)
        if self.has_tags:
            return outputs
        if outputs.shape[1] == 1:
            return sys.modules["torch"].cat([1 - outputs, outputs], 1)
        return outputs / outputs.sum(1, keepdim=True)
