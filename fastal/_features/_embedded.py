"""Texts and images as a pretrained model sees them."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from fastal._data import LocalPool, Schema, spread
from fastal._embedders import Embedder, Mark
from fastal._embedders._cells import image_cells
from fastal._embedders._readers import ImageReader
from fastal._features._vectors import Direction, unit_length
from fastal._neighbors._similarity import Singles
from fastal._storage._state import Plain, State

#: The view of all text columns. Each column of images has one like it.
MEANING = "vectors:text"
#: Directions are learnt from so many rows, which are all that a first batch embeds.
FIRST = {"text": 1000, "image": 512}
_TRIED = 64


@dataclass(frozen=True)
class EmbeddedColumns:
    """The vectors of a column of images, or of all text columns as one document."""

    schema: Schema
    positions: list[int]
    mark: Mark
    direction: Direction
    embedder: Embedder | None = field(repr=False)

    @classmethod
    def fit_all(
        cls, schema: Schema, table: LocalPool, embedder: Embedder
    ) -> list[Self]:
        """Learn from the first rows of a table whose rows are in no order."""
        found = []
        for kind in embedded_kinds(schema, embedder):
            at, mark = schema.positions(kind), embedder._reader(kind).source.mark
            count = min(FIRST[k] for k in embedded_kinds(schema, embedder))
            if kind == "text":
                # A model reads only a text's start, where a title must not be missing.
                texts = {j: schema.reading(j).texts(table.columns[j]) for j in at}
                at.sort(key=lambda j: sum(map(len, texts[j])))
            for group in [at] if kind == "text" else [[j] for j in at]:
                self = cls(schema, group, mark, Direction(np.empty(0, "f4")), embedder)
                vectors = self._vectors(self.cells(table)[:count])
                is_read = vectors.any(axis=1)
                vectors = vectors[is_read] if is_read.any() else vectors
                found.append(replace(self, direction=Direction.fit(vectors)))
        return found

    @property
    def kind(self) -> str:
        return self.schema.reading(self.positions[0]).kind

    @property
    def view(self) -> str:
        return MEANING if self.kind == "text" else f"vectors:image{self.positions[0]}"

    def cells(self, table: LocalPool) -> list[Any]:
        """Return each row's document, or its image."""
        if self.kind == "image":
            return image_cells(table.columns[self.positions[0]])
        texts = (self.schema.reading(j).texts(table.columns[j]) for j in self.positions)
        return [" ".join(filter(None, row)) for row in zip(*texts, strict=True)]

    def __call__(self, table: LocalPool) -> Singles:
        return self.of(self.cells(table))

    def of(self, cells: list[Any]) -> Singles:
        """Return the view of some documents or images."""
        vectors = self._vectors(cells)
        if vectors.shape[1] != len(self.direction.mean):
            raise ValueError(
                f"The embedder gives {vectors.shape[1]} numbers a row, but {self.mark} "
                f"gave {len(self.direction.mean)}."
            )
        # A small pool's direction only centres, and a name would then lie far from all.
        points = self.direction(vectors)
        return unit_length(points) if self.direction.axes is None else points

    def _vectors(self, cells: list[Any]) -> Singles:
        if self.embedder is None:
            raise ValueError(f"The model needs its embedder, {self.mark}.")
        return self.embedder._embed(self.kind, cells, self.mark)

    def to_state(self) -> Plain:
        parts = {"model": self.mark.to_state(), "direction": self.direction.to_state()}
        return {"positions": self.positions} | parts

    @classmethod
    def from_state(
        cls, state: State, schema: Schema, embedder: Embedder | None
    ) -> Self:
        positions, stored = state.items("positions", int), state.part("direction")
        kinds = {schema.reading(j).kind for j in positions}
        state.require(kinds in ({"text"}, {"image"}), "positions")
        stored.require(width := len(stored.array("mean", np.float32, None)), "mean")
        mark = Mark.from_state(state.part("model"))
        return cls(
            schema, positions, mark, Direction.from_state(stored, width), embedder
        )


def embedded_kinds(schema: Schema, embedder: Embedder) -> list[str]:
    """Return the kinds of column that an embedder reads, or refuse it if none."""
    if kinds := embedder._kinds_among(schema.kinds_used):
        return kinds
    for has, wants in ("text", "images"), ("image", "text"):
        if has in schema.kinds_used:
            raise ValueError(
                f"{embedder!r} is a model of {wants}, and X has none. For its {has} "
                "column, use Embedder() or another model."
            )
    raise ValueError(
        "An embedder reads texts and images, but X's columns are of the kinds "
        f"{', '.join(sorted(schema.kinds_used))}. Leave embedder= out, or give a "
        'column the kind "text" or "image" with columns=.'
    )


def image_reader(embedder: Embedder) -> ImageReader:
    """Return what reads the images of an embedder that has any."""
    reader = embedder._reader("image")
    assert isinstance(reader, ImageReader)
    return reader


def check_images(schema: Schema, sample: LocalPool, embedder: Embedder) -> None:
    """Refuse a column of images of which none can be read."""
    if "image" in embedded_kinds(schema, embedder):
        for j in schema.positions("image"):
            cells = list(filter(None, image_cells(sample.columns[j])))
            some = [cells[at] for at in spread(len(cells), _TRIED)]
            if some or schema.n_columns == 1:
                image_reader(embedder).check_some_are_readable(some)
