"""Similarities between rows, and the caches built on them."""

from fastal._neighbors._cache import NeighborCache, check_budget
from fastal._neighbors._check import check_features, check_lengths, check_space
from fastal._neighbors._confidence import MEASURES, Confidence, Explanation
from fastal._neighbors._features import METRICS, HostSpace, aligned
from fastal._neighbors._traversal import Traversal, furthest_first
from fastal._neighbors._vote import NeighborVote
