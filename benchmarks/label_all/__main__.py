"""Measure LabelAll: ``python -m benchmarks.label_all {labels,coverage,scale}``."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, markdown
from benchmarks.label_all import _coverage, _labels, _scale
from benchmarks.label_all._sets import GROUPS, JOBS


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    tables = parser.add_subparsers(dest="table", required=True)
    labels = tables.add_parser("labels", help=_labels.__doc__)
    labels.add_argument("data", type=Path, help="the folder of public data sets")
    labels.add_argument(
        "--sets", nargs="+", choices=[*GROUPS, *JOBS], default=["held-out"]
    )
    labels.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    labels.add_argument(
        "--cache",
        type=Path,
        help="keep runs here, in pac/ and fastal/; delete the second after a change",
    )
    coverage = tables.add_parser("coverage", help=_coverage.__doc__)
    coverage.add_argument(
        "--sets",
        nargs="+",
        default=[""],
        help="words of the cases' names; default: all",
    )
    coverage.add_argument("--runs", type=int, default=1000)
    coverage.add_argument(
        "--weaken", action="store_true", help="test two bounds that should fail"
    )
    scale = tables.add_parser("scale", help=_scale.__doc__)
    scale.add_argument("--rows", type=int, default=10_000_000)
    scale.add_argument("--max-error", type=float, default=0.05)
    scale.add_argument("--dask", action="store_true", help="instead of a memory map")
    for table in labels, coverage, scale:
        table.add_argument("--jobs", type=int, default=-1)
    return parser


def _rows(args: argparse.Namespace) -> Iterator[Row]:
    if args.table == "scale":
        return _scale.measure(args.rows, args.max_error, args.dask, args.jobs)
    if args.table == "coverage":
        names = [n for n in _coverage.NAMES if any(word in n for word in args.sets)]
        if not names:
            raise SystemExit(f"--sets must be words of {_coverage.NAMES}.")
        return _coverage.measure(names, args.runs, args.jobs, args.weaken)
    names = [name for given in args.sets for name in GROUPS.get(given, [given])]
    return _labels.measure(args.data, names, args.seeds, args.jobs, args.cache)


def main() -> None:
    """Measure the table asked for, and print it."""
    print(markdown(list(_rows(_parser().parse_args()))))


if __name__ == "__main__":
    main()
