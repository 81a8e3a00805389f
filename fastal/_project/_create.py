"""Starting a project: everything is checked before anything is written."""

import codecs
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastal._data._guess import ID
from fastal._data._schema import ROW_NUMBER
from fastal._features._names import check_descriptions
from fastal._labels import task_type
from fastal._learner import embedded_by
from fastal._project._columns import IMAGES, entries_of, judge, told_kinds
from fastal._project._features import NO_MATRIX
from fastal._project._given import label_cells
from fastal._project._goal import check_goal
from fastal._project._hint_columns import all_of, named_hints
from fastal._project._marks import MOST_COLUMNS
from fastal._project._next_step import all_given
from fastal._project._settings import NAME, Settings, files_at
from fastal._project._sheets import LABEL
from fastal._project._state import State
from fastal._tables._classes import read_classes
from fastal._tables._finding import nothing_at
from fastal._tables._source import DECISION
from fastal._text import folded, quoted


def check_encoding(name: str | None) -> str | None:
    """Return a text encoding's usual name."""
    if name is None:
        return None
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"There is no encoding {quoted(name)}.") from None
    return codecs.lookup(name).name


def check_vectors(embed: object, embeddings: object) -> None:
    """Refuse vectors that would both be made and be read from a file."""
    if embed and embeddings:
        raise ValueError("Use either --embed or --embeddings, which has the vectors.")


def described_classes(
    classes: Any, file: str | os.PathLike[str] | None, encoding: str | None
) -> dict[str, str]:
    """Return each class with its description, from a mapping or else a file."""
    if file is not None:
        if classes is not None:
            raise ValueError("Use either --classes or --classes-file.")
        return read_classes(Path(file).expanduser(), check_encoding(encoding))
    texts = check_descriptions(classes)
    return {str(name): texts.get(name, "") for name in classes}


def check_is_new(folder: Path) -> None:
    """Refuse a folder that is a project already."""
    if (folder / NAME).exists():
        raise FileExistsError(
            f"{folder} is a project already. To change its settings, edit "
            f"{folder / NAME}."
        )


def complete(
    settings: Settings,
    folder: Path,
    columns: Mapping[str, str],
    ignore: list[str],
    hints: Mapping[str, str | None] | list[str],
    progress: bool | None,
) -> dict[str, Any]:
    """Check the settings against the pool, and add what only the pool can tell.

    Return what was found in it, for the command to print.
    """
    _check_options(settings)
    for places in [*settings.pool, *filter(None, [settings.embeddings])]:
        if not files_at(places, folder):
            raise nothing_at(places[-1])
    source = settings.open_pool(folder, progress)
    settings.id = source.id_column(settings.id)
    if settings.embeddings and source.n_records:
        raise ValueError(NO_MATRIX)
    if settings.label is not None:
        settings.label = source.name_of(settings.label)
    if settings.id is not None:
        settings.id = settings.key = source.name_of(settings.id)
        if folded(settings.id) == LABEL:
            settings.key = "id"
        if settings.id == settings.label:
            raise ValueError("The id and the label must be two different columns.")
    told = told_kinds(source, columns, ignore)
    settings.hints = named_hints(source, hints)
    for name in (hidden := sorted(all_of(settings.hints))):
        if told.get(name, "ignore") != "ignore":
            raise ValueError(
                f"The model cannot read {quoted(name)} as a column, since it belongs "
                "to --hint. Leave it out of --column."
            )
    own, is_embedded = [settings.label, *hidden], bool(settings.embed)
    schema = judge(source, told, own, settings.id, sees_images=is_embedded)
    settings.columns = entries_of(schema)
    # Columns that are too unique for the model are the best at telling rows apart.
    marked = [
        name
        for j, name in enumerate(schema.names or ())
        if schema.reading(j).kind != "ignore" or schema.reading(j) in (ID, ROW_NUMBER)
    ]
    settings.marked = marked if settings.id is None else marked[:MOST_COLUMNS]
    if source.own_id:  # Such an id cannot come to stand for another row.
        settings.marked = []
    state = State(folder, settings, source, progress)
    state.learner  # noqa: B018 (Making it checks that the strategy suits the rest.)
    settings.marks, settings.find = state.marks.of(), state.target
    settings.embedded_by = embedded_by(state.learner)
    readings = list(map(schema.reading, range(schema.n_columns)))
    return {
        "rows": state.source.n_rows,
        "has_text": "text" in schema.kinds_used,
        "has_images": IMAGES in readings,
        "records": source.n_records,
        "papers": state.ids.text.to_pylist() if source.n_records else [],
        "n_decided": len(label_cells(source, DECISION)[0]) if source.n_records else 0,
        "files": len(source.paths),
        "encodings": sorted(set(source.encodings.values())),
        "labeled": len(state.tally.labels),
        "hints": state.hints.report(),
        "hinted_classes": sorted({*state.classes} - {*state.tally.classes}),
        "advice": all_given(state),
        "names": source.schema.names,
        "settings": settings,
    }


def _check_options(settings: Settings) -> None:
    settings.encoding = check_encoding(settings.encoding)
    task_type(settings.task).cell_reader(settings.classes)
    if settings.classes is not None and len(settings.classes) < 2:
        raise ValueError("Name at least two classes, as in --classes yes no.")
    if settings.find is not None and settings.strategy != "auto":
        raise ValueError("--find has its own strategy, so leave out --strategy.")
    check_vectors(settings.embed, settings.embeddings)
    if settings.phrase is not None and settings.find is None:
        raise ValueError("--phrase describes the rows to search for. Add --find.")
    check_goal(settings)
    # These may stay in the settings while a goal is taken out, but never start there.
    if settings.max_error is None and settings.tolerance is not None:
        raise ValueError("--tolerance needs --max-error.")
    if settings.find is not None and not task_type(settings.task).is_numeric:
        settings.recall = settings.wanted_recall
    has_goal = settings.max_error or settings.recall
    if settings.confidence != Settings.confidence and not has_goal:
        raise ValueError("--confidence needs a goal: --max-error, or --find a class.")
