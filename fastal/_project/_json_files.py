"""A project's settings and notes as JSON files, which people may have edited."""

import json
from pathlib import Path
from typing import Any, get_args, get_origin

from fastal._storage._atomic import replace_shared
from fastal._storage._migrations._projects import EARLIER_VERSIONS, upgraded_file
from fastal._tables._files import MAX_SHEET_BYTES, check_size

VERSION = 2


def read_json(path: Path, way_out: str) -> dict[str, Any]:
    """Return the contents of one of the project's own files, without its version."""
    check_size(path, path.stat().st_size, MAX_SHEET_BYTES)
    try:
        content = json.loads(path.read_bytes())
        version = content.pop("version")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = error if isinstance(error, ValueError) else "it has no version"
        raise ValueError(f"{path} is damaged: {cause}. {way_out}") from None
    if version in EARLIER_VERSIONS:
        return upgraded_file(content)
    if version != VERSION:
        raise ValueError(
            f"{path} has version {version!r}, and this fastal reads version {VERSION}. "
            "Upgrade fastal."
        )
    return dict(content)


def write_json(path: Path, content: dict[str, Any]) -> None:
    """Write such a file whole or not at all, with a line for each key."""
    texts = {key: _dumped(value) for key, value in content.items()}
    # People edit these, so each entry has a line too.
    for key in filter(content.get, ("columns", "descriptions")):
        lines = (f"    {_dumped(k)}: {_dumped(x)}" for k, x in content[key].items())
        texts[key] = "{\n" + ",\n".join(lines) + "\n  }"
    lines = (f'  "{k}": {v}' for k, v in ({"version": str(VERSION)} | texts).items())
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    replace_shared(path, text.encode(errors="backslashreplace"))


def _dumped(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def conforms(value: Any, kind: Any) -> bool:
    """Say whether a value from JSON has the type of an annotation."""
    if kind is Any or type(value) is kind or (type(value), kind) == (int, float):
        return True
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (list, dict):
        items = value.values() if isinstance(value, dict) else value
        return type(value) is origin and all(conforms(x, parts[-1]) for x in items)
    return any(conforms(value, part) for part in parts)
