"""Whether a stop has reached its recall, in made-up searches with a known ranking."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import Row
from benchmarks.labels.lab import Lab
from fastal._measure._recall import most_targets, should_draw

_RECALL = 0.95
#: Rows, targets, how far the model sets them apart, and how many it ranks last.
CASES = {
    "good model": (2000, 100, 3.0, 0),
    "good model, 40 targets": (2000, 40, 3.0, 0),
    "fair model": (2000, 100, 2.0, 0),
    "useless model": (2000, 100, 0.0, 0),
    "10 of 100 in a missed cluster": (2000, 100, 3.0, 10),
    "6 of 100 missed, the hardest case": (2000, 100, 6.0, 6),
    "good model, 50,000 rows": (50_000, 1000, 3.0, 0),
}


def stops(lab: Lab, case: str, runs: int) -> Row:
    """Stop as ``run(recall=0.95)`` does, looking after each fiftieth of the pool."""
    (n_rows, n_targets, gap, n_missed), found = CASES[case], []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        is_target = np.arange(n_rows) < n_targets
        scores = rng.normal(size=n_rows) + gap * is_target
        scores[:n_missed] = -np.inf
        ranked = is_target[np.argsort(-scores)]
        hits = search(ranked, n_rows // 50, rng)
        oracle = np.flatnonzero(ranked)[int(np.ceil(_RECALL * n_targets)) - 1] + 1
        found.append(
            [hits.sum() >= _RECALL * n_targets, len(hits) / n_rows, oracle / n_rows]
        )
    reached, read, oracle = np.mean(found, axis=0)
    return {
        "search": case,
        "recall reached": f"{reached:.1%}",
        "read": f"{read:.0%}",
        "an oracle reads": f"{oracle:.0%}",
    }


def table(lab: Lab) -> list[Row]:
    """Return a row for each case."""
    return lab.map(stops, [(case, lab.runs(500)) for case in lab.sets(CASES)])


def search(
    ranked: NDArray[np.bool_], batch_size: int, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Read a fixed ranking by the learner's rule, and return what was read."""
    hits, drawn, unread = np.empty(0, bool), np.empty(0, bool), ranked
    while len(unread):
        at = np.arange(min(batch_size, len(unread)))
        if is_draw := should_draw(hits, drawn, 0, len(unread), _RECALL):
            at = rng.choice(len(unread), len(at), replace=False)
        hits, drawn = np.append(hits, unread[at]), np.append(drawn, [is_draw] * len(at))
        unread = np.delete(unread, at)
        if hits.sum() / _RECALL >= most_targets(
            hits, drawn, len(ranked), _RECALL, 0.95
        ):
            break
    return hits
