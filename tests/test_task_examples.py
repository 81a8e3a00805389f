"""The examples for numbers and tags, on made-up files of the same form."""

import re

import numpy as np
import pandas as pd

from tests.test_docs import run_example

X = np.random.default_rng(0).normal(size=(1000, 4))


def test_diamond_prices(tmp_path):
    cut = np.where(X[:, 1] > 0, "Ideal", "Fair")
    price = np.exp(X[:, 0] / 2) * np.where(cut == "Ideal", 2000, 1000)
    table = pd.DataFrame({"carat": X[:, 0], "price": price, "cut": cut})
    table.to_csv(tmp_path / "diamonds.csv", index=False)
    output = run_example("diamond_prices", tmp_path, "diamonds.csv")
    error = re.search(r"700 labels: RMSE (.*)", output)[1].replace(",", "")
    assert float(error) < price.std() / 3


def test_emotion_tags(tmp_path):
    np.savez(tmp_path / "tags.npz", X=X, y=X[:, :3] > 0.5)
    output = run_example("emotion_tags", tmp_path, "tags.npz")
    assert float(re.search(r"700 labels: average precision (.*)", output)[1]) > 0.8
