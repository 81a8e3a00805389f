"""What moves the answers of Auto's model: it is asked again, with a part taken away.

A word is deleted. A cell is replaced by those of some random rows, the *donors*. No
changed text is embedded, so an embedding moves only with its whole column.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._cached import cached_property
from fastal._data import as_rows
from fastal._features._embedded import EmbeddedColumns
from fastal._features._encoder import WHOLE, Views, terms_name, view_kind
from fastal._models._auto._base import AutoEstimator
from fastal._models._auto._cells import Cells
from fastal._models._auto._ranking import TermRanking
from fastal._models._auto._slopes import Slopes, losses, shares_of, term_slopes
from fastal._models._auto._spans import Spans, start_of, without, words_in
from fastal._validation import Floats

# A word's first estimate looks at so many of the likeliest tags.
_TAGS = 6


class Effort(NamedTuple):
    donors: int
    #: Of more columns or words, a first look keeps so many.
    shortlist: int
    #: About how many bytes are read of a row's text, and of a donor's.
    n_bytes: int | None
    donated: int
    #: A quick look embeds nothing, and takes a table's embedding as one column.
    is_quick: bool


THOROUGH, QUICK = Effort(32, 32, None, 20_000, False), Effort(8, 20, 12_000, 1000, True)


class Word(NamedTuple):
    column: int
    text: str
    spans: Spans
    #: About how far it moves the answer, beside the row's other words.
    size: float


class Explainer:
    """What is kept for one fitted model."""

    def __init__(
        self, model: AutoEstimator | TermRanking, donors: Any, effort: Effort
    ) -> None:
        self.model, self.effort = model, effort
        self.encoder = encoder = model._encoder
        self.views = views = model._experts.views
        self.terms = [name for name in views if view_kind(name) == "terms"]
        self.embedded = [part for part in encoder.embedded if part.view in views]
        self.texts = encoder.schema.positions("text")
        self.slopes: list[tuple[str, Slopes]] = list(term_slopes(model._experts))
        if encoder.layout != "sparse":
            self.donors = self._read(donors, effort.donated)

    def cases(self, X: Any) -> Iterator["Case"]:
        """Yield each of some rows."""
        if self.encoder.layout == "sparse":
            X = sp.csr_array(as_rows(X).numbers())
            views = self.model._views(X)
            for at, answer in enumerate(self.model._experts(views)):
                row = slice(at, at + 1)
                yield SparseCase(self, answer, {"terms": views["terms"][row]}, X[row])
            return
        cells, embedded = self._read(X, self.effort.n_bytes)
        views = self.encoder(cells, self._plain_views) | embedded
        for at, answer in enumerate(self.model._experts(views)):
            own = {name: view[at : at + 1] for name, view in views.items()}
            yield TableCase(self, answer, own, cells.take(slice(at, at + 1)))

    @cached_property
    def groups(self) -> list[list[int]]:
        """The columns that are read, with those together that move as one."""
        encoder, schema = self.encoder, self.encoder.schema
        used = [
            j for j in range(schema.n_columns) if schema.reading(j).kind != "ignore"
        ]
        if not self.effort.is_quick or WHOLE in self.views or schema.widened != schema:
            return [[j] for j in used]
        pairs = zip(encoder._number_at, encoder._in_vector, strict=False)
        vector = {j for j, is_in in pairs if is_in}
        return [[j] for j in used if j not in vector] + [sorted(vector)] * bool(vector)

    def columns_of(self, positions: list[int]) -> list[int]:
        """Return the columns that are at these places of the encoder's wider table."""
        schema = self.encoder.schema
        widths = [schema.reading(j).width for j in range(schema.n_columns)]
        return list(np.cumsum(widths).searchsorted(positions, "right").tolist())

    def answers(self, cells: Cells, embedded: Views, at: dict[str, Any]) -> Floats:
        """Return the answers for rows whose embeddings are those that ``at`` picks."""
        views = self.encoder(cells, set(self._plain_views) - set(self.terms)) | embedded
        if self.terms:
            # A text is the dearest part of a row, so each is read once.
            texts = zip(*(cells.values[j] for j in self.texts), strict=True)
            firsts: dict[tuple[str, ...], int] = {}
            copies = [firsts.setdefault(text, row) for row, text in enumerate(texts)]
            rows, places = np.unique(copies, return_inverse=True)
            found = self.encoder(cells.take(rows), self.terms)
            views |= {name: found[name] for name in self.terms}
            at = at | dict.fromkeys(self.terms, places)
        return np.asarray(self.model._experts(views, at))

    @property
    def _plain_views(self) -> list[str]:
        embedded = [part.view for part in self.embedded]
        return [name for name in self.views if name not in embedded]

    def _read(self, X: Any, n_bytes: int | None) -> tuple[Cells, Views]:
        cells, table = Cells.of(self.encoder.schema, X), self.encoder.table(X)
        for j in self.texts:
            cut = (
                start_of(text, n_bytes) if n_bytes else text for text in cells.values[j]
            )
            cells.values[j] = np.fromiter(cut, object)
        return cells, {x.view: self._vectors(x, x.cells(table)) for x in self.embedded}

    def _vectors(self, part: EmbeddedColumns, cells: list[Any]) -> Any:
        if not self.effort.is_quick or part.embedder is None:
            return part.of(cells)
        # The origin is as near to every labelled row, and so says nothing.
        vectors = np.zeros((len(cells), part.direction.width), np.float32)
        if kept := part.embedder._reader(part.kind, part.mark).kept(cells):
            vectors[kept] = part.of([cells[at] for at in kept])
        return vectors


class Case:
    """One row. A *loss* is its answer less the answer for a changed row."""

    def __init__(self, of: Explainer, answer: Floats, views: Views, row: Any) -> None:
        self._of, self.answer, self._views, self._row = of, answer, views, row
        #: The class that is explained.
        self.choice = int(answer.argmax())

    def columns(self) -> Iterator[tuple[list[int], Floats]]:
        """Yield columns that may matter, with a loss for each way to change them."""
        raise NotImplementedError

    def words(self) -> list[Word]:
        """Return the words that seem to matter most, the strongest first."""
        return []

    def losses_without(self, words: list[Word]) -> Floats:
        """Return the loss if each word is deleted from its column."""
        return np.empty((0, len(self.answer)))

    def effects(self, losses: Floats) -> tuple[Floats, NDArray[np.intp]]:
        """Return the part of each loss that is explained, and its column."""
        model: Any = self._of.model
        if hasattr(model, "_tag_type"):
            losses = losses[:, -len(model.classes_) :]
            at = abs(losses).argmax(axis=1)
        else:
            at = np.full(len(losses), self.choice * hasattr(model, "classes_"))
        return losses[np.arange(len(at)), at], at

    def _aims(self) -> Floats:
        """Return the mixtures of a kernel's votes that the answer rises with."""
        model, each = self._of.model, np.eye(len(self.answer))
        if not hasattr(model, "classes_"):
            return each[:, :1]
        if hasattr(model, "_tag_type") and len(model.classes_) > 1:
            likeliest = np.argsort(-self.answer, kind="stable")[:_TAGS]
            return (each * (self.answer * (1 - self.answer) + 1e-9))[:, likeliest]
        rivals = (self.answer + 1e-12) * (1 - each[self.choice])
        return np.asarray(each[self.choice] - rivals / (rivals.sum() or 1))[:, None]

    def _largest(self, sizes: Any) -> list[int]:
        order = np.argsort(-np.asarray(sizes), kind="stable")
        return list(order[: self._of.effort.shortlist].tolist())


class TableCase(Case):
    """A row of a table, or a document."""

    def columns(self) -> Iterator[tuple[list[int], Floats]]:
        groups, (donors, _) = self._of.groups, self._of.donors
        both = self._row.above(donors)
        if len(groups) > self._of.effort.shortlist:
            whose = np.array([[both.least_like_first(group[0])] for group in groups])
            sizes = abs(self.effects(self._swapped(both, groups, whose)[:, 0])[0])
            groups = [groups[at] for at in self._largest(sizes)]
        whose = np.tile(np.arange(1, both.n_rows), (len(groups), 1))
        return zip(groups, self._swapped(both, groups, whose), strict=True)

    def words(self) -> list[Word]:
        of, texts = self._of, {j: self._row.values[j][0] for j in self._of.texts}
        found = [(j, *x) for j, text in texts.items() for x in words_in(text).items()]
        if not found or not of.slopes:
            return []
        terms = of.encoder.terms_of([word for _, word, _ in found])
        columns, counts = np.array([(j, len(spans)) for j, _, spans in found]).T
        parts = {terms_name(i): part for i, part in enumerate(of.encoder._texts)}
        aims = self._aims()
        total = np.zeros((len(found), aims.shape[1]))
        for view, slopes in of.slopes:
            if (row := self._views[view]).nnz:
                is_read = np.isin(columns, of.columns_of(parts[view].positions))
                shares = shares_of(terms, counts * is_read, row)
                total += losses(shares, row, slopes(row, aims))
        sizes = abs(total).max(axis=1)
        return [
            Word(j, texts[j][slice(*spans[0])], spans, float(sizes[at]))
            for at in self._largest(sizes)
            for j, _, spans in [found[at]]
        ]

    def losses_without(self, words: list[Word]) -> Floats:
        cells = self._row.take(np.zeros(len(words) + 1, np.intp))
        for at, (j, _, spans, _) in enumerate(words, 1):
            cells.values[j][at] = without(cells.values[j][0], spans)
        embedded = {part.view: self._views[part.view] for part in self._of.embedded}
        same = dict.fromkeys(embedded, np.zeros(cells.n_rows, np.intp))
        answers = self._of.answers(cells, embedded, same)
        return np.asarray(answers[0] - answers[1:])

    def _swapped(self, both: Cells, groups: list[list[int]], whose: Any) -> Floats:
        """Return the losses if each group has the cells of its row of donors."""
        of = self._of
        rows = np.zeros((*whose.shape, both.shape[1]), np.intp)
        for at, group in enumerate(groups):
            rows[at][:, group] = whose[at][:, None]
        rows = np.pad(rows.reshape(whose.size, -1), [(1, 0), (0, 0)])
        cells, embedded, picks = both.mixed(rows), {}, {}
        for part in of.embedded:
            name, columns = part.view, of.columns_of(part.positions)
            # All of a row's texts have one vector, which goes with the longest.
            j = max(columns, key=lambda j: len(str(both.values[j][0])))
            embedded[name] = np.vstack([self._views[name], of.donors[1][name]])
            picks[name] = rows[:, j]
        answers = of.answers(cells, embedded, picks)
        return np.asarray(answers[0] - answers[1:]).reshape(*whose.shape, -1)


class SparseCase(Case):
    """A row of a wide sparse matrix, whose entries are taken away as words are."""

    def columns(self) -> Iterator[tuple[list[int], Floats]]:
        of, row, terms = self._of, self._row, self._views["terms"]
        if not terms.nnz:
            return iter([])
        ones = np.ones(row.nnz)
        alone = sp.csr_array(
            (ones, row.indices, range(row.nnz + 1)), (row.nnz, row.shape[1])
        )
        shares = shares_of(of.encoder(alone, ["terms"])["terms"], ones, terms)
        total = sum(losses(shares, terms, f(terms, self._aims())) for _, f in of.slopes)
        tried = np.array(self._largest(abs(np.asarray(total)).max(axis=1)))
        if WHOLE in of.views:  # Trees read these, and have no slope.
            is_full = np.isin(row.indices, of.encoder._fullest)
            tried = np.union1d(tried, np.flatnonzero(is_full))
        X = row[np.zeros(len(tried), np.intp)]
        X.data[X.indptr[:-1] + tried] = 0
        X.eliminate_zeros()
        found = self.answer - of.model._experts(of.model._views(X))
        return zip(row.indices[tried, None].tolist(), found[:, None], strict=True)
