"""Fitted models behind one interface, and the fitting of users' estimators."""

from fastal._models._auto._stack import Marks
from fastal._models._committee import widen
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
from fastal._models._forest import bagged_pets, is_tree
from fastal._models._generic import Probabilities, members_of
from fastal._models._gradients import Gradients
from fastal._models._hinted import HintedModel, answers_of
from fastal._models._kinds import as_committee, as_model, fused_bootstrap, preflight
from fastal._models._members import has_members, member_committee, will_have_members
from fastal._models._model import Model, margins, unfreeze
from fastal._models._torch import weights_mark, with_module_frozen
from fastal._models._variance import local_variance
