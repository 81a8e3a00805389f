"""Against Weka 3.6.14's C4.5 (``J48 -U -A``), whose answers are in the j48 folders."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import fastal
from fastal import reference

TABLES = """abalone adult breast-cancer-w car connect-4 contraceptive german hypothyroid
kr-vs-kp letter-a letter-vowel optdigits pendigits sick-euthyroid solar-flare yeast"""


def agreement(tree, X, y, path):
    answers = pd.read_csv(path)
    train = answers["row"][answers["role"] == "train"]
    proba = tree.fit(X.iloc[train], y[train]).predict_proba(X.iloc[answers["row"]])
    errors = np.abs(proba - answers.drop(columns=["row", "role"]).to_numpy())
    return np.mean(errors.max(axis=1) <= 1e-4)


@pytest.mark.parametrize("module", [fastal, reference], ids=["native", "twin"])
@pytest.mark.parametrize("name", ["breast_cancer", "digits", "wine"])
def test_bundled_sets(name, module):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    path = Path(__file__).parent / "j48" / f"sklearn-{name}.csv.gz"
    assert agreement(module.PETClassifier(), pd.DataFrame(X), y, path) >= 0.99


@pytest.mark.parametrize("name", TABLES.split())
def test_public_tables(name, data_dir):
    frame = pd.read_csv(data_dir / "tabular" / f"{name}.csv.gz")
    X, y = frame.drop(columns=["class", "target"]), frame["target"].to_numpy()
    path = data_dir / "j48" / f"{name}.csv.gz"
    assert agreement(fastal.PETClassifier(), X, y, path) >= 0.99
