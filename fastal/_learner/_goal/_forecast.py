"""How many more labels a proof will take."""

import math

import numpy as np

from fastal._learner._goal._testing import Testing
from fastal._learner._goal._training import Training
from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._measure import Forecast
from fastal._positions import without
from fastal._proof import Goal

# Runs take this share of what their training foresees. It and the interval's factors
# were fitted to the tuned sets of benchmarks/labels/pools.
_USUAL_SHARE = 0.92
# The interval spans 90% of what the model's errors may be.
_Z = 1.645


def forecast_of(work: Workspace, state: RunState, goal: Goal) -> Forecast:
    """Return how many more labels the proof should take."""
    standing = state.standing(goal, work.pool.n_rows)
    if standing.is_proved:
        return Forecast(0, 0, 0)
    most = standing.n_unlabeled - standing.allowed
    # The rows that a test has listed are asked before any other, drawn or not.
    owed = without(standing.waiting, state.stuck)
    query = work.query(state, 1 << 9, owed)
    if not state.has_answers(work.estimator) or not query.size:
        return Forecast(most, 1, most)
    if state.proof.attempt is None:
        training = Training(work, state, goal, query)
        low, value, high = (training.cost(sigmas) for sigmas in (-_Z, 0, _Z))
        value *= _USUAL_SHARE
    else:
        testing = Testing(work, state, goal, query)
        cost = testing.cost_afresh if testing.should_give_up() else testing.cost
        low, value, high = (cost(sigmas) + len(owed) for sigmas in (-_Z, 0.4, _Z))
    # Few labels say little of how the model will learn, and a test has its own luck.
    noise = 1 / math.sqrt(len(state.agreed.rows) + 10)
    shortest_test = -math.log1p(-goal.confidence) * most / max(standing.allowed, 1)
    low = min(low, value) * 0.85 / (1 + 6 * noise)
    high = max(high, value) * (1 + 3 * noise) + shortest_test
    return Forecast(*(int(np.clip(round(x), 1, most)) for x in (value, low, high)))


def share_right(work: Workspace, state: RunState, goal: Goal) -> list[float] | None:
    """Return a guess at the share of all labels that are right now, and its limits."""
    if not state.has_answers(work.estimator):
        return None
    if not (query := work.query(state, 1 << 9)).size:
        return None
    phase = (Testing if state.proof.attempt else Training)(work, state, goal, query)
    return [1 - phase.errors(sigmas) / work.pool.n_rows for sigmas in (0, _Z, -_Z)]
