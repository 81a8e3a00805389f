"""The people whom ``next --by`` or the page has named, and which files are theirs."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path, PurePath

from fastal._project._file_names import labelers_of, sheet_number, words_of
from fastal._text import folded, quoted, visible

_LONGEST = 50


def checked_name(name: object) -> str | None:
    """Return a person's name, without stray spaces."""
    if name is None:
        return None
    if isinstance(name, bool) or not isinstance(name, str | Integral):
        raise TypeError(f"by must be one person's name or number, got {name!r}.")
    text = unicodedata.normalize("NFC", visible(" ".join(str(name).split())))
    if not folded(text):
        raise ValueError("--by is blank. Give a name, or leave it out.")
    if text.startswith("("):  # These stand for the voters that are not people.
        raise ValueError(f"A name cannot begin with a bracket, as {quoted(text)} does.")
    return text


def in_file_name(name: str) -> str:
    """Return a name as text that any file system takes."""
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in name)
    return "-".join("".join(kept)[:_LONGEST].split()) or "person"


class Owners:
    """A name that was typed is meant, however like a copy's or another's it looks."""

    def __init__(
        self, by_sheet: Mapping[int, str], others: Iterable[str | None]
    ) -> None:
        self._names: dict[str, str] = {}
        for name in filter(None, dict.fromkeys([*by_sheet.values(), *others])):
            self._names.setdefault(_key(name), name)
        self._by_sheet = {n: self.spelt(name) for n, name in by_sheet.items()}
        self._words = {name: _words(name) for name in self._names.values()}

    def spelt(self, name: str) -> str:
        """Return a name as it was first typed."""
        return self._names.get(_key(name), name)

    def of(self, paths: Sequence[Path], folder: Path) -> list[str | None]:
        """Return the person whose answers each file below a folder holds, or None."""
        guesses = labelers_of(paths, folder)
        if not self._names:
            return guesses
        pairs = zip(paths, guesses, strict=True)
        return [self._one(path.relative_to(folder), guess) for path, guess in pairs]

    def _one(self, path: PurePath, guess: str | None) -> str | None:
        start = re.match("[0-9]{4,}", path.name)
        number = sheet_number(path) or (int(start[0]) if start else 0)
        owner = self._by_sheet.get(number)
        stem = path.stem.replace(f"{number:04}", "", 1)
        if named := self._exactly(path.parts[-2::-1]):
            return named
        is_untouched = owner is not None and _key(stem) == _key(in_file_name(owner))
        if is_untouched and not any(map(words_of, path.parts[:-1])):
            return owner
        if guess is None:
            return owner
        fitting = [x for x in self._words if _overlap(self._words[x], guess.split())]
        if (named := self._exactly([stem])) in fitting:
            return named
        if owner in fitting:
            return owner
        # Taking a copy for another person could outvote a correction.
        return fitting[0] if len(fitting) == 1 else self.spelt(guess)

    def _exactly(self, texts: Iterable[str]) -> str | None:
        """Return the person whom one of these names. To all others, "final" is none."""
        found = (self._names.get(_key(text)) for text in texts if words_of(text))
        return next(filter(None, found), None)


def _key(name: str) -> str:
    """Return what "Ann Lee", "ann_lee" and "ANN-LEE" have in common."""
    text = folded(name)
    return "".join(c for c in text if unicodedata.category(c)[0] not in "PZ") or text


def _words(name: str) -> set[str]:
    return set(words_of(f"0001-{in_file_name(name)}"))


def _overlap(known: set[str], words: list[str]) -> bool:
    return bool(known) and (known <= {*words} or known >= {*words})
