"""What the learner's measuring methods return."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._extras import require
from fastal._validation import Floats, Positions


@dataclass(frozen=True)
class Estimate:
    """A metric of the model on the whole pool, with its confidence interval.

    Attributes
    ----------
    metric : str
    value, low, high : float
        The estimate and its limits. ``value`` is NaN where the metric is 0 over 0.
    confidence : float
    positive : label or None
        The class that counted as positive, if the metric has one.
    n_audited, n_pending, n_skipped : int
        The audit rows that have a label, that wait for one, and that were skipped.
    n_unreached : int
        Unlabelled rows that joined the pool later than every labelled audit row.
    rows, labels, pending : ndarray
        The labelled audit rows, their labels, and the rows that wait for one.
    disagreement : float or None
        How often two people's answers to a row differ, if any do. The estimate is
        against people's labels, so their mistakes count against the model.
    """

    metric: str
    value: float
    low: float
    high: float
    confidence: float
    positive: Any
    n_audited: int
    n_pending: int
    n_skipped: int
    n_unreached: int
    rows: Positions = field(compare=False)
    labels: Any = field(compare=False)
    pending: Positions = field(compare=False)
    disagreement: float | None = None

    def __str__(self) -> str:
        # Enough decimals to show the interval's width, and no more.
        width = self.high - self.low or abs(self.high) / 100 or 1.0
        decimals = max(2 * (self.high < 10), math.ceil(-math.log10(width / 4)))
        value, low, high = (
            f"{x:.{decimals}f}" for x in (self.value, self.low, self.high)
        )
        notes = [f"{low} to {high}"]
        if self.positive is not None:
            notes.append(f"for {self.positive!r}")
        if self.n_skipped:
            notes.append(f"{self.n_skipped:,} audit rows skipped")
        if self.n_pending:
            notes.append(f"{self.n_pending:,} audit rows unlabelled")
        if self.n_unreached:
            notes.append(f"{self.n_unreached:,} rows joined after the audit")
        if self.disagreement:
            share = f"{100 * self.disagreement:.2g}%"
            notes.append(f"against people's labels, which disagree {share} of the time")
        return f"{value} ({'; '.join(notes)})"

    def __repr__(self) -> str:
        return (
            f"<{self.metric}: {self}, at {100 * self.confidence:g}% confidence "
            f"from {self.n_audited:,} audit rows>"
        )


@dataclass(frozen=True, eq=False)
class LearningCurve:
    """Estimates for the models that the first so many labels would have given.

    Attributes
    ----------
    metric : str
    n_labels : ndarray of int
        The labels that each model was fitted on.
    value, low, high : ndarray of float
        Each model's estimate and limits. They share one audit, so they err together.
    confidence : float
    positive : label or None
        The class that counted as positive, if the metric has one.
    """

    metric: str
    n_labels: NDArray[np.int64]
    value: Floats
    low: Floats
    high: Floats
    confidence: float
    positive: Any = None

    @property
    def _title(self) -> str:
        of = "" if self.positive is None else f" of {self.positive!r}"
        return self.metric + of

    def plot(self, ax: Any = None) -> Any:
        """Draw the curve and its intervals, and return the matplotlib axes."""
        if ax is None:
            require("plot", "matplotlib")
            import matplotlib.pyplot as plt

            ax = plt.subplots()[1]
        label = f"estimate, with its {100 * self.confidence:g}% interval"
        (line,) = ax.plot(self.n_labels, self.value, marker="o", label=label)
        ax.fill_between(
            self.n_labels, self.low, self.high, color=line.get_color(), alpha=0.2, lw=0
        )
        ax.set(xlabel="labels", ylabel=self._title)
        return ax

    def __repr__(self) -> str:
        points = zip(self.n_labels, self.value, self.low, self.high, strict=True)
        lines = [f"{n:>7,}  {v:.3f} ({a:.3f} to {b:.3f})" for n, v, a, b in points]
        return "\n".join([f" labels  {self._title}", *lines])


@dataclass(frozen=True)
class Forecast:
    """How many more labels a goal will take. It is a forecast, not a proof.

    Attributes
    ----------
    value, low, high : int
        The likeliest count, and a range that holds the true one in most runs. Rows that
        have been offered, but have no label yet, are among them.
    """

    value: int
    low: int
    high: int

    def __str__(self) -> str:
        if self.low == self.high:
            return f"{self.value:,}"
        return f"about {self.value:,} ({self.low:,} to {self.high:,})"

    def __repr__(self) -> str:
        return f"<labels needed: {self}>"


@dataclass(frozen=True, eq=False)
class AllLabels:
    """A label for every row of the pool.

    Attributes
    ----------
    labels : ndarray of shape (n_rows,)
        People's labels, and the model's answers for all other rows. Tags come in the
        form in which they were taught.
    by_model : ndarray of bool
        Which labels are the model's.
    confidence : ndarray of float32
        The estimated chance that each label is right, which is 1 for a person's. For
        the model's amounts it is NaN, unless ``LabelAll`` has given a tolerance.
    error_bound : float or None
        At most this share of all the labels is wrong, with the confidence that
        ``LabelAll`` was given. It is None until something is proved.
    """

    labels: Any
    by_model: NDArray[np.bool_]
    confidence: NDArray[np.float32]
    error_bound: float | None

    def __repr__(self) -> str:
        n_rows, bound = len(self.by_model), self.error_bound
        proved = "nothing proved"
        if bound is not None:
            proved = f"at most {math.ceil(1e4 * bound - 1e-9) / 100:g}% wrong"
        n_given = n_rows - np.count_nonzero(self.by_model)
        return f"<labels for {n_rows:,} rows, {n_given:,} from people; {proved}>"
