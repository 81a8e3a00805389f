"""Where results may go: over no file that is read, and nowhere that they would be."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from fastal._project._settings import NAME, Settings, files_at
from fastal._tables._files import PARQUET, TAGGED, is_tagged
from fastal._tables._finding import RECORD, find_files, project_parts


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a place in any project's record, or one of these files."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent}.")
    for name in _names(path):
        for part in project_parts(name.parent):
            raise _in_record(path, part.name)
    if any(_is_same(path, other) for other in inputs):
        raise ValueError(
            f"{path} is a file that this command reads. Choose another name."
        )


def check_outside(path: Path, folder: Path, settings: Settings) -> None:
    """Refuse a place that is, or would become, a part of this project."""
    check_output(path)
    for own in RECORD:
        for place in _reached(folder / own):
            if _real(path).is_relative_to(place) or _is_same(path, place):
                raise _in_record(path, own)
    if _is_same(path, folder / NAME):
        raise ValueError(f"{path} holds the project's settings. Choose another name.")
    if any(_is_at(path, places, folder) for places in settings.pool):
        raise ValueError(f"{path} would be a file of the pool. Choose another name.")
    if _is_at(path, settings.embeddings or [], folder):
        raise ValueError(f"{path} holds the embeddings. Choose another name.")
    if not settings.pool and path.exists():
        raise FileExistsError(
            f"{path} exists, and may be the pool, which {folder / NAME} no longer "
            "names. Choose another name."
        )


def _in_record(path: Path, own: str) -> ValueError:
    return ValueError(f"{path} is inside {own}/, which is the project's record.")


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises at a loop of links.


def _names(path: Path) -> set[Path]:
    """Return a file's own place and, if it is a link, its target's."""
    return {_real(path.parent) / path.name, _real(path)}


def _is_same(path: Path, other: Path) -> bool:
    with suppress(OSError):
        return path.samefile(other)
    return _real(path) == _real(other)


def _reached(folder: Path) -> Iterator[Path]:
    """Yield where a folder is, and where every entry below it leads."""
    waiting, seen = [folder], set()
    while waiting:
        place = _real(entry := waiting.pop())
        # A link back up is not followed for sheets either.
        is_above = entry != folder and _real(folder).is_relative_to(place)
        if place not in seen and not is_above:
            seen.add(place)
            yield place
            with suppress(OSError):
                waiting += place.iterdir()


def _is_at(path: Path, places: list[str], folder: Path) -> bool:
    """Say whether a file at this path is among a setting's files, or would be."""
    for place in (_real(folder.resolve() / place) for place in places):
        for name in _names(path):
            is_part = name.is_relative_to(place) and _would_join(name, place)
            if is_part or name == place or _matches(name, place):
                return True
    with suppress(OSError):
        return any(_is_same(path, file) for file in files_at(places, folder))
    return False


def _would_join(name: Path, pool: Path) -> bool:
    """Say whether a file of this name would be read, if it were in a pool's folder."""
    if name.suffix.lower() in (*PARQUET, *TAGGED):
        return True
    return any(map(is_tagged, find_files(".", pool)))


def _matches(name: Path, pattern: Path) -> bool:
    if "**" not in (parts := pattern.parts):
        return name.match(str(pattern))
    # Path.match takes ** for one folder, and the pool's files for any number.
    at = parts.index("**")
    spelt = (
        Path(*parts[:at], *"*" * n, *parts[at + 1 :]) for n in range(len(name.parts))
    )
    return any(_matches(name, one) for one in spelt)
