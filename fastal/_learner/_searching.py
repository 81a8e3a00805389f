"""What a search can expect: the targets left, and the reading before its proof."""

import numpy as np

from fastal._learner._choosing import search_of
from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._measure import Forecast, Reading, reading_needed, share_found
from fastal._positions import NO_ROWS, among
from fastal._strategies import Search
from fastal._validation import Positions


def search_forecast(
    work: Workspace,
    state: RunState,
    confidence: float = 0.95,
    blind: Positions = NO_ROWS,
) -> Forecast:
    """Forecast the labels to buy until the strategy's recall is proved."""
    if (search := search_of(work, state)) is None or search.recall is None:
        raise TypeError(
            "labels_needed forecasts the way to a goal, and "
            f"{work.strategy!r} has none in {state.task.name}. Use LabelAll(0.05), or "
            "RelevanceSampling(target, recall=0.95)."
        )
    goal, n_rows = search.recall, work.pool.n_rows
    if state.recall_bound(search.target, n_rows, confidence) >= goal:
        return Forecast(0, 0, 0)
    aim = state.draws.aim if len(state.draws.rows) else goal
    return reading_needed(_reading(state, search, n_rows, blind), goal, aim, confidence)


def recall_estimate(
    work: Workspace,
    state: RunState,
    confidence: float = 0.95,
    blind: Positions = NO_ROWS,
) -> tuple[float, float, float] | None:
    """Return the likeliest share of the targets found, and a range for it.

    It is no proof. There is none outside a search, or before its first find.
    """
    if (search := search_of(work, state)) is None:
        return None
    n_rows = work.pool.n_rows
    if not (reading := _reading(state, search, n_rows, blind)).found:
        return None
    proved = state.recall_bound(search.target, n_rows, confidence)
    value, low, high = (max(share, proved) for share in share_found(reading))
    return value, low, high


def _reading(state: RunState, search: Search, n_rows: int, blind: Positions) -> Reading:
    """``blind`` are rows that are known to have been offered before any find."""
    labels, draws = state.agreed, state.draws
    # Neither the first labels nor an audit's were chosen by the search.
    is_given = among(labels.rows, state.audit.rows)
    is_given[: labels.n_first] = True
    order = np.argsort(~is_given, kind="stable")
    return Reading(
        state.task.hits(labels.labels, search.target)[order],
        among(labels.rows[order], draws.rows[draws.drawn]),
        int(is_given.sum()),
        n_rows - len(labels.rows) - len(state.record.skipped),
        among(labels.rows[order], blind),
    )
