"""A learner's way to the goal of ``LabelAll``: train, freeze, test, and hand over."""

from fastal._learner._goal._forecast import forecast_of, share_right
from fastal._learner._goal._labeling import Labeling, is_proved, standing_of
from fastal._learner._goal._step import next_step
