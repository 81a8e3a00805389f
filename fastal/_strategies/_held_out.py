"""A round's answers for its own labelled rows, each given without that row's label."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastal._data import naming_the_row
from fastal._labels import Consensus
from fastal._models import Model, answers_of, is_frozen, widen
from fastal._models._auto import is_auto
from fastal._parallel import spans
from fastal._strategies._streams import Stream
from fastal._validation import Floats, Positions

if TYPE_CHECKING:
    from fastal._strategies._round import Round

_FOLDS, _BLOCK = 5, 4096


def held_out(state: "Round", columns: list[Any]) -> Floats:
    """Return those of the model of labels alone. Auto's model needs no further fit."""
    own = state.own_model()
    if is_frozen(state.estimator):
        return answers_at(state, own, state.rows, columns)
    if is_auto(state.own()):
        found: Floats = state.own()._experts.held_out()
        if state.task.is_numeric or state.task.has_tags:
            return found[:, -(len(columns) or 2) :]
        return widen(found, own.classes, columns)
    order = state.rng(Stream.FOLDS).permutation(len(state.rows))
    if not (state.task.is_numeric or state.task.has_tags):
        order = order[state.codes[order].argsort(kind="stable")]
    found = np.empty((len(order), len(columns) or 2))
    for fold in range(min(_FOLDS, len(order))):
        out = order[fold::_FOLDS]
        rest = Consensus(np.delete(state.rows, out), np.delete(state.labels, out))
        model = state.with_labels(rest).own_model()
        found[out] = answers_at(state, model, state.rows[out], columns)
    return found


def answers_at(
    state: "Round", model: Model, rows: Positions, columns: list[Any]
) -> Floats:
    """Return a model's answers for some of the pool's rows."""
    found = np.empty((len(rows), len(columns) or 2))
    for span in spans(len(rows), _BLOCK if state.pool.is_local else max(len(rows), 1)):
        with naming_the_row(X := state.pool.take(rows[span]), rows[span]):
            found[span] = answers_of(model.at(rows[span]), X, columns)
    return found
