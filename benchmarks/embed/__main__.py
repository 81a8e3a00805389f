"""Remake docs/figures/embed.md: ``python -m benchmarks.embed DATA TABLE``."""

import argparse
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.embed import _costs, _images, _reviews, _texts
from benchmarks.embed._setting import Setting
from benchmarks.harness import markdown

TABLES = {
    "curves": _texts.curves,
    "savings": _texts.savings,
    "names": _texts.names_alone,
    "harm": _texts.harm,
    "hints": _texts.with_hints,
    "images": _images.accuracy,
    "reviews": _reviews.reading,
    "million": _costs.million,
    "speed": _costs.speed,
}


def main() -> None:
    """Measure the tables asked for, and print them."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("tables", nargs="+", choices=TABLES)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cache", type=Path, required=True, help="keeps the vectors")
    parser.add_argument("--runs", type=Path, help="keeps each learning curve")
    parser.add_argument("--old", help="for savings: a Python that has release 0.2.0")
    args = parser.parse_args()
    if args.old is None and {"curves", "savings"} & set(args.tables):
        parser.error("curves and savings need --old")
    given = args.data.resolve(), range(args.seeds), args.cache, args.runs, args.old
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for table in args.tables:
            print(
                markdown(list(TABLES[table](Setting(*given)))), end="\n\n", flush=True
            )


if __name__ == "__main__":
    main()
