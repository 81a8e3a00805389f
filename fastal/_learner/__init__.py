"""The learner, its labelling loop, and one batch from arrays."""

from fastal._learner._learner import ActiveLearner, estimated_recall, resume, run_state
from fastal._learner._select import select
from fastal._learner._state import RunState
