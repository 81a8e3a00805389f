"""How many more labels a proof will take."""

import numpy as np

from fastal._learner._goal._testing import Testing
from fastal._learner._goal._training import Training
from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._measure import Forecast
from fastal._proof import Goal


def forecast_of(work: Workspace, state: RunState, goal: Goal) -> Forecast:
    """Return how many more labels the proof should take."""
    standing = state.standing(goal, work.pool.n_rows)
    if standing.is_proved:
        return Forecast(0, 0, 0)
    most = standing.n_unlabeled - standing.allowed
    query = work.query(state, 1 << 9)
    if not state.has_answers(work.estimator) or not query.size:
        return Forecast(most, 1, most)
    if state.proof.attempt is None:
        training = Training(work, state, goal, query)
        value = training.cost()
        low = training.cost(-1, training.learning.speed * 1.5 + 0.1)
        high = training.cost(1, training.learning.speed / 2)
    else:
        testing = Testing(work, state, goal, query)
        cost = testing.cost_afresh if testing.should_give_up() else testing.cost
        value, low, high = (cost(x) + testing.n_out for x in (0, -1.3, 1.3))
    return Forecast(
        *(
            int(np.clip(round(x), 1, most))
            for x in (value, min(low, value), max(high, value))
        )
    )
