"""Measure wrong labels, labellers and hints: ``python -m benchmarks.noisy TABLE``."""

import argparse
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.harness import markdown
from benchmarks.noisy import _crowds, _hints, _people, _scale, _suspects


def main() -> None:
    """Measure the table asked for, and print it."""
    parser = argparse.ArgumentParser(description=__doc__)
    tables = "suspects", "crowds", "people", "hints", "proofs", "scale"
    parser.add_argument("table", choices=tables)
    parser.add_argument("--data", type=Path, help="the folder of public data sets")
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
    parser.add_argument("--sets", choices=_people.GROUPS, default="held-out")
    parser.add_argument("--cache", type=Path, help="keeps embeddings and baselines")
    parser.add_argument("--old", help="for people: a Python that has release 0.2.0")
    args = parser.parse_args()
    if args.data is None and args.table != "scale":
        parser.error("this table needs --data")
    given = args.data, args.seeds, args.cache
    rows = {
        "suspects": _suspects.measure(*given),
        "crowds": _crowds.measure(args.data),
        "people": _people.measure(
            args.data, args.sets, args.seeds, args.cache, args.old
        ),
        "hints": _hints.measure(*given),
        "proofs": _hints.measure_proofs(*given),
        "scale": _scale.measure(),
    }
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        print(markdown(list(rows[args.table])))


if __name__ == "__main__":
    main()
