"""What is known and fitted in one round: the model, the committee, the features."""

from fastal._models._committee import Committee
from fastal._models._compile import compile_trees
from fastal._models._estimators import (
    check_estimator,
    is_frozen,
    steps_of,
    transformers_of,
)
from fastal._models._predictor import Predictor
from fastal._models._variance import local_variance

__all__ = [
    "Committee",
    "Predictor",
    "check_estimator",
    "compile_trees",
    "is_frozen",
    "local_variance",
    "steps_of",
    "transformers_of",
]
