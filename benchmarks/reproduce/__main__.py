"""Rerun the experiments in docs/reproduction.md and docs/figures/strategies.md."""

import argparse
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Row, markdown
from benchmarks.reproduce import _acms, _bootstrap_lv, _choosing
from benchmarks.reproduce._bootstrap_lv import LV
from benchmarks.reproduce._lab import Lab

DOCS = Path(__file__).parents[2] / "docs"
PAGES = DOCS / "reproduction.md", DOCS / "figures" / "strategies.md"

# Each fills the block of its name on one of the pages.
TABLES: dict[str, Callable[[Lab], Iterator[Row]]] = {
    "table1": partial(_bootstrap_lv.table, "random"),
    "table2": partial(_bootstrap_lv.table, "uncertainty"),
    "table3": partial(_bootstrap_lv.table, "WUS"),
    "variations": _bootstrap_lv.variations,
    "acms": partial(_acms.compare, ["uncertainty", "random", "M1", "M2", "M3"]),
    "shares": _acms.shares,
    "own": _bootstrap_lv.own_committee,
    "trees": partial(
        _choosing.goals,
        "tree",
        [LV, "WUS", "uncertainty", "direct selection", "committee"],
    ),
    "logistic": partial(
        _choosing.goals,
        "logistic",
        [
            LV,
            "WUS",
            "uncertainty",
            "diverse uncertainty",
            "diverse uncertainty, oversample 2",
        ],
    ),
    "small-trees": partial(_choosing.goals, "small tree", [LV]),
    "few-labels": partial(
        _choosing.few_labels,
        [
            "uncertainty",
            "diverse uncertainty",
            "uncertainty from typical",
            "uncertainty from furthest-first",
            "core set from furthest-first",
        ],
    ),
    "text-starts": partial(
        _acms.compare,
        ["ACMS from random", "ACMS from typical by cosine", "ACMS with density"],
    ),
}
PICTURES = {"curves": _bootstrap_lv.curves, "acms-curves": _acms.curves}


def store(name: str, table: str) -> None:
    """Replace a marked block, on whichever page has it."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    (page,) = (page for page in PAGES if start in page.read_text(encoding="utf-8"))
    text = page.read_text(encoding="utf-8")
    before, after = re.split(f"{start}.*{end}", text, flags=re.DOTALL)
    page.write_text(f"{before}{start}\n{table}\n{end}{after}", encoding="utf-8")


def main() -> None:
    """Print each table asked for; with ``--write``, store it and draw the pictures."""
    parts = [*TABLES, *PICTURES]
    parser = argparse.ArgumentParser("python -m benchmarks.reproduce", None, __doc__)
    parser.add_argument("data", type=Path, help="the folder with tabular/ and text/")
    parser.add_argument("parts", nargs="*", help=f"any of {parts}; default: all")
    parser.add_argument("--write", action="store_true", help="update the pages")
    parser.add_argument("--cache", type=Path, help="keep runs here, and reuse them")
    parser.add_argument("--jobs", type=int, default=-1, help="default: all cores")
    args = parser.parse_intermixed_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"{sorted(unknown)} not among the parts: {parts}")
    if not any((args.data / kind).is_dir() for kind in ("tabular", "text")):
        parser.error(f"{args.data} has no folder tabular/ or text/")
    with TemporaryDirectory() as temporary:
        lab = Lab(args.data, args.cache or Path(temporary), args.jobs)
        lab.cache.mkdir(parents=True, exist_ok=True)
        for name in args.parts or parts:
            if name in TABLES:
                table = markdown(list(TABLES[name](lab)))
                print(f"\n{name}\n\n{table}", flush=True)
                if args.write:
                    store(name, table)
            elif args.write:
                PICTURES[name](lab, DOCS / "images")
            else:
                print(f"\n{name} is a picture, drawn only with --write")


if __name__ == "__main__":
    main()
