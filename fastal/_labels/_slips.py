"""Telling a mistyped class from a rare one, where nobody has listed the classes."""

import re
from collections import defaultdict
from collections.abc import Container, Mapping

from fastal._text import folded

_LONGEST, _MOST_SLIPS = 60, 10
_LETTER = r"(?<![^\W_])\w(?![^\W_])"
_GRADE = r"[\d+<>]+|(?<=[-_ ])[ivx]+$"


def likely_slip(
    counts: Mapping[str, int], meant: Container[str | None]
) -> tuple[str, str] | None:
    """Return a rare class and the common one that is a keystroke away, if any is."""
    # Names that are one edit apart become equal once each has lost a letter or none.
    near = defaultdict(list)
    for name, n in counts.items():
        for key in _shortened(name) | {folded(name)[0]} if n >= 5 else ():
            near[key].append(name)
    for name, n in counts.items():
        if n > _MOST_SLIPS or name in meant:
            continue
        for usual in sorted({x for key in _shortened(name) for x in near.get(key, ())}):
            # Another letter often makes another word, as in cat and car.
            is_word = len(name) == len(usual) and _letters(name) != _letters(usual)
            is_rare = counts[usual] >= (5 if n <= 2 and not is_word else 30) * n
            if is_rare and _is_slip(folded(name), folded(usual), len(counts)):
                return name, usual
    return None


def _shortened(name: str) -> set[str]:
    if len(name := folded(name)) > _LONGEST:
        return set()
    return {_bare(name), *(name[:at] + name[at + 1 :] for at in range(len(name) + 1))}


def _letters(name: str) -> set[str]:
    return set(filter(str.isalpha, folded(name)))


def _bare(name: str) -> str:
    return name.strip("*_`\"'.!? ")


def _is_slip(rare: str, usual: str, n_classes: int) -> bool:
    if _bare(rare) == usual:
        return True
    if re.findall(_GRADE, rare) != re.findall(_GRADE, usual):
        return False  # level 1 and level 2, stage II and stage III, or B and B+
    if not re.search(r"[a-z\xe0-\u052f]{2}", usual) or rare[:-1] == usual + " ":
        return False  # A sign, a numeral or a Chinese character is a word by itself.
    if len(usual) == 2 and n_classes > 3 and sorted(rare) != sorted(usual):
        return False  # codes, such as UK and US
    if len(rare) != len(usual):
        short, long = sorted([rare, usual], key=len)
        is_opposite = long == f"a{short}" and len(short) > 5  # typical and atypical
        is_initial = rare == usual[0] and n_classes <= 4
        return is_initial or (short in _shortened(long) and not is_opposite)
    wrong = [at for at in range(len(rare)) if rare[at] != usual[at]]
    if len(wrong) == 1:  # but type A and type B are two
        return not any(x.start() == wrong[0] for x in re.finditer(_LETTER, usual))
    return wrong[-1] - wrong[0] == 1 and sorted(rare) == sorted(usual)
