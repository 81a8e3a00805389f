"""The labels that the page saves, whose rows are chosen a few answers ahead."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd

import fastal
from benchmarks.clients import Tab
from benchmarks.harness import Row
from benchmarks.labels.curves.arms import errors
from benchmarks.labels.curves.figure import SUMMARIES, Figure
from benchmarks.labels.curves.sets import Split, split
from benchmarks.labels.lab import Lab
from fastal._evaluation._ratio import label_ratios
from fastal._project._desk import _chooser, _seats
from fastal._project._desk._desk import Desk
from fastal._project._desk._shared import Shared

SETS = "adult", "car", "hypothyroid", "optdigits", "agnews", "sms-spam"
N_ROWS, N_SEEDS = 1250, 5
COUNTS = np.arange(20, 201, 20)
# Random rows run on to the end of the pool.
ALL_COUNTS = np.array([*COUNTS, 300, 450, 700, 1000, N_ROWS])
ARMS = "batches of 10", "single rows", "the page", "the page, counting its audit"


def page_order(data: Split) -> tuple[list[int], set[int]]:
    """Return the rows in the order answered, one a second, and the audit's.

    The desk is the real one. Its clock moves by a second for each answer, and the
    chooser's steps take their processor time.
    """
    now = time.monotonic()
    with (
        TemporaryDirectory() as name,
        patch.object(_seats, "monotonic", lambda: now),
        patch.object(_chooser, "monotonic", time.process_time),
    ):
        pool, path, matrix = data.pool[:N_ROWS], Path(name, "pool.parquet"), None
        if isinstance(pool, np.ndarray):
            np.save(matrix := Path(name, "pool.npy"), pool)
            pool = pd.DataFrame({"shown": range(len(pool))})
        pool.to_parquet(path)
        options = {"classes": range(len(data.names)), "seed": data.seed}
        project = fastal.Project.init(
            Path(name, "w"), path, embeddings=matrix, **options
        )
        shared = Shared(project._read())
        chooser, routes = _chooser.Chooser(shared), Desk(shared, None).routes
        tab, rows = Tab(lambda route, request: routes[route](request), "A"), []
        busy_until = now
        while len(set(rows) - {*shared.state.run.audit.rows}) < COUNTS[-1]:
            tab.sync()
            if busy_until <= now or not tab.queue:
                begun = time.process_time()
                chooser.step()
                busy_until = now + time.process_time() - begun
            now += 1
            if tab.queue:
                rows.append(int(tab.queue[0]) - 1)
                tab.act(tab.queue[0], label=str(data.y_pool[rows[-1]]))
        return rows, set(shared.state.run.audit.rows.tolist())


def learner_for(data: Split) -> fastal.ActiveLearner:
    """Return a learner with no labels."""
    return fastal.ActiveLearner(data.pool[:N_ROWS], **data.options())


def queried(data: Split, size: int) -> list[int]:
    """Return the rows that a loop of queries and answers labels."""
    learner = learner_for(data)
    while len(learner.labeled_rows) < COUNTS[-1]:
        learner.teach(rows := learner.query(size), data.y_pool[rows])
    return list(learner.labeled_rows)


def curve(data: Split, prefixes: list[list[int]]) -> list[float]:
    """Return the test error of Auto's model of each of these lists of rows."""
    learner, found = learner_for(data), []
    for rows in prefixes:
        learner.teach(rows, data.y_pool[rows])
        found.append(errors(data, learner.predict_proba(data.test))["error"])
    return found


def curves(lab: Lab, name: str, seed: int) -> list[list[float]]:
    """Return the errors on random rows, and then those of the arms."""
    data = split(lab, name, seed)
    random = np.random.default_rng(seed).permutation(N_ROWS).tolist()
    shown, audit = page_order(data)
    orders = queried(data, 10), queried(data, 1), [x for x in shown if x not in audit]
    prefixes = [[random[:count] for count in ALL_COUNTS]]
    prefixes += [[rows[:count] for count in COUNTS] for rows in orders]
    prefixes.append([[x for x in shown[:count] if x not in audit] for count in COUNTS])
    return [curve(data, own) for own in prefixes]


def table(lab: Lab) -> Iterator[Row]:
    """Yield what each arm saves against the same model on random rows."""
    figures: dict[str, list[Figure]] = {arm: [] for arm in ARMS}
    for runs in lab.seeded(curves, [(name,) for name in lab.sets(SETS)], N_SEEDS):
        random, *arms = map(np.array, zip(*runs, strict=True))
        for own, errors_of in zip(figures.values(), arms, strict=True):
            ratios = label_ratios(ALL_COUNTS, errors_of, random, len(COUNTS))
            own.append(Figure.of(ratios))
    summaries = {title.strip("*"): how for title, how in SUMMARIES.items()}
    for arm, own in figures.items():
        cells = {title: str(Figure.over(own, how)) for title, how in summaries.items()}
        yield {"rows come from": arm} | cells | {"worst set": str(max(own))}
