"""A model's answer for every row of a pool, written a part at a time."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastal._data import Schema
from fastal._embedders import Embedder
from fastal._labels import Task, task_type
from fastal._models import widen
from fastal._models._auto import AutoClassifier, AutoRegressor, load_model
from fastal._models._auto._new_rows import levels_of
from fastal._progress import progress_bar
from fastal._project._export import label_column, with_papers
from fastal._project._features import NO_MATRIX, open_embeddings, row_blocks
from fastal._project._model import origin_of
from fastal._project._new_pool import NewPool
from fastal._project._outputs import check_output
from fastal._project._state import State
from fastal._tables._finding import files_named
from fastal._tables._open import open_source
from fastal._tables._write import check_kind, write_table
from fastal._text import count, listed

_NO_COLUMNS = Schema(0, (), {})


class Rows(NamedTuple):
    """Other rows to score, as the user names them."""

    pool: Sequence[str]
    id: str | None = None
    embeddings: Path | None = None


class _Scorer(NamedTuple):
    task: Task
    classes: Sequence[str]
    #: From rows to their amounts, or to a probability for each of ``classes``.
    answer: Callable[[Any], Any]


def predict_pool(state: State, path: Path, *, labels: bool) -> None:
    """Score the project's own rows, with the help of their hints."""
    scorer, key, blocks = _scorer(state), state.settings.key, state.features.blocks()
    start = 0

    def answer(block: Any) -> Any:
        nonlocal start
        first, start = start, start + len(block)
        return state.pool_answers(first, block, proba=not state.task.is_numeric)

    scorer = scorer._replace(answer=answer)
    parts = _parts(scorer, key, state.ids.text, blocks, state.progress)
    parts = _with_labels(parts, state) if labels else parts
    write_table(path, with_papers(parts, state.source), state.source.n_rows)


def predict_others(state: State, path: Path, rows: Rows) -> None:
    """Score other rows with a project's model."""
    scorer, features = _scorer(state), state.features
    if state.settings.embeddings:
        schema, levels = features.schema, {}
    else:
        model, schema = state.learner.model, features.columns
        is_ours = isinstance(model, AutoClassifier | AutoRegressor)
        levels, answer = levels_of(model._encoder) if is_ours else {}, scorer.answer
        scorer = scorer._replace(answer=lambda X: answer(features.converted(X)))
    _write(path, scorer, rows, schema, levels, origin_of(state), state.progress)


def predict_with_file(file: Path, path: Path, rows: Rows, embed: str | None) -> None:
    """Score rows with a model file, whose pretrained model may have moved."""
    check_kind(path)
    check_output(path, [file, *files_named(rows.pool)])
    _check_replaceable(path)
    model = load_model(file, embedder=Embedder(embed, cache=False) if embed else None)
    # The files are checked once as a whole, so no part of them needs it.
    origin, model._origin = model._origin or {}, None
    schema, answer = model._encoder.schema, model.predict
    if isinstance(model, AutoRegressor):
        scorer = _Scorer(task_type("regression")(), [], answer)
    else:
        task = task_type(
            "multilabel" if hasattr(model, "_tag_type") else "classification"
        )()
        known = np.array(getattr(model, "tags_", model.classes_), str)
        classes = np.union1d(known, np.array(origin.get("classes", ()), str))
        order = partial(widen, known=known, classes=classes)
        scorer = _Scorer(
            task, classes.tolist(), lambda X: order(model.predict_proba(X))
        )
    if model._encoder.layout == "documents":
        schema = Schema(1, (schema.names or ("text",)), schema.readings)
    _write(path, scorer, rows, schema, levels_of(model._encoder), origin, None)


def _check_replaceable(path: Path) -> None:
    """Refuse a file of other rows, since a model file cannot tell which are a pool."""
    try:
        with warnings.catch_warnings(action="ignore"):
            names = open_source([path], verbatim=True).schema.names
    except (OSError, ValueError):
        return
    if "predicted" not in names:
        raise FileExistsError(
            f"{path} holds no predictions, and may be a pool or labels. Choose another "
            "name, or delete that file."
        )


def _scorer(state: State) -> _Scorer:
    learner, task = state.learner, state.task
    state.check_has_model()
    answer = learner.predict if task.is_numeric else learner.predict_proba
    return _Scorer(task, state.classes, answer)


def _write(
    path: Path,
    scorer: _Scorer,
    rows: Rows,
    schema: Schema,
    levels: Mapping[int, list[str]],
    origin: Mapping[str, Any],
    progress: bool | None,
) -> None:
    if schema.names is None and rows.embeddings is None:
        raise ValueError(
            f"The model reads {count(schema.n_columns, 'number')} for each row, and no "
            "named columns. Give the new rows' matrix with --embeddings FILE.npy."
        )
    if schema.names is not None and rows.embeddings is not None:
        raise ValueError(
            f"The model reads the columns {listed(map(str, schema.names), 3)}, so "
            "leave out --embeddings."
        )
    read = schema if schema.names else _NO_COLUMNS
    pool = NewPool(rows.pool, read, origin, rows.id, progress)
    check_output(path, [*pool.source.paths, *filter(None, [rows.embeddings])])
    if rows.embeddings is None:
        blocks = pool.blocks(levels)
    elif pool.source.n_records:
        raise ValueError(NO_MATRIX)
    else:
        vectors = open_embeddings(rows.embeddings, pool.source.n_rows)
        if vectors.shape[1] != schema.n_columns:
            raise ValueError(
                f"{rows.embeddings} has {count(vectors.shape[1], 'column')}, and the "
                f"model reads {schema.n_columns:,}."
            )
        blocks = row_blocks(vectors)
    parts = _parts(scorer, pool.id or "row", pool.ids(), blocks, progress)
    write_table(path, with_papers(parts, pool.source), pool.n_rows)


def _parts(
    scorer: _Scorer, key: str, ids: Any, blocks: Iterable[Any], progress: bool | None
) -> Iterator[pa.Table]:
    (task, names, answer), start = scorer, 0
    key = "id" if key in ("predicted", *(f"p_{name}" for name in names)) else key
    with progress_bar(progress, len(ids), "row") as advance:
        for block in blocks:
            columns = {key: ids.slice(start, len(block)).cast(pa.string())}
            if task.is_numeric:
                columns["predicted"] = answer(block)
            else:
                texts, codes = task.decided(proba := answer(block), names)
                columns["predicted"] = pa.array(texts, pa.string()).take(codes)
                columns |= {f"p_{n}": p for n, p in zip(names, proba.T, strict=True)}
            yield pa.table(columns)
            start += len(block)
            advance(len(block))


def _with_labels(parts: Iterable[pa.Table], state: State) -> Iterator[pa.Table]:
    start = 0
    for part in parts:
        given = map(state.tally.labels.get, range(start, start := start + len(part)))
        yield part.append_column("label", label_column(given, state.task))
