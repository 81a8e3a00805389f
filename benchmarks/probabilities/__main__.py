"""Print Brier scores beside other models', or the calibration after chosen labels."""

import argparse
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.kept import kept
from benchmarks.probabilities import _brier, _calibration, _sets


def _line(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _brier_table(options: argparse.Namespace, names: list[str]) -> None:
    _line("set", "labels", "Auto", "best other", "its score", "ratio")
    _line(*["---"] * 6)
    ratios = []
    for name, size in product(names, _brier.SIZES):
        scores = {}
        for model in "Auto", *_brier.OTHERS:
            keys = [(name, size, seed, model) for seed in options.seeds]
            folder = None if model == "Auto" else options.cache
            scores[model] = np.mean(
                [kept(folder, k, partial(_brier.brier, options.data, *k)) for k in keys]
            )
        if np.isnan(ours := scores.pop("Auto")):
            continue
        best = min(scores, key=scores.__getitem__)
        ratios.append(ours / scores[best])
        figures = f"{ours:.4f}", best, f"{scores[best]:.4f}", f"{ratios[-1]:.2f}"
        _line(name, size, *figures)
    _line("geometric mean", "", "", "", "", f"{np.exp(np.log(ratios).mean()):.3f}")


def _calibration_table(options: argparse.Namespace, names: list[str]) -> None:
    for name in names:
        runs = []
        for seed in options.seeds:
            choose = partial(_calibration.chosen_rows, options.data, name, seed)
            rows = kept(options.cache, ("rows", name, seed), choose)
            runs.append(_calibration.gaps(options.data, name, seed, rows))
        means = pd.DataFrame(runs).mean()
        if name == names[0]:
            _line("set", "labels", *means.index)
            _line(*["---"] * (2 + len(means)))
        _line(name, len(rows), *("" if np.isnan(x) else f"{x:.3f}" for x in means))


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["brier", "calibration"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=["tuned", "held-out"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument(
        "--cache", type=Path, help="keeps the others' scores, and the chosen rows"
    )
    options = parser.parse_args()
    is_brier = options.table == "brier"
    lists = _sets if is_brier else _calibration
    halves = {"tuned": lists.TUNED, "held-out": lists.HELD_OUT}
    names = [name for word in options.sets for name in halves.get(word, [word])]
    warnings.filterwarnings("ignore", module="sklearn")
    (_brier_table if is_brier else _calibration_table)(options, names)


if __name__ == "__main__":
    main()
