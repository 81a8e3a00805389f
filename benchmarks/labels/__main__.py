"""Measure the tables of docs/labels.md, and the further checks that are named."""

import argparse
import platform
import sys
from collections.abc import Callable, Iterable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Row, markdown, write_table
from benchmarks.labels.curves import page, picture, savings
from benchmarks.labels.lab import Lab
from benchmarks.labels.measure import forecasts, intervals, searches, stops
from benchmarks.labels.model import awkward, calibration
from benchmarks.labels.noisy import crowds, hints, people, suspects
from benchmarks.labels.papers import acms, batches, bootstrap_lv, choosing, claims
from benchmarks.labels.pools import costs, coverage
from fastal._kernels.cpu import cpu_name

PAGE = Path(__file__).parents[2] / "docs" / "labels.md"
PICTURE = PAGE.parent / "images" / "labels.png"
_PACKAGES = "numpy", "scikit-learn", "catboost", "cleanlab", "crowd-kit"


def machine(lab: Lab) -> list[Row]:
    """Name what another machine may have otherwise."""
    versions = [f"{name} {version(name)}" for name in _PACKAGES]
    software = ", ".join([f"Python {platform.python_version()}", *versions])
    return [{"processor": cpu_name() or platform.machine(), "software": software}]


#: Each fills the block of its name on the page.
ON_PAGE: dict[str, Callable[[Lab], Iterable[Row]]] = {
    "tables": partial(savings.table, savings.TABLES),
    "texts": partial(savings.table, savings.TEXTS),
    "numbers": partial(savings.table, savings.NUMBERS),
    "tags": partial(savings.table, savings.TAGS),
    "pools": costs.table,
    "proofs": coverage.table,
    "searches": searches.table,
    "audits": intervals.summary,
    "suspects": suspects.table,
    "crowds": crowds.table,
    "hints": hints.table,
    "page": page.table,
    "papers": claims.table,
    "acms-batches": batches.table,
    "machine": machine,
}
ON_REQUEST: dict[str, Callable[[Lab], Iterable[Row]]] = {
    "tuned-tables": partial(savings.table, savings.TUNED_TABLES),
    "tuned-texts": partial(savings.table, savings.TUNED_TEXTS),
    "tuned-numbers": partial(savings.table, savings.TUNED_NUMBERS),
    "awkward": awkward.table,
    "calibration": calibration.table,
    "strict-pools": partial(costs.table, goal=0.02),
    "tuned-pools": partial(costs.table, group="tuned"),
    "other-pools": partial(costs.table, group="other"),
    "weakened-proofs": coverage.weakened,
    "tuned-searches": partial(searches.table, names=searches.TUNED),
    "embedded-searches": partial(searches.table, embeds=True),
    "stops": stops.table,
    "forecasts": forecasts.table,
    "intervals": intervals.table,
    "people": people.table,
    "table1": partial(bootstrap_lv.table, "random"),
    "table2": partial(bootstrap_lv.table, "uncertainty"),
    "table3": partial(bootstrap_lv.table, "WUS"),
    "variations": bootstrap_lv.variations,
    "acms": acms.table,
    "acms-shares": acms.shares,
    "classic": choosing.classic,
    "starts": choosing.starts,
}


def _arguments(words: list[str] | None) -> argparse.Namespace:
    names = f"By default: {', '.join(ON_PAGE)}. On request: {', '.join(ON_REQUEST)}."
    parser = argparse.ArgumentParser("python -m benchmarks.labels", None, __doc__)
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="the folder of public data sets")
    add("tables", nargs="*", metavar="TABLE", help=names)
    add("--write", action="store_true", help="put the page's tables into it")
    add("--cache", type=Path, help="keeps each run; empty it when the code changes")
    add("--jobs", type=int, default=-1, help="default: all cores")
    add("--sets", nargs="+", default=(), help="only these, or else a table's first")
    add("--runs", type=int, metavar="N", help="at most N repeats of each, from 2")
    args = parser.parse_intermixed_args(words)
    if unknown := set(args.tables) - {*ON_PAGE, *ON_REQUEST}:
        parser.error(f"There is no table {min(unknown)}. {names}")
    if not args.data.is_dir():
        parser.error(f"There is no folder {args.data}.")
    if args.runs is not None and args.runs < 2:
        parser.error("--runs must be at least 2.")
    if args.write and (args.sets or args.runs):
        parser.error("--write needs whole tables, so leave out --sets and --runs.")
    return args


def main(words: list[str] | None = None) -> None:
    """Print each table, and with ``--write`` put it into the page."""
    args = _arguments(words)
    with TemporaryDirectory() as temporary:
        folders = args.data.resolve(), (args.cache or Path(temporary)).resolve()
        for name in args.tables or ON_PAGE:
            lab = Lab(*folders, args.jobs, args.sets, args.runs)
            rows = list((ON_PAGE | ON_REQUEST)[name](lab))
            print(f"\n{name}\n\n{markdown(rows)}", flush=True)
            seconds = sum(lab.seconds.values())
            print(f"{name}: {seconds:,.0f} s of processor time", file=sys.stderr)
            if args.write and name in ON_PAGE:
                write_table(PAGE, name, rows)
        if args.write and {"tables", "texts"} <= set(args.tables or ON_PAGE):
            picture.draw(lab, PICTURE)


if __name__ == "__main__":
    main()
