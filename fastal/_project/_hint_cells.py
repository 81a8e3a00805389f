"""What a column of hints or confidences says. Each distinct cell is read once."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fastal._data._targets import LARGEST
from fastal._labels import CellReader, Hints, Regression
from fastal._labels._advice import bare
from fastal._tables._cells import as_text, decoded, is_text
from fastal._validation import Floats

_SHOWN = 3
_NUMBER = r"^[-+]?([0-9]+{0}?[0-9]*|{0}[0-9]+)([eE][-+]?[0-9]+)?$"
_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


class Unread(NamedTuple):
    """The filled cells of a column that count as none."""

    n_rows: int
    #: The commonest of them, each with its number of rows.
    examples: Counter[str]


def read_names(column: Any, reader: CellReader, has_tags: bool) -> tuple[Hints, Unread]:
    """Return hints that are classes or sets of tags."""
    texts, codes, counts = _distinct(_joined(column) if has_tags else column)
    # The usual spelling of a class is the one that the reader meets first.
    order = np.argsort(-counts, kind="stable")
    cells = texts.take(order).to_pylist()
    labels = reader.read_loosely(cells)
    failed = [at for at, label in enumerate(labels) if label is None]
    plain = [bare(cells[at]) for at in failed]
    for at, label in zip(failed, reader.read_loosely(plain), strict=True):
        labels[at] = label
    places: dict[Any, int] = {}
    table = np.empty(len(cells), np.int32)
    table[order] = [
        -1 if x is None else places.setdefault(x, len(places)) for x in labels
    ]
    return Hints(table[codes], tuple(places), None), _unread(texts, counts, table < 0)


def read_amounts(column: Any, *, are_shares: bool = False) -> tuple[Floats, Unread]:
    """Return numbers, with NaN for none. Shares may be written as percentages."""
    column = decoded(column)
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        values = column.cast(pa.float64(), safe=False).to_numpy()
        is_wild = abs(values) >= LARGEST
        wild = _unread(*_distinct(column.filter(is_wild))[::2], True)
        return np.where(is_wild, np.nan, values), wild
    texts, codes, counts = _distinct(column)
    values = _numbers(pc.utf8_rtrim(texts, "% \xa0\u202f") if are_shares else texts)
    values[abs(values) >= LARGEST] = np.nan
    is_percent = _flags(pc.ends_with(texts, "%"))
    if not (values[~is_percent] > 1).any():  # Beside 90, 85% is 85.
        values[is_percent] /= 100
    return values[codes], _unread(texts, counts, np.isnan(values))


def _numbers(texts: Any) -> Floats:
    """Read plain numerals in Arrow, since nearly every row may have its own."""
    values, shown = np.full(len(texts), np.nan), []
    is_unsure = _flags(pc.match_substring_regex(texts, _THOUSANDS))
    for mark, other in ".,", ",.":
        is_plain = _flags(pc.match_substring_regex(texts, _NUMBER.format(f"[{mark}]")))
        is_shown = (is_plain & ~is_unsure & _holding(texts, mark)).any()
        shown += [f"1{mark}5"] * bool(is_shown)
        # 1.234 follows the mark that the column's other cells show.
        if _holding(texts, other).any() or not (is_shown or mark == "."):
            is_plain &= ~is_unsure
        plain = pc.replace_substring(texts.filter(is_plain), ",", ".")
        values[is_plain] = plain.cast(pa.float64()).to_numpy()
    rest = texts.filter(is_left := np.isnan(values)).to_pylist()
    found = Regression.cell_reader(None).read_loosely([*rest, *shown])
    values[is_left] = np.array(found[: len(rest)], np.float64)
    return values


def _distinct(column: Any) -> tuple[Any, NDArray[Any], NDArray[Any]]:
    """Return the distinct cells as text, each row's place among them, and counts."""
    texts = pc.utf8_trim_whitespace(as_text(column)).combine_chunks()
    coded = texts.dictionary_encode()
    codes = coded.indices.to_numpy()
    return coded.dictionary, codes, np.bincount(codes, minlength=len(coded.dictionary))


def _joined(column: Any) -> Any:
    """Return lists of tags as a person would type them."""
    kind = column.type
    if not (pa.types.is_list(kind) or pa.types.is_large_list(kind)):
        return column
    if not is_text(kind.value_type):
        return column
    texts = pc.binary_join(column, pa.scalar(";", kind.value_type))
    return pc.if_else(pc.equal(texts, ""), "none", texts)


def _unread(texts: Any, counts: NDArray[Any], is_none: Any) -> Unread:
    counts = counts * (is_none & _flags(pc.not_equal(texts, "")))
    most = np.argsort(-counts, kind="stable")[:_SHOWN].tolist()
    examples = Counter({texts[at].as_py(): int(counts[at]) for at in most})
    return Unread(int(counts.sum()), +examples)


def _holding(texts: Any, mark: str) -> NDArray[np.bool_]:
    return _flags(pc.match_substring(texts, mark))


def _flags(array: Any) -> NDArray[np.bool_]:
    return np.array(array.to_numpy(zero_copy_only=False), bool)
