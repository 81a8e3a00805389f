"""Print Auto's error beside a default forest's on each shape. Fail if far behind."""

import argparse
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.awkward._errors import MOST, is_behind, losses
from benchmarks.awkward._shapes import SHAPES, SWEEPS
from benchmarks.kept import kept


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only shapes with one of these")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--cache", type=Path, help="keeps the forest's losses")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    print("| shape | Auto | forest | ratio |\n| --- | --- | --- | --- |")
    n_behind = 0
    for name, shape in (SHAPES | SWEEPS).items():
        if options.words and not any(word in name for word in options.words):
            continue
        folder = None if shape.chosen else options.cache
        ours = [losses(shape, seed, "Auto") for seed in options.seeds]
        theirs = [
            kept(folder, (name, seed), partial(losses, shape, seed, "forest"))
            for seed in options.seeds
        ]
        n_behind += (behind := is_behind(shape, ours, theirs))
        a, b = np.mean(ours), np.mean(theirs)
        ratio = f"{a / b:.2f}" if b else ""
        ratio = f"**{ratio or 'behind'}**" if behind else ratio
        print(f"| {name} | {a:.4f} | {b:.4f} | {ratio} |", flush=True)
    sys.exit(f"{n_behind} pass {MOST} times the forest's error." if n_behind else 0)


if __name__ == "__main__":
    main()
