"""The query strategies: one small file for each method."""

from fastal._strategies._acms import ACMS
from fastal._strategies._admission import admit, check_strategy, default_model
from fastal._strategies._auto import Auto
from fastal._strategies._badge import BADGE
from fastal._strategies._base import Need, Search, Strategy
from fastal._strategies._bootstrap_lv import BootstrapLV
from fastal._strategies._cache import PoolCache
from fastal._strategies._committee import QueryByCommittee
from fastal._strategies._coreset import CoreSet
from fastal._strategies._diverse import DiverseBatch
from fastal._strategies._label_all import LabelAll
from fastal._strategies._random import RandomSampling
from fastal._strategies._relevance import RelevanceSampling
from fastal._strategies._round import Round
from fastal._strategies._score import ScoreSampling
from fastal._strategies._typical import TypicalSampling
from fastal._strategies._uncertainty import (
    UncertaintySampling,
    WeightedUncertaintySampling,
)
