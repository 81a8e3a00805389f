"""A model for the rows of one pool, which also reads their hints."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from fastal._models._auto._stack import Marks, Opinions, Stack
from fastal._models._committee import widen
from fastal._models._model import Model
from fastal._positions import among
from fastal._validation import Floats, Positions


def answers_of(model: Model, X: Any, columns: Sequence[Any]) -> Floats:
    """Return a probability for each of these classes, for each tag, or two moments."""
    if not len(model.classes) and not model.has_tags:
        return model.moments(X)
    found = model.affinity(X)
    if not model.has_proba:
        found = expit(found) if model.has_tags else softmax(found, axis=1)
    return found if model.has_tags else widen(found, model.classes, columns)


class HintedModel(Model):
    """It must be told with ``at`` which rows it is given."""

    route = "a model and the pool's hints"

    def __init__(
        self,
        models: tuple[Model | None, Model | None],
        classes: NDArray[Any],
        marks: Callable[[Any], list[Marks]],
        taught: tuple[Positions, Floats],
    ) -> None:
        """The models are of people's labels, and of the hints at the rows ``taught``.

        Those rows are sorted, and come with the second model's held-out answers.
        """
        self._models, self._marks, self._taught = models, marks, taught
        self._first, *others = filter(None, models)
        self.classes, self.has_tags = classes, self._first.has_tags
        self.concurrent = all(model.concurrent for model in (self._first, *others))
        self._rows: Positions | None = None
        self.stack: Stack

    def at(self, rows: Positions | slice) -> "HintedModel":
        twin = copy.copy(self)
        twin._rows = np.r_[rows]
        return twin

    def opinions(self, X: Any, own: Floats | None = None) -> Opinions:
        """Return all that is said of the rows. ``own`` is the first model's say."""
        assert self._rows is not None
        (first, second), columns = self._models, self.classes.tolist()
        if own is None and first is not None:
            own = answers_of(first, X, columns)
        student = None if second is None else answers_of(second, X, columns)
        if student is not None:
            # Else these rows' hints would count twice, and others' once.
            rows, held_out = self._taught
            is_taught = among(self._rows, rows)
            student[is_taught] = held_out[rows.searchsorted(self._rows[is_taught])]
        return Opinions(own, student, self._marks(self._rows))

    def proba(self, X: Any) -> Floats:
        return self.stack(self.opinions(X))

    moments = proba

    def predict(self, X: Any) -> NDArray[Any]:
        found = self.proba(X)
        if self.has_tags:
            return found > 0.5
        return self.likeliest(found) if len(self.classes) else found[:, 0]

    def reduce(self, X: Any, measure: str, **options: int) -> Floats:
        if measure == "variance":
            return np.square(self.moments(X)[:, 1])
        return super().reduce(X, measure)

    @property
    def row_bytes(self) -> int:
        return 16 * (len(self.stack.weights) + 4) * max(2, len(self.classes))
