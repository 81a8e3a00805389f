"""Rows of any container as views: a table, vectors, and the terms of each text."""

from collections.abc import Container, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._data import LocalPool, Schema, as_rows, local_pool
from fastal._data._numeric import Columns
from fastal._data._reading import unit_of
from fastal._embedders import Embedder
from fastal._features._categories import Family, OneHot, code_keys, find_codes
from fastal._features._embedded import EmbeddedColumns, check_images
from fastal._features._numbers import Scale
from fastal._features._text import N_TERMS, TextColumns, folded_counts
from fastal._features._times import time_numbers, time_width
from fastal._features._vectors import Direction, find_embedding, have_one_length
from fastal._storage._state import Plain, State

#: Float32 rows by the view's name. "table" and "vectors" are dense. "terms" is sparse,
#: and has all the text. Of several text columns, each also has its own: "terms 1"...
#: Vectors may be measurements after all, so ``WHOLE`` is the table with them in it.
#: So may a sparse matrix's fullest columns, which are then its ``WHOLE``.
#: ``LEVELS`` is no space: it has a key for each category of many levels. Nor is
#: ``CODES``, which has one for each column of numbers that may be such a category,
#: nor ``FAMILIES``, which has one for each way to group such a category's levels.
#: An embedder adds "vectors:text", and one such as "vectors:image3" for each image.
Views: TypeAlias = dict[str, Any]
WHOLE, LEVELS, CODES = "table whole", "levels keys", "levels codes"
FAMILIES = "levels families"

# A sparse matrix of no more columns is read as the table that it spells.
_NARROW = 512
# Of a wider one, so many columns are also tried as a table.
_FULLEST = 128
_LAYOUTS = "table", "documents", "sparse"


def is_optional(name: str) -> bool:
    """Tell if a view only repeats a part of another."""
    return " " in name


def view_kind(name: str) -> str:
    """Return "table", "vectors", "terms" or "levels"."""
    return name.partition(" ")[0].partition(":")[0]


class RowEncoder:
    """Turns each column into numbers by its kind, on scales learnt from a sample.

    The table has numbers and times, standardised, and a 0/1 column for each level.
    Vectors are numbers that look like an embedding. Terms are the words of text
    columns, or a wide sparse matrix. A cell that cannot be read is a gap.
    """

    _in_vector: NDArray[np.bool_]
    _code_at = np.empty(0, np.int64)
    _families: tuple[Family, ...] = ()
    _scale: Scale
    _direction: Direction
    _vector_scale: Scale | None = None
    _fullest: NDArray[np.int64]
    _categories: dict[int, OneHot]
    _units: dict[int, OneHot]
    _texts: list[TextColumns]
    embedded: Sequence[EmbeddedColumns] = ()

    def __init__(self, schema: Schema, layout: str, owner: str) -> None:
        self.schema, self.layout, self._wide = schema, layout, schema.widened
        self.columns = Columns(owner, self._wide.n_columns, self._wide.names)

    @classmethod
    def fit(
        cls,
        schema: Schema,
        X: Any,
        owner: str = "Auto",
        embedder: Embedder | None = None,
    ) -> Self:
        """Learn the scales, levels and terms of some rows, and embed the first few."""
        rows = as_rows(X)
        if embedder is None:
            check_readable(schema)
        else:
            check_images(schema, rows, embedder)
        if sp.issparse(rows.X) and rows.shape[1] > _NARROW:
            if schema.kinds_used != {"number"}:
                raise ValueError(
                    f"A sparse matrix of over {_NARROW} columns is read as counts of "
                    'terms, so a column can be only "number" or "ignore".'
                )
            return cls(schema, "sparse", owner)._with_fullest(rows)
        is_flat = len(rows.shape) == 1 and schema.kinds_used <= {"text", "image"}
        self = cls(schema, "documents" if is_flat else "table", owner)
        self._find_columns()
        table, reading = self.table(rows), self._wide.reading
        numbers = self._numbers(table)
        self._in_vector = find_embedding(numbers)
        self._scale = Scale.fit(numbers[:, ~self._in_vector])
        plain = np.flatnonzero(~self._in_vector[: len(self._number_at)])
        self._code_at = plain[find_codes(numbers[:, plain])].astype(np.int64)
        self._direction = Direction.fit(vectors := numbers[:, self._in_vector])
        if not have_one_length(vectors):
            self._vector_scale = Scale.fit(vectors)
        self._categories = {
            j: OneHot.fit(table.columns[j], reading(j).text) for j in self._category_at
        }
        self._families = tuple(
            family
            for j, one_hot in self._categories.items()
            if one_hot.is_full
            for family in Family.find(j, table.columns[j], reading(j).text)
        )
        self._units = {j: OneHot.fit(table.columns[j], unit_of) for j in self._unit_at}
        at = self._wide.positions("text")
        groups = [at, *([j] for j in at)] if len(at) > 1 else [at] * len(at)
        self._texts = [TextColumns.fit(self._wide, group, table) for group in groups]
        if embedder is not None:
            self.embedded = EmbeddedColumns.fit_all(self._wide, table, embedder)
        return self

    def _with_fullest(self, rows: LocalPool) -> Self:
        X = sp.csr_array(self.table(rows).numbers())
        is_read = (X.data != 0) & ~np.isin(X.indices, self.schema.positions("ignore"))
        columns, counts = np.unique(X.indices[is_read], return_counts=True)
        lengths = np.hypot.reduceat(
            X.data, X.indptr[:-1][np.diff(X.indptr) > 0], dtype=float
        )
        # Rows that were scaled to one length, as by TF-IDF, hold no measurements.
        if len(columns) and not have_one_length(abs(lengths)[:, None]):
            fullest = np.argsort(-counts, kind="stable")[:_FULLEST]
            self._fullest = np.sort(columns[fullest]).astype(np.int64)
            self._vector_scale = Scale.fit(_dense(X, self._fullest))
        return self

    def _find_columns(self) -> None:
        at = self._wide.positions
        self._number_at, self._time_at = at("number"), at("time")
        self._category_at = at("category")
        readings = sorted(self._wide.readings.items())
        self._unit_at = [j for j, reading in readings if reading.has_mixed_units]

    @property
    def widths(self) -> dict[str, int]:
        """The number of columns in each view."""
        if self.layout == "sparse":
            scale = self._vector_scale
            return {"terms": N_TERMS} | ({WHOLE: scale.width} if scale else {})
        one_hots = *self._categories.values(), *self._units.values()
        n_in_table = self._scale.width + sum(one_hot.width for one_hot in one_hots)
        dense = {"table": n_in_table, "vectors": self._direction.width}
        if self._vector_scale:
            dense[WHOLE] = n_in_table + self._vector_scale.width
        dense[LEVELS] = sum(one_hot.is_full for one_hot in self._categories.values())
        dense[CODES], dense[FAMILIES] = len(self._code_at), len(self._families)
        terms = {terms_name(i): N_TERMS for i in range(len(self._texts))}
        terms |= {part.view: part.direction.width for part in self.embedded}
        return {name: width for name, width in dense.items() if width} | terms

    @property
    def meaning(self) -> EmbeddedColumns:
        """The part that embeds the text columns. There must be one."""
        return next(part for part in self.embedded if part.kind == "text")

    def table(self, X: Any) -> LocalPool:
        """Return rows by column, or refuse those whose columns are not the same."""
        if self.layout != "documents":
            table = self.columns.check(self.schema.table(X))
            is_narrow = sp.issparse(table.X) and self.layout != "sparse"
            return local_pool(table.numbers().toarray()) if is_narrow else table
        rows = as_rows(X)
        is_real = len(rows.shape) == 1 and not rows.may_hold_objects
        if rows.shape[1:] not in ((), (1,)) or is_real or sp.issparse(rows.X):
            raise ValueError(f"X must hold documents, got shape {rows.shape}.")
        return rows

    def __call__(self, X: Any, wanted: Container[str] | None = None) -> Views:
        """Return the views that this kind of row has, less spares not ``wanted``."""
        table, views = self.table(X), {}
        if self.layout == "sparse":
            X = table.numbers()
            views["terms"] = folded_counts(X, self.schema.positions("ignore"))
            if self._vector_scale and (wanted is None or WHOLE in wanted):
                views[WHOLE] = self._vector_scale(_dense(X, self._fullest))
            return views
        numbers = self._numbers(table)
        blocks = [self._scale(_part(numbers, ~self._in_vector))]
        for one_hots in self._categories, self._units:
            blocks += [one_hot(table.columns[j]) for j, one_hot in one_hots.items()]
        if sum(block.shape[1] for block in blocks):
            views["table"] = np.hstack(blocks) if len(blocks) > 1 else blocks[0]
        if self._direction.width:
            views["vectors"] = self._direction(_part(numbers, self._in_vector))
        if self._vector_scale and (wanted is None or WHOLE in wanted):
            blocks.append(self._vector_scale(_part(numbers, self._in_vector)))
            views[WHOLE] = np.hstack(blocks)
        full = {
            j: one_hot for j, one_hot in self._categories.items() if one_hot.is_full
        }
        if full and (wanted is None or LEVELS in wanted):
            keys = [one_hot.keys(table.columns[j]) for j, one_hot in full.items()]
            views[LEVELS] = np.column_stack(keys)
        if len(self._code_at) and (wanted is None or CODES in wanted):
            views[CODES] = code_keys(numbers[:, self._code_at])
        if self._families and (wanted is None or FAMILIES in wanted):
            keys = [
                x.keys(table.columns[x.column], self._wide.reading(x.column).text)
                for x in self._families
            ]
            views[FAMILIES] = np.column_stack(keys)
        for i, text in enumerate(self._texts):
            if wanted is None or terms_name(i) in wanted:
                views[terms_name(i)] = text(table)
        for part in self.embedded:
            if wanted is None or part.view in wanted:
                views[part.view] = part(table)
        return views

    def terms_of(self, documents: list[str]) -> Any:
        """Return the view "terms" of texts that are no rows."""
        return self._texts[0].terms(documents)

    def _numbers(self, table: LocalPool) -> NDArray[Any]:
        """Return the numbers, and then what each time becomes."""
        is_matrix = self._number_at and not self._time_at and len(table.shape) == 2
        if is_matrix and (matrix := table.matrix()) is not None:
            is_all = len(self._number_at) == matrix.shape[1]
            return matrix if is_all else matrix[:, self._number_at]
        reading, columns = self._wide.reading, table.columns
        parts = [reading(j).numbers(columns[j]) for j in self._number_at]
        for j in self._time_at:
            parts += time_numbers(columns[j], reading(j))
        return np.stack(parts, 1) if parts else np.empty((table.n_rows, 0))

    def to_state(self) -> Plain:
        state: Plain = {"schema": self.schema.to_json(), "owner": self.columns.owner}
        if self._vector_scale:
            state["vector_scale"] = self._vector_scale.to_state()
        if self.layout == "sparse":
            fullest = {"fullest": self._fullest} if self._vector_scale else {}
            return state | {"layout": self.layout} | fullest
        if len(self._code_at):
            state["codes"] = self._code_at
        if self._families:
            state["families"] = [dict(vars(family)) for family in self._families]
        if self.embedded:
            state["embedded"] = [part.to_state() for part in self.embedded]
        return state | {
            "layout": self.layout,
            "in_vector": self._in_vector,
            "scale": self._scale.to_state(),
            "direction": self._direction.to_state(),
            "categories": [part.to_state() for part in self._categories.values()],
            "units": [part.to_state() for part in self._units.values()],
            "texts": [part.to_state() for part in self._texts],
        }

    @classmethod
    def from_state(cls, state: State, embedder: Embedder | None = None) -> Self:
        schema = Schema.from_json(state.value("schema", dict))
        layout = state.value("layout", str)
        state.require(layout in _LAYOUTS, "layout")
        if layout == "sparse":
            state.require(schema.kinds_used == {"number"}, "schema")
            self = cls(schema, layout, state.value("owner", str))
            if state.has("fullest"):
                self._fullest = at = state.array("fullest", np.int64, None)
                state.require(len(at) and (at[:-1] < at[1:]).all(), "fullest")
                scale = state.part("vector_scale")
                self._vector_scale = Scale.from_state(scale, len(at))
            return self
        in_vector = state.array("in_vector", bool, None)
        # Before any list is made for each column, their number must be a real one.
        n_plain = schema.n_columns - len(schema.readings)
        n_listed = sum(r.width for r in schema.readings.values() if r.kind == "vector")
        state.require(n_plain + n_listed <= len(in_vector), "schema")
        self = cls(schema, layout, state.value("owner", str))
        self._find_columns()
        wide, n_in_vector = self._wide, int(in_vector.sum())
        n_of_times = sum(time_width(wide.reading(j)) for j in self._time_at)
        state.require(len(in_vector) == len(self._number_at) + n_of_times, "in_vector")
        state.require(layout == "table" or wide.n_columns == 1, "layout")
        self._in_vector = in_vector
        if state.has("codes"):
            self._code_at = at = state.array("codes", np.int64, None)
            state.require(((at >= 0) & (at < len(in_vector))).all(), "codes")
        self._scale = Scale.from_state(
            state.part("scale"), len(in_vector) - n_in_vector
        )
        self._direction = Direction.from_state(state.part("direction"), n_in_vector)
        if state.has("vector_scale"):
            self._vector_scale = Scale.from_state(
                state.part("vector_scale"), n_in_vector
            )
        categories, units = state.parts("categories"), state.parts("units")
        state.require(len(categories) == len(self._category_at), "categories")
        state.require(len(units) == len(self._unit_at), "units")
        self._categories = {
            j: OneHot.from_state(part, wide.reading(j).text)
            for j, part in zip(self._category_at, categories, strict=True)
        }
        self._units = {
            j: OneHot.from_state(part, unit_of)
            for j, part in zip(self._unit_at, units, strict=True)
        }
        if state.has("families"):
            self._families = tuple(
                Family.from_state(part, self._categories)
                for part in state.parts("families")
            )
        self._texts = [TextColumns.from_state(p, wide) for p in state.parts("texts")]
        if state.has("embedded"):
            self.embedded = [
                EmbeddedColumns.from_state(part, wide, embedder)
                for part in state.parts("embedded")
            ]
        return self


def check_readable(schema: Schema) -> None:
    """Refuse a pool in which Auto's model can read no column."""
    if schema.kinds_used == {"image"}:
        raise ValueError(
            "X holds the names of image files, which Auto's model can look at only "
            "with embedder=fastal.Embedder(). To learn from the names "
            f"themselves, pass columns={schema.example('image', 'text')}."
        )
    schema.check_some_are_used()


def plain_geometry(X: Any, schema: Schema | None = None) -> Any:
    """Return the view of some rows that is likeliest to matter, if they have any."""
    if len(getattr(X, "shape", ())) > 2:
        X, schema = local_pool(X).take(slice(None)).reshape(len(X), -1), None
    try:
        rows = as_rows(X)
        views = RowEncoder.fit(schema or Schema.of(rows), rows)(rows, ["terms"])
    except (TypeError, ValueError):
        return None  # objects that only the user's own estimator can read
    return next(views[name] for name in ("vectors", "table", "terms") if name in views)


def _dense(X: Any, columns: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return some sorted columns. SciPy's indexing would allocate for every column."""
    X = sp.csr_array(X)
    at = columns.searchsorted(X.indices).clip(max=len(columns) - 1)
    values = np.where(columns[at] == X.indices, X.data, 0).astype(np.float64)
    return np.asarray(
        sp.csr_array((values, at, X.indptr), (X.shape[0], len(columns))).toarray()
    )


def terms_name(index: int) -> str:
    """Return the name of the view of all text, or of the text column so numbered."""
    return f"terms {index}" if index else "terms"


def _part(numbers: NDArray[Any], chosen: NDArray[np.bool_]) -> NDArray[Any]:
    return numbers if chosen.all() else numbers[:, chosen]
