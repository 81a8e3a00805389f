"""Remake the manual's tables of timings: ``python -m benchmarks.figures``."""

import argparse
import importlib
import pkgutil
import re
from pathlib import Path

from benchmarks.harness import markdown

HERE = Path(__file__).parent
DOCS = HERE.parents[1] / "docs"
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
            for page in DOCS / "performance.md", *DOCS.glob("figures/*.md"):
                if start in (text := page.read_text(encoding="utf-8")):
                    before, after = re.split(f"{start}.*{end}", text, flags=re.DOTALL)
                    page.write_text(f"{before}{start}\n{table}\n{end}{after}", "utf-8")
            if hasattr(module, "draw"):
                module.draw(rows, DOCS / "images" / f"{name}.png")


if __name__ == "__main__":
    main()
