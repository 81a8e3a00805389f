"""Remake docs/figures/page.md: ``python -m benchmarks.page TABLE``."""

import argparse
import os
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import markdown
from benchmarks.page import kills, savings, speed


def main() -> None:
    """Measure the tables asked for, and print them."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("tables", nargs="+", choices=["keys", "start", "kills", "savings"])
    add("--old", help="for keys: a Python that has release 0.2.0")
    add("--answers", type=int, default=1000, help="for keys")
    add("--pace", type=float, default=0.25, help="for keys: seconds spent on a row")
    add("--data", type=Path, help="for savings: the folder of public data sets")
    add("--sets", nargs="+", default=savings.SETS.split())
    add("--seeds", type=int, default=5)
    args = parser.parse_args()
    for table, option in ("keys", "old"), ("savings", "data"):
        if table in args.tables and getattr(args, option) is None:
            parser.error(f"{table} needs --{option}")
    tables = {
        "keys": lambda at: speed.keys(at, args.old, args.answers, args.pace),
        "start": speed.start,
        "kills": lambda at: [kills.run(at, 10, 10_000, 20, 100_000)],
        "savings": lambda _: savings.table(args.data, args.sets, range(args.seeds)),
    }
    for table in args.tables:
        with TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
            os.environ["FASTAL_CACHE"] = name
            rows = list(tables[table](Path(name)))
        print(markdown([{k: str(x) for k, x in row.items()} for row in rows]), "\n")


if __name__ == "__main__":
    main()
