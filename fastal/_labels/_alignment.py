"""pandas labels carry an index, which may show that they belong to other rows."""

from typing import Any

import narwhals as nw
import numpy as np

from fastal._data import Pool
from fastal._labels._affinity import fit_better_as_they_are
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


def are_paired(rows: Any, labels: Any) -> bool:
    """Say whether rows and labels are columns of one table of answers."""
    indexes: list[Any] = [getattr(part, "index", None) for part in (rows, labels)]
    return all(map(_is_index, indexes)) and bool(indexes[0].equals(indexes[1]))


def aligned(pool: Pool, rows: Positions | None, labels: Any) -> Any:
    """Return labels in the order of ``rows``, or of the pool, or refuse them."""
    index: Any = getattr(labels, "index", None)
    if not _is_index(index) or len(index) != (
        pool.n_rows if rows is None else len(rows)
    ):
        return labels
    is_whole = rows is None or (len(rows) == pool.n_rows and (np.diff(rows) == 1).all())
    if is_whole and pool.is_local:
        return _aligned_with_pool(pool, labels)
    # The index of a Series that was made from a list of answers says nothing.
    if _is_default(index):
        return labels
    if rows is None:
        # Only the partitions that hold a labelled row are worth loading.
        rows = np.flatnonzero(labels.notna().to_numpy().reshape(len(index), -1).any(1))
        _refuse_other_rows(rows, index[rows], pool.index_at(rows), pool)
        return labels
    own = pool.index_at(rows)
    if own is None or (pool.is_local and not _names_rows(pool.index_at(slice(None)))):
        _refuse_another_order(rows, index)
    elif _is_reordered(own, index):
        return labels.iloc[index.get_indexer(own)]
    else:
        _refuse_other_rows(rows, index, own, pool)
    return labels


def _aligned_with_pool(pool: Pool, labels: Any) -> Any:
    """Return a label for each row of a pool in memory, in its order."""
    own, index = pool.index_at(slice(None)), labels.index
    if own is None:
        _refuse_another_order(np.arange(pool.n_rows), index)
    elif _is_reordered(own, index):
        in_order = labels.iloc[index.get_indexer(own)]
        # A default index may be the original one, or one that was reset.
        may_be_reset = _is_default(own) or _is_default(index)
        if may_be_reset and fit_better_as_they_are(pool, labels, in_order):
            raise ValueError(
                "The labels' index holds the pool's rows in another order, but the "
                "labels suit the rows better in the order given. One of the two "
                f"indexes was probably reset. {_BY_POSITION}"
            )
        return in_order
    elif not (_is_default(own) or _is_default(index)):
        _refuse_other_rows(np.arange(pool.n_rows), index, own, pool)
    return labels


def _refuse_another_order(rows: Positions, index: Any) -> None:
    """Refuse labels whose index is their rows' positions in another order."""
    given = np.asarray(index)
    if given.dtype.kind not in "iu" or np.array_equal(given, rows):
        return
    if np.array_equal(np.sort(given), np.sort(rows)):
        raise ValueError(
            "The labels' index holds the positions of their rows in another order, and "
            "X has no index of its own to show which is meant. If the labels' index is "
            f"right, put them in order with .loc or sort_index(). {_BY_POSITION}"
        )


def _refuse_other_rows(rows: Positions, index: Any, own: Any, pool: Pool) -> None:
    if own is None or own.equals(index) or not _are_alike(own, index):
        return
    if np.array_equal(index, rows):
        raise ValueError(
            "The labels' index holds the positions of their rows, but the pool's index "
            "does not. If you looked them up as truth[rows] or with .loc, they belong "
            f"to other rows: use truth.iloc[rows]. {_BY_POSITION}"
        )
    at = int(np.argmax(np.asarray(own != index)))
    sorts = "" if pool.is_local else " Dask's from_pandas sorts a frame by its index."
    raise ValueError(
        f"The label for row {rows[at]} has the index {index[at : at + 1].tolist()[0]!r}"
        f", but that row of the pool has {own[at : at + 1].tolist()[0]!r}.{sorts} "
        f"Label the rows that learner.take(rows) shows. {_BY_POSITION}"
    )


def _is_index(value: Any) -> bool:
    return hasattr(value, "get_indexer")


def _is_default(index: Any) -> bool:
    is_range = isinstance(index, nw.dependencies.get_pandas().RangeIndex)
    return is_range and (index.start, index.step) == (0, 1)


def _names_rows(index: Any) -> bool:
    """Say whether a pool's index is its own, which reset_index and concat undo."""
    return bool(index.is_unique) and not _is_default(index)


def _is_reordered(own: Any, index: Any) -> bool:
    are_unique = own.is_unique and index.is_unique
    return bool(are_unique and not own.equals(index) and own.isin(index).all())


def _are_alike(own: Any, index: Any) -> bool:
    """Say whether two indexes could name the rows of one table."""
    return bool(own.inferred_type == index.inferred_type)
