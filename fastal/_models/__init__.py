"""Fitted models behind one interface, and the fitting of users' estimators."""

from fastal._models._auto import AutoModel
from fastal._models._boosters import BoostedModel
from fastal._models._committee import Committee, widen
from fastal._models._compile import compile_trees
from fastal._models._estimators import (
    check_estimator,
    check_probabilities,
    copy_of,
    is_fitted,
    is_frozen,
    is_regression,
    seeded_clone,
    steps_of,
    transform_unlabeled,
    transformers_of,
)
from fastal._models._fitting import fit_as_given, fit_classifier, fit_members
from fastal._models._forest import ForestModel, bagged_pets, is_tree
from fastal._models._generic import GenericModel, Probabilities, members_of
from fastal._models._gradients import Gradients
from fastal._models._linear import LinearModel
from fastal._models._model import (
    KINDS,
    Model,
    as_committee,
    as_model,
    first_kind,
    unfreeze,
)
from fastal._models._own import own_committee, will_have_members
from fastal._models._pipeline import PipelineModel
from fastal._models._recoded import RecodedModel
from fastal._models._torch import ModuleModel, with_module_frozen
from fastal._models._variance import local_variance

KINDS += [
    AutoModel,
    PipelineModel,
    RecodedModel,
    ForestModel,
    BoostedModel,
    LinearModel,
    ModuleModel,
    Committee,
    GenericModel,
]
