"""Auto's estimators behind the interface of fitted models."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._features._encoder import RowEncoder
from fastal._forest import Forest
from fastal._models._auto._estimators import AutoClassifier, AutoRegressor
from fastal._models._auto._trees import grow_random
from fastal._models._forest import ForestModel
from fastal._models._model import Model
from fastal._validation import Floats


def is_auto(estimator: Any) -> bool:
    """Say whether it is Auto's model itself, and no subclass or wrapper of it."""
    return type(estimator) in (AutoClassifier, AutoRegressor)


class AutoModel(Model):
    """Every step is a kernel that gives the same bits however rows are chunked."""

    concurrent = has_geometry = True
    route = "Auto's native experts"

    def __init__(self, estimator: AutoClassifier | AutoRegressor) -> None:
        self._estimator = estimator
        self.classes = getattr(estimator, "classes_", np.empty(0))

    @classmethod
    def adopt(cls, estimator: Any) -> Model | None:
        return cls(estimator) if is_auto(estimator) else None

    @classmethod
    def bootstrap(
        cls,
        estimator: Any,
        X: Any,
        classes: NDArray[Any],
        codes: NDArray[Any],
        counts: NDArray[np.int32],
        n_threads: int,
    ) -> Model | None:
        """Stand in a tree for each regressor, so that the scan gives their variance."""
        if type(estimator) is not AutoRegressor:
            return None
        encoder = estimator._encoder_for(X)
        if encoder.embedded or list(views := encoder(X, ["terms"])) != ["table"]:
            return None
        # The resamples are random already, and so can seed the cuts.
        rng = np.random.default_rng(counts[:, :64].ravel())
        seeds = rng.integers(2**63, size=len(counts))
        nodes = grow_random(views["table"], 1.0 * codes, counts, seeds, n_threads)
        width = views["table"].shape[1]
        return _EncodedForest(
            Forest(**nodes, n_features=width, classes=classes), encoder
        )

    def proba(self, X: Any) -> Floats:
        return self._estimator._answer(X, len(self.classes), 1)

    def predict(self, X: Any) -> NDArray[Any]:
        if len(self.classes):
            return super().predict(X)
        return self._estimator._answer(X, 2, 1)[:, 0]

    def moments(self, X: Any) -> Floats:
        return self._estimator._answer(X, 2, 1)

    @property
    def has_spread(self) -> bool:
        return True

    def features(self, X: Any) -> Any:
        return self._estimator._experts.geometry(self._estimator._views(X))

    def reduce(self, X: Any, measure: str, **options: int) -> Floats:
        if measure == "variance":
            return np.square(self._estimator._answer(X, 2, 1)[:, 1])
        return super().reduce(X, measure)


class _EncodedForest(ForestModel):
    def __init__(self, forest: Forest, encoder: RowEncoder) -> None:
        super().__init__(forest)
        self._encoder = encoder

    def _table(self, X: Any) -> Any:
        return self._encoder(X, ["table"])["table"]
