"""Why Auto's model answers as it does: the nearest labelled rows, and the reasons."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError

from fastal._data import naming_the_row
from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._models import unfreeze
from fastal._models._auto import is_auto
from fastal._models._auto._explain import THOROUGH, Case, Effort, Explainer
from fastal._models._auto._ranking import TermRanking
from fastal._neighbors._similarity import Product, squared_lengths
from fastal._parallel import single_threaded_blas, spans
from fastal._strategies import RelevanceSampling, Round
from fastal._validation import Floats, Positions

_NEIGHBORS, _REASONS, _BLOCK = 5, 10, 256
# An effect below this share of the answer is rounding.
_LEAST = 1e-7


class Reason(NamedTuple):
    """A word or a column that moved a row's answer.

    Attributes
    ----------
    column : name or int
        The column's name, or else its position. A list of documents has only 0.
    word : str or None
        The word as the row first spells it, or None for the whole column.
    label : label or None
        The predicted class, or the tag that it moved most. None for an amount.
    effect : float
        How much it adds to that label's probability, or to the amount. In a search
        of documents, it is what it adds to the target's score.
    """

    column: Hashable
    word: str | None
    label: Any
    effect: float


@dataclass(frozen=True, eq=False)
class Reasons:
    """What Auto's model makes of rows. ``pandas.DataFrame(it.to_dict())`` is a table.

    Attributes
    ----------
    rows : ndarray of int64, shape (n,)
        Their positions.
    predicted : ndarray
        What ``predict`` gives them.
    reasons : list of list of Reason
        For each row, up to ten words or columns, from the largest effect down.
    neighbors : ndarray of int64, shape (n, k)
        The positions of up to five rows that the model has learnt from, the nearest
        first. No row is its own neighbour.
    neighbor_labels : ndarray of shape (n, k)
        Their labels. Tags are sets.
    similarities : ndarray of shape (n, k)
        From 0 to 1, by the model's kernel that best tells the labels.

    Notes
    -----
    A reason's effect is how far the answer of ``ActiveLearner.model`` falls when the
    word is deleted, or when the cell takes the values of 32 random rows in turn. In a
    search of documents, it is how far the score by terms falls. An entry of a wide
    sparse matrix is set to 0. Of many words or columns, a first estimate chooses the 32
    that are tried. Parts are taken away one at a time, so two that say the same both
    seem weak, and effects do not add up to the answer. No changed text is embedded, so
    an embedding counts only for its whole column.
    """

    rows: Positions
    predicted: Any
    reasons: list[list[Reason]]
    neighbors: Positions
    neighbor_labels: NDArray[Any]
    similarities: Floats

    def to_dict(self) -> dict[str, Any]:
        """Return one-dimensional columns by name, for any data frame library."""
        found = self.predicted
        found = found.toarray() if sp.issparse(found) else found
        columns = {
            "row": self.rows,
            "predicted": found if found.ndim == 1 else found.tolist(),
            "reasons": [", ".join(map(_written, own)) for own in self.reasons],
        }
        for i in range(self.neighbors.shape[1]):
            columns[f"neighbor_{i + 1}"] = self.neighbors[:, i]
            columns[f"label_{i + 1}"] = self.neighbor_labels[:, i]
            columns[f"similarity_{i + 1}"] = self.similarities[:, i]
        return columns


def _written(reason: Reason) -> str:
    name = reason.column if reason.word is None else f'"{reason.word}"'
    return f"{name} {reason.effect:+.3g}"


def explanation(work: Workspace, state: RunState, rows: Positions | None) -> Any:
    """Return the strategy's own account of some rows, or else the model's."""
    current = work.round(state)
    if (own := work.strategy._explain(current, work.query(state, 1), rows)) is not None:
        return own
    if not is_auto(model := unfreeze(work.model)):
        raise TypeError(
            f"explain serves Auto's model and ACMS, and this is {type(model).__name__} "
            f"under {type(work.strategy).__name__}. Use Auto() with no estimator, or "
            "see scores() for how rows are chosen."
        )
    rows = np.arange(work.pool.n_rows) if rows is None else rows
    if len(current.rows) and (ranking := ranking_of(work, current)):
        search = work.strategy._target()
        return _Account(current, ranking, [search and search.target]).of(rows)
    if not work.can_answer(current):
        raise NotFittedError(
            "There is nothing to explain: teach some labels that differ first."
        )
    labels = current.task.columns(current.predictor())
    return _Account(current, unfreeze(current.fitted()), labels).of(rows)


def ranking_of(work: Workspace, fit: Round) -> TermRanking | None:
    """Return a search's ranking, if it goes by terms and not by Auto's model."""
    if isinstance(search := work.strategy._inner(), RelevanceSampling):
        search._source(fit)
    if (weights := fit.term_weights) is None:
        return None
    return fit.per_round(TermRanking, lambda: TermRanking(fit.reading.encoder, weights))


def explainer_of(fit: Round, model: Any, effort: Effort) -> Explainer:
    """Return what explains one of a round's models."""

    def make() -> Explainer:
        # These rows are the first that an embedder reads.
        rows = fit.pool_features.first_rows(effort.donors)
        with naming_the_row(X := fit.pool.take(rows), rows):
            return Explainer(model, X, effort)

    return fit.per_round((Explainer, id(model), effort), make)


class _Account:
    def __init__(self, fit: Round, model: Any, labels: list[Any]) -> None:
        """The model's answers have a column for each of the labels, if any."""
        self._fit, self._model, self._labels = fit, model, labels
        self._explainer = explainer_of(fit, model, THOROUGH)
        self._n_neighbors = int(np.clip(len(fit.rows) - 1, 0, _NEIGHBORS))

    def of(self, rows: Positions) -> Reasons:
        fit, shape = self._fit, (len(rows), self._n_neighbors)
        places, similarities = np.empty(shape, np.intp), np.empty(shape)
        model, answers = fit.pool_model(), []
        reasons: list[list[Reason]] = []
        for span in spans(len(rows), _BLOCK):
            X = fit.pool.take(own := rows[span])
            with single_threaded_blas(), naming_the_row(X, own):
                answers.append(model.at(own).predict(X))
                reasons += map(self._reasons, self._explainer.cases(X), answers[-1])
                if self._n_neighbors:
                    places[span], similarities[span] = self._nearest(X, own)
        found = np.concatenate(answers or [model.classes[:0]])
        predicted = fit.task.predictions(found, fit.labels)
        neighbors = fit.rows[places], fit.labels[places], similarities
        return Reasons(rows, predicted, reasons, *neighbors)

    def _reasons(self, case: Case, predicted: Any) -> list[Reason]:
        # A row's hints may decide for another class than the model alone would.
        if not self._fit.task.has_tags and predicted in self._labels:
            case.choice = self._labels.index(predicted)
        names, words = self._model._encoder.schema._keys, case.words()
        parts: list[tuple[int, str | None]] = [word[:2] for word in words]
        losses = list(case.losses_without(words))
        if not words or len(self._explainer.groups) > 1:
            for (column,), own in case.columns():
                parts.append((column, None))
                losses.append(own.mean(axis=0))
        if not losses:
            return []
        effects, at = case.effects(np.array(losses))
        labels = self._labels or [None]
        return [
            Reason(names[parts[i][0]], parts[i][1], labels[at[i]], float(effects[i]))
            for i in np.argsort(-abs(effects), kind="stable")[:_REASONS]
            if abs(effects[i]) > _LEAST * abs(case.answer).max()
        ]

    def _nearest(self, X: Any, rows: Positions) -> tuple[NDArray[np.intp], Floats]:
        fit, experts = self._fit, self._model._experts

        def points(X: Any) -> Any:
            return experts.geometry(self._model._views(X))

        def labeled() -> tuple[Product, Any]:
            known = points(fit.pool.take(fit.rows))
            return Product(known), squared_lengths(known)

        (product, lengths), own = fit.per_round(_Account, labeled), points(X)
        # Similarities have a floor, at which all of a far row's would tie.
        dots = product(own)[:, : product.size]
        squares = (lengths + squared_lengths(own)[:, None] - 2 * dots).clip(0)
        squares[rows[:, None] == fit.rows] = np.inf
        places = squares.argsort(axis=1, kind="stable")[:, : self._n_neighbors]
        squares = np.take_along_axis(squares, places, 1)
        return places, np.exp(-experts.gamma * squares)
