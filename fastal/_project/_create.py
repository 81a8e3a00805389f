"""Starting a project: everything is checked before anything is written."""

import codecs
from pathlib import Path

import numpy as np
import pyarrow as pa

from fastal._project._features import usable_columns
from fastal._project._learning import build_learner
from fastal._project._settings import NAME, Settings, files_at
from fastal._project._sheets import LABEL
from fastal._project._state import State
from fastal._strategies import Need
from fastal._text import folded, listed, quoted
from fastal._validation import warn


def check_encoding(name: str | None) -> str | None:
    """Return a text encoding's usual name."""
    if name is None:
        return None
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"There is no encoding {quoted(name)}.") from None
    return codecs.lookup(name).name


def check_is_new(folder: Path) -> None:
    """Refuse a folder that is a project already."""
    if (folder / NAME).exists():
        raise FileExistsError(
            f"{folder} is a project already. To change its settings, edit "
            f"{folder / NAME}."
        )


def complete(
    settings: Settings, folder: Path, ignore: list[str], progress: bool | None
) -> None:
    """Check the settings against the pool, and add what only the pool can tell."""
    _check_options(settings)
    for places in [*settings.pool, *filter(None, [settings.embeddings])]:
        if not files_at(places, folder):
            raise FileNotFoundError(f"There is no file at {places[-1]}.")
    source = settings.open_pool(folder, progress)
    if settings.label is not None:
        settings.label = source.name_of(settings.label)
    if settings.id is not None:
        settings.id = settings.key = source.name_of(settings.id)
        if folded(settings.id) == LABEL:
            settings.key = "id"
        if settings.id == settings.label:
            raise ValueError("The id and the label must be two different columns.")
    settings.columns = usable_columns(source, [settings.id, settings.label, *ignore])
    state = State(folder, settings, source, progress)
    strategy = build_learner(state).strategy
    if Need.DISTANCES in strategy._needs():
        _check_numbers(state)
    settings.marks = state.features.marks([], state.ids)
    if settings.id is None:
        warn(
            "Without --id, rows are known by their order. Add new rows only at the end "
            "of the pool, and do not sort it or delete any."
        )
    for name in settings.columns:
        if folded(name) == LABEL and not settings.embeddings:
            warn(
                f"The model will read the column {quoted(name)} like any other. If it "
                "holds labels, start again with --label or --ignore."
            )


def _check_numbers(state: State) -> None:
    if (settings := state.settings).embeddings:
        return
    schema = state.source.values(np.zeros(1, np.int64), settings.columns).schema
    texts = pa.string(), pa.large_string()
    if names := [field.name for field in schema if field.type in texts]:
        raise ValueError(
            f"The strategy {settings.strategy} compares numbers, but there is text in "
            f"{listed(names)}. Use --ignore, --embeddings or the default strategy."
        )


def _check_options(settings: Settings) -> None:
    settings.encoding = check_encoding(settings.encoding)
    if settings.task == "regression":
        if settings.classes is not None:
            raise ValueError("Regression has numbers for labels, and takes no classes.")
        if settings.find not in (None, "max", "min"):
            raise ValueError("In regression, --find takes max or min.")
    elif settings.classes is not None and len(settings.classes) < 2:
        raise ValueError("Name at least two classes, as in --classes yes no.")
    if settings.find is not None and settings.strategy != "auto":
        raise ValueError("--find has its own strategy, so leave out --strategy.")
