"""How well a search foresees its reading, and judges its recall, on real pools."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row
from benchmarks.labels.lab import Lab
from benchmarks.labels.measure.searches import TUNED, held_out, read_review, started
from benchmarks.workloads import read_table
from fastal._learner import run_state
from fastal._learner._searching import recall_estimate, search_forecast

TABLES = ("hypothyroid", "solar-flare", "contraceptive", "optdigits")
GOALS = (0.95, 0.8)
# How far into a search its recall is estimated, as shares of all that it reads.
_LOOKS = {"a tenth": 0.1, "a third": 1 / 3, "two thirds": 2 / 3}


def table(lab: Lab) -> Iterator[Row]:
    """Search each pool until each goal is proved, and look back at what was said."""
    groups = {
        "reviews tuned on": TUNED,
        "other reviews": held_out(lab.data),
        "other tables": TABLES,
    }
    for group, names in groups.items():
        for seed, goal in enumerate(GOALS):
            found = lab.map(judged, [(name, goal, seed) for name in lab.sets(names)])
            inside, near, width, *looks = np.array(found).T
            yield {
                "pools": group,
                "goal": f"{goal}",
                "runs": f"{len(found)}",
                "inside": f"{inside.sum():.0f}",
                "within 1.5": f"{near.sum():.0f}",
                "width": f"{width.mean():.0%}",
            } | {
                f"recall at {look}": f"{100 * errors.mean():.1f} ({held.sum():.0f})"
                for look, errors, held in zip(
                    _LOOKS, looks[::2], looks[1::2], strict=True
                )
            }


def judged(lab: Lab, name: str, goal: float, seed: int) -> list[float]:
    """Return how the forecast did at a third of one search, and then each estimate."""
    X, y = (read_table if name in TABLES else read_review)(lab.data, name)
    learner, states, size = started(X, y, seed, goal), [], max(10, len(y) // 100)
    while learner.recall_bound() < goal:
        learner.run(y.__getitem__, budget=size, batch_size=size, progress=False)
        states.append(run_state(learner))
    counts = np.array([len(state.agreed.rows) for state in states])

    def nearest(share: float) -> int:
        return int(np.abs(counts - share * counts[-1]).argmin())

    at = nearest(1 / 3)
    needed, said = counts[-1] - counts[at], search_forecast(learner._work, states[at])
    results = [
        said.low <= needed <= said.high,
        needed / 1.5 <= said.value <= needed * 1.5,
        (said.high - said.low) / counts[-1],
    ]
    for state in (states[nearest(share)] for share in _LOOKS.values()):
        value, low, high = recall_estimate(learner._work, state) or (0, 0, 0)
        recall = y[state.agreed.rows].sum() / y.sum()
        results += [abs(value - recall), low <= recall <= high]
    return results
