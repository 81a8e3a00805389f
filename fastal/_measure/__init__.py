"""What random samples can prove: intervals for metrics, and a bound on recall."""

from fastal._measure._interval import Strata, interval
from fastal._measure._metrics import METRICS, Metric, Rows
from fastal._measure._recall import most_targets, should_draw
from fastal._measure._results import Estimate, LearningCurve
