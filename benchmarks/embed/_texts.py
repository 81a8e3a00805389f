"""Labels saved on texts, the classes' names alone, and what could do harm."""

import json
import string
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from tempfile import gettempdir
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fastal
from benchmarks.embed._setting import Setting, accuracies
from benchmarks.harness import Row
from benchmarks.kept import kept
from benchmarks.labels._arms import curve
from benchmarks.labels._sets import Split, split
from benchmarks.workloads import read_texts
from fastal._evaluation._ratio import label_ratio
from fastal._features._names import words_for

SETS = "multiclass-banking77", "multiclass-20newsgroups"
ARMS = {
    "old": "0.2.0's Auto on the text",
    "margin": "logistic regression and margin on the embedding",
    "plain": "Auto with the embedder",
    "names": "Auto with the embedder and the names",
}
_BATCH = 40
_OLD = """
import json, pathlib, sys, fastal
assert not hasattr(fastal, "Embedder"), "this is not release 0.2.0"
root, data, name, seed = sys.argv[1:]
sys.path.append(root)
from benchmarks.labels._arms import curve
from benchmarks.labels._sets import split
errors = curve("auto", split(pathlib.Path(data), name, int(seed)))[0]
print(json.dumps((1 - errors).tolist()))
"""
_GEORGIAN = str.maketrans(string.ascii_lowercase, "აბგდევზთიკლმნოპჟრსტუფქღყშჩ")


@cache
def names_of(data: Path, name: str) -> NDArray[Any]:
    """Return a set's classes as its publishers spell them, sorted."""
    return np.unique(read_texts(data, name)[1])


def _learner(cut: Split, **options: Any) -> fastal.ActiveLearner:
    return fastal.ActiveLearner(cut.pool, random_state=cut.seed, n_jobs=1, **options)


def _auto(cut: Split, n_batches: int, **options: Any) -> list[float]:
    test = cut.test, cut.y_test
    return accuracies(_learner(cut, **options), cut.y_pool, cut.first, n_batches, test)


def _described(names: NDArray[Any]) -> dict[int, str]:
    return dict(enumerate(map(words_for, names.tolist())))


def _run(given: Setting, name: str, arm: str, seed: int) -> list[float]:
    cut, embedder = split(given.data, name, seed), given.embedder
    if arm == "old":
        arguments = Path(__file__).parents[2], given.data, name, str(seed)
        command = [str(given.old), "-c", _OLD, *arguments]
        return json.loads(subprocess.check_output(command, cwd=gettempdir()))
    if arm == "margin":
        pool, test = map(embedder.transform, (cut.pool, cut.test))
        cut = replace(cut, kind="embeddings", pool=pool, test=test)
        return (1 - curve("usual-margin", cut)[0]).tolist()
    classes = _described(names_of(given.data, name)) if arm == "names" else None
    return _auto(cut, cut.n_batches, embedder=embedder, classes=classes)


@cache
def _mean_curve(given: Setting, name: str, arm: str) -> NDArray[Any]:
    work = partial(partial, _run, given, name, arm)
    return np.mean([kept(given.runs, (name, arm, s), work(s)) for s in given.seeds], 0)


def _points(found: NDArray[Any], counts: list[int]) -> Row:
    return {f"{n} labels": f"{100 * found[n // _BATCH - 1]:.1f}" for n in counts}


def curves(given: Setting) -> Iterator[Row]:
    """Yield each arm's test accuracy at a few counts of labels."""
    for name in SETS:
        for arm, title in ARMS.items():
            found = _points(_mean_curve(given, name, arm), [80, 200, 400, 800])
            yield {"set": name.partition("-")[2], "method": title} | found


def savings(given: Setting) -> Iterator[Row]:
    """Yield the labels saved, by the ratio of docs/figures/labels.md."""
    for arm in "names", "plain":
        for baseline in "old", "margin":
            ratios = {}
            for name in SETS:
                ours, theirs = (
                    1 - _mean_curve(given, name, a) for a in (arm, baseline)
                )
                counts = 1 + np.arange(len(ours))
                ratios[name.partition("-")[2]] = label_ratio(counts, ours, theirs)
            ratios["both"] = np.exp(np.log(list(ratios.values())).mean())
            saved = {key: f"{1 - ratio:.0%}" for key, ratio in ratios.items()}
            yield {"method": ARMS[arm], "baseline": ARMS[baseline]} | saved


def names_alone(given: Setting) -> Iterator[Row]:
    """Yield the test accuracy before any label."""
    for name in SETS:
        classes, found = _described(names_of(given.data, name)), []
        for seed in given.seeds:
            cut, embedder = split(given.data, name, seed), given.embedder
            ours = _learner(cut, classes=classes, embedder=embedder).predict(cut.test)
            names = embedder.transform(list(classes.values()))
            nearest = (embedder.transform(cut.test) @ names.T).argmax(axis=1)
            found.append([np.mean(x == cut.y_test) for x in (nearest, ours)])
        cells = [f"{x:.1%}" for x in np.mean(found, axis=0)]
        titles = "set", "the nearest name by cosine", "fastal"
        yield dict(zip(titles, [name.partition("-")[2], *cells], strict=True))


def harm(given: Setting) -> Iterator[Row]:
    """Yield Banking77's accuracy under shuffled names, and in an unknown script."""
    texts, y = read_texts(given.data, SETS[0])
    names, y = np.unique(y, return_inverse=True)
    foreign = [text.lower().translate(_GEORGIAN) for text in texts]
    shuffled = _described(np.random.default_rng(0).permutation(names))
    embedded = {"embedder": given.embedder}
    cases = {
        "English, embedder, no names": (texts, embedded),
        "English, embedder, shuffled names": (texts, embedded | {"classes": shuffled}),
        "Georgian letters, no embedder": (foreign, {}),
        "Georgian letters, embedder": (foreign, embedded),
        "Georgian letters, embedder, English names": (
            foreign,
            embedded | {"classes": _described(names)},
        ),
    }
    for title, (X, options) in cases.items():
        found = []
        for seed in given.seeds:
            first = np.random.default_rng(seed).choice(2000, _BATCH, replace=False)
            parts = X[:2000], X[2000:3000], y[:2000], y[2000:3000]
            found.append(_auto(Split("texts", seed, *parts, first), 10, **options))
        yield {"case": title} | _points(np.mean(found, axis=0), [80, 200, 400])


def with_hints(given: Setting) -> Iterator[Row]:
    """Yield the share of a Banking77 pool that is right, by names, hints and both."""
    texts, y = read_texts(given.data, SETS[0])
    names, y = np.unique(y, return_inverse=True)
    texts, y, rng = texts[:2500], y[:2500], np.random.default_rng(0)
    slips = (y + rng.integers(1, 3, len(y))) % len(names)
    is_ruled = (y % 4 == 0) & (rng.random(len(y)) < 0.5)
    sources = {
        "none": None,
        "on every row, 60% right": np.where(rng.random(len(y)) < 0.6, y, slips),
        "on half the rows of 20 classes": np.where(is_ruled, y, None),
    }
    told = {"no": np.arange(len(names)), "yes": _described(names)}
    for (title, hints), (is_named, classes) in product(sources.items(), told.items()):
        if hints is None and is_named == "no":
            continue
        found = []
        for seed in given.seeds:
            options = {"embedder": given.embedder, "random_state": seed, "n_jobs": 1}
            learner = fastal.ActiveLearner(texts, classes=classes, **options)
            if hints is not None:
                learner.hint(hints)
            for budget in 0, 80, 120:
                learner.run(y.take, budget=budget, batch_size=_BATCH)
                found.append(np.mean(learner.predict() == y))
        means = zip((0, 80, 200), np.reshape(found, (-1, 3)).mean(axis=0), strict=True)
        points = {f"{n} labels": f"{100 * mean:.1f}" for n, mean in means}
        yield {"hints": title, "names": is_named} | points
