"""Features as a PET reads them: numbers, and codes for categorical levels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._data import LocalPool, Pool, as_table, local_pool
from fastal._data._column import Column, Factors, is_missing
from fastal._data._diagnosis import warn_of_false_levels
from fastal._data._numeric import Columns

MAX_LEVELS = 2**24  # float32 holds every code
UNSEEN = -1
_SAMPLE = 1000


@dataclass(frozen=True)
class Encoder:
    """Turns rows in any container into what a fitted PET's nodes test.

    ``levels`` gives each categorical column the codes of its training values. Of a
    table that must be read by column, only the columns in ``used`` are.
    """

    columns: Columns
    levels: dict[int, dict[Any, int]]
    used: list[int]

    def __call__(self, X: Any) -> Any:
        table = self.columns.read(X)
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
            return column.numbers()

        def code(value: Any) -> int:
            if value in levels:
                return levels[value]
            return self._spelled[j].get(_spelling(value), UNSEEN)

        return _encode(column.factorize(), code)

    @cached_property
    def _spelled(self) -> dict[int, dict[Any, int]]:
        return {
            column: {_spelling(value): code for value, code in levels.items()}
            for column, levels in self.levels.items()
        }


def check_columns(pool: Pool, categorical_features: Any) -> None:
    """Refuse a column that a PET cannot read, and warn of one that would mislead it."""
    if len(pool.shape) != 2 or not pool.n_rows or not pool.may_hold_objects:
        return
    sample = as_table(pool.take(pool.sample(_SAMPLE)))
    if not _is_from_dtype(categorical_features):
        # A stray word may be in a row that is never read, so only types are refused.
        if sample.names is not None:
            header = local_pool(sample.X).take(slice(0))
            encode_training_rows(as_table(header), categorical_features)
        return
    levels = encode_training_rows(sample, categorical_features)[1]
    if sample.shape[1] == pool.shape[1]:
        warn_of_false_levels(pool, sample, list(levels))


def _is_from_dtype(chosen: Any) -> bool:
    return isinstance(chosen, str) and chosen == "from_dtype"


def encode_training_rows(
    table: LocalPool, categorical_features: Any
) -> tuple[Any, dict[int, dict[Any, int]]]:
    """Return the rows as a dense or sparse matrix, and the levels found in them."""
    matrix = table.matrix()
    if _is_from_dtype(categorical_features):
        every = table.columns if matrix is None else []
        categorical = [j for j, column in enumerate(every) if column.is_level]
    else:
        categorical = _chosen_columns(categorical_features, table)
    if matrix is not None and not categorical:
        return matrix, {}

    levels, codes = {}, {}
    for j, column in zip(categorical, table.pick(categorical), strict=True):
        factors = column.factorize()
        levels[j] = _number_levels(factors[1], j)
        codes[j] = _encode(factors, levels[j].__getitem__)
    if sp.issparse(matrix):
        return _replace_columns(matrix, categorical, list(codes.values())), levels
    parts = [
        codes[j] if j in codes else c.numbers() for j, c in enumerate(table.columns)
    ]
    matrix = np.array(parts, np.result_type("f4", *{part.dtype for part in parts})).T
    return matrix, levels


def _chosen_columns(chosen: Any, table: LocalPool) -> list[int]:
    if chosen is None:
        return []
    if isinstance(chosen, str) or not isinstance(chosen, Iterable):
        raise ValueError(
            "categorical_features must be 'from_dtype', None, or a list of column "
            f"positions, names or booleans, got {chosen!r}."
        )
    chosen, n_features = list(chosen), table.shape[1]
    if chosen and all(isinstance(item, bool | np.bool_) for item in chosen):
        if len(chosen) != n_features:
            raise ValueError(
                f"categorical_features is a mask of length {len(chosen)}, but X has "
                f"{n_features} features."
            )
        return np.flatnonzero(chosen).tolist()
    names, columns = table.names or [], set()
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
