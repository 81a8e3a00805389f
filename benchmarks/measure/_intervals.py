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
from benchmarks.measure._plain import plain_limits
from benchmarks.reproduce import _data
from fastal._measure import METRICS, audit_weights
from fastal._measure._interval import Strata, interval
from fastal._measure._ratios import Rows
from fastal._measure._views import View
from fastal._models import as_model
from fastal._validation import Floats

RATIOS = {name: metric.ratio for name, metric in METRICS.items() if metric.ratio}
OF_AMOUNTS = "mae", "rmse"
OF_CLASSES = "accuracy", "precision", "recall", "f1", "auc", "brier", "prevalence"
_POOL, _LEARNERS = 6_000, 5


def _bagged(data: Path, name: str) -> _data.Task:
    # Levels are read as numbers here, which is several times as fast.
    return *_data.tree(data, name)[:2], fastal.BaggedPETClassifier()


def _tree(data: Path, name: str) -> _data.Task:
    return *_data.tree(data, name)[:2], fastal.PETClassifier()


#: The set, the model, the share of positives if it is thinned, labels and audit rows.
CASES = {
    "adult": ("adult", _bagged, None, 300, 200),
    "adult, logistic": ("adult", _data.logistic, None, 300, 200),
    "adult, one tree": ("adult", _tree, None, 300, 200),
    "adult, 500 audit rows": ("adult", _bagged, None, 300, 500),
    "adult, 30 audit rows": ("adult", _bagged, None, 300, 30),
    "adult, class at 2%": ("adult", _bagged, 0.02, 300, 200),
    "letter-a, class at 2%": ("letter-a", _bagged, 0.02, 150, 200),
    "pendigits, nearly perfect": ("pendigits", _bagged, None, 300, 200),
}


def of_classes(data: Path, runs: int = 1000) -> Iterator[Row]:
    """Audit models that margin sampling has trained."""
    for case, (name, kind, share, n_labels, size) in CASES.items():
        found = []
        for seed, (X, y, model) in enumerate(
            _pools(kind(data, name), share, _LEARNERS)
        ):
            learner = _started(X, y, model, seed)
            learner.run(y.__getitem__, budget=n_labels - 30, batch_size=30)
            found.append(
                _audits(learner, X, y, OF_CLASSES, size, runs // _LEARNERS, seed)
            )
        yield from _summary(case, OF_CLASSES, np.concatenate(found))


def of_amounts(data: Path, runs: int = 1000) -> Iterator[Row]:
    """Audit regressors, on sets whose errors have light tails and heavy ones."""
    trees = ExtraTreesRegressor(20)
    sets = {"california": trees, "diamonds": trees, "power-plant": Ridge()}
    for name, model in sets.items():
        frame = pd.get_dummies(pd.read_csv(data / "regression" / f"{name}.csv.gz"))
        values = frame.pop("target").to_numpy(float)
        task = frame.fillna(0).to_numpy(float), values, model
        found: dict[int, list[Floats]] = {30: [], 200: []}
        for seed, (X, y, _) in enumerate(_pools(task, None, _LEARNERS)):
            strategy = fastal.RandomSampling()
            learner = fastal.ActiveLearner(
                X, strategy, estimator=model, random_state=seed
            )
            learner.teach(np.arange(300), y[:300])
            for size, parts in found.items():
                parts.append(
                    _audits(learner, X, y, OF_AMOUNTS, size, runs // _LEARNERS, seed)
                )
        for size, parts in found.items():
            yield from _summary(
                f"{name}, {size} audit rows", OF_AMOUNTS, np.concatenate(parts)
            )


def of_loops(data: Path, runs: int = 100) -> Iterator[Row]:
    """Run the learner itself. Queries after an audit take away rows like its own."""
    cases = {
        "audit first, then 30% of the pool": ("adult", 2000, 200, 0, 600),
        "audit in two halves": ("adult", 2000, 100, 100, 600),
        "audit first, nearly perfect": ("pendigits", 2000, 200, 0, 200),
        "30 audit rows first": ("adult", 2000, 30, 0, 600),
    }
    for case, (name, n_rows, before, after, n_labels) in cases.items():
        found = []
        for seed, (X, y, model) in enumerate(_pools(_bagged(data, name), None, runs)):
            X, y = X[:n_rows], y[:n_rows]
            learner = _started(X, y, model, seed)
            for size, budget in (before, n_labels - 30), (after, 0):
                learner.teach(rows := learner.audit(size), y[rows])
                learner.run(y.__getitem__, budget=budget, batch_size=n_labels // 6)
            model, rng = as_model(learner.model), np.random.default_rng(seed)
            figures = []
            for metric in OF_CLASSES:
                rows, ours = (
                    _read(View(metric, model, 1), X, y)[0],
                    learner.estimate(metric),
                )
                plain = plain_limits(
                    metric, rows[rng.choice(n_rows, (1, before + after))]
                )
                figures.append(
                    [_truth(metric, rows), ours.low, ours.high, *plain[:, 0]]
                )
            found.append(figures)
        yield from _summary(case, OF_CLASSES, np.array(found))


def _pools(task: _data.Task, share: float | None, count: int) -> Iterator[_data.Task]:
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


def _audits(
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


def _summary(case: str, metrics: Sequence[str], found: Floats) -> Iterator[Row]:
    truth, low, high, plain_low, plain_high = found.T

    def coverage(low: Floats, high: Floats) -> Floats:
        return 100 * (~((truth < low - 1e-12) | (truth > high + 1e-12))).mean(axis=1)

    widths = (high - low).mean(axis=1) / (plain_high - plain_low).mean(axis=1)
    cells = zip(
        coverage(low, high), widths, coverage(plain_low, plain_high), strict=True
    )
    texts = [f"{ours:.1f}%, {width:.2f} ({usual:.0f}%)" for ours, width, usual in cells]
    yield {"case": case, **dict(zip(metrics, texts, strict=True))}
