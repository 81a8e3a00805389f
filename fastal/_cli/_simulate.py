"""``fastal simulate``: what a strategy would have saved on labelled files."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from fastal._evaluation import simulate
from fastal._labels import task_type
from fastal._project._create import check_encoding
from fastal._project._features import open_embeddings, usable_columns
from fastal._project._labels import SKIP, Labels
from fastal._project._learning import strategy_named
from fastal._project._tally import given_labels
from fastal._strategies import RandomSampling
from fastal._tables._files import find_files
from fastal._tables._open import open_source
from fastal._text import count
from fastal._validation import check_count

_MOST_ROWS, _FEWEST_ROWS, _BATCHES = 16_000, 60, 20
_METRICS = {
    "classification": ["brier", "accuracy"],
    "regression": ["rmse"],
    "multilabel": ["brier", "f1_macro"],
}


def simulate_files(args: Namespace) -> list[str]:
    """Run a strategy and random sampling with one model, and return the report."""
    strategy = strategy_named(args.strategy)
    X, y = _labelled(args)
    if args.plot is not None:
        from matplotlib.figure import Figure
    ours = "Auto" if args.strategy == "auto" else type(strategy).__name__
    size = min(50, len(y) * 3 // 4 // (2 * _BATCHES))
    size = max(size, 2) if args.n is None else check_count(args.n, "-n", minimum=1)
    metrics = _METRICS[args.task]
    result = simulate(
        X,
        y,
        {ours: strategy, "random": RandomSampling()},
        estimator=task_type(args.task)().default_model(),
        task=args.task,
        n_phases=_BATCHES - 1,
        batch_size=size,
        n_repeats=check_count(args.repeats, "--repeats", minimum=1),
        metrics=metrics,
        random_state=check_count(args.seed, "--seed"),
        n_jobs=1,
    )
    lines = [
        f"{count(len(y), 'labelled row')}, {count(args.repeats, 'random split')}, "
        "with a quarter kept for testing.",
        "",
        *_table(result, ours, metrics),
        "",
    ]
    for metric in metrics:
        ratio = float(result.label_ratio(ours, "random", metric))
        verdict = f"{abs(1 - ratio):.0%} {'fewer' if ratio <= 1 else 'more'}"
        lines.append(
            f"For the same {metric}, {ours} needed {verdict} labels than random rows."
        )
    if args.plot is not None:
        figure = Figure(figsize=(6, 4), layout="constrained")
        result.plot(metrics[0], figure.subplots())
        figure.savefig(args.plot, dpi=120)
        lines.append(f"The learning curves are in {args.plot}.")
    return lines


def _labelled(args: Namespace) -> tuple[Any, Any]:
    """Return a sample of the rows that have a label, and those labels."""
    paths = []
    for pattern in args.pool:
        if not (found := find_files(pattern, Path())):
            raise FileNotFoundError(f"There is no file at {pattern}.")
        paths += found
    source = open_source(
        paths, args.id, check_encoding(args.encoding), None, label=args.label
    )
    known = given_labels(source, args.label, Labels(args.task, None))
    rows = np.array([row for row, label in known.items() if label != SKIP], np.int64)
    if len(rows) < _FEWEST_ROWS:
        raise ValueError(
            f"A simulation needs {_FEWEST_ROWS} labelled rows, not {len(rows)}."
        )
    if len(rows) > _MOST_ROWS:
        rng = np.random.default_rng(check_count(args.seed, "--seed"))
        rows = np.sort(rng.choice(rows, _MOST_ROWS, replace=False))
    y = [known[row] for row in rows.tolist()]
    if args.task == "classification" and len(set(y)) > len(y) / 2:
        raise ValueError(
            "Most rows have a label of their own. If the labels are amounts, add "
            "--task regression."
        )
    if args.embeddings is not None:
        return open_embeddings(Path(args.embeddings), source.n_rows)[rows], y
    if not (names := usable_columns(source, [args.id, args.label, *args.ignore])):
        raise ValueError("No column is left for the model to learn from.")
    return source.values(rows, names), y


def _table(result: Any, ours: str, metrics: list[str]) -> list[str]:
    arms = [(metric, name) for metric in metrics for name in (ours, "random")]
    rows = [["labels", *(f"{metric}, {name}" for metric, name in arms)]]
    for at in 0, 1, 4, 9, _BATCHES - 1:
        means = (result.curves[name][metric][:, at].mean() for metric, name in arms)
        rows.append([f"{result.n_labels[at]:,}", *(f"{mean:#.3g}" for mean in means)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["   ".join(map(str.rjust, row, widths)) for row in rows]
