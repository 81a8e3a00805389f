"""What the model makes of a random sample of the pool, and how fast it learns."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from fastal._data import naming_the_row
from fastal._models import is_frozen
from fastal._parallel import map_threads, spans
from fastal._positions import among, without
from fastal._proof import LEVELS, NEW, Goal, Guesser, Guesses, guess
from fastal._selection import Query
from fastal._strategies._reach import Strata, strata
from fastal._strategies._round import Round
from fastal._strategies._steps import fit_on, recent_fit
from fastal._strategies._streams import Stream
from fastal._validation import Floats, Positions

_SAMPLE, _COMPARED, _BLOCK = 16_384, 2048, 2048
#: How fast doubts usually fall, as a power of the labels.
USUAL_SPEED = 0.5


@dataclass(frozen=True)
class Survey:
    """One model's guesses for a sample, which serve until the next fit."""

    fit: Round
    guesser: Guesser
    #: In random order.
    rows: Positions
    guesses: Guesses
    #: How much each one's label would teach.
    wants: Floats
    #: With an embedder, the sample is not a plain one.
    strata: Strata | None = None

    def free(self, blocked: Positions) -> Positions:
        """Return the places of the rows that may be offered."""
        is_free = ~among(self.rows, blocked)
        return np.flatnonzero(
            is_free & self.strata.is_offered if self.strata else is_free
        )

    def counts(self, blocked: Positions) -> Floats:
        """Return how many of the pool's other rows should have each level."""
        is_free = ~among(self.rows, blocked)
        weights = self.strata.weights[is_free] if self.strata else None
        counts = np.bincount(self.guesses.levels[is_free], weights, NEW).astype(float)
        n_free = self.fit.pool.n_rows - len(blocked)
        return counts * (n_free / max(float(counts.sum()), 1))


def guesser_of(state: Round, tolerance: float | None) -> Guesser:
    """Return what guesses at rows with a round's model."""
    if tutor := state.tutor():
        own = tutor.model if state.task.is_numeric else None
        return Guesser(state.task, tutor.model, own, tolerance)
    if not state.can_answer and len(state.rows):
        return Guesser(
            state.task, None, None, None, state.labels.item(0), len(state.rows)
        )
    has_spread = state.task.is_numeric and tolerance
    spread = state.ensemble() if has_spread else None
    return Guesser(state.task, state.predictor(), spread, tolerance)


def guesses_at(
    guesser: Guesser, state: Round, rows: Positions
) -> tuple[Guesses, Floats]:
    """Return what ``guess`` gives for some of the pool's rows."""
    models = filter(None, (guesser.model, guesser.spread))
    is_safe = state.pool.is_local and all(model.concurrent for model in models)

    def part(span: slice) -> tuple[Guesses, Floats]:
        with naming_the_row(X := state.pool.take(rows[span]), rows[span]):
            return guess(guesser.at(rows[span]), X)

    # Elsewhere, each take has to visit every part of the pool.
    chunks = spans(len(rows), _BLOCK if state.pool.is_local else len(rows))
    n_threads = state.pool.threads(state.n_threads) if is_safe else 1
    guesses, wants = zip(*map_threads(part, chunks, n_threads), strict=True)
    return Guesses.joined(guesses), np.concatenate(wants)


def survey_of(state: Round, goal: Goal, query: Query) -> Survey:
    """Return the survey for a query. For a small one, its fit may lack a few labels."""
    fit = recent_fit(state, query.size - query.spare)
    size = _SAMPLE + len(fit.rows) + 8 * 2 ** math.ceil(math.log2(max(query.size, 512)))
    make = partial(_survey, fit, goal, size, query.blocked)
    return fit.per_round((Survey, goal.tolerance, size), make)


def speed_of(survey: Survey, blocked: Positions) -> float:
    """Return the power of the labels by which doubts have lately been falling."""
    now, count = survey.fit, len(survey.fit.rows)
    if is_frozen(now.estimator):
        return 0.0
    # At fixed counts, so that one earlier fit serves many rounds.
    earlier = int(2 ** (math.floor(2 * math.log2(max(count, 2) / 1.5)) / 2))
    free = survey.free(blocked)[:_COMPARED]
    if earlier < 32 or not len(free) or not (then := fit_on(now, earlier)).has_model:
        return USUAL_SPEED

    def measure() -> float:
        guesser = guesser_of(then, survey.guesser.tolerance)
        old = guesses_at(guesser, then, survey.rows[free])[0].levels
        doubts = expit(LEVELS[[old, survey.guesses.levels[free]]]).sum(axis=1)
        return float(np.log(doubts[0] / doubts[1]) / np.log(count / earlier))

    return now.per_round((speed_of, survey.rows[free].tobytes()), measure)


def _survey(fit: Round, goal: Goal, size: int, blocked: Positions) -> Survey:
    n_rows, guesser = fit.pool.n_rows, guesser_of(fit, goal.tolerance)
    if parts := strata(fit, size):
        return Survey(
            fit, guesser, parts.rows, *guesses_at(guesser, fit, parts.rows), parts
        )
    rows = fit.rng(Stream.SURVEY).choice(n_rows, min(size, n_rows), replace=False)
    rows = without(rows.astype(np.int64), fit.rows)
    try:
        return Survey(fit, guesser, rows, *guesses_at(guesser, fit, rows))
    except Exception:
        # A row may be blocked because the model refuses it. Other faults come again.
        rows = without(rows, blocked)
        return Survey(fit, guesser, rows, *guesses_at(guesser, fit, rows))
