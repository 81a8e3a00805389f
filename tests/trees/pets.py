"""What the tests of the probability estimation tree share."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastal import BaggedPETClassifier, PETClassifier

MODELS = [PETClassifier(), BaggedPETClassifier(3, random_state=0)]
each_model = pytest.mark.parametrize("model", MODELS, ids=["tree", "bag"])


def assert_same_trees(forest, expected):
    state = forest.__getstate__()
    for name, array in expected.__getstate__().items():
        if isinstance(array, np.ndarray):
            assert_array_equal(state[name], array, name)
