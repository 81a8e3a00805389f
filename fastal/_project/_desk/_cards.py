"""A row, as the page shows it."""

import io
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from fastal._embedders._images import UnreadableError, contents, decoded, stamp
from fastal._project._state import State
from fastal._tables._cells import as_text, has_bytes
from fastal._tables._files import MAX_CELL, is_image

#: By column: how much it matters, and where the words that matter are.
Salience = Mapping[Any, tuple[float, list[tuple[int, int]]]]

# A cell that is longer is shown as a text, whatever its column holds.
_LONGEST_FIELD = 240
_MATTERS, _MOST_MARKED = 0.35, 3
_LARGEST_SIDE = 1600


def cards(
    state: State, ids: list[str], salience: Sequence[Salience] = ()
) -> list[dict[str, Any]]:
    """Return each row's images, texts and other fields. None says why it was chosen."""
    places = state.ids.find(ids)
    rows = [places[own] for own in ids]
    table, kinds = state.source.cells(np.array(rows, np.int64)), _kinds(state)
    made: list[dict[str, Any]] = [
        {"id": own, "images": [], "texts": [], "fields": []} for own in ids
    ]
    weights = salience or [{}] * len(ids)
    for name in state.shown_columns:
        if has_bytes(table[name].type):
            for card, cell in zip(made, table[name].to_pylist(), strict=True):
                card["images"] += [name] * _is_image(_bytes(cell))
            continue
        texts = as_text(table[name]).to_pylist()
        for card, row, text, own in zip(made, rows, texts, weights, strict=True):
            weight, spans = own.get(name, (0.0, []))
            if kinds.get(name) == "image" or _path(state, row, text):
                card["images"] += [name] * bool(text)
            elif kinds.get(name) == "text" or len(text) > _LONGEST_FIELD:
                card["texts"].append({"name": name, "parts": _parts(text, spans)})
            else:
                card["fields"].append({"name": name, "text": text, "weight": weight})
    # The ids of images are often their paths, and that column is not among the shown.
    if state.settings.id is not None:
        name = state.source.name_of(state.settings.id)
        for card, row in zip(made, rows, strict=True):
            is_one = kinds.get(name) == "image" or _path(state, row, card["id"])
            card["images"] += [name] * bool(is_one)
    return list(map(_finished, made))


def summary(card: dict[str, Any]) -> str:
    """Return a line by which a person knows a row again."""
    texts = ["".join(text["parts"]) for text in card["texts"]]
    fields = [field["text"] for field in card["fields"][:12]]
    named = [card["id"]] * (not texts)
    line = " \xb7 ".join(filter(str.strip, [*named, *texts, *fields]))
    return " ".join(line[:160].split())


def picture(state: State, own: str, name: str) -> bytes | None:
    """Return one of a row's images, upright and as a file that any browser shows."""
    row = state.ids.find([own]).get(own)
    if row is None or name not in cards(state, [own])[0]["images"]:
        return None
    cell = state.source.values(np.array([row]), [name])[name][0].as_py()
    try:
        if isinstance(cell, str):
            is_known = _kinds(state).get(name) == "image"
            stamp(path := cell if is_known else str(_path(state, row, cell)))
            cell = contents(path)
        # Made anew, it holds nothing but pixels, whatever the file was.
        image = decoded(_bytes(cell))
    except UnreadableError:
        return None
    image.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    image.save(data := io.BytesIO(), "JPEG", quality=95, subsampling=0)
    return data.getvalue()


def _kinds(state: State) -> Mapping[str, str]:
    return {} if state.settings.embeddings else state.schema.kinds


def _bytes(cell: Any) -> bytes:
    """Return a cell's bytes, which Hugging Face's data sets keep beside a path."""
    cell = cell.get("bytes") if isinstance(cell, dict) else cell
    return cell if isinstance(cell, bytes) else b""


def _is_image(data: bytes) -> bool:
    with suppress(UnreadableError):
        return bool(decoded(data))
    return False


def _path(state: State, row: int, text: str) -> Path | None:
    """Return the image that a cell names, in a column that the model does not read so.

    Any text could name a file, so only those beside or below the pool's file count.
    """
    if not (len(text) < 1000 and is_image(Path(text.strip()))):
        return None
    folder = state.source.paths[int(state.source.files_of(row))].resolve().parent
    with suppress(OSError, ValueError, RuntimeError):
        path = (folder / text.strip()).resolve()
        return path if path.is_relative_to(folder) and path.is_file() else None
    return None


def _parts(text: str, spans: list[tuple[int, int]]) -> list[str]:
    """Cut a text into parts, of which every second one is highlighted."""
    if (n_more := len(text) - MAX_CELL) > 0:
        text, spans = f"{text[:MAX_CELL]} [and {n_more:,} more characters]", []
    cuts: list[int] = []
    for start, end in spans:
        # Neighbouring words share one mark.
        is_joined = cuts and text[cuts[-1] : start] in ("", " ")
        cuts = [*cuts[:-1], end] if is_joined else [*cuts, start, end]
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]


def _finished(card: dict[str, Any]) -> dict[str, Any]:
    ranked = sorted(card["fields"], key=lambda field: -field["weight"])
    for at, field in enumerate(ranked):
        field["matters"] = field.pop("weight") >= _MATTERS and at < _MOST_MARKED
    return card | {"revision": crc32(ascii(card).encode())}
