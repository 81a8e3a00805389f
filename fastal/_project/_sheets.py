"""The sheets that people fill in, as they come back."""

from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from fastal._tables._finding import files_under
from fastal._tables._header import HEAD, Known
from fastal._tables._read import read_tables
from fastal._text import folded, quoted
from fastal._validation import OnFault, refuse

LABEL = "label"
MAX_ROWS = 100_000


class Sheet(NamedTuple):
    """The two columns of a file that matter, in the rows where either is filled."""

    path: Path
    #: Where each row is, such as "row 7".
    rows: list[str]
    #: As the file holds them: str, int, float, bool, date, list or dict. Text has no
    #: spaces around it, and an empty cell is None.
    ids: list[Any]
    labels: list[Any]

    def place(self, index: int) -> str:
        """Return the file and the row, for a message."""
        return f"{self.path}, {self.rows[index]}"


def sheet_files(project: Path, on_fault: OnFault = refuse) -> list[Path]:
    """Return every file that counts, once each and in a fixed order."""
    return files_under(project / "sheets", on_fault=on_fault)


def read_sheet(path: Path, key: str, encoding: str | None) -> Sheet:
    """Read a file's ids and labels, wherever in it they are."""
    tables = read_tables(path, Known(key, LABEL, is_sheet=True), encoding)
    if not tables:
        raise ValueError(
            f"{path}: none of its first {HEAD} rows names the columns {quoted(key)} "
            f"and {quoted(LABEL)}. Put them back, or move the file out of sheets/."
        )
    sheet = Sheet(path, [], [], [])
    for table, numbers, worksheet, *_ in tables:
        where = "" if worksheet is None else f"worksheet {quoted(worksheet)}, "
        ids, labels = (list(map(_plain, cells.to_pylist())) for cells in table)
        texts = {label for label in labels if type(label) is str}
        headers = {text for text in texts if _is_named(text, LABEL)}
        for number, own, label in zip(numbers.tolist(), ids, labels, strict=True):
            if type(label) is str and label in headers and _is_named(own, key):
                continue  # Sheets that were pasted together repeat the header.
            sheet.rows.append(f"{where}row {number}")
            sheet.ids.append(own)
            sheet.labels.append(label)
    return sheet


def _plain(cell: Any) -> Any:
    if type(cell) is Decimal:  # Arrow holds JSON's longest integers so.
        return int(cell)
    return None if cell == "" else cell


def _is_named(cell: Any, name: str) -> bool:
    return isinstance(cell, str) and folded(cell).strip('"') == folded(name)
