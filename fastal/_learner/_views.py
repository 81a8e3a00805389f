"""How each metric reads a model's answers and the labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._measure import METRICS, Rows
from fastal._models import Model
from fastal._validation import Floats

OF_AMOUNTS = "mae", "rmse"
OF_ONE_CLASS = "precision", "recall", "f1", "auc", "prevalence"
# An error that no audit row shows is taken to be this many times the largest seen.
_UNSEEN_ERROR = {"mae": 1.25, "rmse": 1.5}
# With this many rows' worth of doubt added, a small audit is drawn almost evenly: it
# has to rule out errors where the model expects none, too.
_STEADYING_ROWS = 6.0


def audit_weights(model: Model, size: int, X: Any) -> Floats:
    """Return how much an audit of ``size`` rows should favour each row.

    This is Neyman's allocation, the standard deviation of being wrong, made cautious.
    """
    doubt = model.reduce(X, "least_confident").clip(0, 0.5)
    return np.sqrt(doubt * (1 - doubt) + _STEADYING_ROWS / size)


def audit_bound(size: int) -> float:
    """Return the largest of ``audit_weights``."""
    return float(np.sqrt(0.25 + _STEADYING_ROWS / size))


@dataclass(frozen=True)
class View:
    """One metric of one model. It may travel to workers."""

    metric: str
    model: Model
    positive: Any = None
    #: Whether there are only two classes, whose squared errors are then counted once.
    is_binary: bool = True

    def keys(self, X: Any) -> tuple[Floats, NDArray[np.bool_]]:
        """Return rows' keys and flags, which need no labels."""
        model = self.model
        if self.metric in OF_AMOUNTS:
            keys = model.predict(X)
        elif self.metric in OF_ONE_CLASS:
            keys = model.affinity(X) @ self._is(model.classes)
        elif len(model.classes) == 1:
            keys = model.affinity(X)[:, 0]
        else:
            keys = model.reduce(X, "least_confident" if model.has_proba else "margin")
        if METRICS[self.metric].uses_flags:
            return keys, self._is(model.predict(X))
        return keys, np.zeros(len(keys), bool)

    def read(self, X: Any, labels: NDArray[Any]) -> Floats:
        """Return each row's key, flag, outcome and the largest outcome possible."""
        keys, flagged = self.keys(X)
        worst = np.ones(len(keys))
        outcomes: NDArray[Any]
        if self.metric in OF_AMOUNTS:
            outcomes = np.abs(keys - labels) ** self._power
        elif self.metric in OF_ONE_CLASS:
            outcomes = self._is(labels)
        elif self.metric == "accuracy":
            outcomes = self.model.predict(X) == labels
        else:
            proba, scale = self.model.proba(X), 0.5 if self.is_binary else 1.0
            own = (proba * (labels[:, None] == self.model.classes)).sum(axis=1)
            worst += (proba**2).sum(axis=1)
            outcomes, worst = scale * (worst - 2 * own).clip(0), scale * worst
        return np.array([keys, flagged, outcomes, worst])

    def worst(self, audit: Rows, possible: Floats, labels: NDArray[Any]) -> Floats:
        """Return the largest outcome to allow for at each audit row."""
        if self.metric not in OF_AMOUNTS:
            return possible
        seen = audit.outcomes.max() * _UNSEEN_ERROR[self.metric] ** self._power
        # A model that has made no error yet could be as wrong as a guess.
        guess = labels.std() ** self._power
        return np.full(len(possible), seen if seen > 1e-9 * guess else guess)

    @property
    def _power(self) -> int:
        return 2 if self.metric == "rmse" else 1

    def _is(self, labels: NDArray[Any]) -> NDArray[np.bool_]:
        found: NDArray[np.bool_] = labels == self.positive
        return found


class NoModel(Model):
    """Tells no row from another. Prevalence needs no more than that."""

    concurrent = True

    def __init__(self, classes: NDArray[Any]) -> None:
        self.classes = classes[:1]

    def proba(self, X: Any) -> Floats:
        return np.ones((X.shape[0] if hasattr(X, "shape") else len(X), 1))
