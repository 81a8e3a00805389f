"""Rows from elsewhere: their columns are found by name, and must hold what they did."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any

import narwhals as nw
import numpy as np

from fastal._data import LocalPool, Schema, is_no_value, local_pool
from fastal._data._column import Column, is_missing
from fastal._data._guess import guess
from fastal._data._reading import Reading, as_number, is_number, unit_of
from fastal._data._schema import sample_rows
from fastal._data._targets import as_objects
from fastal._features import RowEncoder
from fastal._features._categories import MAX_LEVELS
from fastal._storage._state import Plain, State
from fastal._text import folded, listed, nearest, quoted
from fastal._validation import warn

# So few odd cells may be slips, which are read as gaps.
_SLIPS = 3
_GLANCE = 16
_HELD = {"number": "numbers", "time": "times", "vector": "vectors", "text": "text"}
_UNNAMED = re.compile(r"Unnamed: (\d+)")
#: The texts that pandas reads as gaps.
_PANDAS_GAP = re.compile("#N/A( N/A)?|#NA|-?(NaN|nan)|<NA>|N/A|n/a|NA|NULL|null|None")


def checked_origin(state: State) -> Plain:
    """Return how a model file's project read its pool, or nothing if it had none."""
    if not state.has("origin"):
        return {}
    origin = state.part("origin")
    kinds = {"id": str | None, "encoding": str | None, "verbatim": bool}
    found = {key: origin.value(key, kind) for key, kind in kinds.items()}
    return found | {"classes": origin.items("classes", str)}


def levels_of(encoder: RowEncoder) -> dict[int, list[str]]:
    """Return the values that the model knows of each category, by its position."""
    known = (part["levels"] for part in encoder.to_state().get("categories", ()))
    return dict(zip(encoder.schema.positions("category"), known, strict=False))


def find_columns(schema: Schema, names: Sequence[Any], owner: object) -> dict[int, int]:
    """Return where each column that the model reads is among these, by its position."""
    exact, alike = defaultdict(list), defaultdict(list)
    for at, name in enumerate(names):
        exact[name].append(at)
        alike[_key(name)].append(at)
    own = set(schema.names or ())
    found: dict[int, int] = {}
    missing = []
    for j, name in enumerate(schema.names or ()):
        if schema.reading(j).kind == "ignore":
            continue
        places = exact[name] or [at for at in alike[_key(name)] if names[at] not in own]
        if len(places) > 1:
            raise ValueError(f"{owner} has two columns named {quoted(str(name))}.")
        if places:
            found[j] = places[0]
        else:
            missing.append(str(name))
    if missing:
        close = nearest(missing[0], (str(x) for x in names if x not in own), 0.6)
        raise ValueError(
            f"{owner} lacks the column{'s' * (len(missing) > 1)} {listed(missing)}, "
            "which the model reads."
            + ("" if close is None else f" Is {quoted(close)} meant?")
        )
    return found


def check_column(
    column: Column, reading: Reading, levels: Sequence[str], owner: object
) -> None:
    """Refuse a column of which the model can read nothing, since it has been retyped.

    What could be so in a few honest rows gets a warning.
    """
    if reading.kind in ("ignore", "image") or (
        reading.kind == "number" and column.is_real
    ):
        return
    if reading.kind == "category":
        cells, is_retyped = _unknown(_filled(column.cells()), reading, levels)
    elif reading.kind == "text":
        cells, is_retyped = _filled(column.cells()), column.is_real
        cells = cells if all(map(_is_amount, cells)) else []
    else:
        cells, is_retyped = _unread(column, reading)
    if not cells:
        return
    held = (
        _HELD.get(reading.kind) or f"values such as {listed(filter(None, levels), 3)}"
    )
    message = (
        f"In {owner}, the column {column.name!r} has cells such as {cells[0]!r:.60}, "
        f"but the model learnt it as {held}."
    )
    if is_retyped and len(cells) > _SLIPS:
        raise ValueError(f"{message} Convert the column to that form.")
    warn(f"{message} Its answers for these rows may be worse.")


def _filled(cells: Iterable[Any]) -> list[Any]:
    return [
        x
        for x in cells
        if not (is_no_value(x) if isinstance(x, str) else is_missing(x))
    ]


def _unknown(
    cells: list[Any], reading: Reading, levels: Sequence[str]
) -> tuple[list[Any], bool]:
    """Return a category's cells if none is known, and whether they have a new type."""
    if not levels or not set(levels).isdisjoint(map(reading.text, cells)):
        return [], False
    if {_is_amount(x) for x in levels if x}.isdisjoint(map(_is_amount, cells)):
        return cells, any(levels) and len(levels) < MAX_LEVELS
    # New values are only odd if there are many, and the model knew all the old ones.
    return cells if len(cells) > _SLIPS and len(levels) < MAX_LEVELS else [], False


def _unread(column: Column, reading: Reading) -> tuple[list[Any], bool]:
    """Return the cells that cannot be read if most cannot, and whether that is all."""
    values = (reading.vectors if reading.kind == "vector" else reading.numbers)(column)
    is_read = ~np.isnan(values).reshape(len(values), -1).all(axis=1)
    cells = column.cells()
    # The start of a date looks like a number with a unit.
    units = {unit_of(x) for x in cells[:_GLANCE]} - {"", reading.unit, *reading.units}
    if reading.kind == "number" and units and guess(column).reading.kind == "time":
        return _filled(cells), True
    odd = [
        x for x in _filled(compress(cells, ~is_read)) if unit_of(x) not in reading.units
    ]
    return odd if len(odd) > is_read.sum() else [], not is_read.any()


def as_fitted(rows: LocalPool, encoder: RowEncoder, *, was_file: bool) -> LocalPool:
    """Return a frame with the model's columns in its order, and other rows unchanged.

    ``was_file`` says that the model learnt from cells as a file spells them.
    """
    schema = encoder.schema
    if schema.names and encoder.layout == "table" and _are_records(rows):
        rows = _Records.of(rows.X, schema)
    if not (rows.n_rows and rows.names and schema.names) or encoder.layout != "table":
        return rows
    if tuple(rows.names) == schema.names:  # They may even repeat.
        places = {j: j for j in range(schema.n_columns)}
    else:
        places = find_columns(schema, rows.names, "X")
        # Nothing is read from a column that is ignored, so any other stands in for it.
        picks = [places.get(j, 0) for j in range(schema.n_columns)]
        rows = local_pool(_picked(rows, picks, schema.names))
    levels = levels_of(encoder)
    if was_file and hasattr(rows.X, "iloc"):
        rows = local_pool(_as_spelt(rows.X, schema, levels))
    sample = local_pool(rows.take(sample_rows(rows.n_rows)))
    for j in places:
        check_column(sample.columns[j], schema.reading(j), levels.get(j, ()), "X")
    return rows


class _Records(LocalPool):
    """Named cells with no library of frames, as from ``csv.DictReader`` or JSON."""

    @classmethod
    def of(cls, records: Sequence[Mapping[Any, Any]], schema: Schema) -> "_Records":
        keys = list(dict.fromkeys(key for record in records for key in record))
        cells = np.full((len(records), schema.n_columns), None)
        for j, at in find_columns(schema, keys, "X").items():
            cells[:, j] = as_objects([record.get(keys[at]) for record in records])
        return cls._named(cells, list(schema.names or ()))

    @classmethod
    def _named(cls, cells: Any, names: list[Any] | None) -> "_Records":
        rows = cls(cells, cells.shape)
        rows.names = names
        return rows

    def take(self, rows: Any) -> "_Records":
        return self._named(self.X[rows], self.names)


def _are_records(rows: LocalPool) -> bool:
    is_list = isinstance(rows.X, list) and bool(rows.X)
    return is_list and all(isinstance(row, Mapping) for row in rows.X)


def _key(name: Any) -> str:
    unnamed = _UNNAMED.fullmatch(str(name))
    return f"column {int(unnamed[1]) + 1}" if unnamed else folded(str(name))


def _is_amount(cell: Any) -> bool:
    return is_number(cell) or (isinstance(cell, str) and as_number(cell) is not None)


def _picked(rows: LocalPool, picks: list[int], names: Sequence[Any]) -> Any:
    if hasattr(rows.X, "iloc"):
        return rows.X.iloc[:, picks].set_axis(list(names), axis=1)
    frame = nw.from_native(rows.X, eager_only=True)
    given = frame.columns
    pairs = zip(picks, names, strict=True)
    return frame.select(nw.col(given[at]).alias(name) for at, name in pairs).to_native()


def _as_spelt(frame: Any, schema: Schema, levels: Mapping[int, list[str]]) -> Any:
    """Undo what pandas makes of categories such as ``None`` and ``2.50`` in a file."""
    frame = frame.copy(deep=False)
    for j, known in levels.items():
        cells, reading = frame.iloc[:, j], schema.reading(j)
        if cells.dtype.kind == "f":
            spelt = {as_number(x): x for x in known[::-1] if _is_amount(x)}
            lost = {k: x for k, x in spelt.items() if reading.text(k) not in known}
            cells = cells.astype(object).replace(lost) if lost else cells
        # If several were made into gaps, the commonest is the best guess.
        gaps = [level for level in known if not level or _PANDAS_GAP.fullmatch(level)]
        if gaps and gaps[0]:
            cells = cells.astype(object).where(cells.notna(), gaps[0])
        frame.isetitem(j, cells)
    return frame
