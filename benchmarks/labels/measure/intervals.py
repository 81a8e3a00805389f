"""How often an audit's interval holds the truth, and how wide it is."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge

import fastal
from benchmarks.harness import Row
from benchmarks.labels.lab import Lab
from benchmarks.labels.measure.plain import plain_limits
from benchmarks.labels.papers import data as tasks
from fastal._measure import METRICS, audit_weights
from fastal._measure._interval import Strata, interval
from fastal._measure._ratios import Rows
from fastal._measure._views import View
from fastal._models import as_model
from fastal._validation import Floats

RATIOS = {name: metric.ratio for name, metric in METRICS.items() if metric.ratio}
OF_AMOUNTS = "mae", "rmse"
OF_CLASSES = "accuracy", "precision", "recall", "f1", "auc", "brier", "prevalence"
_POOL, _LEARNERS, _AUDITS, _LOOPS = 6_000, 5, 200, 100


def _bagged(data: Path, name: str) -> tasks.Task:
    # Levels are read as numbers here, which is several times as fast.
    return *tasks.tree(data, name)[:2], fastal.BaggedPETClassifier()


def _tree(data: Path, name: str) -> tasks.Task:
    return *tasks.tree(data, name)[:2], fastal.PETClassifier()


#: The set, the model, the share of positives if it is thinned, labels and audit rows.
CASES = {
    "adult": ("adult", _bagged, None, 300, 200),
    "adult, logistic": ("adult", tasks.logistic, None, 300, 200),
    "adult, one tree": ("adult", _tree, None, 300, 200),
    "adult, 500 audit rows": ("adult", _bagged, None, 300, 500),
    "adult, 30 audit rows": ("adult", _bagged, None, 300, 30),
    "adult, class at 2%": ("adult", _bagged, 0.02, 300, 200),
    "letter-a, class at 2%": ("letter-a", _bagged, 0.02, 150, 200),
    "pendigits, nearly perfect": ("pendigits", _bagged, None, 300, 200),
}


#: The set, its model and the audit's rows. Some errors have heavy tails.
AMOUNTS = {
    f"{name}, {size} audit rows": (name, model, size)
    for name, model in {
        "california": ExtraTreesRegressor(20),
        "diamonds": ExtraTreesRegressor(20),
        "power-plant": Ridge(),
    }.items()
    for size in (30, 200)
}
#: The set, the audit's rows before and after the queries, and the labels.
LOOPS = {
    "audit first, then 30% of the pool": ("adult", 200, 0, 600),
    "audit in two halves": ("adult", 100, 100, 600),
    "audit first, nearly perfect": ("pendigits", 200, 0, 200),
    "30 audit rows first": ("adult", 30, 0, 600),
}


def of_classes(lab: Lab, case: str, runs: int) -> dict[str, list[float]]:
    """Audit models that margin sampling has trained."""
    (name, kind, share, n_labels, size), found = CASES[case], []
    pools = _pools(kind(lab.data, name), share, min(runs, _LEARNERS))
    for seed, (X, y, model) in enumerate(pools):
        learner = _started(X, y, model, seed)
        learner.run(y.take, budget=n_labels - 30, batch_size=30, progress=False)
        found.append(audits(learner, X, y, OF_CLASSES, size, runs, seed))
    return _judged(OF_CLASSES, np.concatenate(found))


def of_amounts(lab: Lab, case: str, runs: int) -> dict[str, list[float]]:
    """Audit regressors that have 300 random labels."""
    (name, model, size), found = AMOUNTS[case], []
    frame = pd.get_dummies(pd.read_csv(lab.data / "regression" / f"{name}.csv.gz"))
    values = frame.pop("target").to_numpy(float)
    task = frame.fillna(0).to_numpy(float), values, model
    for seed, (X, y, _) in enumerate(_pools(task, None, min(runs, _LEARNERS))):
        learner = fastal.ActiveLearner(
            X, fastal.RandomSampling(), estimator=model, random_state=seed, n_jobs=1
        )
        learner.teach(np.arange(300), y[:300])
        found.append(audits(learner, X, y, OF_AMOUNTS, size, runs, seed))
    return _judged(OF_AMOUNTS, np.concatenate(found))


def of_loops(lab: Lab, case: str, runs: int) -> dict[str, list[float]]:
    """Run the learner itself. Queries after an audit take away rows like its own."""
    (name, before, after, n_labels), n_rows, found = LOOPS[case], 2000, []
    for seed, (X, y, model) in enumerate(_pools(_bagged(lab.data, name), None, runs)):
        X, y = X[:n_rows], y[:n_rows]
        learner = _started(X, y, model, seed)
        for size, budget in (before, n_labels - 30), (after, 0):
            learner.teach(rows := learner.audit(size), y[rows])
            learner.run(y.take, budget=budget, batch_size=n_labels // 6, progress=False)
        model, rng = as_model(learner.model), np.random.default_rng(seed)
        figures = []
        for metric in OF_CLASSES:
            rows, ours = (
                _read(View(metric, model, 1), X, y)[0],
                learner.estimate(metric),
            )
            plain = plain_limits(metric, rows[rng.choice(n_rows, (1, before + after))])
            figures.append([_truth(metric, rows), ours.low, ours.high, *plain[:, 0]])
        found.append(figures)
    return _judged(OF_CLASSES, np.array(found))


def _cases(lab: Lab) -> dict[str, dict[str, list[float]]]:
    found = {}
    for work, cases, runs in (
        (of_classes, CASES, _AUDITS),
        (of_amounts, AMOUNTS, _AUDITS),
        (of_loops, LOOPS, _LOOPS),
    ):
        keys = [(case, lab.runs(runs)) for case in lab.sets(cases)]
        found |= zip(lab.sets(cases), lab.map(work, keys), strict=True)
    return found


def table(lab: Lab) -> Iterator[Row]:
    """Yield each case's coverage, its relative width and the usual one's coverage."""
    for case, found in _cases(lab).items():
        cells = {k: "{:.1%}, {:.2f} ({:.0%})".format(*x) for k, x in found.items()}
        yield {"case": case} | cells


def summary(lab: Lab) -> Iterator[Row]:
    """Yield a row for each metric, over all the cases."""
    cases = _cases(lab).values()
    for metric in *OF_CLASSES, *OF_AMOUNTS:
        ours, width, usual = np.array([x[metric] for x in cases if metric in x]).T
        yield {
            "metric": metric,
            "mean coverage": f"{ours.mean():.0%}",
            "lowest": f"{ours.min():.0%}",
            "usual interval's lowest": f"{usual.min():.0%}",
            "median width": f"{np.median(width):.2f}",
        }


def _pools(task: tasks.Task, share: float | None, count: int) -> Iterator[tasks.Task]:
    X, y, model = task
    for seed in range(count):
        rows = np.random.default_rng(seed).permutation(len(y))
        if share:
            others = rows[y[rows] == 0][: round(_POOL * (1 - share))]
            rows = np.append(others, rows[y[rows] == 1][: round(_POOL * share)])
            rows = np.random.default_rng(seed).permutation(rows)
        yield X[rows[:_POOL]], y[rows[:_POOL]], model


def _started(X: Any, y: NDArray[Any], model: Any, seed: int) -> fastal.ActiveLearner:
    strategy = fastal.UncertaintySampling()
    learner = fastal.ActiveLearner(
        X, strategy, estimator=model, random_state=seed, n_jobs=1
    )
    first = np.union1d(np.arange(29), y.argmax())
    learner.teach(first, y[first])
    return learner


def _read(view: View, X: Any, y: NDArray[Any]) -> tuple[Rows, Floats]:
    keys, flagged, outcomes, possible = view.read(X, y)
    return Rows(keys, flagged > 0, outcomes), possible


def _truth(metric: str, rows: Rows) -> float:
    (top, bottom), _ = RATIOS[metric].ratio(rows, np.ones(len(rows.keys)))
    return RATIOS[metric].finish(top / bottom) if bottom else np.nan


def audits(
    learner: fastal.ActiveLearner,
    X: Any,
    y: NDArray[Any],
    metrics: Sequence[str],
    size: int,
    runs: int,
    seed: int,
) -> Floats:
    """Return, by run and metric, the truth, our limits and a plain sample's.

    These are ``estimate``'s own statistics, on answers that the model gives only once.
    """
    model, rng = as_model(learner.model), np.random.default_rng(seed)
    labeled = learner.labeled_rows
    others = np.delete(np.arange(len(y)), labeled)
    chances = np.ones(len(others))
    if len(model.classes):
        chances = audit_weights(model, size, X[others])
    race = rng.exponential(size=(runs, len(others))) / chances
    draws = race.argpartition(size, axis=1)[:, :size]
    plain = rng.random((runs, len(y))).argpartition(size, axis=1)[:, :size]
    found = np.empty((runs, len(metrics), 5))
    for column, metric in zip(found.swapaxes(0, 1), metrics, strict=True):
        view = View(metric, model, 1)
        rows, possible = _read(view, X, y)
        column[:, 0], column[:, 3:] = (
            _truth(metric, rows),
            plain_limits(metric, rows[plain]).T,
        )
        # Sorted keys are counted faster.
        rest = rows[others[rows.keys[others].argsort()]]
        for figures, draw in zip(column, draws, strict=True):
            audit = rows[at := others[draw]]
            strata = Strata(audit)
            own = strata.of(audit.keys, audit.flagged)
            sizes = np.bincount(strata.of(rest.keys, rest.flagged), None, strata.count)
            sizes -= np.bincount(own, None, strata.count)
            parts = 1 / chances[draw], view.worst(audit, possible[at], y), own, sizes
            known = audit + rows[labeled]
            figures[1:3] = interval(RATIOS[metric], known, audit, *parts, 0.95)[1:]
    return found


def _judged(metrics: Sequence[str], found: Floats) -> dict[str, list[float]]:
    """Return each metric's coverage, relative width, and the usual coverage."""
    truth, low, high, plain_low, plain_high = found.T

    def coverage(low: Floats, high: Floats) -> Floats:
        return (~((truth < low - 1e-12) | (truth > high + 1e-12))).mean(axis=1)

    widths = (high - low).mean(axis=1) / (plain_high - plain_low).mean(axis=1)
    cells = zip(
        coverage(low, high), widths, coverage(plain_low, plain_high), strict=True
    )
    return dict(zip(metrics, map(list, cells), strict=True))
