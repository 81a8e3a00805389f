"""How the pool's columns are read: judged at ``init``, and kept in the settings."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa

from fastal._data import KINDS, Schema, local_pool, spread
from fastal._data._guess import guess
from fastal._data._reading import Reading
from fastal._project._features import FilePool
from fastal._project._sheets import LABEL
from fastal._tables._cells import has_bytes, is_text
from fastal._tables._source import Source
from fastal._text import folded, listed, quoted, suggestion

_LABELS = Reading("ignore", "it may hold the labels, for which there is --label")
IMAGES = Reading("ignore", "it names image files, which need --embed")
_SHOWN = Reading("ignore", "a review is learnt from titles and abstracts")
_BYTES = Reading("ignore", "it holds bytes")
_INDEX = Reading("ignore", "it is a data frame's index")
#: So many rows show whether the pool has been saved in another dialect.
_GLANCE = 256


def told_kinds(
    source: Source, columns: Mapping[str, str], ignore: Iterable[str]
) -> dict[str, str]:
    """Return the kinds that the user gave, under the pool's spelling of each name."""
    told: dict[str, str] = {}
    for name, kind in [*columns.items(), *((name, "ignore") for name in ignore)]:
        if kind not in KINDS:
            raise ValueError(
                f"The column {quoted(str(name))} cannot be of the kind {kind!r}."
                f"{suggestion(str(kind), KINDS)} The kinds are {listed(KINDS)}."
            )
        if told.setdefault(source.name_of(str(name)), kind) != kind:
            raise ValueError(f"The column {quoted(name)} is given two kinds.")
    return told


def judge(
    source: Source,
    told: Mapping[str, str],
    own: Iterable[str | None],
    id: str | None,
    *,
    sees_images: bool,
) -> Schema:
    """Return the reading of every column but the id and ``own``, such as the label."""
    left_out = {source.name_of(name) for name in own if name is not None}
    if id is not None:
        id = source.name_of(id)
        # An image's path is a good id, and the model needs it all the same.
        if source.own_id or not (sees_images and _names_images(source, told, id)):
            left_out.add(id)
    names = [name for name in source.schema.names if name not in left_out]
    # Only a file can tell these, or only a project has no use for them.
    fixed = {}
    for field in source.schema:
        if field.name in told or field.name in left_out:
            continue
        if source.usual_kinds.get(field.name) == "ignore":
            fixed[field.name] = _SHOWN
        elif folded(field.name) == LABEL:
            fixed[field.name] = _LABELS
        elif field.name.startswith("__index_level_"):
            fixed[field.name] = _INDEX
        elif has_bytes(field.type):
            fixed[field.name] = _BYTES
    kinds = {k: v for k, v in {**source.usual_kinds, **told}.items() if k in names}
    found = _judged(source, names, kinds | dict.fromkeys(fixed, "ignore")) | fixed
    if not sees_images:
        found |= {name: IMAGES for name, r in found.items() if r.kind == "image"}
    return _schema(found)


def _names_images(source: Source, told: Mapping[str, str], name: str) -> bool:
    """Say whether a column holds the paths of images."""
    own = {name: told[name]} if name in told else {}
    return _judged(source, [name], own)[name].kind == "image"


def image_columns(entries: Mapping[str, Any]) -> list[str]:
    """Return the columns that the settings give the kind "image"."""
    return [
        name
        for name, entry in entries.items()
        if (entry.get("kind") if isinstance(entry, dict) else entry) == "image"
    ]


def entries_of(schema: Schema) -> dict[str, Any]:
    """Return a schema as the settings hold it."""
    names = enumerate(schema.names or ())
    return {name: schema.reading(j).to_json() for j, name in names}


def stored_schema(source: Source, entries: Mapping[str, Any]) -> Schema:
    """Return the schema in the settings, where a person may have given only a kind."""
    readings, told, names = {}, {}, []
    for name, entry in entries.items():
        kind = entry.get("kind") if isinstance(entry, dict) else entry
        names.append(own := name if kind == "ignore" else source.name_of(name))
        if isinstance(entry, dict) and (kind != "vector" or "width" in entry):
            try:
                readings[own] = Reading.from_json(entry)
            except (TypeError, ValueError):
                raise ValueError(
                    f"The settings have no way to read the column {quoted(name)} as "
                    f"{entry!r:.80}. Give it just one of the kinds {listed(KINDS)}."
                ) from None
        elif kind == "ignore":
            readings[own] = Reading(kind, "you chose to leave it out")
        elif kind is not None:
            told[own] = kind
    found = _judged(source, [name for name in names if name not in readings], told)
    found |= readings | respelt(source, readings)
    return _schema({name: found[name] for name in names})


def _judged(
    source: Source, names: list[str], told: Mapping[str, str]
) -> dict[str, Reading]:
    if not names:
        return {}
    schema = Schema.of(FilePool(source, names), told)
    return {name: schema.reading(j) for j, name in enumerate(names)}


def _schema(readings: Mapping[str, Reading]) -> Schema:
    plain = Reading()
    others = {j: one for j, one in enumerate(readings.values()) if one != plain}
    return Schema(len(readings), tuple(readings), others)


def respelt(source: Source, readings: Mapping[str, Reading]) -> dict[str, Reading]:
    """Return the readings that change since the pool now has other marks or dates."""
    texts = {
        f.name for f in source.schema if is_text(f.type) or pa.types.is_union(f.type)
    }
    names = [k for k, r in readings.items() if r.kind in ("number", "time")]
    if not (names := [name for name in names if name in texts]):
        return {}
    sample = local_pool(source.values(spread(source.n_rows, _GLANCE), names))
    shown = {}
    for name, column in zip(names, sample.columns, strict=True):
        with suppress(ValueError):  # These few rows may all be gaps.
            if (found := guess(column, readings[name].kind)).shows_spelling:
                shown[name] = found.reading
    changed = {}
    for kind, part in ("number", "decimal"), ("time", "order"):
        own = [name for name in names if readings[name].kind == kind]
        now = {name: getattr(shown[name], part) for name in own if name in shown}
        # A column such as 1,125 and 4,375 has changed as the others have.
        moves = {getattr(readings[name], part): value for name, value in now.items()}
        for name in own:
            old = getattr(readings[name], part)
            if (new := now.get(name, moves.get(old, old))) != old:
                changed[name] = replace(readings[name], **{part: new})
    return changed
