"""The experiments of Saar-Tsechansky and Provost (2004)."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row
from benchmarks.labels.lab import Lab
from benchmarks.labels.papers import published, runs
from benchmarks.labels.papers.cells import (
    bold,
    mean_saving,
    median_saving,
    summary,
    wins,
)

LV = "Bootstrap-LV"


def table(baseline: str, lab: Lab) -> Iterator[Row]:
    """Table 1, 2 or 3: Bootstrap-LV against one baseline."""
    savings = runs.savings(lab, "tree", LV, baseline)
    paper = published.against(baseline)
    for name, s in savings.items():
        yield {
            "set": name,
            "phases with savings": f"{s.phases_with_savings.value:z.0%}",
            "top-20% relative saving": f"{s.top_relative_saving.value:z.0%}",
            "top-20% saving": f"{s.top_saving.value:z,.0f}",
            "mean relative saving": bold(f"{s.mean_relative_saving:z.0%}", s.superior),
            "mean saving": f"{s.mean_saving.value:z,.0f}",
            "top-20% error reduction": f"{s.top_error_reduction.value:z.0%}",
            "paper: phases": f"{paper[name][0]:z.0f}%",
            "paper: mean relative saving": bold(
                f"{paper[name][1]:z.0f}%", paper[name][2]
            ),
        }
    _, theirs, won = zip(*paper.values(), strict=True)
    yield {
        "set": "mean (sets won)",
        "mean relative saving": summary(savings),
        "paper: mean relative saving": f"{np.mean(theirs):z.1f}% ({sum(won)})",
    }
    if baseline != "random":
        reverse = summary(runs.savings(lab, "tree", baseline, LV))
        yield {"set": f"{baseline} against {LV}", "mean relative saving": reverse}


def variations(lab: Lab) -> Iterator[Row]:
    """Bootstrap-LV with other measures, another model and another baseline."""
    for title, arguments in {
        "BMAE, against random (Table 1)": ("tree", LV),
        "MSE, against random": ("tree", LV, "random", "brier"),
        "AUC, against random": ("tree", LV, "random", "auc"),
        "BMAE, against direct selection": ("tree", LV, "direct selection"),
        "BMAE of bagged PETs, against random": ("bagged", LV),
    }.items():
        savings = runs.savings(lab, *arguments)
        phases = np.array([s.phases_with_savings.value for s in savings.values()])
        tops = np.array([s.top_relative_saving.value for s in savings.values()])
        yield {
            LV: title,
            "mean relative saving": f"{mean_saving(savings):z.1f}%",
            "its median over the sets": f"{median_saving(savings):z.1f}%",
            "superior on": str(wins(savings)),
            "65% or more of phases save on": str(sum(phases >= 0.65)),
            "under 40% on": str(sum(phases < 0.4)),
            "top-20% saving of 25% or more on": str(sum(tops >= 0.25)),
        }
