"""Auto's model: any rows as numbers, the experts on them, and their blend."""

from fastal._auto._design import narrow, with_answers
from fastal._auto._encoder import Encoder, Views, plain_geometry
from fastal._auto._estimators import (
    SAMPLE,
    AutoClassifier,
    AutoEstimator,
    AutoRegressor,
)
from fastal._auto._herding import herd
from fastal._auto._model import AutoModel
from fastal._models import KINDS

KINDS.insert(0, AutoModel)
