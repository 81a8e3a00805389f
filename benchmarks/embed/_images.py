"""Accuracy on 3,000 images of CIFAR-10, from the paths of its files."""

import zipfile
from collections.abc import Iterator
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import fastal
from benchmarks.embed._setting import Setting, accuracies
from benchmarks.harness import Row

_POOL, _SHUFFLES, _BATCH = 2250, 10, 10


def accuracy(given: Setting) -> Iterator[Row]:
    """Yield the test accuracy of Auto, and of its model on random images."""
    path = given.data / "images" / "cifar10.zip"
    with zipfile.ZipFile(path) as archive, TemporaryDirectory() as folder:
        frame = pd.read_csv(archive.open("labels.csv"))
        X = np.array([archive.extract(f"images/{x}", folder) for x in frame.file])
        y = frame.label.to_numpy(str)
        for strategy in fastal.Auto(), fastal.RandomSampling():
            found = []
            for seed in range(_SHUFFLES):
                order = np.random.default_rng(seed).permutation(len(y))
                pool, test = np.split(order, [_POOL])
                learner = fastal.ActiveLearner(
                    X[pool], strategy, embedder=given.embedder, random_state=seed
                )
                first = learner.query(_BATCH)
                found.append(
                    accuracies(learner, y[pool], first, 10, (X[test], y[test]))
                )
            means = 100 * np.mean(found, axis=0)
            points = {
                f"{n} labels": f"{means[n // _BATCH - 1]:.1f}" for n in (20, 60, 100)
            }
            yield {"strategy": repr(strategy)} | points
