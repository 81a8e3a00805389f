"""Fast, exact pool-based active learning."""

from fastal._evaluation import simulate
from fastal._learner import ActiveLearner
from fastal._models import local_variance
from fastal._neighbors import NeighborCache, furthest_first
from fastal._selection import weighted_sample
from fastal._strategies import (
    ACMS,
    BootstrapLV,
    CoreSet,
    DiverseBatch,
    QueryByCommittee,
    RandomSampling,
    ScoreSampling,
    TypicalSampling,
    UncertaintySampling,
    WeightedUncertaintySampling,
)
from fastal._trees import BaggedPETClassifier, PETClassifier, compile_trees

__version__ = "0.1.0"

__all__ = [
    "ACMS",
    "ActiveLearner",
    "BaggedPETClassifier",
    "BootstrapLV",
    "CoreSet",
    "DiverseBatch",
    "NeighborCache",
    "PETClassifier",
    "QueryByCommittee",
    "RandomSampling",
    "ScoreSampling",
    "TypicalSampling",
    "UncertaintySampling",
    "WeightedUncertaintySampling",
    "compile_trees",
    "furthest_first",
    "local_variance",
    "simulate",
    "weighted_sample",
]
