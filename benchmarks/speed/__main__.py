"""Remake the tables and the picture of docs/speed.md."""

import argparse
import os
import sys
import time
from multiprocessing import get_context
from pathlib import Path

from benchmarks.speed._setting import Setting
from fastal._kernels import AVAILABLE_ISAS

PAGE = Path(__file__).parents[2] / "docs" / "speed.md"
TABLES = [
    "machine",
    "rounds",
    "variants",
    "steps",
    "trees",
    "scoring",
    "neighbors",
    "cluster",
    "large",
    "peers",
    "command",
    "kills",
]
#: These guard against tuning for one shape. They are printed, and are on no page.
SWEEPS = ["shapes", "early_stop"]


def main(arguments: list[str] | None = None) -> None:
    """Measure each table in a process of its own, which gives its memory back."""
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument(
        "tables",
        nargs="*",
        help=f"any of {', '.join(TABLES)} (the default), or {' or '.join(SWEEPS)}",
    )
    either = parser.add_mutually_exclusive_group().add_argument
    either("--write", action="store_true", help="put the results in the page")
    either("--quick", action="store_true", help="only try the code, on small data")
    args = parser.parse_intermixed_args(arguments)
    if unknown := set(args.tables) - {*TABLES, *SWEEPS}:
        parser.error(f"no table is named {min(unknown)}")
    if not args.data.is_dir():
        parser.error(f"there is no folder {args.data}")

    failed = []
    for name in args.tables or TABLES:
        page = PAGE if args.write and name in TABLES else None
        setting, start = Setting(args.data, args.quick, page), time.perf_counter()
        process = get_context("spawn").Process(target=setting.run, args=(name,))
        process.start()
        process.join()
        print(f"({name} took {time.perf_counter() - start:.0f} s)", flush=True)
        failed += [name] * bool(process.exitcode)
    if failed:
        sys.exit(f"These tables failed: {', '.join(failed)}")


if __name__ == "__main__":
    # The tables set their own threads, and the command should have all of them.
    for variable in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
        os.environ.pop(variable, None)
    # The OpenBLAS inside FAISS does not know newer processors, and is half as fast.
    if "avx512" in AVAILABLE_ISAS:
        os.environ.setdefault("OPENBLAS_CORETYPE", "SkylakeX")
    main()
