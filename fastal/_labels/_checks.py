"""Classes that nobody declared, and that may not be what the user meant."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastal._labels._record import Record

# What turning a missing value into text gives. None of these is anybody's class.
_GAPS = {"", "nan", "NaN", "<NA>", "NaT", "#N/A"}
# What some programs write for a missing value, and some people use as a class.
_GAPS_OR_CLASSES = {-1, -99, -100, -999, -9999, "-1", "?", "[]"}
_GAPS_OR_CLASSES |= {"NA", "N/A", "n/a", "None", "NULL", "null"}
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
# Classes are numbered from 0 or 1, and seldom beyond this.
_LAST_CODE = 255
_DECIMAL = re.compile(r"\W*\d[\d.,]*\W*")
_AS_AMOUNTS = (
    'pass task="regression", and otherwise task="classification". To keep earlier '
    "labels, save the run and pass task= to load."
)


class LabelChecks:
    """Remembers the classes so far, so that only a new one costs a check.

    Parameters
    ----------
    meant : iterable
        Labels that are classes, whatever they look like.
    is_closed : bool
        Whether there are no others.
    may_be_amounts : bool
        Whether the user left the task open.
    """

    def __init__(
        self, meant: Iterable[Any], *, is_closed: bool, may_be_amounts: bool
    ) -> None:
        self._seen, self._is_closed = set(meant), is_closed
        self._spellings = {spelling(label): label for label in self._seen}
        self._as_text = {str(label): label for label in self._seen}
        self._may_be_amounts = may_be_amounts and not is_closed

    def expect(self, label: Any) -> None:
        """Take a search's target for a class. The search itself checks its type."""
        self._seen.add(label)
        self._spellings[spelling(label)] = label

    def is_gap(self, label: Any) -> bool:
        """Say whether a value stands for no label."""
        if label in self._seen or not isinstance(label, str | int | float):
            return False
        if self._is_closed and label in _GAPS_OR_CLASSES:
            return True
        return isinstance(label, str) and _plain(label) in _GAPS

    def admit(self, labels: Iterable[Any], record: Record) -> None:
        """Note the classes of a ``teach``, or refuse them. ``record`` has them too."""
        if self._is_closed:
            return
        new = [label for label in dict.fromkeys(labels) if label not in self._seen]
        if not new:
            return
        spellings: dict[Any, Any] = {}
        for label in new:
            _refuse_gap(label)
            if (known := self._as_text.get(str(label), label)) != label:
                raise ValueError(
                    f"The label {label!r} is not the class {known!r}, which is known "
                    "already. Give labels the same type."
                )
            key = spelling(label)
            other = spellings.get(key, self._spellings.get(key, label))
            # The other spelling may have been corrected or forgotten since.
            if other != label and (record.answers.labels == other).any():
                raise ValueError(
                    f"The label {label!r} differs from {other!r} only in case or "
                    "spacing. If they are one class, spell them alike. If they are "
                    "two, list all classes in the learner's classes=."
                )
            spellings[key] = label
        if self._may_be_amounts and len(self._seen) + len(new) >= 20:
            _refuse_amounts(record.answers.labels)
        self._seen.difference_update(map(self._spellings.get, spellings))
        self._seen.update(new)
        self._spellings |= spellings


def refuse_doubtful_tags(new: Iterable[Any], old: Iterable[Any]) -> None:
    """Refuse a new tag that may mark a gap or no tag, or may be another's spelling."""
    spellings = {spelling(tag): tag for tag in old}
    for tag in new:
        other = spellings.setdefault(key := spelling(tag), tag)
        if other != tag:
            cause = f"differs from {other!r} only in case or spacing"
        elif isinstance(tag, str) and (
            key == "none" or _plain(tag) in _GAPS | _GAPS_OR_CLASSES
        ):
            cause = "may mean that there is none, for which use an empty set"
        else:
            continue
        raise ValueError(
            f"The tag {tag!r} {cause}. If it is meant, list all tags in classes=."
        )


def _refuse_gap(label: Any) -> None:
    if (_plain(label) if isinstance(label, str) else label) in _GAPS_OR_CLASSES:
        raise ValueError(
            f"The label {label!r} may be a class, or may mark a row that has no label. "
            f"List the classes in classes=, for a new learner or for load. If "
            f"{label!r} is not among them, it counts as no label."
            + ' If the labels are amounts, use task="regression".'
            * isinstance(label, int)
        )


def _refuse_amounts(labels: Any) -> None:
    if (n := len(distinct := np.unique(labels))) < 20:
        return
    if labels.dtype.kind != "i":
        numerals = [text for text in distinct.tolist() if _DECIMAL.fullmatch(text)]
        if n >= 30 and len(numerals) == n > 0.75 * len(labels):
            raise ValueError(
                f"The labels are {n:,} different numbers held as text, such as "
                f"{numerals[0]!r}. If they are amounts, {_AS_AMOUNTS}"
            )
        return
    low, high = int(distinct[0]), int(distinct[-1])
    if low < -1 or high > _LAST_CODE:
        are_amounts = n >= min(30, 0.75 * len(labels))
    else:
        # So many classes, numbered from 1, would hardly all miss the lowest numbers.
        are_amounts = n >= 30 and low > 1 and n * math.log1p((1 - low) / high) < -10
    if are_amounts:
        raise ValueError(
            f"The labels are {n:,} different numbers from {low:,} to {high:,}, which "
            f"look more like amounts than classes. If they are, {_AS_AMOUNTS}"
        )


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_INVISIBLE).split())


def may_be_gap(label: Any) -> bool:
    """Say whether some program writes this for a missing value."""
    return label in _GAPS_OR_CLASSES or (
        isinstance(label, str) and _plain(label) in _GAPS
    )


def spelling(label: Any) -> Any:
    """Return what all spellings of a label share."""
    if not isinstance(label, str):
        return label
    # A column with gaps turns 1 into 1.0.
    return re.sub(r"^(-?\d+)\.0$", r"\1", _plain(label).casefold())
