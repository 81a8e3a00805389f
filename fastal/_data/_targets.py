"""Labels that are not one class a row: numbers, and sets of tags."""

from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._data._column import is_missing
from fastal._data._labels import check_labels, read_entries
from fastal._data._reading import as_number
from fastal._data._wrap import local_pool
from fastal._validation import Floats, Positions

#: Squares of larger targets, summed over the labels, would overflow.
LARGEST = 1e150
#: "sparse" is SciPy's sparse array, and "spmatrix" its older sparse matrix.
TAG_FORMS = "sets", "dense", "sparse", "spmatrix"


def _where(name: str, index: Any, rows: Positions | None) -> str:
    row = index if rows is None or index >= len(rows) else rows[index]
    return f"{name} gives row {row}"


def read_numbers(
    labels: Any, name: str, rows: Positions | None
) -> tuple[Floats, NDArray[np.bool_]]:
    """Return the numbers that are present, and a mask of where they stand."""
    array, known = read_entries(labels, name)
    given = array[known]
    if given.dtype.kind in "biuf":
        values = given.astype(np.float64)
    else:
        is_time = given.dtype.kind in "mM"
        cells = [None] * len(given) if is_time else given.tolist()
        values = np.array(list(map(as_number, cells)), np.float64)
    for at in np.flatnonzero(~(abs(values) <= LARGEST))[:1]:
        raise ValueError(
            f"{_where(name, np.flatnonzero(known)[at], rows)} the label "
            f"{given[at : at + 1].tolist()[0]!r}, but regression needs a finite "
            f"number of at most {LARGEST:g} in size."
        )
    return values, known


class TagForm(NamedTuple):
    """How tags were taught, so that they can come back the same way."""

    #: One of ``TAG_FORMS``, or "" until it is known.
    kind: str
    #: The tag of each column of a matrix, and the matrix's type.
    columns: tuple[Any, ...] = ()
    dtype: str = "int64"

    @property
    def is_matrix(self) -> bool:
        return self.kind not in ("", "sets")


def read_tags(
    labels: Any, name: str, rows: Positions | None, form: TagForm
) -> tuple[NDArray[np.object_], NDArray[np.bool_], TagForm]:
    """Return a frozenset for each labelled row, a mask of those, and their form."""
    if isinstance(labels, Set | Mapping):
        labels = [labels]
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        raise TypeError(
            f"{name} must be a 0/1 matrix or a set of tags a row, got {labels!r}."
        )
    if sp.issparse(labels) or len(getattr(labels, "shape", ())) == 2:
        return _from_matrix(labels, name, rows, form)
    series = nw.from_native(labels, series_only=True, pass_through=True)
    cells = series.to_list() if isinstance(series, nw.Series) else list(labels)
    # Arrow's scalars are buffers, which NumPy would read as bytes.
    cells = [cell.as_py() if hasattr(cell, "as_py") else cell for cell in cells]
    cells = [
        _flagged(cell, name) if isinstance(cell, Mapping) else cell for cell in cells
    ]
    matrix = _listed_matrix(cells, rows)
    # Among sets, [0, 1] is two tags, but [0, 1, 0] can only be a row of a matrix.
    if matrix is not None and (form.kind != "sets" or matrix.shape[1] > 2):
        return _from_matrix(matrix, name, rows, form)
    known = np.array([not is_missing(cell) for cell in cells], bool)
    for at in np.flatnonzero(known):
        if isinstance(cells[at], str | bytes) or not isinstance(cells[at], Iterable):
            raise TypeError(
                f"{_where(name, at, rows)} the label {cells[at]!r}, but tags come as a "
                "set for each row, such as {'urgent'}, or as a 0/1 matrix."
            )
    lists = [list(cells[at]) for at in np.flatnonzero(known)]
    flat = check_labels([tag for tags in lists for tag in tags], f"A tag in {name}")
    checked = iter(flat.tolist())
    sets = [frozenset(next(checked) for _ in tags) for tags in lists]
    return as_objects(sets), known, TagForm("sets")


def _flagged(cell: Mapping[Any, Any], name: str) -> set[Any]:
    """Return the tags that a mapping marks, or lists under its only key."""
    values = list(cell.values())
    if len(values) == 1 and isinstance(values[0], list | tuple | Set):
        return set(values[0])
    if not all(np.isscalar(value) and value in (0, 1) for value in values):
        raise TypeError(
            f"{name} holds {cell!r:.80}, but tags come as a set for each row, or as a "
            "mapping from each tag to True or False."
        )
    return {tag for tag, is_on in cell.items() if is_on}


def as_objects(cells: list[Any]) -> NDArray[np.object_]:
    """Return one entry for each cell, whatever it holds."""
    return np.fromiter(cells, object, len(cells))


def _listed_matrix(cells: list[Any], rows: Positions | None) -> NDArray[Any] | None:
    """Return lists of one length that hold only 0 and 1 as a matrix."""
    if rows is not None and len(rows) == 1 and cells and np.isscalar(cells[0]):
        cells = [cells]  # the one row's
    given = [cell for cell in cells if not is_missing(cell)]
    if not all(isinstance(cell, list | tuple | np.ndarray) for cell in given):
        return None
    if len(widths := set(map(len, given))) != 1 or not (width := widths.pop()):
        return None
    values = [x for cell in given for x in cell if not is_missing(x)]
    if not all(np.isscalar(x) and x in (0, 1) for x in values):
        return None
    filled = [[None] * width if is_missing(cell) else cell for cell in cells]
    return np.array([[np.nan if is_missing(x) else x for x in row] for row in filled])


def _from_matrix(
    labels: Any, name: str, rows: Positions | None, form: TagForm
) -> tuple[NDArray[np.object_], NDArray[np.bool_], TagForm]:
    if sp.issparse(labels) and labels.ndim == 1:
        labels = labels.reshape(1, -1)
    table = local_pool(labels)
    try:
        matrix = table.numbers()
    except TypeError as error:
        raise TypeError(f"{name} must be a matrix of 0 and 1: {error}") from error
    matrix = matrix if sp.issparse(matrix) else matrix[:]
    cells = sp.csr_array(matrix, dtype=np.float64, copy=True)
    cells.eliminate_zeros()
    owners = np.arange(table.n_rows).repeat(np.diff(cells.indptr))
    gaps = np.bincount(owners[np.isnan(cells.data)], minlength=table.n_rows)
    known = (gaps == 0) | (gaps < table.shape[1])
    for at in np.flatnonzero((cells.data != 1) & known[owners])[:1]:
        raise ValueError(
            f"{_where(name, owners[at], rows)} the value {cells.data[at]} in column "
            f"{cells.indices[at]}, but a matrix of tags holds only 0 and 1."
        )
    columns = table.names
    if columns is None or columns == list(range(len(columns))):
        columns = _unnamed_columns(form.columns, table.shape[1], name)
    if len(set(columns)) < len(columns):
        raise ValueError(f"{name} has two columns for one tag, among {columns}.")
    tags = as_objects(columns)[cells.indices]
    sets = [frozenset(part) for part in np.split(tags, cells.indptr[1:-1])]
    kind = "sparse" if sp.issparse(labels) else "dense"
    kind = "spmatrix" if sp.isspmatrix(labels) else kind
    # Gaps, and a frame's columns, turn whole numbers into floats.
    is_widened = not known.all() or (table.names and matrix.dtype.kind == "f")
    dtype = "int64" if is_widened else matrix.dtype.name
    return (
        as_objects(sets[: len(known)])[known],
        known,
        TagForm(kind, (*columns,), dtype),
    )


def _unnamed_columns(known: tuple[Any, ...], width: int, name: str) -> list[Any]:
    """Return the tags of a matrix's columns. Numbered ones may gain more at the end."""
    if width == len(known):
        return list(known)
    if width < len(known) or known != tuple(range(len(known))):
        raise ValueError(
            f"{name} is read as a matrix with {width} columns, but there are "
            f"{len(known)} tags. Give a column for each, or a set of tags a row."
        )
    return list(range(width))


def tag_matrix(sets: NDArray[np.object_], tags: Iterable[Any]) -> Any:
    """Return a sparse 0/1 matrix with a column for each of ``tags``."""
    column = {tag: j for j, tag in enumerate(tags)}
    indices = [j for row in sets for j in sorted(map(column.__getitem__, row))]
    starts = np.cumsum([0, *map(len, sets)])
    parts = np.ones(len(indices), np.int64), np.array(indices, np.int64), starts
    return sp.csr_array(parts, shape=(len(sets), len(column)))
