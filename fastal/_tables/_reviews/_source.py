"""A review's files as a pool, with one row for each paper."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from fastal._tables import _files
from fastal._tables._encoding import as_utf8
from fastal._tables._header import Known
from fastal._tables._read import read_tables
from fastal._tables._reviews import _tagged
from fastal._tables._reviews._as_ris import from_pubmed, from_table
from fastal._tables._reviews._duplicates import same_papers
from fastal._tables._reviews._keys import Keys, keys_of
from fastal._tables._reviews._paper import Paper, paper_of
from fastal._tables._source import DECISION, ID, ReviewSettings, TableSource
from fastal._text import folded

_COLUMNS = Paper._fields[: Paper._fields.index(DECISION)]


class Citation(NamedTuple):
    """One record of one file."""

    fields: _tagged.Fields
    place: str


class ReviewSource(TableSource):
    """Neither its rows nor their ids depend on the order of files or of records."""

    own_id = ID
    usual_kinds = dict.fromkeys([*_COLUMNS, DECISION], "ignore") | dict.fromkeys(
        ["title", "abstract"], "text"
    )
    unshown = frozenset([DECISION])  # People who see a decision tend to copy it.
    described_by = "title", "authors", "year", "doi", "pmid"

    def __init__(
        self, paths: Sequence[Path], encoding: str | None, review: ReviewSettings
    ) -> None:
        encodings: dict[Path, str] = {}
        #: In the files' order.
        self.records = list(_records(paths, encoding, encodings))
        papers = [paper_of(record.fields) for record in self.records]
        keys = list(map(keys_of, papers))
        groups = same_papers(keys)
        for group in groups:  # The fullest record comes first, and is the one shown.
            if len(group) > 1:
                group.sort(key=lambda at: (-len(papers[at].abstract), papers[at]))
        ranks = {own: rank for rank, own in enumerate(review.known_ids)}
        names = list(_ids(groups, keys, ranks))
        order = sorted(
            range(len(groups)), key=lambda g: (keys[groups[g][0]].title, names[g][0])
        )
        #: For each row, the positions of its records.
        self.groups = [groups[g] for g in order]
        self.aliases = {x: row for row, g in enumerate(order) for x in names[g][1:]}
        columns = {ID: [names[g][0] for g in order]}
        for j, name in enumerate(_COLUMNS):
            cells = ((papers[at][j] for at in group) for group in self.groups)
            columns[name] = [next(filter(None, own), "") for own in cells]
        self._clashes: dict[int, list[tuple[str, str]]] = {}
        columns[DECISION] = list(self._decisions(papers, review.words))
        table = pa.table({k: pa.array(v, pa.string()) for k, v in columns.items()})
        super().__init__(paths, [len(table)], table)
        self.encodings, self.n_records = encodings, len(self.records)

    def place(self, row: int) -> str:
        return self.records[self.groups[row][0]].place

    def clashes(self, name: str) -> Mapping[int, list[tuple[str, str]]]:
        return self._clashes if folded(name) == DECISION else {}

    def _decisions(self, papers: list[Paper], words: Sequence[str]) -> Iterator[str]:
        spelt = dict(zip(ReviewSettings().words, words, strict=True))
        for row, group in enumerate(self.groups):
            made = [
                (spelt[papers[at].decision], self.records[at].place)
                for at in group
                if papers[at].decision
            ]
            if len(different := {word for word, _ in made}) > 1:
                self._clashes[row] = sorted(made)
            yield different.pop() if len(different) == 1 else ""


def _ids(
    groups: list[list[int]], keys: list[Keys], ranks: Mapping[str, int]
) -> Iterator[list[str]]:
    """Yield each paper's ids, beginning with the one that it has had longest."""
    firm = {own.ids[0] for own in keys}
    # A record may have replaced one that lacked its identifiers.
    lesser = [{x for at in group for x in keys[at].ids[1:]} - firm for group in groups]
    claims = Counter(own for some in lesser for own in some)
    for group, some in zip(groups, lesser, strict=True):
        ids = [keys[at].ids[0] for at in group]
        ids += sorted(own for own in some if claims[own] == 1)
        yield sorted(dict.fromkeys(ids), key=lambda own: ranks.get(own, len(ranks)))


def _records(
    paths: Sequence[Path], encoding: str | None, encodings: dict[Path, str]
) -> Iterator[Citation]:
    size = 0
    for path in paths:
        if _files.is_parquet(path):
            raise ValueError("A pool's files must all be Parquet, or none of them.")
        if not _files.is_tagged(path):
            for file in read_tables(path, Known(), encoding):
                size += file.size
                encodings |= {path: file.encoding} if file.encoding else {}
                rows = zip(file.numbers, from_table(file.table, path), strict=True)
                yield from (Citation(own, f"{path}, row {n}") for n, own in rows)
        elif (data := _files.contents(path, _files.MAX_POOL_BYTES)).strip():
            size += len(data)
            _files.check_size("The pool", size, _files.MAX_POOL_BYTES)
            data, encodings[path] = as_utf8(path, data, encoding)
            if _tagged.is_pubmed(path, data):
                found = _tagged.pubmed_records(path, data)
                found = ((n, from_pubmed(fields)) for n, fields in found)
            else:
                found = _tagged.ris_records(path, data)
            yield from (Citation(own, f"{path}, line {n}") for n, own in found)
