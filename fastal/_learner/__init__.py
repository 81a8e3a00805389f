"""The learner, its labelling loop, and one batch from arrays."""

from fastal._learner._for_projects import (
    embedded_by,
    estimated_recall,
    even_audit,
    expected_right,
    labeling,
    present_round,
    query_beside,
    reading_ahead,
    resume,
    run_state,
    standing,
)
from fastal._learner._learner import ActiveLearner
from fastal._learner._salience import salience
from fastal._learner._select import select
from fastal._learner._state import RunState
