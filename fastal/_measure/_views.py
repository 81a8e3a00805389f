"""How each metric reads a model's answers and the labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._data import local_pool
from fastal._measure._metrics import METRICS
from fastal._measure._ratios import Rows
from fastal._models import Model
from fastal._validation import Floats

# An error that none of n audit rows shows may be 1 + this / sqrt(n) times the largest.
_UNSEEN_ERROR = {"mae": 1.8, "rmse": 5.0}


@dataclass(frozen=True)
class View:
    """One metric of one model. It may travel to workers."""

    metric: str
    model: Model
    positive: Any = None
    #: The tag of each of the model's columns, if labels are sets of tags.
    tags: tuple[Any, ...] | None = None

    def keys(self, X: Any) -> tuple[Floats, NDArray[np.bool_]]:
        """Return rows' keys and flags, which need no labels."""
        model = self.model
        if self.metric in _UNSEEN_ERROR:
            keys = model.predict(X)
        elif METRICS[self.metric].of_one_class:
            keys = self._of_positive(model.affinity(X))
        elif len(model.classes) == 1 and not self.tags:
            keys = model.affinity(X)[:, 0]
        else:
            keys = model.reduce(X, "least_confident" if model.has_proba else "margin")
        if not getattr(METRICS[self.metric].ratio, "uses_flags", False):
            return keys, np.zeros(len(keys), bool)
        predicted = model.predict(X)
        if self.tags:
            return keys, self._of_positive(predicted) > 0
        return keys, np.asarray(predicted == self.positive)

    def read(self, X: Any, labels: NDArray[Any]) -> Floats:
        """Return each row's key, flag, outcome and the largest outcome possible."""
        keys, flagged = self.keys(X)
        worst = np.ones(len(keys))
        outcomes: NDArray[Any]
        if self.metric in _UNSEEN_ERROR:
            outcomes = np.abs(keys - labels) ** self._power
        elif METRICS[self.metric].of_one_class:
            outcomes = self._truth(labels, [self.positive])[:, 0]
        elif self.metric == "brier":
            outcomes, worst = self._squares(self.model.proba(X), labels)
        elif self.tags:
            outcomes = (self.model.predict(X) == self._truth(labels, self.tags)).all(1)
        else:
            outcomes = self.model.predict(X) == labels
        return np.array([keys, flagged, outcomes, worst])

    def worst(self, audit: Rows, possible: Floats, labels: NDArray[Any]) -> Floats:
        """Return the largest outcome to allow for at each audit row."""
        if self.metric not in _UNSEEN_ERROR:
            return possible
        factor = 1 + _UNSEEN_ERROR[self.metric] / np.sqrt(len(possible))
        seen = audit.outcomes.max() * factor**self._power
        # A model that has made no error yet could be as wrong as a guess.
        guess = labels.std() ** self._power
        return np.full(len(possible), seen if seen > 1e-9 * guess else guess)

    @property
    def _power(self) -> int:
        return 2 if self.metric == "rmse" else 1

    @property
    def _columns(self) -> Sequence[Any]:
        return self.tags or self.model.classes.tolist()

    def _of_positive(self, answers: NDArray[Any]) -> Floats:
        if self.positive not in self._columns:
            return np.zeros(len(answers))
        return answers[:, self._columns.index(self.positive)].astype(np.float64)

    def _truth(self, labels: NDArray[Any], columns: Sequence[Any]) -> NDArray[np.bool_]:
        if self.tags is None:
            return np.asarray(labels[:, None] == np.array(columns))
        return np.array([[tag in tags for tag in columns] for tags in labels])

    def _squares(self, proba: Floats, labels: NDArray[Any]) -> tuple[Floats, Floats]:
        """Return the Brier score of each row, and the largest that it could have."""
        truth = self._truth(labels, self._columns)
        squares = np.square(proba - truth)
        if self.tags:
            return squares.mean(axis=1), np.maximum(proba, 1 - proba).mean(axis=1)
        # A class that the model has never seen has a probability of 0.
        missed = squares.sum(axis=1) + ~truth.any(axis=1)
        return missed / 2, (1 + np.square(proba).sum(axis=1)) / 2


class NoModel(Model):
    """Tells no row from another. Prevalence needs no more than that."""

    concurrent = True
    classes = np.zeros(1)

    def proba(self, X: Any) -> Floats:
        return np.ones((local_pool(X).n_rows, 1))
