"""What a record says of its paper, wherever each database puts it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from fastal._tables._reviews._tagged import Fields

YEAR = re.compile(r"(?<![0-9])(1[5-9]|20)[0-9]{2}(?![0-9])")
#: How ASReview's notes begin. A reference manager may wrap or join notes.
DECISION_NOTE = "ASReview_"
DECISION = re.compile(
    rf"(?:^|(?<=\n)|(?<=; ))(?:<p>)?{DECISION_NOTE}(relevant|irrelevant|not_seen)"
    r"(?:</p>)?(?:; |\n|$)"
)
_DOI = re.compile(r"10\.[0-9]{4,9}/\S+")
_PMID = re.compile(r"(?:PUBMED |PMID: ?|MEDLINE:)?([1-9][0-9]{0,8})(?:\.0)?")
_PUBMED_LINK = re.compile(r"ncbi\.nlm\.nih\.gov/(?:pubmed/)?([1-9][0-9]{0,8})\b")
#: The tags in which these databases keep a PMID. Elsewhere they hold other numbers.
_PMID_TAGS = {
    "scopus": "C2",
    "embase": "C5",
    "pubmed": "AN",
    "medline": "AN",
    "nlm": "AN",
}


class Paper(NamedTuple):
    """Each is text, which is empty if the record does not say."""

    title: str
    abstract: str
    authors: str
    year: str
    journal: str
    keywords: str
    doi: str
    pmid: str
    url: str
    #: "relevant" or "irrelevant", from ASReview.
    decision: str
    volume: str
    page: str
    #: Such as "Article" or "Erratum".
    genre: str


def paper_of(fields: Fields) -> Paper:
    """Return the facts in a record."""
    values = defaultdict(list)
    for tag, value in fields:
        if value:
            values[tag].append(value)

    def every(tags: str) -> list[str]:
        return next((values[tag] for tag in tags.split() if tag in values), [])

    def text(tags: str) -> str:
        return " ".join(" ".join(every(tags)).split())

    def first(tags: str) -> str:
        return next(iter(every(tags)), "").partition("\n")[0]

    def listed(tags: str) -> str:
        return "; ".join(every(tags)).replace("\n", "; ")

    links = " ".join(every("UR") + every("L2")).split()
    years = (YEAR.search(first(tag)) for tag in ("PY", "Y1", "DA"))
    return Paper(
        text("TI T1 CT BT"),
        text("AB N2"),
        listed("AU A1"),
        next((year[0] for year in years if year), ""),
        first("JF T2 JO JA J2"),
        listed("KW"),
        _doi(values, links),
        next(_pmids(values, links), ""),
        links[0].rstrip(";") if links else "",
        decision_in(fields).replace("not_seen", ""),
        first("VL"),
        first("SP"),
        listed("M3 PT"),
    )


def decision_in(fields: Fields) -> str:
    """Return the word in ASReview's first note, or nothing."""
    notes = (x for tag, x in fields if tag == "N1" and DECISION_NOTE in x)
    return next((found[1] for found in map(DECISION.search, notes) if found), "")


def _doi(values: dict[str, list[str]], links: list[str]) -> str:
    texts = [text for tag in ("DO", "DI", "L3", "M3") for text in values.get(tag, ())]
    for text in [*texts, *(link for link in links if "doi.org/" in link)]:
        if found := _DOI.search(unquote(text)):
            return found[0].rstrip(".,;").lower()
    return ""


def _pmids(values: dict[str, list[str]], links: list[str]) -> Iterator[str]:
    origin = " ".join(values.get("DB", []) + values.get("DP", [])).lower()
    tags = next((tags for name, tags in _PMID_TAGS.items() if name in origin), "")
    texts = [text for tag in ["PM", *tags.split()] for text in values.get(tag, ())]
    if "ovid medline" in origin:  # EndNote puts its own, shorter numbers in this tag.
        texts += (text for text in values.get("ID", ()) if len(text) > 6)
    named = (text for tag in ("AN", "C3", "N1") for text in values.get(tag, ()))
    texts += (text for text in named if text[0] in "PM")
    yield from (found[1] for found in map(_PMID.fullmatch, texts) if found)
    if len(linked := set(_PUBMED_LINK.findall(" ".join(links)))) == 1:
        yield linked.pop()
