"""Text of any script and length, made ready for a kernel that splits at ASCII marks."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

import numpy as np

#: Of a longer document, this many characters are read, in pieces from all through it.
MAX_LENGTH = 100_000
_PIECES = 200

_NOT_ASCII = re.compile("[^\0-\x7f]+")
# In kana, Han and Hangul, a character is about a syllable, and a pair about a word.
_SYLLABLES = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
# Thai, Lao, Burmese and Khmer spell by letters, with no spaces between words.
_LETTER_RUN = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{2,}")
_IS_SYLLABLE = re.compile(f"[{_SYLLABLES}]").match
_ZERO_WIDTH_SPACE = "\u200b"


class _Spacing(dict[int, str]):
    """What each character beyond ASCII becomes, worked out when it is first met."""

    def __missing__(self, point: int) -> str:
        char = chr(point)
        category = unicodedata.category(char)
        # Soft hyphens, variation selectors and the like are dropped.
        if category == "Cf" or "\ufe00" <= char <= "\ufe0f":
            spaced = " " * (char == _ZERO_WIDTH_SPACE)
        elif category[0] in "PZC":
            spaced = " "
        else:  # An emoji is a word of its own.
            spaced = f" {char} " if category[0] == "S" or _IS_SYLLABLE(char) else char
        self[point] = spaced
        return spaced


_SPACING = _Spacing()


def spaced_words(document: str) -> str:
    """Return a document in which only ASCII marks and spaces stand between words."""
    if len(document) > MAX_LENGTH:
        size = MAX_LENGTH // _PIECES
        starts = np.linspace(0, len(document) - size, _PIECES).astype(int).tolist()
        document = " ".join(document[start : start + size] for start in starts)
    if document.isascii():
        return document
    return _NOT_ASCII.sub(_spaced_match, unicodedata.normalize("NFKC", document))


def _spaced_match(match: re.Match[str]) -> str:
    run = match[0]
    # Words recur, and so are worth remembering. Whole sentences do not.
    return _spaced_word(run) if len(run) <= 16 else _spaced(run)


def _spaced(run: str) -> str:
    return _LETTER_RUN.sub(_letter_pairs, run.translate(_SPACING))


_spaced_word = lru_cache(maxsize=1 << 15)(_spaced)


def _letter_pairs(match: re.Match[str]) -> str:
    """Return every two letters as a word, so that pairs of words are three letters."""
    return f" {' '.join(map(''.join, pairwise(match[0])))} "
