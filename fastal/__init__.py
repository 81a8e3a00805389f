"""Fast, exact pool-based active learning."""

from fastal._selection import weighted_sample
from fastal._trees import BaggedPETClassifier, PETClassifier

__version__ = "0.1.0"

__all__ = [
    "BaggedPETClassifier",
    "PETClassifier",
    "weighted_sample",
]
