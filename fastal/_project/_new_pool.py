"""Other rows for a model to score, read as its own pool was."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from fastal._data import Schema, is_no_value, local_pool
from fastal._data._reading import Reading
from fastal._data._schema import sample_rows
from fastal._models._auto._new_rows import check_column, find_columns
from fastal._project._columns import respelt
from fastal._project._images import with_images
from fastal._tables._cells import as_text
from fastal._tables._files import is_parquet
from fastal._tables._finding import files_named
from fastal._tables._margins import is_unit
from fastal._tables._open import open_source


class NewPool:
    """Files with the model's columns among theirs, in any order and any dialect."""

    def __init__(
        self,
        patterns: Iterable[str],
        schema: Schema,
        origin: Mapping[str, Any],
        id: str | None,
        progress: bool | None,
    ) -> None:
        """``origin`` says how the pool was read, and ``id`` overrules its id column."""
        self._schema, usual = schema, id or origin.get("id")
        self.source = source = open_source(
            files_named(patterns),
            usual,
            origin.get("encoding"),
            progress,
            columns=list(map(str, schema.names or ())),
            verbatim=origin.get("verbatim", False),
        )
        #: The column that names the rows. New rows need not have the pool's.
        self.id = id and source.name_of(id)
        with suppress(ValueError):
            self.id = usual and source.name_of(usual)
        self.id = self.id if id else source.own_id or self.id
        names = source.schema.names
        places = find_columns(schema, names, source.paths[0])
        self._names = {j: names[at] for j, at in places.items()}
        readings = {name: schema.reading(j) for j, name in self._names.items()}
        images = [name for name, x in readings.items() if x.kind == "image"]
        self.source = source = with_images(source, images, progress)
        numbers = {name for name, x in readings.items() if x.kind == "number"}
        is_tidied = not origin.get("verbatim") and source.n_rows > 1
        self._start = int(is_tidied and self._starts_with_units(numbers))
        self.n_rows = source.n_rows - self._start
        self._respelt = {
            name: now
            for name, now in respelt(source, readings).items()
            if _needs_parsing(readings[name], now)
        }

    def ids(self) -> Any:
        """Return each row's id, or else its number. They may repeat or be empty."""
        if self.id is None:
            return as_text(pa.chunked_array([self.source.numbers()[: self.n_rows]]))
        return as_text(self.source.column(self.id)).slice(self._start)

    def blocks(self, levels: Mapping[int, list[str]]) -> Iterator[pa.Table]:
        """Check the columns, and yield all rows with those of the model."""
        source, names = self.source, list(self._names.values())
        rows = sample_rows(self.n_rows) + self._start
        sample = self._as_fitted(source.values(rows, names))
        for j, column in enumerate(local_pool(sample).columns):
            if j in self._names:
                reading = self._schema.reading(j)
                check_column(column, reading, levels.get(j, ()), source.paths[0])
        parts = (
            part.slice(0 if at else self._start)
            for at, part in enumerate(source.blocks(names))
        )
        return map(self._as_fitted, filter(len, parts))

    def _starts_with_units(self, numbers: set[str]) -> bool:
        """Say so even of a file that is too short, or lacks the ids, to show it."""
        if self.source.own_id or is_parquet(self.source.paths[0]):
            return False
        if len(self.source.schema) < 2:
            return False
        row = self.source.cells(np.zeros(1, np.int64))
        cells = {name: as_text(row[name])[0].as_py() for name in row.column_names}
        read = {self.id, *self._names.values()}
        filled = {name: text for name, text in cells.items() if text and name in read}
        if not (filled.keys() <= numbers and all(map(is_unit, filled.values()))):
            return False
        # Marks such as "-" may be a true row's gaps, unless it lacks its id too.
        return any(self.id or not is_no_value(text) for text in filled.values())

    def _as_fitted(self, table: pa.Table) -> pa.Table:
        columns = [
            self._cells(table, self._names[j])
            if j in self._names
            else pa.nulls(len(table))
            for j in range(self._schema.n_columns)
        ]
        return pa.table(columns, list(map(str, self._schema.names or ())))

    def _cells(self, table: pa.Table, name: str) -> Any:
        if (reading := self._respelt.get(name)) is None:
            return table[name]
        values = reading.numbers(local_pool(table.select([name])).columns[0])
        if reading.kind == "number":
            return pa.array(values, from_pandas=True)
        ticks = pa.array((values * 1e6).round(), from_pandas=True).cast(pa.int64())
        return ticks.cast(pa.timestamp("us"))


def _needs_parsing(before: Reading, now: Reading) -> bool:
    """Say whether the model would misread a spelling that these files have shown."""
    if before.kind == "number":
        return not before.has_mixed_units  # It reads the unit from the text too.
    return now.order in ("dmy", "mdy") and before.order not in ("either", "seconds")
