"""Cells as people type them, and as they may safely be shown."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

#: What a terminal obeys or a workbook cannot hold. Tabs and line ends are neither.
CONTROLS = "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]"
#: A numeral with no thousands separator. Arrow reads both of these patterns too.
PLAIN_NUMBER = r"^[-+]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"

_CONTROLS = re.compile(CONTROLS)
_UNSEEN = re.compile("[\u200b\ufeff\u2060]")


def visible(text: str) -> str:
    """Return the text with a replacement mark for each control character."""
    return _CONTROLS.sub("\ufffd", text)


def one_line(text: object) -> str:
    """Return a message that is safe to print, whatever it quotes."""
    return visible(re.sub(r"\s*[\r\n]\s*", " ", str(text)))


def folded(text: str) -> str:
    """Return what is left of a name without its case, stray spaces and guard."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", _UNSEEN.sub("", visible(text)))
    return " ".join(text.split()).casefold().lstrip("'")


def quoted(text: str) -> str:
    """Return a cell for a message."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def listed(names: Iterable[str], most: int = 12) -> str:
    """Return the first few names for a message."""
    every = list(names)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(map(quoted, every[:most])) + rest


def nearest(name: str, choices: Iterable[str], cutoff: float = 0.4) -> str | None:
    """Return the choice that a mistyped name most resembles, if any does."""
    keys = {folded(choice): choice for choice in choices}
    close = difflib.get_close_matches(folded(name)[:200], keys, 1, cutoff)
    return keys[close[0]] if close else None


def suggestion(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest choice, or nothing."""
    close = nearest(name, choices)
    return "" if close is None else f" Did you mean {quoted(close)}?"


def count(number: int, noun: str) -> str:
    """Return "1 row" or "2,000 rows"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"
