"""A project's pretrained model: which it is, and that it stays the same."""

import os
from pathlib import Path
from typing import Any

from fastal._data import Schema
from fastal._embedders import Embedder, Mark
from fastal._embedders._files import DEFAULTS, in_folder, is_folder
from fastal._project._settings import NAME, Settings
from fastal._storage._state import State


def model_setting(embed: Any) -> bool | str:
    """Return ``embed=`` as the settings hold it."""
    if embed is None or isinstance(embed, bool):
        return bool(embed)
    if not isinstance(embed, str | os.PathLike) or not str(embed).strip():
        raise TypeError(
            "embed must be True, a name on the hub or a model's folder, since "
            f"{NAME} has to hold it. It is {embed!r:.60}."
        )
    return in_folder(embed).name if is_folder(embed) else str(embed)


def named_embedder(embed: bool | str, schema: Schema) -> Embedder:
    """Return the embedder that ``--embed`` asks for, if the pool has a use for one."""
    if schema.kinds_used.isdisjoint(DEFAULTS):
        raise ValueError(
            "--embed reads texts and images, and the pool has no such column. Name one "
            "with --column NAME=text or NAME=image, or leave out --embed."
        )
    return Embedder(None if embed is True else embed)


def embedder_for(settings: Settings, schema: Schema, folder: Path) -> Embedder:
    """Return the embedder, unless it is another than the one that made the vectors."""
    if settings.embeddings:
        raise ValueError(f'{folder / NAME} may set "embed" or "embeddings", not both.')
    embedder = named_embedder(settings.embed, schema)
    for kind, stored in settings.embedded_by.items():
        try:
            mark = Mark.from_state(State(stored))
        except (ValueError, TypeError, LookupError):
            raise ValueError(
                f'{folder / NAME}: "embedded_by" is damaged. Set it to {{}}.'
            ) from None
        if kind in DEFAULTS and kind in schema.kinds_used:
            if not mark.agrees(now := embedder._source(kind, mark).mark):
                raise ValueError(
                    f"This project's vectors were made by {mark}, and not by {now}. "
                    f'Set "embed" in {folder / NAME} to the first. To change the '
                    'model, set "embedded_by" to {} there, which keeps every label.'
                )
            embedder._expect({kind: stored})
    if not embedder._kinds_among(schema.kinds_used):
        has = "images" if "image" in schema.kinds_used else "text"
        raise ValueError(
            f"The model {settings.embed} cannot read {has}, and the pool has nothing "
            "else for it. Name another, or use --embed alone."
        )
    return embedder
