"""What real hints add to 200 labels, and to a proof."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import fastal
from benchmarks.harness import Row
from benchmarks.label_all._pac import certified
from benchmarks.noisy._sets import NOISY, Hinted, hinted

_LABELS, _BATCH, _GOAL = 200, 20, 0.05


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


def measure(data: Path, seeds: list[int], cache: Path | None) -> Iterator[Row]:
    """Yield the share of the pool that ends right, by what the learner was given."""
    every = []
    for name in NOISY:
        pool, rng = hinted(data, name, cache), np.random.default_rng(0)
        last, half = pool.y.max(), rng.random(len(pool.y)) < 0.5
        arms: dict[str, Any] = {
            "people alone": None,
            "both": pool.hints,
            "half of the hints": np.where(half, pool.hints, None),
            "shuffled hints": rng.permutation(pool.hints),
            "inverted hints": last - pool.hints,
        }
        shares = {"hints alone": np.mean(pool.hints == pool.y)}
        for arm, hints in arms.items():
            shares[arm] = np.mean(
                [_right(pool._replace(hints=hints), x) for x in seeds]
            )
        every.append(shares)
        yield _row(name, shares)
    yield _row("**mean**", {k: np.mean([own[k] for own in every]) for k in every[0]})


def measure_proofs(data: Path, seeds: list[int], cache: Path | None) -> Iterator[Row]:
    """Yield the share of the labels that a proof of 5% saves."""
    every = []
    for name in NOISY:
        pool = hinted(data, name, cache)
        alone = pool._replace(hints=None)  # type: ignore[arg-type]
        shares = {
            "with hints": np.mean([_saved(pool, seed) for seed in seeds]),
            "without": np.mean([_saved(alone, seed) for seed in seeds]),
            "PAC labelling on the hints": max(
                np.mean([_saved_by_pac(pool, seed, n_test) for seed in range(50)])
                for n_test in (250, 500, len(pool.y) // 10)
            ),
        }
        every.append(shares)
        yield _row(name, shares)
    yield _row("**mean**", {k: np.mean([own[k] for own in every]) for k in every[0]})


def _row(name: str, shares: dict[str, Any]) -> Row:
    return {"set": name} | {arm: f"{share:.1%}" for arm, share in shares.items()}
