"""What a project needs of a learner, beyond its public methods."""

from typing import Any

import numpy as np

from fastal._learner._goal import Labeling, share_right, standing_of
from fastal._learner._learner import ActiveLearner
from fastal._learner._searching import recall_estimate, search_forecast
from fastal._learner._state import RunState
from fastal._measure import Forecast
from fastal._positions import NO_ROWS
from fastal._proof import Standing
from fastal._strategies import Round
from fastal._validation import Positions


def run_state(learner: ActiveLearner) -> RunState:
    """Return a learner's state, for a project, which keeps its own record."""
    return learner._state


def resume(learner: ActiveLearner, state: RunState) -> None:
    """Give a new learner the state that a project has read from its files."""
    learner._adopt(state)


def estimated_recall(
    learner: ActiveLearner, confidence: float = 0.95, blind: Positions = NO_ROWS
) -> tuple[float, float, float] | None:
    """Return a search's likeliest recall and a range for it, once it has a find."""
    with learner._lock:
        work, state = learner._work, learner._state
    return recall_estimate(work, state, confidence, blind)


def reading_ahead(
    learner: ActiveLearner, confidence: float, blind: Positions
) -> Forecast:
    """Return a search's ``labels_needed`` for a proof at this confidence."""
    return search_forecast(learner._work, learner._state, confidence, blind)


def labeling(learner: ActiveLearner, progress: bool | None = False) -> Labeling:
    """Return what gives ``all_labels`` a span at a time."""
    with learner._snapshot() as (work, state):
        return Labeling(work, state, progress)


def present_round(learner: ActiveLearner) -> Round:
    """Return the round whose models ``predict`` answers by."""
    with learner._snapshot() as (work, state):
        return work.round(state)


def standing(learner: ActiveLearner) -> Standing:
    """Return what is proved of those labels, which takes no model."""
    return standing_of(learner._work, learner._state)


def expected_right(learner: ActiveLearner) -> list[float] | None:
    """Return a guess at the share of those labels that are right, and its limits."""
    with learner._snapshot() as (work, state):
        goal = work.strategy._goal()
        return goal and share_right(work, state, goal)


def query_beside(
    learner: ActiveLearner,
    size: int,
    out: list[int],
    exclude: list[int],
    by: str | None,
) -> Positions:
    """Return ``query``'s rows, as if they went on from a batch that is still out."""
    return learner._query(size, exclude, by=by, out=np.array(out, np.int64))


def even_audit(learner: ActiveLearner, size: int, exclude: list[int]) -> Positions:
    """Return ``audit``'s rows, drawn with equal chances, which takes no scan."""
    return learner._audit(size, exclude, is_even=True)


def embedded_by(learner: ActiveLearner) -> dict[str, Any]:
    """Return JSON values by which ``Embedder._expect`` refuses any other model."""
    return learner._work.embedded_by
