"""The public names. ``fastal`` imports this when one of them is first used."""

from fastal._embedders import Embedder
from fastal._evaluation import simulate
from fastal._learner import ActiveLearner, select
from fastal._models import compile_trees, local_variance
from fastal._models._auto import AutoClassifier, AutoRegressor, load_model
from fastal._neighbors import NeighborCache, furthest_first
from fastal._pet import BaggedPETClassifier, PETClassifier
from fastal._project import Project
from fastal._selection import weighted_sample
from fastal._strategies import (
    ACMS,
    BADGE,
    Auto,
    BootstrapLV,
    CoreSet,
    DiverseBatch,
    LabelAll,
    QueryByCommittee,
    RandomSampling,
    RelevanceSampling,
    ScoreSampling,
    TypicalSampling,
    UncertaintySampling,
    WeightedUncertaintySampling,
)

__all__ = [
    "ACMS",
    "BADGE",
    "ActiveLearner",
    "Auto",
    "AutoClassifier",
    "AutoRegressor",
    "BaggedPETClassifier",
    "BootstrapLV",
    "CoreSet",
    "DiverseBatch",
    "Embedder",
    "LabelAll",
    "NeighborCache",
    "PETClassifier",
    "Project",
    "QueryByCommittee",
    "RandomSampling",
    "RelevanceSampling",
    "ScoreSampling",
    "TypicalSampling",
    "UncertaintySampling",
    "WeightedUncertaintySampling",
    "compile_trees",
    "furthest_first",
    "load_model",
    "local_variance",
    "select",
    "simulate",
    "weighted_sample",
]

# A pickle names a class by its module. This keeps private modules free to move.
for _name in __all__:
    if isinstance(_public := globals()[_name], type):
        _public.__module__ = "fastal"
