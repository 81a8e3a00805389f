"""Trees: fitting them, and taking rows through them."""

from fastal._trees._compile import compile_trees
from fastal._trees._convert import native_forest
from fastal._trees._encoder import check_column_types
from fastal._trees._fit import bootstrap_counts, fit_pet_committee
from fastal._trees._forest import Forest, uncertainty
from fastal._trees._pet import BaggedPETClassifier, PETClassifier

__all__ = [
    "BaggedPETClassifier",
    "Forest",
    "PETClassifier",
    "bootstrap_counts",
    "check_column_types",
    "compile_trees",
    "fit_pet_committee",
    "native_forest",
    "uncertainty",
]
