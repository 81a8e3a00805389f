"""Cells that several tables share."""

from collections.abc import Sequence

import numpy as np

from fastal._evaluation._labels_saved import Savings


def mean_saving(savings: dict[str, Savings]) -> float:
    """Return the mean over the sets of the mean relative saving, in percent."""
    return 100 * np.mean([s.mean_relative_saving.value for s in savings.values()])


def median_saving(savings: dict[str, Savings]) -> float:
    """Return the median, which a set with flat curves cannot drag to -1,000%."""
    return 100 * np.median([s.mean_relative_saving.value for s in savings.values()])


def wins(savings: dict[str, Savings]) -> int:
    """Count the sets on which the paper would call a strategy superior."""
    return sum(s.superior for s in savings.values())


def summary(savings: dict[str, Savings]) -> str:
    """Write the mean saving and, in brackets, the sets won."""
    return f"{mean_saving(savings):z.1f}% ({wins(savings)})"


def bold(text: str, strong: bool) -> str:
    """Mark a superior result."""
    return f"**{text}**" if strong else text


def difference(pairs: Sequence[np.ndarray]) -> str:
    """Write the mean of paired differences, and twice its standard error.

    Each array holds one set's differences, one for each repeat.
    """
    errors = [np.var(pair, ddof=1) / len(pair) for pair in pairs]
    return f"{np.mean(pairs):+z.1f} ± {2 * np.sqrt(sum(errors)) / len(pairs):z.1f}"
