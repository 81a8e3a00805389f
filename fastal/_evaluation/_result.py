"""What a simulation found: curves, savings, a table and a plot."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from fastal._evaluation._labels_saved import Bracketed, Savings, savings
from fastal._evaluation._ratio import Ratios, label_ratios
from fastal._extras import require
from fastal._measure import METRICS
from fastal._validation import Floats, check_choice, warn

# Each column of the savings: its heading in print, and its format.
_COLUMNS = {
    "phases_with_savings": ("phases with savings", "z.0%"),
    "top_relative_saving": ("top-20% relative saving", "z.1%"),
    "top_saving": ("top-20% saving", "z,.0f"),
    "mean_relative_saving": ("mean relative saving", "z.1%"),
    "mean_saving": ("mean saving", "z,.0f"),
    "top_error_reduction": ("top-20% error reduction", "z.1%"),
}


class Table(dict[str, list[Any]]):
    """Columns with an entry for each strategy, which print side by side."""

    def __repr__(self) -> str:
        lines = [["", *self["strategy"]]]
        for name, (heading, spec) in _COLUMNS.items():
            figures = map(
                Bracketed, self[name], self[f"{name}_low"], self[f"{name}_high"]
            )
            lines.append([heading, *(format(figure, spec) for figure in figures)])
        lines.append(["superior", *("yes" if s else "no" for s in self["superior"])])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join(
            "   ".join(map(str.ljust, line, widths)).rstrip() for line in lines
        )


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """The learning curves that ``simulate`` measured.

    Wherever ``metric`` is left out, it is the first one measured.

    Attributes
    ----------
    n_labels : ndarray of shape (n_phases + 1,)
        The number of labels at the start and after each phase.
    curves : dict
        ``curves[name][metric]`` is an array of shape (n_repeats, n_phases + 1).
    """

    n_labels: NDArray[np.int64]
    curves: dict[str, dict[str, Floats]]

    def savings(self, name: str, baseline: str, metric: str | None = None) -> Savings:
        """Count the labels that one strategy saves against another.

        Curves are averaged over the repeats, and made to fall steadily by isotonic
        regression. In each phase, take the higher of the two errors, plus the standard
        error of their gap. The saving is the labels at which the baseline reaches that,
        less those at which ``name`` does (interpolated). The relative saving divides by
        the former, and its mean is geometric. For AUC and the accuracies, the error is
        one less the measure.

        Parameters
        ----------
        name, baseline : str
            Two of the strategies' names.
        metric : str, optional
            One of the measures taken.

        Returns
        -------
        savings
            Has ``phases_with_savings``, ``mean_saving``, ``mean_relative_saving``, and
            the means of the best fifth of the phases: ``top_saving``,
            ``top_relative_saving`` and ``top_error_reduction``. Each has a ``value``,
            and the ``low`` and ``high`` of an approximate 95% interval: Student's t,
            with the standard error from resampling the repeats. ``superior`` says
            whether 65% of the phases save, and the mean relative saving is at least
            5%, with an interval above 0.

        Notes
        -----
        Noise favours neither side, so equally good strategies have means near 0. The
        best fifth is lucky by choice: judge a strategy by the means.
        """
        return savings(self.n_labels, *self._errors(name, baseline, metric))

    def label_ratio(self, name: str, baseline: str, metric: str | None = None) -> float:
        """Return the labels that one arm needs, over those that another needs.

        Both mean error curves are first made to fall steadily, by isotonic regression.
        Take the errors of the one that ends lower, from its third point on, and add the
        standard error of the gap between the two, so that noise counts as no saving.
        The result is the geometric mean of the ratio of labels, over those of the
        errors that both curves reach.

        Parameters
        ----------
        name, baseline : str
            Two of the arms' names.
        metric : str, optional
            One of the measures taken.

        Returns
        -------
        float
            0.4 means that ``name`` saves 60% of the labels.

        Warns
        -----
        UserWarning
            If one curve reaches none of those errors, or led at first and then stalled.
            Its last count of labels then stands in for those that it would need, so
            the result is only a bound. A longer run may measure it.

        Notes
        -----
        The noise is judged from the repeats: with one there is no allowance for it, and
        with a few the ratio can be far off. ``savings`` gives intervals.
        """
        ratios = self._ratios(name, baseline, metric)
        ratio, is_bound = ratios.measured()
        # An arm that started well and then stalled has not saved any labels.
        if ratio != 1 and (ratio < 1) != ratios.leads and not ratios.is_reached.all():
            ratio, is_bound = float(np.exp(ratios.logs.mean())), True
        if is_bound:
            side, behind = ("most", baseline) if ratios.leads else ("least", name)
            warn(
                f"The label ratio is at {side} {ratio:.2g}. That is only a bound, "
                f"since {behind!r} had not caught up after {self.n_labels[-1]:,} "
                "labels. A larger n_phases or batch_size may measure it."
            )
        return ratio

    def table(self, baseline: str, metric: str | None = None) -> Table:
        """Tabulate every other strategy's savings against a baseline.

        Parameters
        ----------
        baseline : str
            One of the strategies' names.
        metric : str, optional
            One of the measures taken.

        Returns
        -------
        dict of lists
            Print it, or pass it to ``pandas.DataFrame`` or ``polars.DataFrame``.
        """
        check_choice(baseline, "baseline", self.curves)
        metric = self._metric(metric)
        names = [name for name in self.curves if name != baseline]
        rows = [self.savings(name, baseline, metric) for name in names]
        table = Table(strategy=names)
        for column in _COLUMNS:
            for index, suffix in enumerate(["", "_low", "_high"]):
                table[column + suffix] = [getattr(row, column)[index] for row in rows]
        table["superior"] = [row.superior for row in rows]
        return table

    def plot(self, metric: str | None = None, ax: Any = None) -> Any:
        """Draw the mean learning curves, each in its 95% confidence band.

        Parameters
        ----------
        metric : str, optional
            One of the measures taken.
        ax : matplotlib Axes, optional
            Where to draw; by default, a new figure. Needs matplotlib.

        Returns
        -------
        matplotlib Axes
        """
        metric = self._metric(metric)
        if ax is None:
            require("plot", "matplotlib")
            import matplotlib.pyplot as plt

            _, ax = plt.subplots(layout="constrained")
        lines = []
        for name, curves in self.curves.items():
            mean, n = curves[metric].mean(axis=0), len(curves[metric])
            lines += ax.plot(self.n_labels, mean, label=name)
            if n > 1:
                half = stdtrit(n - 1, 0.975) * curves[metric].std(0, ddof=1) / n**0.5
                style = {"color": lines[-1].get_color(), "alpha": 0.15, "linewidth": 0}
                ax.fill_between(self.n_labels, mean - half, mean + half, **style)
        title = METRICS[metric].title if metric in METRICS else metric
        ax.set(xlabel="Labels", ylabel=title)
        ax.legend(frameon=False)
        return ax

    def __repr__(self) -> str:
        measured = next(iter(self.curves.values()))
        return (
            f"<Simulation of {list(self.curves)}: {self.n_labels[0]:,} to "
            f"{self.n_labels[-1]:,} labels, {len(measured[self._metric(None)])} "
            f"repeats, measuring {list(measured)}>"
        )

    def _ratios(self, name: str, baseline: str, metric: str | None) -> Ratios:
        ours, theirs = self._errors(name, baseline, metric)
        return label_ratios(self.n_labels, ours, theirs, len(self.n_labels))

    def _verdict(self, name: str, baseline: str, metric: str) -> str:
        """Put the label ratio against random rows in words."""
        ratios = self._ratios(name, baseline, metric)
        ratio, is_bound = ratios.measured()
        is_even = round(100 * ratio) == 100
        # A ratio from the early errors must not hide who is ahead at the end.
        end = ""
        if (not ratios.is_reached.all()) if is_even else (ratio < 1) != ratios.leads:
            side = "ahead" if ratios.leads else "behind"
            end = f" early on, but was {side} after {self.n_labels[-1]:,} labels"
        if is_even:
            return f"{name} needed as many labels as random rows{end}"
        share = f"{abs(1 - ratio):.0%} {'fewer' if ratio < 1 else 'more'} labels than"
        amount = f"{ratio:.1f} times as many labels as" if ratio >= 2 else share
        if not is_bound:
            return f"{name} needed {amount} random rows{end}"
        behind = "they" if ratio < 1 else "it"
        return (
            f"{name} needed at least {amount} random rows. That is only a bound, since "
            f"{behind} had not caught up after {self.n_labels[-1]:,} labels"
        )

    def _errors(self, name: str, baseline: str, metric: str | None) -> list[Floats]:
        metric = self._metric(metric)
        curves = [
            self.curves[check_choice(name, "name", self.curves)][metric],
            self.curves[check_choice(baseline, "baseline", self.curves)][metric],
        ]
        return [1 - curve if self._rises(metric) else curve for curve in curves]

    def _rises(self, metric: str) -> bool:
        if metric in METRICS:
            return METRICS[metric].rises
        if metric.endswith(("score", "loss", "error")):
            return metric.endswith("score")
        mean = np.mean([curves[metric] for curves in self.curves.values()], axis=(0, 1))
        return bool(mean[1:].mean() > mean[0])

    def _metric(self, metric: str | None) -> str:
        measured = list(next(iter(self.curves.values())))
        if metric is None:
            return measured[0]
        return check_choice(metric, "metric", measured)
