"""The experiments of Saar-Tsechansky and Provost (2004)."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from benchmarks.harness import Row
from benchmarks.reproduce import _paper
from benchmarks.reproduce._data import TABLES
from benchmarks.reproduce._lab import Lab
from benchmarks.reproduce._report import (
    bold,
    mean_saving,
    median_saving,
    panels,
    summary,
    wins,
)

LV = "Bootstrap-LV"
COMMITTEES = {
    "one tree, as in the paper": ("short, tree", LV),
    "10 bagged PETs": ("short, 10 trees", "own committee"),
    "50 bagged PETs": ("short, 50 trees", "own committee"),
}


def table(baseline: str, lab: Lab) -> Iterator[Row]:
    """Table 1, 2 or 3: Bootstrap-LV against one baseline."""
    savings = lab.savings("tree", LV, baseline)
    number = _paper.BASELINES.index(baseline)
    paper = {name: figures[number] for name, figures in _paper.SAVINGS.items()}
    won = {name: phases >= 65 and mean >= 5 for name, (phases, mean) in paper.items()}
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
            "paper: mean relative saving": bold(f"{paper[name][1]:z.0f}%", won[name]),
        }
    theirs = np.mean([mean for _, mean in paper.values()])
    yield {
        "set": "mean (sets won)",
        "mean relative saving": summary(savings),
        "paper: mean relative saving": f"{theirs:z.1f}% ({sum(won.values())})",
    }
    if baseline != "random":
        reverse = summary(lab.savings("tree", baseline, LV))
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
        savings = lab.savings(*arguments)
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


def curves(lab: Lab, images: Path) -> None:
    """Draw the paper's figures 4, 5 and 8 to 10, on the sets that it draws them for."""
    with panels(images / "bootstrap-lv.png", 3, 3) as axes:
        for name, column in zip(
            ["car", "pendigits", "hypothyroid"], axes.T, strict=True
        ):
            result = lab.run("tree", name, [LV, "random", "direct selection"])
            for metric, ax in zip(["bmae", "brier", "auc"], column, strict=True):
                result.plot(metric, ax)
            column[0].set_title(name)


def own_committee(lab: Lab) -> Iterator[Row]:
    """The labels saved against the same model on random rows, by the label ratio."""
    ratios: dict[tuple[str, str], list[float]] = {}
    for name in TABLES:
        row = {"set": name}
        plain = lab.run("short, tree", name, ["random"]).curves["random"]["brier"]
        for title, (protocol, run) in COMMITTEES.items():
            result = lab.run(protocol, name, [run, "random"])
            for metric in "brier", "auc":
                ratio = result.label_ratio(run, "random", metric)
                ratios.setdefault((title, metric), []).append(ratio)
            last = result.curves[run]["brier"][:, -1].mean() / plain[:, -1].mean()
            ratios.setdefault((title, "last"), []).append(last)
            row[title] = f"{1 - ratios[title, 'brier'][-1]:z.0%}"
        yield row
    for metric, words in {"brier": "Brier score", "auc": "AUC"}.items():
        yield {"set": f"**all sets, by {words}**"} | {
            title: f"**{1 - gmean(ratios[title, metric]):z.0%}**"
            for title in COMMITTEES
        }
    yield {"set": "final Brier score, relative"} | {
        title: f"{gmean(ratios[title, 'last']):.2f}" for title in COMMITTEES
    }
