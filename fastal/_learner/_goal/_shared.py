"""What both phases read from a run: how its model errs, and how its training aims."""

import numpy as np

from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._models import is_frozen
from fastal._models._auto import is_auto
from fastal._positions import among, places_of, without
from fastal._proof import MOST_LABELS, NEW, Attempt, Calibration, Outlook, calibrate
from fastal._strategies._streams import Stream
from fastal._validation import Positions

# A guess counts 1 / e as much once this share of the labels has come after it.
_MEMORY = 0.3
_USUAL_AIM, _LATEST = 0.85, 100


def can_train(work: Workspace, state: RunState) -> bool:
    """Say whether more labels may still change the model."""
    return not is_frozen(work.estimator) and len(state.training.rows) < MOST_LABELS


def later_rows(state: RunState, attempt: Attempt) -> Positions:
    """Return the labelled rows whose frozen answers were given without their labels."""
    rows = without(state.agreed.rows, attempt.fitted)
    return rows[attempt.guesses.levels[rows] != NEW]


def calibration_of(
    work: Workspace, state: RunState, tolerance: float | None, attempt: Attempt | None
) -> Calibration:
    """Return what the trail and the rows labelled since a freeze show of the model."""
    levels, wrong, weights = np.empty(0, np.uint8), np.empty(0, bool), np.empty(0)
    rows, labels, *_ = state.agreed
    if trail := state.proof.trail:
        at = np.flatnonzero(among(trail.rows, rows))
        given = labels[places_of(trail.rows[at], rows)]
        levels = trail.guesses.levels[at]
        wrong = trail.guesses.are_wrong(at, given, tolerance)
        weights = np.exp(-np.arange(len(at))[::-1] / (_MEMORY * len(rows) + 1))
    if attempt is not None:
        later, guesses = later_rows(state, attempt), attempt.guesses
        given = labels[places_of(later, rows)]
        levels = np.append(levels, guesses.levels[later])
        wrong = np.append(wrong, guesses.are_wrong(later, given, tolerance))
        weights = np.append(weights, np.ones(len(later)))
    is_own = is_auto(work.model)
    return calibrate(levels, wrong, weights, is_own)


def aim_of(work: Workspace, state: RunState, outlook: Outlook) -> float:
    """Return how nearly the training rows are the most doubtful, from 0 to 1."""
    if work.strategy._inner() is work.strategy or not (trail := state.proof.trail):
        return _USUAL_AIM
    latest = outlook.doubts[trail.guesses.levels[-_LATEST:]]
    if not (top := outlook.most_doubtful(len(latest))).any():
        return _USUAL_AIM
    usual, most = (np.average(outlook.doubts, weights=x) for x in (outlook.counts, top))
    lead = (latest.mean() - usual) / max(most - usual, 1e-9)
    return float(np.clip(lead, 0, _USUAL_AIM))


def rng_for(work: Workspace, *key: int) -> np.random.Generator:
    """Return a generator whose numbers no fit, audit or other query shares."""
    seeds = np.random.SeedSequence(work.seed, spawn_key=(Stream.PROOF, *key))
    return np.random.default_rng(seeds)
