"""How much Auto wants each row: the model's doubts of a sample, and their weights."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastal._forest import uncertainty
from fastal._labels import Task
from fastal._models import Model
from fastal._models._auto import is_auto
from fastal._positions import NO_ROWS, among, places_of
from fastal._selection import Query, Scorer, score_all
from fastal._strategies._base import UNIFORM, at_random, equal_weights
from fastal._strategies._reach import candidates, scores_at
from fastal._strategies._round import Round
from fastal._validation import Floats, Positions

#: A query scores at most this many rows, or 8 for each row of a larger batch.
CANDIDATES = 12_288
#: Of those, it draws this many to spread the batch over, or 4 for each of its rows.
SHORTLIST = 600
# The powers of doubt. A sharper draw would spoil the ranking.
_OF_TWO_CLASSES = 2, 1


class Weights(NamedTuple):
    """Each row's weight in the draw of a shortlist, and then in covering that."""

    draw: Floats
    cover: Floats


class Weighing(NamedTuple):
    """Turns scores into weights, by what a sample has shown of the whole pool.

    A row's score is its doubt or, of two classes, the second one's probability.
    """

    powers: tuple[float, float]
    #: Of two classes: the second's share, and the part of the ranking's doubt with
    #: which each of the two doubts draws half of the rows.
    mixture: tuple[float, float] | None = None

    @classmethod
    def of(cls, state: Round, scores: Floats) -> "Weighing":
        """Return the weighing for a model that gave a sample these scores."""
        if not _has_two_classes(state):
            return cls(state.task.doubt_powers)
        share = float(scores.mean().clip(1e-9, 1 - 1e-9))
        powers, doubts = _OF_TWO_CLASSES, _two_doubts(scores, share)
        of_label, of_rank = (np.mean(doubt ** powers[0]) + 1e-300 for doubt in doubts)
        return cls(powers, (share, float(of_label / (of_label + of_rank))))

    def __call__(self, scores: Floats) -> Weights:
        if self.mixture is None:
            return Weights(*(scores.clip(0) ** power for power in self.powers))
        (share, part), (to_draw, to_cover) = self.mixture, self.powers
        of_label, of_rank = _two_doubts(scores, share)
        return Weights(
            (1 - part) * of_label**to_draw + part * of_rank**to_draw,
            of_label**to_cover + of_rank**to_cover,
        )


def _two_doubts(proba: Floats, share: float) -> tuple[Floats, Floats]:
    """Return doubts that peak where a label is decided, and where a ranking is.

    Most pairs that a model puts in the wrong order lie about the class's share, which
    for a rare class is far below one half.
    """
    proba = proba.clip(0, 1)
    ours, theirs = proba * (1 - share), (1 - proba) * share
    of_rank = 2 * np.minimum(ours, theirs) / (ours + theirs)
    return 2 * np.minimum(proba, 1 - proba), of_rank


def has_auto_model(state: Round) -> bool:
    """Say whether the round fits Auto's model, with nothing around it."""
    return is_auto(state.estimator) and state.has_model


def all_weights(state: Round, query: Query) -> Floats:
    """Return every row's weight in the draw; NaN if it is blocked."""
    if (scorer := _scorer(state)) is None:
        return score_all(equal_weights(state), UNIFORM, query)
    scores = score_all(state.pool, scorer, query)
    return Weighing.of(state, scores[~np.isnan(scores)])(scores).draw


def sample(state: Round, query: Query) -> tuple[Positions, Floats]:
    """Return a random sample of the rows that are not blocked, and their scores."""
    n_left = state.pool.n_rows - len(query.blocked)
    size = min(n_left, max(CANDIDATES, 8 * query.size))
    if (rows := candidates(state, query, size)) is None:
        draw = replace(query, size=size, progress=False)
        rows = np.sort(at_random(state, draw))
    if (scorer := _scorer(state)) is None:
        return rows, np.ones(len(rows))
    return rows, state.per_round(_Scored, _Scored).of(state, scorer, rows, query)


def drawn(weights: Floats, rng: np.random.Generator) -> tuple[Positions, Floats]:
    """Return the order in which rows are drawn, and each row's key, highest first."""
    variates = rng.standard_exponential(len(weights))
    keys = weights / variates
    return np.lexsort((variates, -keys)), keys


def scores_from(task: Task, answers: Floats) -> Floats:
    """Return the scores of rows for which Auto's experts give these answers."""
    if task.is_numeric:
        return np.square(answers[:, 1])
    if task.has_tags:
        doubts: Floats = 2 * np.minimum(answers, 1 - answers).mean(axis=1)
        return doubts
    return answers[:, 1] if answers.shape[1] == 2 else uncertainty(answers, "margin")


class _Scored:
    """A round's last sample. A skip changes only one row of the next."""

    def __init__(self) -> None:
        self._known = NO_ROWS, np.empty(0)

    def of(self, state: Round, scorer: Scorer, rows: Positions, query: Query) -> Floats:
        old_rows, old = self._known
        is_old, scores = among(rows, old_rows), np.empty(len(rows))
        # Another model's last bits may depend on which rows it scores together.
        if not (scorer.concurrent or has_auto_model(state)):
            is_old &= np.array_equal(rows, old_rows)
        scores[is_old] = old[places_of(rows[is_old], old_rows)]
        if not is_old.all():
            scores[~is_old] = scores_at(state, scorer, rows[~is_old], query.n_threads)
        self._known = rows, scores
        return scores


def _has_two_classes(state: Round) -> bool:
    has_doubts = state.has_model or state.tutor()
    if not has_doubts or state.task.is_numeric or state.task.has_tags:
        return False
    model = state.pool_model()
    return model.has_proba and len(model.classes) == 2


def _scorer(state: Round) -> Scorer | None:
    """Return what scores rows, if there is a model that has doubts."""
    if tutor := state.tutor():
        score = partial(_hinted, state.task, tutor.model)
        return tutor.model.by_blocks(score, positional=True)
    if not state.has_model:
        return None
    if state.task.is_numeric:
        members = state.ensemble()
        return None if members is None else members.scorer("variance", sampled=True)
    model = state.chooser()
    if _has_two_classes(state):
        return model.by_blocks(partial(_second_class, model))
    return model.scorer("margin", sampled=True)


def _hinted(task: Task, model: Model, X: Any, rows: Positions | slice) -> Floats:
    return scores_from(task, model.at(rows).proba(X))


def _second_class(model: Model, X: Any) -> Floats:
    return model.proba(X)[:, 1]
