"""What random samples can prove, as functions of the labels, and the metrics."""

from fastal._measure._audit import Audit, audit_bound, audit_weights
from fastal._measure._estimate import Question, ask, estimate, label_counts
from fastal._measure._exact import Phase, Split
from fastal._measure._metrics import METRICS, Metric
from fastal._measure._recall import should_draw
from fastal._measure._results import AllLabels, Estimate, Forecast, LearningCurve
from fastal._measure._search import Draws, recall_bound
from fastal._measure._search_cost import reading_needed
from fastal._measure._yields import Reading, share_found
