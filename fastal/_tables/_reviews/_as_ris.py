"""PubMed's records and the rows of tables, under the tags of RIS."""

import re
from collections.abc import Iterator

import pyarrow as pa

from fastal._tables._cells import as_text
from fastal._tables._reviews._paper import DECISION_NOTE, YEAR
from fastal._tables._reviews._tagged import Fields
from fastal._text import folded

_PUBMED = {
    **{"PMID": "AN", "TI": "TI", "AB": "AB", "JT": "T2", "TA": "J2", "VI": "VL"},
    **{"IP": "IS", "IS": "SN", "LA": "LA", "AD": "AD", "MH": "KW", "OT": "KW"},
    **{"PT": "M3", "FAU": "AU", "CN": "AU", "PL": "CY", "PB": "PB", "ISBN": "SN"},
}
#: What databases and reference managers call each column, the likeliest first.
_NAMES = {
    "TI": "title, article title, document title, primary_title, title primary",
    "AB": "abstract, abstract note, notes_abstract",
    "AU": "authors, author, author(s), author names, first_authors, authors primary",
    "PY": "year, publication year, published year, pub year, publication date",
    "T2": "journal, journal title, source title, publication title, journal/book, "
    "periodical full, publication, source",
    "VL": "volume",
    "SP": "pages, first page, page start, start page",
    "KW": "keywords, author keywords",
    "DO": "doi",
    "PM": "pmid, pubmed id, medline pmid",
    "UR": "url, link",
    "N1": "asreview_label, included, label_included",
}
_DECISIONS = {"1": "relevant", "0": "irrelevant", "": "not_seen", "-1": "not_seen"}
_DECISIONS |= {"true": "relevant", "false": "irrelevant"}


def from_pubmed(fields: Fields) -> Fields:
    """Return a record as RIS, with a note for each field that has no tag there."""
    has = {tag for tag, _ in fields}
    is_chapter = "TI" in has
    kind = "JOUR" if "BTI" not in has else "CHAP" if is_chapter else "BOOK"
    tags = _PUBMED | {"BTI": "T2" if is_chapter else "TI"}
    tags |= {} if "FAU" in has else {"AU": "AU"}
    found = [("TY", kind), ("DB", "PubMed")]
    for tag, lines in fields:
        value = lines.replace("\n", " ")
        if tag in tags:
            found.append((tags[tag], value))
        elif tag in ("LID", "AID") and value.endswith(" [doi]"):
            doi = "DO", value.removesuffix(" [doi]")
            found += [doi] * ("DO" not in has)
            has.add("DO")
        elif tag == "PG":
            found += zip(("SP", "EP"), value.split("-", 1), strict=False)
        else:
            if tag == "DP" and (year := YEAR.search(value)):
                found.append(("PY", year[0]))
            found.append(("N1", f"PubMed {tag}: {value}"))
    return found


def from_table(table: pa.Table, place: object) -> Iterator[Fields]:
    """Yield each row as RIS, with a note for each cell that has no tag there."""
    own = {_plain(name): name for name in reversed(table.column_names)}
    tags = {}
    for tag, names in _NAMES.items():
        known = (own[name] for name in map(_plain, names.split(", ")) if name in own)
        if name := next(known, None):
            tags[name] = tag
    if "TI" not in tags.values():
        raise ValueError(
            f"{place} has no column 'title', so its rows cannot be a review's records."
        )
    columns = [as_text(cells).to_pylist() for cells in table]
    for row in zip(*columns, strict=True):
        fields = [("TY", "JOUR")]
        for name, cell in zip(table.column_names, row, strict=True):
            fields += (
                _cell(tags.get(name), name, " ".join(cell.split())) if cell else []
            )
        yield fields


def _cell(tag: str | None, name: str, cell: str) -> Fields:
    if tag == "N1" and (word := _DECISIONS.get(folded(cell).removesuffix(".0"))):
        return [(tag, DECISION_NOTE + word)]
    if tag in (None, "N1"):
        return [("N1", f"{name}: {cell}")]
    parts = cell.split(";") if tag in ("AU", "KW") else [cell]
    return [(str(tag), part.strip()) for part in parts if part.strip()]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", folded(name))
