"""A fitted booster, in terms that are the same for every library."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fastal._forest._boosted import Tree
from fastal._models._boosters._input import Input
from fastal._validation import Floats

#: From sums of shape (channels, rows) to a row for each class, or one of numbers.
Link = Callable[[NDArray[Any]], Any]


class NotNative(Exception):
    """Says why the scan cannot represent a model."""


@dataclass(frozen=True)
class Booster:
    """Its output is ``link(scale * (bias + leaves) + shift)``, in the bias's dtype."""

    trees: list[Tree]
    bias: NDArray[Any]
    link: Link
    input: Input
    scale: float = 1.0
    shift: NDArray[Any] | None = None
    #: Whether the second of two classes is predicted where both are equally likely.
    second_wins: bool = False

    def output(self, sums: NDArray[Any]) -> Any:
        """Return a row of probabilities for each class, or one row of predictions."""
        sums = sums if self.scale == 1 else sums * self.scale
        return self.link(sums if self.shift is None else sums + self.shift[:, None])


def identity(sums: NDArray[Any]) -> Any:
    """Return the sums as they are."""
    return sums


def logistic(sums: NDArray[Any]) -> Any:
    """Return the probabilities of two classes, from the second's log odds."""
    second = expit(sums[0])
    return 1 - second, second


def softmax(sums: NDArray[Any]) -> Any:
    """Return probabilities in proportion to the exponentials of the sums."""
    return _shares(np.exp(sums - sums.max(axis=0)))


def each_logistic(sums: NDArray[Any]) -> Any:
    """Return each class's probability against all the others, not normalised."""
    return expit(sums)


def signed_square(sums: NDArray[Any]) -> Any:
    """Undo a square root that kept the sign."""
    return sums * np.abs(sums)


def _shares(weights: NDArray[Any]) -> Any:
    # `sum` would add in another order for a lone row, and so round differently.
    weights /= reduce(np.add, weights)
    return weights


def below(values: Any) -> Floats:
    """Return thresholds that exactly these values, and all higher ones, are above."""
    return np.nextafter(np.asarray(values, np.float64), -np.inf)


def within(starts: Floats, ends: Floats) -> Floats:
    """Return the set of the values above a start and not above its end."""
    return np.setxor1d(starts, ends, assume_unique=True)


def bits_of(words: NDArray[Any]) -> NDArray[np.intp]:
    """Return the numbers in a bit set of 32-bit words."""
    octets = np.ascontiguousarray(words, "<u4").view(np.uint8)
    return np.unpackbits(octets, bitorder="little").nonzero()[0]


def read_as_missing(tree: Tree, nodes: Any, low: float, high: float) -> Tree:
    """Return a tree whose ``nodes`` send values from low to high where NaN goes."""
    sets, band = dict(tree.sets), np.array([below(low), high])
    for node in nodes:
        cuts = sets.get(node, tree.threshold[node : node + 1])
        if np.count_nonzero(cuts < high) % 2 != tree.nan_right[node]:
            sets[node] = np.concatenate([cuts, band])
    return tree._replace(sets=sets)
