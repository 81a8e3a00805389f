"""From scores to a batch: top-k, weighted sampling, and the early stop."""

from fastal._selection._arrays import select_by, weighted_sample
from fastal._selection._query import Query, Scorer
from fastal._selection._scan import map_blocks, map_rows, score_all, sum_scores
from fastal._selection._screen import Screened
from fastal._selection._search import best_in_range, best_rows, select
