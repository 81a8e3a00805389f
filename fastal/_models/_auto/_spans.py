"""Where, in a text as it was written, the words are that the model reads."""

import re
import unicodedata
from collections.abc import Iterable
from typing import TypeAlias

from fastal._features._words import spaced_words

Spans: TypeAlias = list[tuple[int, int]]

# Each character is a letter (w), a mark on the last one (m), a joiner (j), a symbol
# (e), half a flag (f), a syllable (s), a letter of an unspaced script (t), or a space.
_WORD = re.compile("w[wmj]*|ff|[ef](?:m|je)*|(?:s[mj]*)+|(?:t[mj]*)+")
_CLUSTER = re.compile("[st][mj]*")
# Where nothing shows the ends of words, every run of so many characters stands for one.
_RUN = {"s": 2, "t": 3}


class _Kinds(dict[int, str]):
    def __missing__(self, point: int) -> str:
        category = unicodedata.category(char := chr(point))
        if char == "\u200d":
            kind = "j"
        elif char == "\u200b" or (char.isascii() and not char.isalnum()):
            kind = " "
        elif category[0] == "M" or category == "Cf" or 0x1F3FB <= point <= 0x1F3FF:
            kind = "m"
        elif category[0] == "S":
            kind = "f" if 0x1F1E6 <= point <= 0x1F1FF else "e"
        else:
            kind = " wts"[min(len(spaced_words(3 * char).split()), 3)]
        self[point] = kind
        return kind


_KINDS = _Kinds()


def words_in(text: str) -> dict[str, Spans]:
    """Return each word's places, under the spelling that all its forms share."""
    kinds, is_ascii = text.translate(_KINDS), text.isascii()
    spans = [match.span() for match in _WORD.finditer(kinds)]
    if "s" in kinds or "t" in kinds:
        spans = [run for span in spans for run in _runs(kinds, *span)]
    found: dict[str, Spans] = {}
    for span in spans:
        word = text[span[0] : span[1]]
        word = word if is_ascii else unicodedata.normalize("NFKC", word)
        found.setdefault(word.casefold(), []).append(span)
    return found


def _runs(kinds: str, start: int, end: int) -> Iterable[tuple[int, int]]:
    if (size := _RUN.get(kinds[start])) is None:
        return [(start, end)]
    cuts = [*(match.start() for match in _CLUSTER.finditer(kinds, start, end)), end]
    return zip(cuts, cuts[size:] or [end], strict=False)


def merged(spans: Spans) -> Spans:
    """Return the spans in order, with those that overlap made one."""
    found: Spans = []
    for start, end in sorted(spans):
        if found and start < found[-1][1]:
            start, end = found[-1][0], max(end, found.pop()[1])
        found.append((start, end))
    return found


def without(text: str, spans: Spans) -> str:
    """Return a text with a space in place of each span."""
    starts, ends = zip(*merged(spans), strict=True)
    kept = zip((0, *ends), (*starts, len(text)), strict=True)
    return " ".join(text[start:end] for start, end in kept)


def start_of(text: str, n_bytes: int) -> str:
    """Return about so much of a text. Unlike characters, bytes bound its words."""
    text = text[:n_bytes]
    return text[: n_bytes * len(text) // (len(text.encode(errors="replace")) or 1)]
