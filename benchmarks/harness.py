"""What the benchmarks share: a table's rows, their way into a page, and memory."""

import tracemalloc
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeAlias

Row: TypeAlias = dict[str, str]


def peak_memory(function: Callable[[], object]) -> str:
    """Return the most that Python and NumPy had allocated during one call."""
    tracemalloc.start()
    try:
        function()
        return f"{tracemalloc.get_traced_memory()[1] / 1e6:,.1f} MB"
    finally:
        tracemalloc.stop()


def markdown(rows: list[Row]) -> str:
    """Write rows as a Markdown table."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns)]
    lines += [[row.get(column, "") for column in columns] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def write_table(page: Path, name: str, rows: Iterable[Row]) -> None:
    """Put the rows between ``<!-- name -->`` and ``<!-- /name -->`` in a page."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, _, rest = page.read_text("utf-8").partition(start)
    _, found, after = rest.partition(end)
    if not found:
        raise ValueError(f"{page} has no place for the table: add {start} and {end}.")
    page.write_text(f"{before}{start}\n{markdown(list(rows))}\n{end}{after}", "utf-8")
