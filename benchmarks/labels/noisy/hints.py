"""What real hints add to 200 labels, and to a proof."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import fastal
from benchmarks.harness import Row
from benchmarks.labels.lab import Lab
from benchmarks.labels.noisy.sets import NOISY, Hinted, embed, hinted
from benchmarks.labels.pools.pac import certified

_LABELS, _BATCH, _GOAL, _N_SEEDS = 200, 20, 0.05, 3


def _learner(pool: Hinted, seed: int, strategy: Any = None) -> fastal.ActiveLearner:
    learner = fastal.ActiveLearner(pool.X, strategy, random_state=seed, n_jobs=1)
    if pool.hints is not None:
        learner.hint(pool.hints, confidence=pool.confidence)
    return learner


def _right(pool: Hinted, seed: int) -> float:
    learner = _learner(pool, seed)
    learner.run(pool.y.__getitem__, budget=_LABELS, batch_size=_BATCH, progress=False)
    return float(np.mean(learner.all_labels().labels == pool.y))


def _saved(pool: Hinted, seed: int) -> float:
    learner, size = _learner(pool, seed, fastal.LabelAll(_GOAL)), len(pool.y)
    learner.run(pool.y.__getitem__, budget=size, batch_size=50, progress=False)
    return 1 - len(learner.labeled_rows) / size


def _saved_by_pac(pool: Hinted, seed: int, n_test: int) -> float:
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(pool.y))
    if pool.confidence is not None:
        order = order[np.argsort(-pool.confidence[order], kind="stable")]
    drawn = rng.integers(len(order), size=n_test)
    kept = certified((pool.hints != pool.y)[order], drawn, _GOAL)
    return (kept - len(np.unique(drawn[drawn < kept]))) / len(order)


def shares(lab: Lab, name: str, seed: int) -> dict[str, float]:
    """Return the shares of the pool that end right, and of the labels a proof saves."""
    pool = hinted(lab.data, name)
    alone = pool._replace(hints=None)
    shuffled = pool._replace(hints=np.random.default_rng(seed).permutation(pool.hints))
    return {
        "hints alone": np.mean(pool.hints == pool.y),
        "labels alone": _right(alone, seed),
        "both": _right(pool, seed),
        "with shuffled hints": _right(shuffled, seed),
        "proof with hints": _saved(pool, seed),
        "proof without": _saved(alone, seed),
        "PAC labelling on the hints": max(
            np.mean([_saved_by_pac(pool, draw, n_test) for draw in range(50)])
            for n_test in (250, 500, len(pool.y) // 10)
        ),
    }


def table(lab: Lab) -> Iterator[Row]:
    """Yield a row for each set."""
    embed(lab, names := lab.sets(NOISY))
    found = lab.seeded(shares, [(name,) for name in names], _N_SEEDS, first=21)
    for name, runs in zip(names, found, strict=True):
        means = {title: np.mean([run[title] for run in runs]) for title in runs[0]}
        yield {"set": name} | {title: f"{x:.0%}" for title, x in means.items()}
