"""The command line: ``python -m fastal demo`` and ``python -m fastal bench``."""

import argparse
from pathlib import Path

from fastal._bench import bench
from fastal._evaluation._demo import demo


def _main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m fastal", description="Fast, exact pool-based active learning."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser(
        "demo", help="show how many labels Bootstrap-LV saves on a small data set"
    ).add_argument(
        "--plot",
        type=Path,
        default=Path("fastal-demo.png"),
        metavar="FILE",
        help="where the learning curves go, with matplotlib (default: %(default)s)",
    )
    commands.add_parser("bench", help="time the kernels against their NumPy twins")
    args = parser.parse_args()
    if args.command == "bench":
        bench()
    elif args.plot.parent.is_dir():
        demo(args.plot)
    else:
        parser.error(f"--plot: there is no folder {args.plot.parent}")


if __name__ == "__main__":
    _main()
