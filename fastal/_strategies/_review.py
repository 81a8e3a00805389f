"""A round's look at the answers behind its labels."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastal._labels import Answers, Beliefs, Consensus, Review
from fastal._models import is_frozen
from fastal._models._auto import is_auto
from fastal._positions import among, places_of
from fastal._strategies._held_out import answers_at, held_out
from fastal._validation import Floats, Positions

if TYPE_CHECKING:
    from fastal._strategies._round import Round

# A model of fewer labels says nothing of which are wrong.
_LEAST_LABELS = 10
_LEAST_WEIGHT = 0.05
# An amount is grossly off beyond so many median errors, and the span of most labels.
# Such errors spoil the model once they make up this share of the squares.
_GROSS, _SPOILT = 8, 0.5


def review(
    state: "Round", votes: Answers | None = None, by_model: bool = True
) -> Review:
    """Return what agreement and the model say of some votes; by default, its own."""
    if votes is None:
        by_one = Answers(state.rows, state.labels, np.zeros(len(state.rows), np.int32))
        votes = state.agreed.votes or by_one
    beliefs = _beliefs(state.unweighted(), np.unique(votes.rows)) if by_model else None
    return Review(state.task, votes, state.agreed, beliefs)


def own_review(state: "Round") -> Review:
    """Return the review of a round's own votes, made once."""
    return state.per_round(own_review, lambda: review(state))


def weights(state: "Round") -> Floats | None:
    """Return how much each label counts in a fit, if several people gave them."""
    if state.agreed.votes is None:
        return state.agreed.weights
    if is_auto(state.estimator):
        found = own_review(state)
    else:  # Any other would take five more fits.
        found = review(state, by_model=False)
    worth = (1 - found.chances).clip(_LEAST_WEIGHT)
    return np.asarray(worth / worth.mean())


def _beliefs(state: "Round", rows: Positions) -> Beliefs | None:
    is_enough = len(state.rows) >= _LEAST_LABELS or is_frozen(state.estimator)
    if not (state.has_model and is_enough):
        return None
    columns, own = _held_out(state)
    for _ in range(2 * (state.task.is_numeric and not is_frozen(state.estimator))):
        if (sound := _without_gross(state, own[:, 0])) is None:
            break
        own = _held_out(state := sound)[1]
    is_fitted, values = among(rows, state.rows), np.empty((len(rows), own.shape[1]))
    values[is_fitted] = own[places_of(rows[is_fitted], state.rows)]
    values[~is_fitted] = answers_at(
        state, state.pool_model(), rows[~is_fitted], columns
    )
    return Beliefs(values, columns)


def _held_out(state: "Round") -> tuple[list[Any], Floats]:
    if tutor := state.tutor():
        return tutor.advice.columns, tutor.held_out
    columns = state.task.columns(state.own_model())
    return columns, state.per_round(held_out, lambda: held_out(state, columns))


def _without_gross(state: "Round", answers: Floats) -> "Round | None":
    """Return the round without amounts so far off that they spoil its other answers."""
    gaps = abs(state.labels - answers)
    span = np.ptp(np.quantile(state.labels, [0.1, 0.9]))
    is_gross = gaps > max(_GROSS * np.median(gaps), span)
    if np.square(gaps[is_gross]).sum() <= _SPOILT * np.square(gaps).sum():
        return None
    rest = Consensus(state.rows[~is_gross], state.labels[~is_gross])
    if len(rest.rows) < _LEAST_LABELS or not state.task.can_fit(rest.labels):
        return None
    return state.per_round(_without_gross, lambda: state.with_labels(rest))
