"""The test error after 800 answers from three people who make mistakes."""

import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import gmean

import fastal
from benchmarks.harness import Row
from benchmarks.kept import kept
from benchmarks.noisy._sets import drawn, flipped

GROUPS = {
    "tuned": ("kr-vs-kp", "car", "sick-euthyroid", "trec6", "sms-spam"),
    "held-out": ("adult", "letter-a", "pendigits", "optdigits", "banking77", "agnews"),
}
RATES = {"ann": 0.05, "bob": 0.1, "cy": 0.25}
_ANSWERS, _BATCH, _ROWS = 800, 20, 6000


def error(data: Path, name: str, seed: int, are_named: bool) -> list[float]:
    """Return the test error, and the answers that were second opinions."""
    X, y = drawn(data, name, seed, _ROWS)
    cut, rng = 3 * len(y) // 4, np.random.default_rng([seed, 2])
    said = {person: flipped(y, rate, rng) for person, rate in RATES.items()}
    learner, asked = (
        fastal.ActiveLearner(X[:cut], fastal.Auto(), random_state=seed, n_jobs=1),
        set(),
    )
    for turn in range(_ANSWERS // _BATCH):
        person = [*RATES][turn % len(RATES)]
        by = {"by": person} if are_named else {}
        rows = learner.query(_BATCH, **by)  # type: ignore[arg-type]
        learner.teach(rows, said[person][rows], **by)
        asked.update(rows.tolist())
    return [float(np.mean(learner.predict(X[cut:]) != y[cut:])), _ANSWERS - len(asked)]


def measure(
    data: Path, group: str, seeds: list[int], cache: Path | None, old: str | None
) -> Iterator[Row]:
    """Yield the errors with names, beside those of ``old`` or of this release without.

    ``old`` is a Python that has release 0.2.0 and this folder on its path.
    """
    ratios = []
    for name in GROUPS[group]:
        ours = np.mean([error(data, name, seed, True) for seed in seeds], axis=0)
        work = partial(_unnamed, data, name, old)
        keys = "people", "old" if old else "new", name
        theirs = np.mean([kept(cache, (*keys, x), partial(work, x)) for x in seeds])
        ratios.append(ours[0] / theirs)
        yield {
            "set": name,
            "error": f"{ours[0]:.1%}",
            "0.2.0" if old else "without names": f"{theirs:.1%}",
            "ratio": f"{ratios[-1]:.2f}",
            "second opinions": f"{ours[1]:.0f}",
        }
    yield {"set": "**geometric mean**", "ratio": f"{gmean(ratios):.2f}"}


def _unnamed(data: Path, name: str, python: str | None, seed: int) -> float:
    if python is None:
        return error(data, name, seed, False)[0]
    # The other release must be imported before this checkout is on the path.
    code = (
        f"import fastal, pathlib, sys; sys.path.append({str(Path.cwd())!r}); "
        "from benchmarks.noisy._people import error; "
        f"print(error(pathlib.Path({str(data)!r}), {name!r}, {seed}, False)[0])"
    )
    return float(subprocess.check_output([python, "-P", "-c", code]))
