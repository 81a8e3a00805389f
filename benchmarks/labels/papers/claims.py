"""The main claims of both papers, beside what is found here."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row
from benchmarks.labels.lab import Lab
from benchmarks.labels.papers import published
from benchmarks.labels.papers.acms import accuracies
from benchmarks.labels.papers.cells import difference, mean_saving, wins
from benchmarks.labels.papers.runs import savings

_LV_RIVALS = {
    "random": "random rows",
    "uncertainty": "uncertainty sampling",
    "WUS": "weighted uncertainty sampling",
}
#: Each rival's title, and what Hu, Delany and Mac Namee (2009) found.
_ACMS_RIVALS = {
    "random": ("random rows", "wins 7/7"),
    "uncertainty": ("uncertainty sampling", "wins 5/7"),
    "M2": ("`sim_ratio` alone", "mostly wins"),
}


def table(lab: Lab) -> Iterator[Row]:
    """Yield a row for each method and rival."""
    for rival, title in _LV_RIVALS.items():
        found = savings(lab, "tree", "Bootstrap-LV", rival)
        ours = mean_saving(found)
        _, saved, won = zip(*published.against(rival).values(), strict=True)
        yield {
            "method": "Bootstrap-LV",
            "against": title,
            "paper": f"wins {sum(won)}/{len(won)}, saves {np.mean(saved):z.0f}%",
            "here": f"wins {wins(found)}/{len(found)}, saves {ours:z.0f}%",
        }
    right = accuracies(lab, ["ACMS", *_ACMS_RIVALS])
    for rival, (title, paper) in _ACMS_RIVALS.items():
        gains = right["ACMS"] - right[rival]
        won = f"{(gains.mean(axis=1) > 0).sum()}/{len(gains)}"
        here = f"wins {won}, {difference(gains)} points"
        yield {"method": "ACMS", "against": title, "paper": paper, "here": here}
