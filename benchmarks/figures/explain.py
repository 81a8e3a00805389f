"""How far the answer moves without what ``explain`` names, and what asking costs."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import fastal
from benchmarks.harness import Row
from benchmarks.workloads import read_table, read_texts
from fastal._learner import salience
from fastal._models._auto._spans import without, words_in
from fastal._timing import format_seconds

LABELS, ROWS, REMOVED, DONORS = 400, 40, 3, 64


def changed(X: Any, row: int, parts: list[Any], rng: np.random.Generator) -> Any:
    """Return a text without some words, or a row with others' values in places."""
    if isinstance(X, list):
        places = words_in(X[row])
        spans = [span for word in parts for span in places[word]]
        return [without(X[row], spans) if spans else X[row]]
    rows = X.iloc[[row] * DONORS].reset_index(drop=True)
    rows[parts] = X[parts].iloc[rng.choice(len(X), DONORS)].reset_index(drop=True)
    return rows


def named(X: Any, row: int, reasons: list[Any], marks: Any) -> list[list[Any]]:
    """Return the parts that each of the two names, and then all the parts."""
    if not isinstance(X, list):
        by_marks = sorted(marks, key=lambda column: -marks[column][0])
        return [[reason.column for reason in reasons], by_marks, list(X)]
    places = words_in(X[row])
    firsts = {X[row][slice(*spans[0])]: word for word, spans in places.items()}
    by_marks = [word for word, spans in places.items() if spans[0] in marks[0][1]]
    return [[firsts[reason.word] for reason in reasons], by_marks, list(places)]


def row(work: str, X: Any, y: Any, task: str | None = None) -> Row:
    """Take each part away alone, and give the mean size of the answer's change."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(y))[: LABELS + ROWS]
    learner = fastal.ActiveLearner(X, task=task, random_state=0, n_jobs=1)
    learner.teach(rows[ROWS:], y[rows[ROWS:]])
    model, moves, times = learner.model, [], []
    answer = model.predict_proba if task is None else model.predict
    learner.explain(rows[-1:])
    salience(learner, rows[-1:])
    for at in rows[:ROWS]:
        start = time.process_time()
        (reasons,), middle = learner.explain([at]).reasons, time.process_time()
        (marks,) = salience(learner, [at])
        times.append([middle - start, time.process_time() - middle])
        top, by_marks, every = named(X, at, reasons, marks)
        by_marks = by_marks if isinstance(X, list) else by_marks[:REMOVED]
        by_chance = rng.permutation(np.array(every, object))[: 2 * REMOVED].tolist()
        own = np.atleast_1d(answer(learner.take([at]))[0])

        def move(part: Any, at: int = at, own: Any = own) -> float:
            found = np.atleast_1d(answer(changed(X, at, [part], rng)).mean(axis=0))
            return float(abs(found - own)[own.argmax()])

        chosen = top[:REMOVED], by_marks, by_chance
        moves.append([np.mean(list(map(move, parts)) or 0) for parts in chosen])
    by_reasons, by_marks, by_chance = np.mean(moves, axis=0)
    slow, quick = np.median(times, axis=0)
    return {
        "work": work,
        "a random part": np.format_float_positional(
            by_chance, 2, fractional=False, trim="-"
        ),
        "a top reason": f"{by_reasons / by_chance:.1f}x",
        "a marked part": f"{by_marks / by_chance:.1f}x",
        "explain": format_seconds(slow),
        "marks": format_seconds(quick),
    }


def measure(data: Path | None) -> Iterator[Row]:
    """Explain ``ROWS`` rows of each set, one at a time."""
    if data is None:
        return
    with threadpool_limits(1):
        for name in "multiclass-banking77", "vehicle", "spam":
            yield row(name, *read_texts(data, name))
        for name in "adult", "hypothyroid":
            yield row(name, *read_table(data, name))
        diamonds = pd.read_csv(data / "regression" / "diamonds.csv.gz")
        prices = diamonds.pop("target").to_numpy()
        yield row("diamonds", diamonds, prices, "regression")
