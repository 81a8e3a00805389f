"""The usual 95% interval for each metric, from many plain random samples at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from fastal._measure._ratios import Rows
from fastal._validation import Floats


def plain_limits(metric: str, samples: Rows) -> Floats:
    """Return the lower and the upper limits. Each row of ``samples`` is one sample."""
    outcomes, n = samples.outcomes, samples.outcomes.shape[1]
    if metric in ("accuracy", "prevalence"):
        return _clopper_pearson(outcomes.sum(axis=1), n)
    if metric == "auc":
        return _hanley_mcneil(samples.keys, outcomes > 0)
    if metric in ("brier", "mae", "rmse"):
        half = stats.t.ppf(0.975, n - 1) * stats.sem(outcomes, axis=1)
        limits = (outcomes.mean(axis=1) + np.outer([-1, 1], half)).clip(0)
        return np.sqrt(limits) if metric == "rmse" else limits
    positive, flagged = outcomes > 0, samples.flagged
    among = {"precision": flagged, "recall": positive, "f1": flagged | positive}[metric]
    limits = _clopper_pearson((flagged & positive).sum(axis=1), among.sum(axis=1))
    return 2 * limits / (1 + limits) if metric == "f1" else limits


def _clopper_pearson(hits: NDArray[Any], n: Any) -> Floats:
    low = stats.beta.ppf(0.025, hits, n - hits + 1)
    high = stats.beta.ppf(0.975, hits + 1, n - hits)
    return np.array([np.nan_to_num(low, nan=0), np.nan_to_num(high, nan=1)])


def _hanley_mcneil(keys: Floats, positive: NDArray[np.bool_]) -> Floats:
    m, n = positive.sum(axis=1), (~positive).sum(axis=1)
    ranks = (stats.rankdata(keys, axis=1) * positive).sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        a = (ranks - m * (m + 1) / 2) / (m * n)
        pairs = (m - 1) * (a / (2 - a) - a * a) + (n - 1) * (
            2 * a * a / (1 + a) - a * a
        )
        half = 1.96 * np.sqrt((a * (1 - a) + pairs).clip(0) / (m * n))
    limits = np.nan_to_num(a - half, nan=0), np.nan_to_num(a + half, nan=1)
    return np.clip(limits, 0, 1)
