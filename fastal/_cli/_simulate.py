"""``fastal simulate``: what a strategy would have saved on labelled files."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from fastal._data import Schema
from fastal._evaluation import simulate
from fastal._evaluation._figure import check_plot, panels
from fastal._labels import SKIP, Task, task_type
from fastal._project._columns import judge, told_kinds
from fastal._project._create import check_encoding, check_vectors, described_classes
from fastal._project._embedding import named_embedder
from fastal._project._features import NO_MATRIX, Features, open_embeddings
from fastal._project._given import given_labels
from fastal._project._images import with_images
from fastal._project._reviews import decision_words
from fastal._project._state import strategy_named
from fastal._strategies import RandomSampling, Strategy
from fastal._tables._finding import files_named
from fastal._tables._open import open_source
from fastal._tables._source import ReviewSettings
from fastal._text import count
from fastal._validation import check_count

_MOST_ROWS, _FEWEST_ROWS, _BATCHES, _FEW_REPEATS = 16_000, 60, 20, 5


def simulate_files(args: Namespace) -> list[str]:
    """Run a strategy and random sampling with one model, and return the report."""
    if args.plot is not None:
        check_plot(args.plot)
    strategy = strategy_named(args.strategy)
    task = task_type(args.task)()
    check_vectors(args.embed, args.embeddings)
    descriptions = None
    if args.classes_file is not None:
        descriptions = described_classes(args.classes, args.classes_file, args.encoding)
        args.classes = list(descriptions)
    X, y, schema = _labelled(args, task, strategy)
    embedder = named_embedder(args.embed, schema) if args.embed else None
    ours = "Auto" if args.strategy == "auto" else type(strategy).__name__
    size = min(50, len(y) * 3 // 4 // (2 * _BATCHES))
    size = max(size, 2) if args.n is None else check_count(args.n, "-n", minimum=1)
    if size > (most := len(y) * 3 // 4 // _BATCHES):
        raise ValueError(
            f"A simulation labels {_BATCHES} batches, so with {len(y):,} rows, -n can "
            f"be at most {most:,}."
        )
    metrics = list(task.replay_metrics)
    result = simulate(
        X,
        y,
        {ours: strategy, "random": RandomSampling()},
        estimator=task.default_model().set_params(columns=schema, embedder=embedder),
        task=args.task,
        n_phases=_BATCHES - 1,
        batch_size=size,
        n_repeats=check_count(args.repeats, "--repeats", minimum=1),
        metrics=metrics,
        random_state=check_count(args.seed, "--seed"),
        n_jobs=1,
        descriptions=descriptions,
    )
    lines = [
        f"{count(len(y), 'labelled row')}, {count(args.repeats, 'random split')}, "
        "with a quarter kept for testing.",
        "",
        *_table(result, ours, metrics),
        "",
    ]
    for metric in metrics:
        verdict = result._verdict(ours, "random", metric)
        lines.append(f"For the same {metric}, {verdict}.")
    if "brier" in metrics:
        lines.append("Brier is the probabilities' squared error, so lower is better.")
    if args.repeats < _FEW_REPEATS:
        lines.append("With so few splits, this may be chance. Raise --repeats.")
    if args.plot is not None:
        with panels(args.plot, 1) as (ax,):
            result.plot(metrics[0], ax)
        lines.append(f"The learning curves are in {args.plot}.")
    return lines


def _labelled(
    args: Namespace, task: Task, strategy: Strategy
) -> tuple[Any, Any, Schema]:
    """Return a sample of the rows that have a label, those labels, and a schema."""
    paths = files_named(args.pool)
    encoding = check_encoding(args.encoding)
    review = ReviewSettings(decision_words(None, args.classes))
    source = open_source(
        paths, args.id, encoding, None, label=args.label, review=review
    )
    if args.embeddings and source.n_records:
        raise ValueError(NO_MATRIX)
    told, is_embedded = told_kinds(source, args.columns, args.ignore), bool(args.embed)
    key = source.id_column(args.id)
    schema = judge(source, told, [args.label], key, sees_images=is_embedded)
    images = [name for name, kind in schema.kinds.items() if kind == "image"]
    source = with_images(source, images, None)
    reader = task.cell_reader(args.classes)
    known = given_labels(source, args.label, reader, is_complete=True)
    reader.check()
    rows = np.array([row for row, label in known.items() if label != SKIP], np.int64)
    if len(rows) < _FEWEST_ROWS:
        raise ValueError(
            f"A simulation needs {_FEWEST_ROWS} labelled rows, not {len(rows)}."
        )
    if len(rows) > _MOST_ROWS:
        rng = np.random.default_rng(check_count(args.seed, "--seed"))
        rows = np.sort(rng.choice(rows, _MOST_ROWS, replace=False))
    y = [known[row] for row in rows.tolist()]
    if not (task.is_numeric or task.has_tags) and len(set(y)) > len(y) / 2:
        raise ValueError(
            "Most rows have a label of their own. If the labels are amounts, add "
            "--task regression."
        )
    vectors = args.embeddings and open_embeddings(Path(args.embeddings), source.n_rows)
    features = Features(source, schema, vectors, strategy, is_embedded=is_embedded)
    return features.take(rows), y, features.schema


def _table(result: Any, ours: str, metrics: list[str]) -> list[str]:
    arms = [(metric, name) for metric in metrics for name in (ours, "random")]
    rows = [["labels", *(f"{metric}, {name}" for metric, name in arms)]]
    for at in 0, 1, 4, 9, _BATCHES - 1:
        means = (result.curves[name][metric][:, at].mean() for metric, name in arms)
        rows.append([f"{result.n_labels[at]:,}", *(f"{mean:#.3g}" for mean in means)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["   ".join(map(str.rjust, row, widths)) for row in rows]
