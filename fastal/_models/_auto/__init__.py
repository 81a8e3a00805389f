"""Auto's model: the experts on the encoded rows, and their blend."""

from fastal._models._auto._base import AutoEstimator, with_pool_features
from fastal._models._auto._classes import view_errors
from fastal._models._auto._design import narrow, with_answers
from fastal._models._auto._estimators import AutoClassifier, AutoRegressor
from fastal._models._auto._herding import Coverage, herd
from fastal._models._auto._loading import load_model
from fastal._models._auto._model import AutoModel, is_auto
from fastal._models._auto._stack import Opinions, Stack
from fastal._models._auto._update import RunningAnswers
