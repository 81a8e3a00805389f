"""Auto's small batches: a full fit at fixed counts of labels, and updates in between.

The counts follow from the labels alone. So a run that is resumed, or whose labels are
corrected, gets to the same answers as one that was given those labels one by one.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from fastal._data import naming_the_row
from fastal._labels import Consensus, Task
from fastal._models._auto import Coverage, RunningAnswers
from fastal._parallel import single_threaded_blas, spans
from fastal._positions import among
from fastal._selection import Query
from fastal._strategies._copies import checksums_of, first_fresh, labeled_checksums
from fastal._strategies._doubt import (
    SHORTLIST,
    Weighing,
    Weights,
    drawn,
    has_auto_model,
    sample,
    scores_from,
)
from fastal._strategies._round import Round
from fastal._validation import Positions

#: A larger batch is chosen by a fit on all labels.
MOST_ROWS = 16
#: So many of a fit's sample are kept, to choose from until the next fit.
KEPT = 2048
# The labels grow by at most one part in this many between fits, and by at most so many.
_PARTS, _LONGEST = 16, 256


def small_batch(state: Round, query: Query) -> Positions | None:
    """Return a batch without a fit on all labels, or None if it needs one."""
    if query.size - query.spare > min(MOST_ROWS, stride(len(state.rows)) // 2):
        return None
    if (
        query.size > SHORTLIST
        or state.space is not state.pool
        or not has_auto_model(state)
    ):
        return None
    stage = state.per_pool(_Stages, _Stages).at(state, query)
    return None if stage is None else stage.batch(state, query)


def stride(n_labels: int) -> int:
    """Return how many labels lie between two fits: a power of two."""
    return min(_LONGEST, 1 << max(0, (n_labels // _PARTS).bit_length() - 1))


def fits_are_rare(n_labels: int) -> bool:
    """Say whether even ``MOST_ROWS`` rows can now be chosen with no new fit."""
    return stride(n_labels) >= 2 * MOST_ROWS


def last_fit(task: Task, labels: Any) -> int:
    """Return how many of the labels the last full fit has had.

    A class or tag that is new to the model cannot wait for the next fixed count.
    """
    count = start = len(labels) - len(labels) % stride(len(labels))
    if task.is_numeric:
        return count
    fitted = labels[:start].tolist()
    seen = set().union(*fitted) if task.has_tags else set(fitted)
    for at, label in enumerate(labels[start:].tolist(), start + 1):
        if not (kinds := label if task.has_tags else {label}) <= seen:
            count, seen = at, seen | kinds
    return count


def fit_on(state: Round, count: int) -> Round:
    """Return the round of the first so many labels, with its fits if it has any."""
    if count == len(state.rows):
        return state
    return state.kept(fit_on, state.agreed.first(count), 2)


def recent_fit(state: Round, size: int) -> Round:
    """Return the round whose model serves a batch. A small one's may lack labels."""
    if 2 * size > stride(len(state.rows)):
        return state
    return fit_on(state, last_fit(state.task, state.labels))


def kept_fits(state: Round) -> list[Round]:
    """Return the earlier rounds that ``small_batch`` and ``fit_on`` still hold."""
    staged = state.per_pool(_Stages, _Stages).fit
    return [*filter(None, [staged]), *state.per_pool(fit_on, list)]


class _Stages:
    """Keeps the stage for as long as the labels of its fit stand."""

    def __init__(self) -> None:
        #: The round of the last full fit.
        self.fit: Round | None = None
        self._stage: _Stage | None = None

    def at(self, state: Round, query: Query) -> "_Stage | None":
        count = last_fit(state.task, state.labels)
        if not (self.fit and self.fit.serves(state.task, state.agreed.first(count))):
            self.fit = self._stage = None  # its memory is free before the next is made
            fit = state.earlier(count)
            self._stage, self.fit = _Stage.start(fit, query), fit
        return self._stage


class _Stage:
    """The candidates of one fit, with their answers and coverage as labels come."""

    @classmethod
    def start(cls, fit: Round, query: Query) -> "_Stage | None":
        """Return the stage, unless this fit has no model or no rows to offer."""
        if not has_auto_model(fit):
            return None
        if type(fit.own()) is not type(fit.estimator):
            return None
        # What is skipped or excluded may change before the next fit.
        query = replace(query, round_number=len(fit.rows), blocked=np.sort(fit.rows))
        try:
            rows, scores = sample(fit, query)
        except (TypeError, ValueError):
            # A row cannot be read. It may be blocked; if not, a full round names it.
            return None
        weighing = Weighing.of(fit, scores)
        weights = weighing(scores).draw
        order, keys = drawn(weights, fit.rng())
        if not len(kept := order[first_fresh(fit, rows[order], KEPT)]):
            return None
        chances = np.ones(len(kept))
        if len(kept) == KEPT and (least := keys[kept[-1]]):
            chances = -np.expm1(-weights[kept] / least)
        is_whole = len(kept) < KEPT and len(rows) + len(fit.rows) == fit.pool.n_rows
        return cls(fit, rows[kept], chances, weighing, is_whole)

    def __init__(
        self, fit: Round, rows: Positions, chances: Any, weighing: Weighing, whole: bool
    ) -> None:
        self._rows, self._chances, self._weighing = rows, chances, weighing
        self._words, self._n_fitted = checksums_of(fit, rows), len(fit.rows)
        # A few candidates that are left may not stand for the rest of the pool.
        self._fewest = 1 if whole else len(rows) // 2
        sizes = self._n_fitted, stride(self._n_fitted)
        with single_threaded_blas():
            self._answers = RunningAnswers(fit.own(), X := fit.pool.take(rows), *sizes)
            self._helped = tutor.helping(rows, X) if (tutor := fit.tutor()) else None
            self._coverage = Coverage(self._answers.points, SHORTLIST)
            for span in spans(self._n_fitted, 4096):
                X = fit.pool.take(fit.rows[span])
                self._coverage.add(fit.own_model().features(X))
        self._covered = self._coverage.covered.copy()
        self._learnt: Consensus | None = None
        self._weights: Weights | None = None

    def batch(self, state: Round, query: Query) -> Positions | None:
        """Return the batch, or None if too few of the candidates are free."""
        is_free = ~among(self._rows, query.blocked)
        # The candidates all differ, so only another row can have a copy among them.
        if not among(state.rows[self._n_fitted :], self._rows).all():
            is_free &= ~np.isin(self._words, labeled_checksums(state)[self._n_fitted :])
        if len(free := np.flatnonzero(is_free)) < max(query.size, self._fewest):
            return None
        draw, cover = self._weights_for(state)
        # The candidates were drawn by their weights once already.
        order, _ = drawn(draw[free] / self._chances[free], state.rng())
        listed = free[order[:SHORTLIST]]
        out = np.flatnonzero(among(self._rows, query.out))
        return self._rows[self._coverage.herd(listed, cover[listed], query.size, out)]

    def _weights_for(self, state: Round) -> Weights:
        """Learn the labels that are new, or all since the fit if one has changed."""
        # Until the end, an interruption leaves a stage that will start again.
        learnt, self._learnt = self._learnt, None
        if learnt is None or not learnt.fits_alike(
            state.agreed.first(len(learnt.rows))
        ):
            self._answers.restart()
            self._coverage.covered[:] = self._covered
            learnt, self._weights = state.agreed.first(self._n_fitted), None
        if len(rows := state.rows[len(learnt.rows) :]):
            y, _ = state.task.table(state.labels[len(learnt.rows) :])
            with (
                single_threaded_blas(),
                naming_the_row(X := state.pool.take(rows), rows),
            ):
                self._coverage.add(self._answers.add(X, y))
            self._weights = None
        if self._weights is None:
            with single_threaded_blas():
                answers = self._answers.answers()
                answers = self._helped(answers) if self._helped else answers
                scores = scores_from(state.task, answers)
            self._weights = self._weighing(scores)
        self._learnt = state.agreed
        return self._weights
