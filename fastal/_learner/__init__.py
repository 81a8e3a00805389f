"""The learner: labels, rounds, the labelling loop and its file."""

from fastal._learner._learner import ActiveLearner
from fastal._learner._select import select
