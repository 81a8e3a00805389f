"""The labels that one learning curve saves against another."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression
from scipy.special import stdtrit

from fastal._validation import Floats

_RESAMPLES = 500
_LOWEST, _HIGHEST = [0] + [-np.inf] * 5, [1, 1, np.inf, 1, np.inf, 1]
# Means of the same errors in another order may differ by this.
ROUNDING = 1e-12


class Bracketed(NamedTuple):
    """A figure and its approximate 95% interval, which is NaN with a single repeat."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        value, low, high = (format(number, spec or ".3g") for number in self)
        return value if math.isnan(self.low) else f"{value} ({low} to {high})"


@dataclass(frozen=True)
class Savings:
    """The labels that one arm saves against another; shares are fractions."""

    phases_with_savings: Bracketed
    top_relative_saving: Bracketed
    top_saving: Bracketed
    mean_relative_saving: Bracketed
    mean_saving: Bracketed
    top_error_reduction: Bracketed

    @property
    def superior(self) -> bool:
        """Whether 65% of the phases save, and the mean is 5% and clearly above 0."""
        return (
            self.phases_with_savings.value >= 0.65
            and self.mean_relative_saving.value >= 0.05
            and not self.mean_relative_saving.low <= 0
        )


def savings(n_labels: NDArray[np.int64], errors: Floats, baseline: Floats) -> Savings:
    """Compare the means of two sets of curves, which have a row for each repeat."""
    if not (np.isfinite(errors).all() and np.isfinite(baseline).all()):
        raise ValueError("Savings need finite measures, but a curve has others.")
    # The standard error of the gap between the mean curves, in a typical phase.
    gaps = (errors - baseline)[:, 1:]
    noise = math.sqrt(gaps.var(axis=0).mean() / max(len(gaps) - 1, 1))
    columns = partial(_columns, n_labels, noise)
    return Savings(*with_intervals(columns, errors, baseline))


def with_intervals(
    columns: Callable[[Floats, Floats], list[float]], errors: Floats, baseline: Floats
) -> list[Bracketed]:
    """Return ``columns`` of the two mean curves, with intervals over the repeats."""
    values = columns(errors.mean(axis=0), baseline.mean(axis=0))
    n = len(errors)
    bounds = np.full((2, len(values)), np.nan)
    if n > 1:
        # Both sides are resampled alike, since a repeat's split is shared.
        shares = np.random.default_rng(0).multinomial(n, [1 / n] * n, _RESAMPLES) / n
        resampled = [columns(s @ errors, s @ baseline) for s in shares]
        # Noise biases the best fifths. Resampling doubles that bias, so the
        # resamples' percentiles would miss the truth too often.
        error = np.std(resampled, axis=0) * math.sqrt(n / (n - 1))
        half = stdtrit(n - 1, 0.975) * error
        bounds = np.clip(values + np.outer([-1, 1], half), _LOWEST, _HIGHEST)
    return list(map(Bracketed, values, *bounds.tolist()))


def labels_needed(n_labels: NDArray[Any], curve: Floats, errors: Floats) -> Floats:
    """Return where ``curve`` first falls to each error, or its end if it never does."""
    first = np.searchsorted(-np.minimum.accumulate(curve), -errors - ROUNDING)
    after = np.minimum(first, len(curve) - 1)
    needed = n_labels[after].astype(float)
    between = (first > 0) & (curve[after] < errors - ROUNDING)
    after, before = after[between], after[between] - 1
    overshoot = (errors[between] - curve[after]) / (curve[before] - curve[after])
    needed[between] -= overshoot * (n_labels[after] - n_labels[before])
    return needed


def steady(curve: Floats) -> Floats:
    """Return the nearest curve that never rises, so that no lucky dip counts."""
    return isotonic_regression(curve, increasing=False).x


def summarize(
    saved: Floats, relative: Floats, mean: float, curve: Floats, baseline: Floats
) -> list[float]:
    """Return the fields of ``Savings``, from each phase's saving and their ``mean``."""
    reduction = np.divide(
        baseline - curve, baseline, out=np.zeros(len(curve)), where=baseline > 0
    )[1:]

    def top(values: Floats) -> float:
        return float(np.sort(values)[-math.ceil(len(values) / 5) :].mean())

    share, total = float(np.mean(saved > 0)), float(saved.mean())
    return [share, top(relative), top(saved), float(mean), total, top(reduction)]


def _columns(
    n_labels: NDArray[np.int64], noise: float, curve: Floats, baseline: Floats
) -> list[float]:
    """Treat both curves alike, so that swapping them only turns the saving round."""
    curves = steady(curve), steady(baseline)
    # Both have reached the higher of their errors. Where curves are flat, a gap within
    # the noise would be worth any number of labels. The shared start is no phase.
    errors = np.maximum(*curves)[1:] + noise
    ours, theirs = (labels_needed(n_labels, c, errors).clip(1) for c in curves)
    # A plain mean of shares would weigh a loss of half more than a gain of half.
    mean = 1 - np.exp(np.log(ours / theirs).mean())
    return summarize(theirs - ours, 1 - ours / theirs, mean, *curves)
