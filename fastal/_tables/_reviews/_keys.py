"""What is left of a record's facts however a database spells them, and its ids."""

import hashlib
import html
import re
import unicodedata
from typing import NamedTuple

from fastal._tables._reviews._paper import Paper

_MARKUP = re.compile(r"</?(i|b|em|sub|sup|inf|scp|italic|strong)>", re.IGNORECASE)
# Ovid ends titles with these, and Embase with the language.
_REMARK = re.compile(
    r"\.\s*\[(review|\d+ refs|erratum appears in|article in|[a-z]+(ish|ese|an|ch)\])"
)
_NOTICE = re.compile(
    r"\b(errat(um|a)|corrigend(um|a)|addendum|retract(ion|ed)|reply|replies|editorial"
    r"|expression of concern|comment(s|ary)?|letter)\b|\(vol \d+, pg"
    r"|^\W*((authors?\W*|publisher )?(correction|response)|in response|re\b)"
)
_GENRE = re.compile(r"errat|correction|retraction|comment", re.IGNORECASE)
_GREEK = str.maketrans(
    {
        chr(code): unicodedata.name(chr(code)).split()[-1].lower()
        for code in range(0x3B1, 0x3CA)
    }
    | {"&": "and", "ø": "o", "ł": "l", "æ": "ae", "đ": "d", "\u0131": "i"}
)
_NO_LETTERS = re.compile(r"[\W_]+")
_SPELLINGS = [
    (re.compile(spelling), plain)
    for spelling, plain in {
        "[ao]e(?=[a-z]{2})": "e",
        "(?<=[a-z]{2})our": "or",
        "(?<=[iy])z": "s",
        r"(?<=[bt])re(?=s?\b)": "er",
        "ll": "l",
        "mme": "m",
    }.items()
]
#: A title of fewer bytes, without its spaces, may be that of many papers.
_TELLING = 30


class Keys(NamedTuple):
    """Each is empty if the record does not say."""

    title: str
    year: str
    #: The first author's surname.
    author: str
    volume: str
    doi: str
    pmid: str
    #: Whether the title is that of an erratum, a reply or the like.
    is_notice: bool
    #: All that must be equal for its title to make it another record's paper.
    match: tuple[str, ...]
    #: Its id, and then those that it would have without its PMID and its DOI.
    ids: list[str]
    #: The title in lower case, with its spaces and punctuation.
    wording: str
    abstract: str


def keys_of(paper: Paper) -> Keys:
    """Return the keys of a record."""
    text = _lowered(paper.title)
    if remark := _REMARK.search(text):
        text = text[: remark.start()]
    title, year, doi, pmid = (
        _NO_LETTERS.sub("", text),
        paper.year,
        paper.doi,
        paper.pmid,
    )
    author, is_notice = _surname(paper.authors), bool(_NOTICE.search(text))
    volume, page = _number(paper.volume), _number(paper.page)
    is_telling = len(title.encode()) >= _TELLING
    if is_telling and not (is_notice or _GENRE.search(paper.genre)):
        match: tuple[str, ...] = title, year
    else:
        match = title, year, author, volume, page
    if not all(match):
        match = ()
    # Without a title to go by, only records that say the very same are one paper.
    rest = (author, volume) if match else paper._replace(decision="")
    # Some databases give an erratum the PMID of its paper.
    ids = [_id("pmid", pmid, "notice" * is_notice)] if pmid else []
    ids += [_id("doi", doi, title)] if doi else []
    ids.append(_id("title", *match, *rest))
    facts = title, year, author, volume, doi, pmid
    return Keys(*facts, is_notice, match, ids, text, paper.abstract)


def letters(text: str) -> str:
    """Return a text's letters and digits, alike in British and American spelling."""
    text = _lowered(text)
    for spelling, plain in _SPELLINGS:
        text = spelling.sub(plain, text)
    return _NO_LETTERS.sub("", text)


def _lowered(text: str) -> str:
    text = _MARKUP.sub("", html.unescape(text)).casefold()
    if text.isascii():
        return text.replace("&", "and")
    return unicodedata.normalize("NFKD", text).translate(_GREEK)


def _surname(authors: str) -> str:
    """Return "berg" for "van der Berg, J.", "Berg JA" and "J. van der Berg"."""
    words = re.split("[;,]", authors, maxsplit=1)[0].replace(".", " ").split()
    names = [word for word in words if len(word) > 3 or not word.isupper()]
    return _NO_LETTERS.sub("", _lowered((names or words[:1] or [""])[-1]))


def _number(text: str) -> str:
    found = re.search("[1-9][0-9]*", text)
    return found[0] if found else ""


def _id(*parts: str) -> str:
    # The letter keeps a spreadsheet from taking it for a number.
    return "p" + hashlib.sha256("\0".join(parts).encode()).hexdigest()[:15]
