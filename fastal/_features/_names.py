"""Where the classes' names or descriptions lie among a pool's texts."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from fastal._data._column import is_missing
from fastal._features._vectors import unit_length
from fastal._neighbors._similarity import Singles

_WORD = re.compile(r"[^\W\d_]+|\d+")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
# These answer a question that the model has not heard, or only stand for a class.
_EMPTY = re.compile(
    "yes|no|not|non|true|false|maybe|others?|none|unknown|unsure|unclear|misc|ok|na|"
    "(ir)?relevant|(in|ex)cluded?|keep|drop|pos|neg|class|label|category|type|group|"
    "cluster|topic|tag|target|ii|iii|iv"
)
# A name is moved so many times to the mean of the rows that are nearest to it, with
# this much of itself added. The softness is that of "nearest", in cosine.
_MOVES, _ANCHOR, _SOFTNESS = 5, 0.5, 0.04


class Names(NamedTuple):
    """A point in the view ``MEANING`` for each class whose name means something."""

    #: All classes or tags, in the order of a model's columns.
    classes: NDArray[Any]
    named: NDArray[np.intp]
    points: Singles


def check_descriptions(classes: Any) -> dict[Any, str]:
    """Return the descriptions that ``classes=`` gives, if any."""
    pairs = classes.items() if isinstance(classes, Mapping) else ()
    for label, text in pairs:
        if not (isinstance(text, str) or is_missing(text)):
            raise TypeError(
                "classes must map each label to words that describe it, or to None, "
                f"but {label!r} has {text!r:.60}."
            )
    return {
        label.item() if isinstance(label, np.generic) else label: str(text)
        for label, text in pairs
        if isinstance(text, str) and text.strip()
    }


def words_for(label: Any, description: str | None = None) -> str:
    """Return what a class is about, which is empty if its name does not say."""
    if description is None and not isinstance(label, str):
        return ""
    words = _WORD.findall(_CAMEL.sub(" ", description or label))
    # In some scripts one character is a word.
    telling = (w for w in words if not w.isdigit() and (len(w) > 1 or ord(w) > 0x2E80))
    if all(_EMPTY.fullmatch(word.casefold()) for word in telling):
        return ""
    return description or " ".join(words)


def among_rows(names: Singles, rows: Singles) -> Singles:
    """Return names moved to the rows that they stand for, whose wording differs."""
    points = start = unit_length(names - names.mean(axis=0))
    for _ in range(_MOVES):
        shares = softmax(rows @ points.T / _SOFTNESS, axis=1)
        points = unit_length(_ANCHOR * start + unit_length(shares.T @ rows))
    return points
