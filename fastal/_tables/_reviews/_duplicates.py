"""Which records are the same paper.

A wrong match hides a paper from the screeners, and a missed one only shows it twice. So
records that anything sets apart stay apart. No step depends on the records' order.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from difflib import SequenceMatcher
from typing import TypeAlias

from scipy.cluster.hierarchy import DisjointSet

from fastal._tables._reviews._keys import Keys, letters

_Test: TypeAlias = Callable[[list[Keys]], bool]

_MOST_SPELLINGS, _COMPARED, _ALIKE = 8, 300, 0.92
#: An abstract of fewer letters may only say that there is none.
_TELLING = 100
_BREAK = re.compile(r"[:;?!(\[\u2014]|\.\s|\s[-\u2013]|--")


def same_papers(records: Sequence[Keys]) -> list[list[int]]:
    """Return the positions of each paper's records."""
    papers, records = DisjointSet(range(len(records))), list(records)
    by_doi, by_title = _agree("pmid"), _agree("pmid", "doi", "author", "volume")
    steps: list[tuple[Callable[[Keys], Hashable], _Test]] = [
        (lambda x: x.ids[0], _agree()),
        (lambda x: x.doi and (x.doi, x.title), by_doi),
        (lambda x: x.doi, lambda some: by_doi(some) and _have_one_title(some)),
        # Others of the same title must not keep apart those that agree in more.
        (lambda x: x.match and (x.match, x.author, x.volume), by_title),
        (lambda x: x.match, by_title),
    ]
    for key_of, may_join in steps:
        for key, some in _grouped(map(key_of, records)).items():
            if key and len(some) > 1 and may_join([records[at] for at in some]):
                for at in some:
                    papers.merge(some[0], at)
        found = list(_grouped(papers[at] for at in range(len(records))).values())
        for members in found:
            if len(members) > 1:
                _share_identifiers(records, members)
    return found


def _share_identifiers(records: list[Keys], members: list[int]) -> None:
    """Let later steps judge each record by all that is known of its paper."""
    doi = max(records[at].doi for at in members)
    pmid = max(records[at].pmid for at in members)
    for at in members:
        own = records[at]
        if (doi and not own.doi) or (pmid and not own.pmid):
            records[at] = own._replace(doi=own.doi or doi, pmid=own.pmid or pmid)


def _grouped(keys: Iterable[Hashable]) -> dict[Hashable, list[int]]:
    groups = defaultdict(list)
    for at, key in enumerate(keys):
        groups[key].append(at)
    return groups


def _agree(*facts: str) -> _Test:
    def test(records: list[Keys]) -> bool:
        return all(len({getattr(x, k) for x in records} - {""}) < 2 for k in facts)

    return test


def _have_one_title(records: list[Keys]) -> bool:
    """Tell a paper's DOI from one that its erratum, or a whole book, has too."""
    titled = [x for x in records if x.title]
    titles = {x.title for x in titled}
    if len(titles) > _MOST_SPELLINGS or len({x.is_notice for x in titled}) > 1:
        return False
    longest = max(titles, key=lambda x: (len(x), x), default="")
    whole = [x for x in titled if x.title == longest]
    return all(
        any(_is_form_of(x, y) for x in titled if x.title == title for y in whole)
        for title in titles - {longest}
    )


def _is_form_of(short: Keys, long: Keys) -> bool:
    # Some databases leave out the subtitle.
    ends = [mark.start() for mark in _BREAK.finditer(long.wording, 0, _COMPARED)]
    if letters(short.wording) in (letters(long.wording[:at]) for at in [None, *ends]):
        return True
    # One letter may be a slip, or all that tells hepatitis B from hepatitis C.
    first, second = sorted(map(letters, (short.abstract, long.abstract)), key=len)
    if len(first) < _TELLING or first not in second:
        return False
    starts = short.title[:_COMPARED], long.title[:_COMPARED]
    return (
        long.title.startswith(short.title)
        or SequenceMatcher(None, *starts, autojunk=False).ratio() >= _ALIKE
    )
