"""Features as a PET reads them: numbers, and codes for categorical levels."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._cached import cached_property
from fastal._data import LocalPool, Pool, Schema, as_rows, as_table
from fastal._data._column import Column, Factors, is_missing
from fastal._data._numeric import Columns
from fastal._data._reading import Reading, level_name, mapped, unit_of

MAX_LEVELS = 2**24  # float32 holds every code
UNSEEN = -1
_SAMPLE = 1000
_REACH = 50  # The arcsinh of 1e20 is less.

#: For each categorical column, the code of each of its training values.
Levels: TypeAlias = dict[int, dict[Any, int]]


@dataclass(frozen=True)
class TreeEncoder:
    """Turns rows in any container into what a fitted PET's nodes test.

    Of a table that must be read by column, only the columns in ``used`` are. Without a
    ``schema``, cells are taken as their types have them.
    """

    columns: Columns
    levels: Levels
    used: list[int]
    schema: Schema | None = None

    def __call__(self, X: Any) -> Any:
        table = self.columns.check(self.schema.table(X) if self.schema else as_table(X))
        if not self.levels and (matrix := table.matrix()) is not None:
            return matrix
        if sp.issparse(table.X):
            chosen = list(self.levels)
            codes = list(map(self._read, table.pick(chosen), chosen))
            return _replace_columns(table.X, chosen, codes)
        columns = [np.zeros(table.n_rows, np.float32)] * table.shape[1]
        for j, column in zip(self.used, table.pick(self.used), strict=True):
            columns[j] = self._read(column, j)
        return columns

    def _read(self, column: Column, j: int) -> NDArray[Any]:
        if (levels := self.levels.get(j)) is None:
            return _numbers(column, self.schema, j)

        def code(value: Any) -> int:
            if value in levels:
                return levels[value]
            return self._spelled[j].get(self._spelling(value), UNSEEN)

        return _encode(_factors(column, self.schema), code)

    def _spelling(self, value: Any) -> Any:
        return _tidied(_spelling(value)) if self.schema else _spelling(value)

    @cached_property
    def _spelled(self) -> Levels:
        return {
            column: {self._spelling(value): code for value, code in levels.items()}
            for column, levels in self.levels.items()
        }


def _tidied(cell: Any) -> Any:
    """Return a string as its category is spelt, and None for a blank."""
    return level_name(cell) or None if isinstance(cell, str) else cell


def _factors(column: Column, schema: Schema | None) -> Factors:
    codes, cells = column.factorize()
    return codes, list(map(_tidied, cells)) if schema else cells


def _numbers(column: Column, schema: Schema | None, j: int) -> NDArray[Any]:
    if schema and (reading := schema.widened.reading(j)).kind in ("number", "time"):
        numbers = reading.numbers(column)
        return _by_unit(numbers, column, reading) if reading.units else numbers
    return column.numbers()


def _by_unit(numbers: NDArray[Any], column: Column, reading: Reading) -> NDArray[Any]:
    """Order cells by unit and then by amount, so that a tree can test both."""
    starts = {unit: 2 * _REACH * i for i, unit in enumerate(reading.units)}
    units = mapped(column, unit_of, object)
    amounts = np.arcsinh(numbers.astype(float)).clip(1 - _REACH, _REACH - 1)
    amounts[np.isnan(amounts) & (units != "")] = 0  # a word in place of a number
    return amounts + np.array([starts.get(unit, np.nan) for unit in units])


def check_readable(schema: Schema, categorical_features: Any) -> None:
    """Refuse a pool in which a tree would find nothing to test."""
    if not _is_from_dtype(categorical_features) and categorical_features is not None:
        return  # The columns that it lists are categories, whatever they hold.
    schema.check_some_are_used()
    if not schema.kinds_used - {"text", "image"} and not _categories(schema):
        for kind in sorted(schema.kinds_used)[-1:]:
            raise ValueError(
                f"X holds only {'text' if kind == 'text' else 'the names of images'}, "
                "which a probability estimation tree cannot read. For documents, use "
                "Auto(), or pass estimator=AutoClassifier() or a Pipeline that starts "
                "with a vectorizer. If the values are categories, give the learner "
                f"columns={schema.example(kind, 'category')}, or the tree "
                "categorical_features."
            )


def check_columns(pool: Pool, categorical_features: Any) -> None:
    """Refuse a frame whose types do not suit the ``categorical_features`` given."""
    if (
        pool.names is not None
        and pool.n_rows
        and not _is_from_dtype(categorical_features)
    ):
        sample = as_rows(pool.take(pool.sample(_SAMPLE)))
        schema = Schema.of(sample)
        encode_training_rows(schema.table(sample), schema, categorical_features)


def _is_from_dtype(chosen: Any) -> bool:
    return isinstance(chosen, str) and chosen == "from_dtype"


def training_table(
    X: Any, categorical_features: Any, schema: Schema | None
) -> tuple[LocalPool, Schema | None]:
    """Return a PET's rows and their schema, or None for plain numbers."""
    rows = as_rows(X)
    is_numeric = not rows.may_hold_objects
    if not rows.n_rows or (len(rows.shape) == 1 and not _are_listed(rows, schema)):
        return as_table(rows), None
    if schema is None and (_is_from_dtype(categorical_features) or not is_numeric):
        schema = Schema.of(rows)
    if schema is None or (is_numeric and not schema.readings):
        return rows, None
    check_readable(schema, categorical_features)
    return schema.table(rows), schema


def _are_listed(rows: LocalPool, schema: Schema | None) -> bool:
    """Tell if a flat list holds vectors or documents, and not a forgotten column."""
    return bool((schema or Schema.of(rows)).kinds_used & {"vector", "text", "image"})


def _categories(schema: Schema) -> list[int]:
    readings = sorted(schema.widened.readings.items())
    return [j for j, r in readings if r.kind == "category" or r.recurs]


def encode_training_rows(
    table: LocalPool, schema: Schema | None, categorical_features: Any
) -> tuple[Any, Levels]:
    """Return the rows as a dense or sparse matrix, and the levels found in them.

    A column that a tree cannot read, or should not, is all zeros.
    """
    if _is_from_dtype(categorical_features):
        categorical = _categories(schema) if schema else []
    elif schema is None or schema.widened is schema:
        categorical = _chosen_columns(categorical_features, table.shape[1], table.names)
    else:
        # The user counts a vector as one column, and the table has one for each entry.
        chosen = _chosen_columns(categorical_features, schema.n_columns, schema.names)
        widths = [schema.reading(j).width for j in range(schema.n_columns)]
        owners = np.arange(schema.n_columns).repeat(widths)
        categorical = np.flatnonzero(np.isin(owners, chosen)).tolist()
    readings = schema.widened.readings if schema else {}
    unread = {j for j, r in readings.items() if r.kind in ("ignore", "text", "image")}
    left_out = sorted(unread - set(categorical))
    matrix = table.matrix()
    if matrix is not None and not categorical and not left_out:
        return matrix, {}

    levels, codes = {}, dict.fromkeys(left_out, np.zeros(table.n_rows, np.float32))
    for j, column in zip(categorical, table.pick(categorical), strict=True):
        factors = _factors(column, schema)
        levels[j] = _number_levels(factors[1], j)
        codes[j] = _encode(factors, levels[j].__getitem__)
    if sp.issparse(matrix):
        return _replace_columns(matrix, list(codes), list(codes.values())), levels
    parts = [
        codes[j] if j in codes else _numbers(column, schema, j)
        for j, column in enumerate(table.columns)
    ]
    matrix = np.array(parts, np.result_type("f4", *{part.dtype for part in parts})).T
    return matrix, levels


def _chosen_columns(
    chosen: Any, n_features: int, names: Sequence[Any] | None
) -> list[int]:
    if chosen is None:
        return []
    if isinstance(chosen, str) or not isinstance(chosen, Iterable):
        raise ValueError(
            "categorical_features must be 'from_dtype', None, or a list of column "
            f"positions, names or booleans, got {chosen!r}."
        )
    chosen = list(chosen)
    if chosen and all(isinstance(item, bool | np.bool_) for item in chosen):
        if len(chosen) != n_features:
            raise ValueError(
                f"categorical_features is a mask of length {len(chosen)}, but X has "
                f"{n_features} features."
            )
        return np.flatnonzero(chosen).tolist()
    names, columns = names or [], set()
    for item in chosen:
        if isinstance(item, str) and item in names:
            columns |= {j for j, name in enumerate(names) if name == item}
        elif _is_position(item, n_features):
            columns.add(int(item))
        else:
            raise ValueError(
                f"categorical_features holds {item!r}, which is neither the name nor "
                f"the position of one of X's {n_features} columns."
            )
    return sorted(columns)


def _is_position(item: Any, n_features: int) -> bool:
    is_integer = isinstance(item, int | np.integer) and not isinstance(item, bool)
    return is_integer and 0 <= item < n_features


def _number_levels(values: list[Any], column: int) -> dict[Any, int]:
    """Sort the levels, so that codes depend on no container's order."""
    present = {value for value in values if not is_missing(value)}
    if len(present) > MAX_LEVELS:
        raise ValueError(
            f"Column {column} of X has {len(present):,} levels; the limit is "
            f"{MAX_LEVELS:,}."
        )
    try:
        ordered = sorted(present)
    except TypeError:
        ordered = sorted(present, key=repr)
    return {value: code for code, value in enumerate(ordered)}


def _spelling(value: Any) -> Any:
    """Return what a level still is after Dask or a file has changed its type."""
    if isinstance(value, float | np.floating) and abs(float(value)) < 1e38:
        return str(int(value) if value == int(value) else np.float32(value))
    return str(value) if isinstance(value, int | np.integer | np.bool_) else value


def _encode(factors: Factors, code: Callable[[Any], int]) -> NDArray[np.float32]:
    codes, values = factors
    lookup = [np.nan if is_missing(v) else code(v) for v in values]
    return np.array([*lookup, np.nan], np.float32).take(codes)


def _replace_columns(X: Any, columns: list[int], values: list[NDArray[Any]]) -> Any:
    order = np.arange(X.shape[1])
    order[columns] = X.shape[1] + np.arange(len(columns))
    blocks = [sp.csc_array(X), sp.csc_array(np.column_stack(values))]
    return sp.hstack(blocks, format="csc", dtype=np.float64)[:, order]
