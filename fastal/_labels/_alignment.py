"""pandas labels carry an index, which may show that they belong to other rows."""

from typing import Any

import narwhals as nw
import numpy as np

from fastal._data import Pool
from fastal._validation import Positions

_BY_POSITION = "If they are in the right order as they are, pass labels.to_numpy()."


def refuse_index_labels(pool: Pool, rows: Any, name: str) -> None:
    """Refuse a frame's index in place of positions, unless the two are the same."""
    if not _is_index(rows) or not len(rows):
        return
    positions = np.asarray(rows)
    are_positions = positions.dtype.kind in "iu" and (
        0 <= positions.min() <= positions.max() < pool.n_rows
    )
    own = pool.index_at(positions if are_positions else np.zeros(1, np.int64))
    if own is None or (own.equals(rows) if are_positions else _is_default(own)):
        return
    if not are_positions or _are_alike(own, rows):
        raise ValueError(
            f"{name} is a pandas index, but rows are named by their position, as for "
            ".iloc, and the pool's index is not its positions. Pass the rows that "
            "query returned, or X.index.get_indexer(index)."
        )


def aligned(pool: Pool, rows: Positions | None, labels: Any) -> Any:
    """Return labels in the order of ``rows``, or of the pool, or refuse them."""
    index = getattr(labels, "index", None)
    if not _is_index(index):
        return labels
    if len(labels) != (pool.n_rows if rows is None else len(rows)):
        return labels  # The caller says so.
    # The index of a Series that was made from a list of answers says nothing.
    is_whole = len(index) == pool.n_rows and (
        rows is None or np.array_equal(rows, index)
    )
    if _is_default(index) and not (is_whole and pool.is_local):
        return labels
    if rows is None and not pool.is_local:
        # Only the partitions that hold a labelled row are worth loading.
        rows = np.flatnonzero(labels.notna().to_numpy().reshape(len(index), -1).any(1))
        _refuse_other_rows(pool, rows, index[rows], pool.index_at(rows))
        return labels
    own = pool.index_at(slice(None) if rows is None else rows)
    if own is None:
        _refuse_another_order(np.arange(pool.n_rows) if rows is None else rows, index)
    elif own.equals(index):
        pass
    elif own.is_unique and index.is_unique and own.isin(index).all():
        return labels.iloc[index.get_indexer(own)]
    elif rows is not None:
        _refuse_other_rows(pool, rows, index, own)
    return labels


def _refuse_another_order(rows: Positions, index: Any) -> None:
    """Refuse labels for a pool with no index, if theirs is the rows in other order."""
    given = np.asarray(index)
    if given.dtype.kind not in "iu" or np.array_equal(given, rows):
        return
    if not _is_default(index) and np.array_equal(np.sort(given), np.sort(rows)):
        raise ValueError(
            "The labels' index holds the positions of their rows in another order, and "
            "X has no index to show which is meant. If the index is right, put the "
            f"labels in order with .loc or sort_index(). {_BY_POSITION}"
        )


def _refuse_other_rows(pool: Pool, rows: Positions, index: Any, own: Any) -> None:
    if own is None or own.equals(index) or not _are_alike(own, index):
        return
    if pool.is_local:
        whole = pool.index_at(slice(None))
        # After reset_index or concat, the pool's index no longer names its rows.
        if _is_default(whole) or not whole.is_unique:
            return
    if np.array_equal(index, rows):
        _refuse_positions()
    at = int(np.argmax(np.asarray(own != index)))
    sorts = "" if pool.is_local else " Dask's from_pandas sorts a frame by its index."
    raise ValueError(
        f"The label for row {rows[at]} has the index {index[at : at + 1].tolist()[0]!r}"
        f", but that row of the pool has {own[at : at + 1].tolist()[0]!r}.{sorts} "
        f"Label the rows that learner.take(rows) shows. {_BY_POSITION}"
    )


def _refuse_positions() -> None:
    raise ValueError(
        "The labels' index shows that they were looked up by index, as truth[rows] and "
        ".loc do. But rows are positions, and the pool's index is not its positions. "
        f"Use truth.iloc[rows], with the rows that query returned. {_BY_POSITION}"
    )


def _is_index(value: Any) -> bool:
    return hasattr(value, "get_indexer")


def _is_default(index: Any) -> bool:
    is_range = isinstance(index, nw.dependencies.get_pandas().RangeIndex)
    return is_range and (index.start, index.step) == (0, 1)


def _are_alike(own: Any, index: Any) -> bool:
    """Say whether two indexes could name the rows of one table."""
    return bool(own.inferred_type == index.inferred_type)
