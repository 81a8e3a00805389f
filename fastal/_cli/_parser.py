"""The commands and their options."""

import argparse
from decimal import Decimal
from pathlib import Path
from typing import Any, NoReturn

from fastal import __version__

_TASKS = "classification", "regression", "multilabel"
_TABLES = ".csv, .parquet, .jsonl or .xlsx"
_EXAMPLE = """\
a project from start to end:
  fastal init churn --pool customers.csv --id customer --max-error 0.05
  fastal label churn                      in the browser, until the goal is proved
  fastal next churn -n 200                or fill in a sheet's label column
  fastal status churn
  fastal export churn -o labels.csv
  fastal model churn -o churn.fastal
  fastal predict churn.fastal --pool new.csv -o scored.csv
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        message = "".join(c if c.isprintable() else "?" for c in message)
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def parser() -> argparse.ArgumentParser:
    """Return the parser of the whole command line."""
    top = _Parser(
        prog="fastal",
        description="Choose which rows to label, and learn from the labels.",
        epilog=_EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"fastal {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, *, has_folder: bool = True) -> Any:
        made = commands.add_parser(name, help=purpose, description=purpose)
        if has_folder:
            made.add_argument("folder", type=Path, help="the project's folder")
        return made.add_argument

    _init(command("init", "start a labelling project"))

    add = command("label", "open a page in the browser, on which one key labels a row")
    add("--by", metavar="NAME", help="who is labelling (default: the page asks)")
    _page(add)

    add = command("next", "write the next sheet to label, and print its path")
    add("-n", type=int, default=100, help="rows to choose (default: %(default)s)")
    add(
        "--audit",
        type=int,
        default=0,
        metavar="N",
        help="mix in N random rows more, whose labels measure the model",
    )
    add(
        "--recheck",
        type=int,
        default=0,
        metavar="N",
        help="mix in the N likeliest wrong labels, for another look",
    )
    add("--by", metavar="NAME", help="the person whose sheet it is")
    add("--xlsx", action="store_true", help="write a workbook, not a CSV file")

    add = command("status", "say where the work stands, and what to do next")
    add("--json", action="store_true", help="print JSON")
    add("--plot", type=Path, metavar="FILE", help="draw the learning curve there")

    add = command("export", "write a label for every row, from people or the model")
    _output(add, ".csv, .parquet, .jsonl, .xlsx or .ris")
    add("--people", action="store_true", help="write only the labels that people gave")

    _output(command("model", "save the model to a file"), "such as model.fastal")

    purpose = "write the model's answer and probabilities for every row"
    _predict(command("predict", purpose, has_folder=False))

    purpose = "show how many labels would be saved on data that has them all"
    _simulate(command("simulate", purpose, has_folder=False))

    purpose = "label some digits with a proof, and show what Bootstrap-LV saves"
    add = command("demo", purpose, has_folder=False)
    add("--label", action="store_true", help="label the digits yourself, on the page")
    _page(add)
    add("--plot", type=Path, metavar="FILE", help="draw the demo's curves there")
    command("bench", "time the kernels against their NumPy twins", has_folder=False)
    return top


def _page(add: Any) -> None:
    port = "of the page (default: the one that it had last, or any free one)"
    add("--port", type=int, metavar="N", help=port)
    add(
        "--no-browser",
        dest="browser",
        action="store_false",
        help="only print the page's address",
    )


def _output(add: Any, kinds: str) -> None:
    add("-o", "--output", type=Path, required=True, metavar="FILE", help=kinds)


def _pool(add: Any, purpose: str, *, required: bool) -> None:
    options = {"nargs": "+", "action": "extend", "metavar": "FILE"}
    add("--pool", required=required, help=purpose, **options)


def _predict(add: Any) -> None:
    add("folder", type=Path, metavar="FOLDER|MODEL", help="a project, or a model file")
    _output(add, _TABLES)
    add("--labels", action="store_true", help="add the labels that people gave")
    _pool(add, "score these rows, in place of the project's", required=False)
    add("--id", metavar="COLUMN", help="the column that names them, if not the pool's")
    add("--embeddings", type=Path, metavar="FILE.npy", help="their matrix, if needed")
    add("--embed", metavar="MODEL", help="where a model file's pretrained model is now")


def _init(add: Any) -> None:
    files = "CSV, Parquet, JSON, workbook, RIS or PubMed files, or a folder of images"
    _pool(add, files, required=True)
    add("--label", metavar="COLUMN", help="labels that some rows have already")
    add(
        "--hint",
        dest="hints",
        nargs="+",
        action="extend",
        default=[],
        metavar="COLUMN[:CONFIDENCE]",
        help="a model's or a rule's guesses, and a column that says how sure each is",
    )
    add(
        "--max-error",
        type=_share,
        metavar="E",
        help="label every row, and prove that at most this share is wrong, as in 0.05",
    )
    add(
        "--tolerance",
        type=float,
        metavar="AMOUNT",
        help="with --max-error in regression: how far off a label may be",
    )
    add(
        "--find", metavar="LABEL", help="search for this class; for numbers, max or min"
    )
    add("--phrase", metavar="TEXT", help="with --find: words that describe those rows")
    add(
        "--recall",
        type=_share,
        metavar="R",
        help="with --find: the share of its rows to prove found (default: 0.95)",
    )
    add(
        "--confidence",
        type=_share,
        default=0.95,
        metavar="C",
        help="of either proof (default: %(default)s)",
    )
    _shared(add)


def _share(text: str) -> float:
    try:
        number = Decimal(text.removesuffix("%").replace(",", "."))
        return float(number / 100 if text.endswith("%") else number)
    except (ArithmeticError, ValueError):
        raise argparse.ArgumentTypeError(
            f"write a share such as 0.05 or 5%, not {text!r}"
        ) from None


def _simulate(add: Any) -> None:
    add("pool", nargs="+", metavar="FILE", help="labelled rows, in a pool's formats")
    add("--label", required=True, metavar="COLUMN", help="the column of labels")
    add("-n", type=int, help="rows in each of 20 batches (default: up to 50)")
    add(
        "--repeats", type=int, default=5, metavar="N", help="random splits (default: 5)"
    )
    add("--plot", type=Path, metavar="FILE", help="draw the learning curves there")
    _shared(add)


def _column(text: str) -> tuple[str, str]:
    name, sign, kind = text.rpartition("=")
    if not sign:
        raise argparse.ArgumentTypeError(f"write NAME=KIND, as in {text}=category")
    return name, kind.strip().lower()


def _shared(add: Any) -> None:
    add(
        "--classes",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="the classes or tags that are allowed",
    )
    add("--id", metavar="COLUMN", help="the column that names each row")
    add(
        "--ignore",
        nargs="+",
        action="extend",
        default=[],
        metavar="COLUMN",
        help="columns that the model must not read",
    )
    add(
        "--column",
        dest="columns",
        type=_column,
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=KIND",
        help="read a column as number, category, time, text, vector, image or ignore",
    )
    add(
        "--task",
        choices=_TASKS,
        default=_TASKS[0],
        help="whether a label is a class (the default), a number or a set of tags",
    )
    add(
        "--strategy",
        default="auto",
        metavar="NAME",
        help="auto (the default), random, uncertainty, bootstrap-lv, and others",
    )
    add(
        "--embed",
        nargs="?",
        const=True,
        default=False,
        metavar="MODEL",
        help="read texts and images through a pretrained model, which is downloaded",
    )
    add(
        "--classes-file",
        type=Path,
        metavar="FILE",
        help="the classes, one on each line, as 'name' or 'name: description'",
    )
    add("--embeddings", metavar="FILE.npy", help="a matrix to read in place of columns")
    add(
        "--encoding",
        metavar="NAME",
        help="of text files that are not in Unicode (default: detected)",
    )
    add("--seed", type=int, default=0, metavar="N", help="for every random choice")
