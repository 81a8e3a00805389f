"""Remake the tables of docs/figures/measure.md: ``python -m benchmarks.measure``."""

import argparse
from pathlib import Path

from benchmarks.harness import markdown
from benchmarks.measure import _forecasts, _intervals, _searches, _stops

TABLES = {
    "intervals": _intervals.of_classes,
    "amounts": _intervals.of_amounts,
    "loops": _intervals.of_loops,
    "reading": _searches.reading,
    "proofs": _searches.proofs,
    "stops": _stops.measure,
    "forecasts": _forecasts.measure,
}


def main() -> None:
    """Measure each table asked for, and print it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {[*TABLES]}; default: all")
    parser.add_argument("--data", type=Path, help="the folder of public data sets")
    parser.add_argument("--runs", type=int, help="for each row, instead of the table's")
    args = parser.parse_args()
    for name in args.tables or TABLES:
        options = {"runs": args.runs} if args.runs else {}
        table = markdown(list(TABLES[name](args.data, **options)))
        print(f"\n{name}\n\n{table}", flush=True)


if __name__ == "__main__":
    main()
