"""Fast, exact pool-based active learning."""

from fastal._neighbors import NeighborCache, furthest_first
from fastal._selection import weighted_sample
from fastal._trees import BaggedPETClassifier, PETClassifier, compile_trees

__version__ = "0.1.0"

__all__ = [
    "BaggedPETClassifier",
    "NeighborCache",
    "PETClassifier",
    "compile_trees",
    "furthest_first",
    "weighted_sample",
]
