"""Models of any kinds as one committee, and how much they disagree."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

from fastal._forest import UNCERTAINTIES, uncertainty
from fastal._models._model import Model
from fastal._models._variance import local_variance
from fastal._validation import Floats


class Committee(Model):
    """Members whose probabilities are aligned with ``classes``, which are sorted."""

    def __init__(
        self,
        models: Sequence[Model],
        classes: NDArray[Any],
        change: Callable[[Floats], Floats] = np.asarray,
    ) -> None:
        self._models, self.classes, self._change = models, classes, change
        self.n_members = len(models)
        routes = dict.fromkeys(model.route for model in models)
        self.route = f"{len(models)} members in turn: {'; '.join(routes)}"

    def proba(self, X: Any) -> Floats:
        each = (self._aligned(model, X) for model in self._models)
        return np.divide(sum(each), self.n_members)

    def predict(self, X: Any) -> NDArray[Any]:
        return super().predict(X) if len(self.classes) else self._each(X).mean(axis=0)

    def members(self) -> Model:
        return self

    def mapped(self, function: Callable[[Floats], Floats]) -> Model:
        return Committee(self._models, self.classes, function)

    @property
    def row_bytes(self) -> int:
        return (17 * self.n_members + 32) * max(1, len(self.classes))

    def reduce(
        self, X: Any, measure: str, *, majority: int = 0, n_threads: int = 1
    ) -> Floats:
        if measure in ("proba", "mean", *UNCERTAINTIES):
            return super().reduce(X, measure)
        if measure == "variance":
            each = self._each(X)
            return (each - each[0]).var(axis=0)  # exactly 0 where all agree
        probas = np.array([self._aligned(model, X) for model in self._models])
        return disagreement(probas, measure, majority)

    def _each(self, X: Any) -> Floats:
        return np.array([model.predict(X) for model in self._models], np.float64)

    def _aligned(self, model: Model, X: Any) -> Floats:
        proba = model.proba(X)
        if not np.array_equal(model.classes, self.classes):
            proba = widen(proba, model.classes, self.classes)
        return self._change(proba)


def widen(proba: Floats, known: Any, classes: Any) -> Floats:
    """Return a column for each of ``classes``: 0 for those that are not ``known``."""
    places = {label: at for at, label in enumerate(np.asarray(classes).tolist())}
    columns = np.array([places.get(x, -1) for x in np.asarray(known).tolist()], np.intp)
    # A network may declare outputs that are not among the classes at all.
    shared = columns >= 0
    wide = np.zeros((len(proba), len(classes)))
    wide[:, columns[shared]] = proba[:, shared]
    return wide


def disagreement(probas: Floats, measure: str, majority: int = 0) -> Floats:
    """Return "local_variance", "kl" or "vote_entropy" of (members, rows, classes)."""
    if measure == "local_variance":
        return local_variance(probas, majority=majority, n_jobs=1)
    if measure == "vote_entropy":
        votes = probas.argmax(axis=2)[:, :, None] == np.arange(probas.shape[2])
        return uncertainty(votes.sum(axis=0) / len(probas), "entropy")
    # A mean that underflows would make its members' terms infinite.
    mean = np.maximum(probas.mean(axis=0), np.finfo(float).tiny)
    kl = rel_entr(probas, mean).sum(axis=0).sum(axis=1) / len(probas)
    return np.where((probas == probas[0]).all(axis=0).all(axis=1), 0, kl.clip(0))
