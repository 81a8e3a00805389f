"""Which records are the same paper.

A wrong match hides a paper from the screeners, and a missed one only shows it twice. So
records that anything sets apart stay apart. No step depends on the records' order.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from difflib import SequenceMatcher
from typing import TypeAlias

from scipy.cluster.hierarchy import DisjointSet

from fastal._tables._reviews._keys import Keys

_Test: TypeAlias = Callable[[list[Keys]], bool]

_MOST_SPELLINGS, _COMPARED, _ALIKE = 8, 300, 0.92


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
    titles = sorted({x.title for x in records} - {""}, key=lambda x: (len(x), x))
    notices = {x.is_notice for x in records if x.title}
    if len(titles) > _MOST_SPELLINGS or len(notices) > 1:
        return False
    return all(
        titles[-1].startswith(title)  # Some databases leave out the subtitle.
        or SequenceMatcher(
            None, title[:_COMPARED], titles[-1][:_COMPARED], autojunk=False
        ).ratio()
        >= _ALIKE
        for title in titles[:-1]
    )
