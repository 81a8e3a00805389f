import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score

import fastal


@pytest.mark.parametrize(("name", "least"), [("adult", 0.8), ("large-fars", 0.85)])
def test_twenty_rounds_on_a_table_as_it_is_read(data_dir, name, least):
    path = data_dir / "tabular" / f"{name}.csv.gz"
    frame = pd.read_csv(path)
    X, y = frame.drop(columns=["class", "target"]), frame["target"].to_numpy()
    learners = [
        fastal.ActiveLearner(pool, fastal.BootstrapLV(), random_state=0)
        for pool in (X, pl.read_csv(path).drop("class", "target"))
    ]
    for learner in learners:
        assert learner.run(y.take, budget=2_000, batch_size=100) == "budget"
    assert_array_equal(*(learner.labeled_rows for learner in learners))
    assert roc_auc_score(y, learners[0].predict_proba(X)[:, 1]) > least
