"""Running a command, with one line for each mistake or warning."""

import io
import json
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from fastal._cli._parser import parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return the exit status."""
    args = (top := parser()).parse_args(arguments)
    plot = getattr(args, "plot", None)
    if plot is not None and not plot.parent.is_dir():
        top.error(f"--plot: there is no folder {plot.parent}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            # Pillow's name no file. Each image that matters has one of our own.
            warnings.filterwarnings("ignore", module=r"PIL\.")
            warnings.showwarning = _show_warning
            _run(args)
            sys.stdout.flush()
    except BrokenPipeError:  # A reader such as `head` has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        if os.environ.get("FASTAL_TRACEBACK"):
            raise
        _complain(_described(error))
        return 1
    return 0


def _run(args: Namespace) -> None:
    options = vars(args)
    command = options.pop("command")
    if command == "bench":
        from fastal._cli._bench import bench

        return bench()
    if command == "demo" and args.label:
        from fastal._cli._demo_page import demo_page

        if args.plot is not None:
            raise ValueError("Use either --label or --plot.")
        return demo_page(port=args.port, browser=args.browser)
    if command == "label":
        from fastal._project._project import Project

        return Project(options.pop("folder")).label(**options)
    if command == "demo":
        from fastal._evaluation._demo import demo

        return demo(args.plot)

    from fastal._project._commands import command_line
    from fastal._project._project import Project, require_extra
    from fastal._text import one_line

    require_extra()
    lines: list[Any]
    if "columns" in options:
        options["columns"] = dict(args.columns)
    if command == "simulate":
        from fastal._cli._simulate import simulate_files

        lines = simulate_files(args)
    elif command == "init":
        from fastal._cli._pool_report import describe_pool

        folder = (project := Project.init(**options)).folder
        page, sheet = command_line("label", folder), command_line("next", folder)
        then = f"To label in a browser, run `{page}`. For a sheet, run: {sheet}"
        then = project._found["advice"] or then
        lines = [*describe_pool(project._found), "", f"Started {folder}. {then}"]
    elif command == "next":
        lines = [Project(options.pop("folder")).next(**options)]
    elif command == "export":
        from fastal._cli._goals import describe_export
        from fastal._project._export import export

        # No Project is made, since that needs settings which may be damaged.
        written = export(args.folder, args.output, people=args.people)
        lines = describe_export(written, args.output, args.folder)
    elif command == "model":
        Project(args.folder).model(args.output)
        lines = [args.output]
    elif command == "predict" and not args.folder.is_dir():
        lines = [_predict_with_file(args)]
    elif command == "predict":
        if options.pop("embed"):
            raise ValueError('--embed is for a model file. Set a project\'s "embed".')
        lines = [Project(options.pop("folder")).predict(**options)]
    else:
        from fastal._cli._report import describe

        status = Project(args.folder).status(plot=args.plot)
        lines = (
            json.dumps(status, indent=2).split("\n") if args.json else describe(status)
        )
    return print(*map(one_line, lines), sep="\n")


def _predict_with_file(args: Namespace) -> Any:
    from fastal._project._predict import Rows, predict_with_file

    if not args.folder.exists():
        raise FileNotFoundError(f"{args.folder} is not a project or a model file.")
    if not args.pool or args.labels:
        raise ValueError(
            "A model file holds no pool and no labels. Name the rows to score with "
            "--pool FILE" + ", and leave out --labels" * args.labels + "."
        )
    rows = Rows(args.pool, args.id, args.embeddings)
    predict_with_file(args.folder, args.output, rows, args.embed)
    return args.output


def _described(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Memory ran out. Parquet pools need the least."
    if isinstance(error, ImportError) and "matplotlib" in (error.name or ""):
        return "--plot needs matplotlib: pip install matplotlib"
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{error.filename2 or error.filename}: {error.strerror}."
    return str(error)


def _show_warning(message: Warning | str, *where: Any, **rest: Any) -> None:
    with suppress(OSError):  # A closed or full log must not stop the work.
        _complain(f"warning: {message}")


def _complain(message: str) -> None:
    from fastal._text import one_line

    print(f"fastal: {one_line(message)}", file=sys.stderr)
