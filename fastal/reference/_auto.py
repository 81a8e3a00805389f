"""The twins of Auto's kernels."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MASK, _GOLDEN = 2**64 - 1, 0x9E3779B97F4A7C15


def standardize(X: NDArray[Any], centers: Any, factors: Any) -> NDArray[np.float32]:
    """Return standard scores, bent into (-3, 3); 0 for what is missing or infinite."""
    z = ((X - centers) * factors).clip(-1e6, 1e6)
    z = np.where(abs(X.astype(float)) < 1e100, z, 0).astype(np.float32)
    return z / np.sqrt(1 + z * z * np.float32(1 / 9))


def similarities(X: NDArray[Any], centers: NDArray[Any], gamma: float) -> NDArray[Any]:
    """Return ``exp(-gamma * squared distance)``, which is never below ``2 ** -24``."""
    squares = (X**2).sum(axis=1)[:, None] + (centers**2).sum(axis=1) - 2 * X @ centers.T
    return np.exp(-gamma * squares).clip(2.0**-24, 1)


def votes(similar: NDArray[Any], weights: NDArray[Any]) -> NDArray[np.float64]:
    """Return each row's sum of similarities times each row of weights."""
    return similar.astype(np.float64) @ weights.T.astype(np.float64)


def herd(
    similar: NDArray[Any], weights: NDArray[Any], covered: NDArray[Any], size: int
) -> list[int]:
    """Pick rows one by one, each adding most to the weighted coverage."""
    picks: list[int] = []
    for _ in range(size):
        gains = (similar - covered).clip(0) @ weights
        gains[picks] = -1
        picks.append(int(gains.argmax()))
        covered = np.maximum(covered, similar[picks[-1]])
    return picks


def _fractions(state: int) -> Iterator[float]:
    while True:
        z = state = (state + _GOLDEN) & _MASK
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & _MASK
        z = (z ^ z >> 27) * 0x94D049BB133111EB & _MASK
        yield ((z ^ z >> 31) >> 11) * 2.0**-53


def random_tree(
    X: NDArray[np.float32],
    y: NDArray[np.float64],
    rows: NDArray[Any],
    n_tried: int,
    min_split: int,
    seed: int,
    sharp: bool = False,
) -> list[tuple[int, float, int, float]]:
    """Return each node's feature, threshold, left child (or -1) and mean target."""
    draws, features = _fractions(seed), list(range(X.shape[1]))
    spans, nodes = [rows], []
    for own in spans:
        # Running sums add in order, as the kernel does, and so break ties alike.
        mean, cuts = y[own].cumsum()[-1] / len(own), []
        for k in range(len(features) * (len(own) >= min_split and np.ptp(y[own]) > 0)):
            other = k + int(next(draws) * (len(features) - k))
            features[k], features[other] = features[other], features[k]
            values = X[own, features[k]]
            low, high = float(values.min()), float(values.max())
            if low < high and sharp:
                cuts.append((_binned_gain(values, y[own] - mean), features[k], low))
            elif low < high:
                cut = float(np.float32(low + next(draws) * (high - low)))
                left = values <= (cut := cut if cut < high else low)
                total = ((y[own] - mean) * left).cumsum()[-1]
                cuts.append((total**2 / (left.sum() * (~left).sum()), features[k], cut))
            if len(cuts) == n_tried:
                break
        if not cuts:
            nodes.append((0, 0.0, -1, mean))
            continue
        _, feature, cut = max(cuts, key=lambda found: found[0])
        if sharp:
            cut = _sharpest(X[own, feature], y[own] - mean)
        nodes.append((feature, cut, len(spans), mean))
        spans += [own[X[own, feature] <= cut], own[X[own, feature] > cut]]
    return nodes


def _binned_gain(values: NDArray[np.float32], gaps: NDArray[np.float64]) -> float:
    n_bins, above = min(len(values), 32), values - np.float64(values.min())
    bins = (above * (n_bins / above.max())).astype(int).clip(max=n_bins - 1)
    sums, sizes = np.bincount(bins, gaps).cumsum(), np.bincount(bins).cumsum()[:-1]
    return float((sums[:-1] ** 2 / (sizes * (len(values) - sizes))).max())


def _sharpest(values: NDArray[np.float32], gaps: NDArray[np.float64]) -> float:
    order, sizes = values.argsort(kind="stable"), np.arange(1, len(values))
    values, gains = (
        values[order],
        gaps[order].cumsum()[:-1] ** 2 / (sizes * sizes[::-1]),
    )
    best = np.where(values[:-1] < values[1:], gains, -1).argmax()
    low, high = float(values[best]), float(values[best + 1])
    return middle if (middle := float(np.float32((low + high) / 2))) < high else low


def _term(kind: int, word: int) -> int:
    return kind << 18 | (word * _GOLDEN & _MASK) >> 46


def count_terms(documents: Sequence[str]) -> list[Counter[int]]:
    """Count each document's hashed words, pairs of words, and runs of four letters."""
    counts = []
    for document in documents:
        terms, hashes = [], []
        for word in re.findall(rb"[a-z0-9\x80-\xff]+", document.casefold().encode()):
            value = 0xCBF29CE484222325
            for byte in word:
                value = (value ^ byte) * 0x100000001B3 & _MASK
            hashes.append(value)
            padded = b" " + word + b" "
            runs = (padded[i : i + 4] for i in range(len(padded) - 3))
            terms += [_term(2, int.from_bytes(run)) for run in runs]
        terms += [_term(0, value) for value in hashes]
        terms += [_term(1, 31 * first + second) for first, second in pairwise(hashes)]
        counts.append(Counter(terms))
    return counts
