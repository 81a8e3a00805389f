"""Remake the tables in docs/performance.md: ``python -m benchmarks.figures``."""

import argparse
import importlib
import pkgutil
import re
from pathlib import Path

from benchmarks.harness import markdown

HERE = Path(__file__).parent
PAGE = HERE.parents[1] / "docs" / "performance.md"
TABLES = [m.name for m in pkgutil.iter_modules([str(HERE)]) if m.name[0] != "_"]


def main() -> None:
    """Measure each table asked for, print it and, with ``--write``, store it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {TABLES}; default: all")
    parser.add_argument("--data", type=Path, help="the folder of public data sets")
    parser.add_argument("--write", action="store_true", help="update the page")
    args = parser.parse_args()
    for name in args.tables or TABLES:
        module = importlib.import_module(f"benchmarks.figures.{name}")
        rows = list(module.measure(args.data))
        table = markdown(rows)
        print(f"\n{name}\n\n{table}", flush=True)
        if args.write:
            start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
            before, after = re.split(
                f"{start}.*{end}", PAGE.read_text(encoding="utf-8"), flags=re.DOTALL
            )
            PAGE.write_text(f"{before}{start}\n{table}\n{end}{after}", encoding="utf-8")
            if hasattr(module, "draw"):
                module.draw(rows, PAGE.parent / "images" / f"{name}.png")


if __name__ == "__main__":
    main()
