"""The labels that one learning curve saves against another."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from fastal._validation import Floats

_RESAMPLES = 500
_LOWEST, _HIGHEST = [0] + [-np.inf] * 5, [1, 1, np.inf, 1, np.inf, 1]
# Means of the same errors in another order may differ by this.
_ROUNDING = 1e-12


class Estimate(NamedTuple):
    """A figure and its approximate 95% interval, which is NaN with a single repeat."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        value, low, high = (format(number, spec or ".3g") for number in self)
        return value if math.isnan(self.low) else f"{value} ({low} to {high})"


@dataclass(frozen=True)
class Savings:
    """The six columns of the Bootstrap-LV paper's Table 1; shares are fractions."""

    phases_with_savings: Estimate
    top_relative_saving: Estimate
    top_saving: Estimate
    mean_relative_saving: Estimate
    mean_saving: Estimate
    top_error_reduction: Estimate

    @property
    def superior(self) -> bool:
        """The paper's test: savings in 65% of phases, and of 5% in the mean."""
        return (
            self.phases_with_savings.value >= 0.65
            and self.mean_relative_saving.value >= 0.05
        )


def savings(n_labels: NDArray[np.int64], errors: Floats, baseline: Floats) -> Savings:
    """Compare the means of two sets of curves, which have a row for each repeat."""
    values = _columns(n_labels, errors.mean(axis=0), baseline.mean(axis=0))
    n = len(errors)
    bounds = np.full((2, len(values)), np.nan)
    if n > 1:
        # Both sides are resampled alike, since a repeat's split is shared.
        shares = np.random.default_rng(0).multinomial(n, [1 / n] * n, _RESAMPLES) / n
        resampled = [_columns(n_labels, s @ errors, s @ baseline) for s in shares]
        # Noise biases first crossings and best fifths. Resampling doubles that bias, so
        # the resamples' own percentiles would miss the truth too often.
        error = np.std(resampled, axis=0) * math.sqrt(n / (n - 1))
        half = stdtrit(n - 1, 0.975) * error
        bounds = np.clip(values + np.outer([-1, 1], half), _LOWEST, _HIGHEST)
    return Savings(*map(Estimate, values, *bounds.tolist()))


def labels_needed(n_labels: NDArray[Any], curve: Floats, errors: Floats) -> Floats:
    """Return where ``curve`` first falls to each error, or its end if it never does."""
    first = np.searchsorted(-np.minimum.accumulate(curve), -errors - _ROUNDING)
    after = np.minimum(first, len(curve) - 1)
    needed = n_labels[after].astype(float)
    between = (first > 0) & (curve[after] < errors - _ROUNDING)
    after, before = after[between], after[between] - 1
    overshoot = (errors[between] - curve[after]) / (curve[before] - curve[after])
    needed[between] -= overshoot * (n_labels[after] - n_labels[before])
    return needed


def _columns(
    n_labels: NDArray[np.int64], curve: Floats, baseline: Floats
) -> list[float]:
    # The shared start is no phase.
    needed = labels_needed(n_labels, baseline, curve[1:])
    saved = needed - n_labels[1:]
    relative = saved / needed
    reduction = np.divide(
        baseline - curve, baseline, out=np.zeros(len(curve)), where=baseline > 0
    )[1:]
    fifth = math.ceil(len(saved) / 5)
    parts = [
        saved > 0,
        np.sort(relative)[-fifth:],
        np.sort(saved)[-fifth:],
        relative,
        saved,
        np.sort(reduction)[-fifth:],
    ]
    return [float(part.sum() / len(part)) for part in parts]
