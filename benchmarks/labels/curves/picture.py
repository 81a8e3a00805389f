"""The learning curves on the held-out sets."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from benchmarks.labels.curves.runs import Runs
from benchmarks.labels.curves.savings import TABLES, TEXTS
from benchmarks.labels.lab import Lab

# The colours are Okabe and Ito's, which colour-blind readers can tell apart.
_STYLES = {
    "auto": ("Auto", "#D55E00", "-"),
    "auto-random": ("Auto's model, random rows", "#E69F00", "--"),
    "margin": ("Baseline, margin sampling", "#0072B2", "-"),
    "random": ("Baseline, random rows", "#56B4E9", "--"),
}


def draw(lab: Lab, path: Path) -> None:
    """Draw a panel for each set of tables and of texts."""
    figure = Figure(figsize=(10, 7.6), layout="constrained")
    panels = [
        (runs, name, study.model)
        for study in (TABLES, TEXTS)
        for runs in [study.start(lab)]
        for name in lab.sets(study.sets)
    ]
    for number, panel in enumerate(panels, 1):
        _panel(ax := figure.add_subplot(3, 4, number), *panel)
    figure.legend(
        *ax.get_legend_handles_labels(),
        loc="outside upper center",
        ncols=4,
        frameon=False,
    )
    figure.supxlabel("Labels", fontsize="medium")
    figure.supylabel("Wrong answers on the test rows", fontsize="medium")
    figure.savefig(path, dpi=130)


def _panel(ax: Any, runs: Runs, name: str, model: str) -> None:
    """Draw each arm's mean curve."""
    tops, ends = [], []
    for arm, (label, color, dashes) in _STYLES.items():
        counts, curves = runs[name, arm].counts, 100 * runs[name, arm].of("error")
        mean, is_ours = curves.mean(axis=0), arm == "auto"
        style = {"color": color, "linewidth": 1.3 + is_ours, "zorder": 2 + is_ours}
        ax.plot(counts, mean, dashes, label=label, **style)
        tops.append(mean[2:].max())
        ends.append(mean.min())
    # The first two points are cut off where they would flatten all the others.
    room = 0.1 * (max(tops) - min(ends))
    ax.set(xlim=(0, counts[-1]), ylim=(max(min(ends) - room, 0), max(tops) + room))
    ax.set_title(f"{name} (against {model})", fontsize="small", fontweight="bold")
    ax.xaxis.set_major_locator(MaxNLocator(4))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}%"))
    ax.tick_params(labelsize="small")
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", alpha=0.25)
