"""A project's settings, and the files that they name."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from fastal._project._json_files import conforms, read_json, write_json
from fastal._project._reviews import decision_words, known_ids
from fastal._tables._finding import SETTINGS, find_files
from fastal._tables._open import open_source
from fastal._tables._source import ReviewSettings, Source
from fastal._text import folded, quoted, suggestion

NAME = SETTINGS
_RECALL = 0.95


def locate(pattern: str | os.PathLike[str], folder: Path) -> list[str]:
    """Return where to look for a file: from the folder, then from the root.

    The first survives a move of the project with its pool, and the second without it.
    """
    path = Path(pattern).expanduser()
    path = path.parent.resolve() / path.name
    with suppress(ValueError):  # No way leads from one of Windows's drives to another.
        return [Path(os.path.relpath(path, folder.resolve())).as_posix(), str(path)]
    return [str(path)]


def files_at(places: list[str], folder: Path) -> list[Path]:
    """Return the files at the first of these places that has any."""
    for place in places:
        if paths := find_files(place, folder.resolve()):
            return [_short(path.resolve()) for path in paths]
    return []


def _short(path: Path) -> Path:
    return path.relative_to(here) if path.is_relative_to(here := Path.cwd()) else path


@dataclass
class Settings:
    """What ``init`` was told and found. docs/reference/formats.md has the format."""

    #: For each name or pattern, the places to look.
    pool: list[list[str]]
    #: How each column is read: a reading, only its kind, or None if not yet judged.
    columns: dict[str, dict[str, Any] | str | None]
    id: str | None = None
    #: The name of the id column in sheets.
    key: str = "row"
    label: str | None = None
    #: Each column of hints, and that of their confidence if there is one.
    hints: dict[str, str | None] = field(default_factory=dict)
    task: str = "classification"
    classes: list[str] | None = None
    #: For an embedder, the words that describe each class that has any.
    descriptions: dict[str, str] = field(default_factory=dict)
    find: str | None = None
    phrase: str | None = None
    #: The goal: the share of a search's rows to find, or of labels that may be wrong.
    recall: float | None = None
    max_error: float | None = None
    tolerance: float | None = None
    confidence: float = 0.95
    strategy: str = "auto"
    #: A pretrained model's name or folder, or whether to use the default ones.
    embed: bool | str = False
    #: For "text" and "image", what tells the model that made the vectors from others.
    embedded_by: dict[str, dict[str, Any]] = field(default_factory=dict)
    embeddings: list[str] | None = None
    encoding: str | None = None
    seed: int = 0
    #: Whether the pool's rows and cells are taken as they stand, with none tidied.
    verbatim: bool = False
    #: Labels that are meant as written, or None for all that the files now hold.
    accepted: list[str] | None = field(default_factory=list)
    #: The columns whose cells the marks are checksums of.
    marked: list[str] = field(default_factory=list)
    marks: list[list[Any]] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read a project's settings, which a person may have edited."""
        if not (path := folder / NAME).is_file():
            raise FileNotFoundError(
                f"{folder} is not a project: it has no {NAME}. See fastal init."
            )
        content = read_json(path, "Correct it, or restore it from a backup.")
        kinds = {setting.name: setting.type for setting in fields(cls)}
        for name, value in content.items():
            if name not in kinds:
                raise ValueError(
                    f"{path}: {quoted(name)} is not a setting.{suggestion(name, kinds)}"
                )
            if not conforms(value, kinds[name]):
                kind = getattr(kinds[name], "__name__", kinds[name])
                raise ValueError(f"{path}: {quoted(name)} must be of the type {kind}.")
        if not (content.get("pool") and "columns" in content):
            raise ValueError(f"{path} lacks 'pool' or 'columns'.")
        return cls(**content)

    @classmethod
    def salvaged(cls, folder: Path) -> Self:
        """Return those of the settings that can be read, which may be none."""
        content: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            content = read_json(folder / NAME, "")
        kinds = {setting.name: setting.type for setting in fields(cls)}
        whole = {k: v for k, v in content.items() if conforms(v, kinds.get(k))}
        return cls(whole.pop("pool", []), whole.pop("columns", {}), **whole)

    @property
    def wanted_recall(self) -> float:
        """The share of its rows that a search sets out to find."""
        return self.recall or _RECALL

    def described(self, classes: Iterable[str]) -> dict[str, str]:
        """Return these classes with their descriptions, which may be empty."""
        texts = {folded(name): text for name, text in self.descriptions.items()}
        return {name: texts.get(folded(name), "") for name in classes}

    def write(self, folder: Path) -> None:
        """Write the settings file."""
        write_json(folder / NAME, asdict(self))

    def open_pool(self, folder: Path, progress: bool | None) -> Source:
        """Open the pool's files."""
        paths = (path for at in self.pool for path in self.files(at, folder, "pool"))
        return open_source(
            list(dict.fromkeys(paths)),
            self.id,
            self.encoding,
            progress,
            label=self.label,
            columns=list(self.columns),
            verbatim=self.verbatim,
            review=ReviewSettings(
                decision_words(self.find, self.classes), known_ids(folder)
            ),
        )

    def files(self, places: list[str], folder: Path, setting: str) -> list[Path]:
        """Return the files of a setting, or say how to lead fastal to them."""
        if paths := files_at(places, folder):
            return paths
        raise FileNotFoundError(
            f"There is no file at {' or '.join(places)}. If it has moved, correct "
            f"{quoted(setting)} in {folder / NAME}."
        )
