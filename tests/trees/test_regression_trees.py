"""scikit-learn's regression trees on the native scan."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fastal import compile_trees
from fastal._models import as_committee, as_model

RNG = np.random.default_rng(0)
X = RNG.normal(size=(3000, 6))
Y = 1e3 * X[:, 0] - 50 * X[:, 1] ** 2 + RNG.normal(size=len(X))
GAPS = np.where(RNG.random(X.shape) < 0.1, np.nan, X)
MODELS = [
    DecisionTreeRegressor(random_state=0),
    ensemble.RandomForestRegressor(9, max_leaf_nodes=20, random_state=0),
    ensemble.ExtraTreesRegressor(9, random_state=0),
    ensemble.BaggingRegressor(n_estimators=9, max_features=4, random_state=0),
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("n_rows", [7, 3000])
def test_predictions_have_the_models_own_bits(model, n_rows, isa):
    model = clone(model).fit(GAPS[:400], Y[:400])
    compiled = pickle.loads(pickle.dumps(compile_trees(model)))
    assert "native trees" in repr(compiled)
    assert_array_equal(compiled.predict(GAPS[:n_rows]), model.predict(GAPS[:n_rows]))
    with pytest.raises(TypeError, match="use predict"):
        compiled.predict_proba(X)


@pytest.mark.parametrize("leaves", [10, None])
def test_variance_is_that_of_the_trees_and_within_its_bound(leaves, isa):
    forest = ensemble.RandomForestRegressor(9, max_leaf_nodes=leaves, random_state=0)
    trees = forest.fit(X[:400], Y[:400]).estimators_
    expected = np.var([tree.predict(X) for tree in trees], axis=0)
    for model in as_model(forest), as_committee(trees):
        assert model.concurrent
        assert_allclose(model.reduce(X, "variance"), expected, 1e-9, 1e-20)
        assert expected.max() <= model.bound("variance")
    assert not as_committee(trees[:1] * 7).reduce(X, "variance").any()


def test_other_regressors_predict_for_themselves():
    model = LinearRegression().fit(X, Y)
    assert_allclose(compile_trees(model).predict(X), model.predict(X))
    with pytest.raises(TypeError, match="classifiers with regressors"):
        compile_trees([model, DecisionTreeClassifier().fit(X, Y > 0)])


class Own(DecisionTreeClassifier):
    def predict_proba(self, X):
        return super().predict_proba(X)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, Own])
def test_a_masked_cell_is_missing_on_either_route(kind):
    model = kind(random_state=0).fit(GAPS[:400], np.where(Y[:400] > 0, "a", "b"))
    masked, compiled = np.ma.array(X, mask=np.isnan(GAPS)), compile_trees(model)
    assert_array_equal(compiled.predict_proba(masked), model.predict_proba(GAPS))
    assert_array_equal(compiled.predict(masked), model.predict(GAPS))
