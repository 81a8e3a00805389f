"""Plain NumPy twins of fastal's kernels, with the same signatures and answers.

They are the oracle for the tests and the baseline for the benchmarks. The library
never imports them, they import nothing from it, and they do not validate input.
"""

from fastal.reference._neighbors import NeighborCache, furthest_first
from fastal.reference._pet import PETClassifier
from fastal.reference._sampling import local_variance, weighted_sample

__all__ = [
    "NeighborCache",
    "PETClassifier",
    "furthest_first",
    "local_variance",
    "weighted_sample",
]
