"""A learner shows how each column is read, and takes the user's word for it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.naive_bayes import GaussianNB

import fastal
from fastal import ActiveLearner
from tests.data import documents, table, taught

X, y = table()
FRAME = pd.DataFrame({"price": [f"${1000 * v:,.2f}" for v in X[:, 0] + 9], "leak": y})


@pytest.mark.parametrize("strategy", [fastal.Auto(), fastal.BootstrapLV()], ids=repr)
def test_an_ignored_column_is_not_read(strategy, tmp_path):
    learner = taught(FRAME, y, strategy, columns={"leak": "ignore"})
    learner.save(tmp_path / "run.json")
    expected = learner.predict_proba(FRAME)
    for it in (
        ActiveLearner.load(tmp_path / "run.json", FRAME),
        pickle.loads(pickle.dumps(learner)),
    ):
        assert it.columns == {"price": "number", "leak": "ignore"}
        assert_array_equal(it.predict_proba(FRAME.assign(leak=1 - y)), expected)


def test_an_arrays_columns_go_by_number(tmp_path):
    ActiveLearner(X, columns={np.int64(2): "category"}).save(tmp_path / "run.json")
    assert ActiveLearner.load(tmp_path / "run.json", X).columns[2] == "category"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"laek": "ignore"}}, "Did you mean 'leak'"),
        ({"columns": {"leak": "skip"}}, "ignore"),
        ({"columns": ["leak"]}, "columns"),
        (
            {"columns": {"leak": "ignore"}, "estimator": GaussianNB()},
            "GaussianNB takes",
        ),
        (
            {"columns": {"leak": "ignore"}, "strategy": fastal.CoreSet()},
            "CoreSet takes",
        ),
    ],
)
def test_columns_that_would_not_be_honoured_are_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ActiveLearner(FRAME, **options)


@pytest.mark.parametrize("hold", [list, pd.DataFrame, lambda t: np.array(t)[:, None]])
def test_the_tree_refuses_documents_at_once(hold):
    with pytest.raises((TypeError, ValueError), match=r"Auto\(\)"):
        ActiveLearner(hold(documents()[0]), fastal.BootstrapLV())
