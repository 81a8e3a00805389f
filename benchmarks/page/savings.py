"""The labels that the page saves, whose rows are chosen a few answers ahead."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd

import fastal
from benchmarks.harness import Row
from benchmarks.labels._arms import errors, usual_model
from benchmarks.labels._sets import Split, split
from benchmarks.page.clients import Tab
from fastal._evaluation._ratio import label_ratio
from fastal._project._desk import _chooser, _seats
from fastal._project._desk._desk import Desk
from fastal._project._desk._shared import Shared

SETS = "adult car hypothyroid optdigits agnews sms-spam"
N_ROWS = 1500
COUNTS = np.arange(20, 201, 20)
ARMS = "batches of 10", "single rows", "the page", "the page, audit included"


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
        options = {"classes": range(data.n_classes), "seed": data.seed}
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
    options = {"random_state": data.seed, "classes": range(data.n_classes)}
    return fastal.ActiveLearner(data.pool[:N_ROWS], n_jobs=1, **options)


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
        found.append(errors(data, learner.predict_proba(data.test))[0])
    return found


def curves(data: Split) -> list[list[float]]:
    """Return those of the two baselines, and then of the arms."""
    rng, (pool, test) = np.random.default_rng(data.seed), data.encoded()
    random = rng.permutation(len(data.y_pool[:N_ROWS])).tolist()
    usual = []
    for count in COUNTS:
        labels = data.y_pool[random[:count]]
        guesses = labels[0]
        if len(set(labels)) > 1:
            guesses = usual_model(data).fit(pool[random[:count]], labels).predict(test)
        usual.append(np.mean(guesses != data.y_test))
    shown, audit = page_order(data)
    chosen = [row for row in shown if row not in audit]
    orders = random, queried(data, 10), queried(data, 1), chosen
    prefixes = [[rows[:count] for count in COUNTS] for rows in orders]
    prefixes.append([[x for x in shown[:count] if x not in audit] for count in COUNTS])
    return [usual, *(curve(data, own) for own in prefixes)]


def table(folder: Path, names: list[str], seeds: range) -> Iterator[Row]:
    """Yield each arm's saving against the usual model, and its own, on random rows."""

    def row(name: str, logs: np.ndarray) -> Row:
        cells = (" / ".join(f"{1 - x:.0%}" for x in np.exp(pair)) for pair in logs)
        return {"set": name, **dict(zip(ARMS, cells, strict=True))}

    logs = []
    for name in names:
        runs = np.array([curves(split(folder, name, seed)) for seed in seeds])
        usual, own, *arms = runs.mean(axis=0)
        ratios = [[label_ratio(COUNTS, arm, x) for x in (usual, own)] for arm in arms]
        logs.append(np.log(ratios))
        yield row(name, logs[-1])
    yield row("**all**", np.mean(logs, axis=0))
