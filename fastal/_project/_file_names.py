"""Whose answers a file in ``sheets/`` holds, going by its folder and its name."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePath

from fastal._text import folded

_NUMBER = re.compile(r"(?<![0-9])0[0-9]{3}(?![0-9])")
_MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
    "|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)"
)
# What a program adds to the name of a copy. It may hold a person's or a computer's.
_ADDED = re.compile(
    rf"""\([^()]*(conflict|konflikt|conflit|cop[iy]|kopi|recover|autosave)[^()]*\)
    | (sync-)?(conflict|konflikt).* | \b(desktop|laptop|win)-[a-z0-9]{{5,}}
    | ([^\W_]+['\u2019]?s[-\ ])?\b(macbook|imac|mac-mini|ipad|iphone|pc)\b.*
    | \d+[-_\ ]?{_MONTH}(?![a-z]) | (?<![a-z]){_MONTH}[-_\ ]?\d{{2,}}
    | \u306e?\u30b3\u30d4\u30fc | \u7684?\u526f\u672c
    | \uc758?\ ?(\ubcf5)?\uc0ac\ubcf8""",
    re.VERBOSE,
)
# A checksum, or the letter of a version, as in 0007b.
_STAMP = re.compile(r"(?<![^\W_])((?=[a-f]*\d)[0-9a-f]{6,}|\d{4}[a-z])(?![^\W_])")
# A number tells people apart only after one of these. Elsewhere it counts versions.
_ROLE = re.compile(
    r"(?<![a-z])(annotator|labell?er|rater|reviewer|coder|judge|expert|user|worker"
    r"|person|student|reader|screener|[au])[-_ ]?0*(\d{1,3})(?!\d)"
)
#: The words that say what a file is or how far it has got, and not whose it is.
_NOT_NAMES = """
    copy copies kopie kopi kopia kopio copie copia c\xf3pia
    \u043a\u043e\u043f\u0438\u044f duplicate dup backup backups bak old older new newer
    newest latest last first second final finished finalized finalised done complete
    completed filled full partial part draft drafts wip temp tmp v ver version rev
    revised revision edit edits edited update updates updated fix fixes fixed correct
    corrected correction corrections amended changed modified checked rechecked reviewed
    review verified approved clean cleaned merged combined original orig previous prev
    current saved save autosave autosaved autorecovered recovered repaired converted
    export exported exports download downloads downloaded upload uploaded returned
    received sent shared inbox incoming archive archived label labels labeled labelled
    labeling labelling annotated annotation annotations answer answers answered result
    results data file files sheet sheets book workbook untitled folder batch batches
    round week day team extra more all again real really actual ok ready todo progress
    work working today yesterday monday tuesday wednesday thursday friday saturday
    sunday am pm of from by for to with and the in at my use this von de di van av af du
    neu alt fertig korrigiert finale corrig\xe9 corregido definitivo csv tsv txt xlsx
    xlsm xls json jsonl ndjson excel utf
"""
_NOBODY = frozenset(_NOT_NAMES.split())


def sheet_number(path: PurePath) -> int | None:
    """Return the number in a name such as 0007-ann.xlsx or "Copy of 0007.csv"."""
    return int(found[0]) if (found := _NUMBER.search(path.name)) else None


def labelers_of(paths: Sequence[Path], folder: Path) -> list[str | None]:
    """Return the person whom each file below a folder names, or None.

    Taking two people for one only makes a dispute, whereas taking a copy for a person
    could outvote a correction. So "ann" and "ann second thoughts" are one person.
    """
    found = _names([path.relative_to(folder) for path in paths])
    known = set(found)

    def shortest(words: tuple[str, ...]) -> tuple[str, ...]:
        spans = (
            words[at : at + size]
            for size in range(1, len(words))
            for at in range(len(words) - size + 1)
        )
        return next(filter(known.__contains__, spans), words)

    return [" ".join(shortest(words)) or None for words in found]


def _names(paths: Sequence[PurePath]) -> list[tuple[str, ...]]:
    """Return the name on each file's folder, or on the file if people share that."""
    pairs = [
        (next(filter(None, map(words_of, path.parts[-2::-1])), ()), words_of(path.stem))
        for path in paths
    ]
    inside, n_folders = defaultdict(set), Counter(own for _, own in set(pairs))
    for outer, own in pairs:
        inside[outer].add(own)
    # As with pilot/0001-ann.csv, beside pilot/0001-bob.csv or 0001-ann.csv.
    shared = {
        outer
        for outer, names in inside.items()
        if all(names) and (len(names) > 1 or n_folders[min(names)] > 1)
    }
    return [own if outer in shared else outer or own for outer, own in pairs]


def words_of(name: str) -> tuple[str, ...]:
    """Return the words in a file's or folder's name that may be a person's."""
    name = folded(re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", name.replace("acB", "acb")))
    name = _ADDED.sub(" ", _NUMBER.sub(" ", _STAMP.sub(" ", name), 1))
    if role := _ROLE.search(name):
        return (role[1] + role[2],)
    name = re.sub(r"(?<![^\W\d_])[a-z]\d+", " ", name)  # such as v2 and r3
    words = re.findall(
        r"[^\W\d_]+", re.sub(r"['\u2019]s\b|\d(st|nd|rd|th|t)", " ", name)
    )
    return tuple(word for word in words if word not in _NOBODY)
