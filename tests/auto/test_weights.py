"""What ``sample_weight`` does, beyond scikit-learn's checks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastal import AutoClassifier, AutoRegressor

rng = np.random.default_rng(0)
X = rng.normal(size=(1300, 4))
Y = X[:, 0] + rng.normal(size=1300) > 1
TRAIN, TEST = slice(300), slice(300, None)


def chances(weights, y=Y):
    model = AutoClassifier(random_state=0).fit(X[TRAIN], y[TRAIN], weights)
    return model.predict_proba(X[TEST])[:, 1]


@pytest.mark.parametrize("weight", [5, 5.5])
@pytest.mark.parametrize("y", [Y, np.c_[X[:, 1] > 0, Y]], ids=["classes", "tags"])
def test_a_heavier_class_is_likelier_and_its_rows_are_still_held_out(weight, y):
    heavy = chances(np.where(Y[TRAIN], weight, 1), y)
    assert heavy.mean() > chances(None, y).mean() + 0.1
    assert np.mean(heavy[Y[TEST]] > 0.5) > 0.6


def test_only_the_ratios_of_weights_matter():
    weights = np.random.default_rng(0).random(300)
    assert_array_equal(chances(weights * 2.0**40), chances(weights))
    assert_array_equal(chances(np.full(300, 7)), chances(None))


def test_light_rows_hardly_move_a_regressor():
    is_light = np.arange(300) % 2 == 0
    y, weights = X[TRAIN, 0] + 3 * is_light, np.where(is_light, 1e-3, 1)
    model = AutoRegressor(random_state=0).fit(X[TRAIN], y, weights)
    predicted, spread = model.predict(X[TEST], return_std=True)
    assert abs(predicted - X[TEST, 0]).mean() < 0.2
    assert spread.mean() < 0.3


def test_rows_that_recur_freely_are_not_taken_for_copies():
    codes = np.arange(300)[:, None] % 3
    model = AutoClassifier().fit(codes, codes[:, 0] == 1)
    assert_allclose(model.predict_proba([[0], [1], [2]])[:, 1], [0, 1, 0], atol=0.02)


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_impossible_weights_are_refused(bad):
    with pytest.raises(ValueError, match="finite, and not negative"):
        AutoRegressor().fit(X[:3], X[:3, 0], [1, bad, 1])


def test_whole_weights_on_most_rows_do_not_make_the_model_too_sure():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 5))
    y = X[:, 0] + rng.normal(size=len(X)) > 0
    model = AutoClassifier(random_state=0)
    model.fit(X[:400], y[:400], sample_weight=rng.integers(1, 6, 400))
    proba = model.predict_proba(X[400:])
    assert proba.max(axis=1).mean() < np.mean(proba.argmax(axis=1) == y[400:]) + 0.04
