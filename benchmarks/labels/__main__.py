"""Remake the tables in docs/figures/labels.md: ``python -m benchmarks.labels DATA``."""

import argparse
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, markdown
from benchmarks.labels._arms import BASELINES, METRICS, curve
from benchmarks.labels._sets import HELD_OUT, KIND, split
from fastal._evaluation._ratio import label_ratio

DOCS = Path(__file__).parents[2] / "docs"
TITLES = {
    "usual-random": "{}, random rows",
    "usual-margin": "{}, margin",
    "lightgbm-random": "LightGBM, random rows",
    "auto-random": "Auto's model, random rows",
}

# By set and arm: the mean errors, with a row for each metric and a column a batch.
Curves = dict[tuple[str, str], NDArray[Any]]


def run(data: Path, cache: Path | None, name: str, arm: str, seed: int) -> NDArray[Any]:
    """Return one run's errors, from the cache if it has them."""
    path = cache and cache / f"{name}.{arm}.{seed}.npy"
    if path and path.exists():
        return np.load(path)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        errors = curve(arm, split(data, name, seed))
    if path:
        np.save(path, errors)
    return errors


def title(kind: str, arm: str) -> str:
    """Return a baseline's name."""
    return TITLES[arm].format("forest" if kind == "tables" else "logistic")


def ratios(curves: Curves, name: str, arm: str) -> NDArray[Any]:
    """Return Auto's label ratio against an arm, for each metric that the set has."""
    own = curves[name, "auto"][: 1 if KIND[name] == "regression" else None]
    pairs = zip(own, curves[name, arm], strict=False)
    # Batches are of one size, and a ratio does not depend on which.
    return np.array(
        [
            label_ratio(1 + np.arange(len(ours)), ours, theirs)
            for ours, theirs in pairs
            if np.isfinite(ours).all()
        ]
    )


def saved(curves: Curves, names: list[str], arm: str) -> str:
    """Write the percentages saved: over several sets, by the ratios' geometric mean."""
    each = [ratios(curves, name, arm) for name in names]
    logs = np.log([ratio[: min(map(len, each))] for ratio in each])
    return " / ".join(f"{100 * (1 - np.exp(log)):z.0f}" for log in logs.mean(axis=0))


def rows(curves: Curves, kind: str, names: list[str]) -> Iterator[Row]:
    """Yield a row for each set, and then the means."""
    held = [name for name in names if name in HELD_OUT[kind].split()]
    groups = {f"{name}{'*' * (name in held)}": [name] for name in names}
    if len(held) > 1:
        groups["**held out**"] = held
    if len(names) > 1:
        groups["**all**"] = names
    for label, group in groups.items():
        arms = BASELINES[kind]
        row = {"set": label} | {title(kind, a): saved(curves, group, a) for a in arms}
        if kind == "regression":
            held_in = np.mean([curves[name, "auto"][1, -1] for name in group])
            row["within the 90% interval"] = f"{held_in:.0%}"
        yield row


def draw(curves: Curves, path: Path) -> None:
    """Plot, for three kinds of data, each arm's error averaged over the sets."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.2), layout="constrained")
    kinds = "tables", "embeddings", "texts"
    for ax, kind in zip(figure.subplots(1, 3), kinds, strict=True):
        names = [name for name in KIND if KIND[name] == kind]
        for arm in "usual-random", "usual-margin", "auto":
            errors = 100 * np.mean([curves[name, arm][0] for name in names], axis=0)
            style = {"color": "C3", "linewidth": 2.5} if arm == "auto" else {}
            label = "Auto" if arm == "auto" else title(kind, arm)
            ax.plot(1 + np.arange(len(errors)), errors, label=label, **style)
        ax.set(title=f"{len(names)} sets of {kind}", xlabel="Batches labelled")
        ax.set(ylabel="Mean test error (%)", xticks=[1, 5, 10, 15, 20])
        ax.spines[["top", "right"]].set_visible(False)
        ax.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    """Run every arm on every set asked for, and print the labels that Auto saves."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("sets", nargs="*", help="sets, or kinds of set; default: all")
    parser.add_argument("--shuffles", type=int, help="default: 5; 20 in regression")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--cache", type=Path, help="keep each run in this folder")
    parser.add_argument("--write", action="store_true", help="update the page")
    args = parser.parse_args()
    names = [n for n in KIND if not args.sets or {n, KIND[n]} & set(args.sets)]
    if args.cache:
        args.cache.mkdir(exist_ok=True)
    keys = [(name, arm) for name in names for arm in ("auto", *BASELINES[KIND[name]])]
    # Regression's curves are flat, so that a little noise is worth many labels.
    counts = [args.shuffles or (20 if KIND[n] == "regression" else 5) for n, _ in keys]
    runs = Parallel(args.jobs, return_as="generator")(
        delayed(run)(args.data, args.cache, *key, seed)
        for key, count in zip(keys, counts, strict=True)
        for seed in range(count)
    )
    curves = {
        key: np.mean([next(runs) for _ in range(count)], axis=0)
        for key, count in zip(keys, counts, strict=True)
    }
    for kind in dict.fromkeys(map(KIND.get, names)):
        own = [name for name in names if KIND[name] == kind]
        table = markdown(list(rows(curves, kind, own)))
        metrics = " / ".join(METRICS[split(args.data, own[0], 0).task])
        print(f"\n{kind}: percent of labels saved, by {metrics}\n\n{table}")
        if args.write:
            page = DOCS / "figures" / "labels.md"
            marked = f"(?<=<!-- labels: {kind} -->)[^<]*"
            text = re.sub(marked, f"\n{table}\n", page.read_text("utf-8"))
            page.write_text(text, "utf-8")
    if args.write and not args.sets:
        draw(curves, DOCS / "images" / "labels.png")


if __name__ == "__main__":
    main()
