"""Similarities between rows, and the caches built on them."""

from fastal._neighbors._cache import NeighborCache
from fastal._neighbors._check import check_features, check_lengths
from fastal._neighbors._confidence import MEASURES, Confidence, Explanation
from fastal._neighbors._features import METRICS, HostSpace, aligned
from fastal._neighbors._layout import NO_LISTS, Layout
from fastal._neighbors._measures import Settings
from fastal._neighbors._parts import LocalParts, parts_of
from fastal._neighbors._spread import WINDOW, spread_batch
from fastal._neighbors._traversal import Traversal, furthest_first
from fastal._neighbors._vote import NeighborVote
