"""Rows and their weights in one form, whatever their order and however repeated.

A row of weight 3 must give the model that three copies of it give. But if a copy stays
in while its twin is held out, every expert seems to know the row. So copies are merged,
unless rows recur so freely that a new row is likely to be a known one too.
"""

import zlib
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from fastal._features._encoder import CODES, FAMILIES, Views, view_kind
from fastal._validation import Floats

# Whole weights are counts, unless they would make this many times more rows.
_MOST_GROWTH = 16
# No row counts for less than this share of the mean, which single precision would lose.
_LEAST = 1e-6
# So many distinct rows can be fitted well without their copies.
_MANY_ROWS = 100


def checked_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats | None:
    """Return a weight for each row, or refuse them."""
    if sample_weight is None:
        return None
    weights = np.array(sample_weight, np.float64)
    weights = weights if weights.ndim else np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight must have a number for each of the {n_rows} rows, got "
            f"shape {weights.shape}."
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite, and not negative.")
    if n_rows and not weights.any():
        raise ValueError("sample_weight must hold a weight above zero.")
    return weights


def as_repeats(weights: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Return the rows that count, repeated if weights are counts, and their weights."""
    rows = np.flatnonzero(weights)
    weights = weights[rows]
    are_counts = weights.min() == 1 and not (weights % 1).any()
    if are_counts and (weights / len(rows)).sum() <= _MOST_GROWTH:
        rows = rows.repeat(weights.astype(np.intp))
        return rows, np.ones(len(rows))
    return rows, weights / weights.max()


def in_one_form(
    views: Views, labels: NDArray[Any], weights: Floats
) -> tuple[NDArray[np.intp], Floats]:
    """Return the rows to fit, in an order set by what they hold, and their mass."""
    keys = _keys(views)
    marks = _checksums(labels.reshape(len(labels), -1))
    order = np.lexsort((weights, marks, *keys))
    keys, marks, weights = keys[:, order], marks[order], weights[order]
    is_new_row = np.append(True, (keys[:, 1:] != keys[:, :-1]).any(axis=0))
    starts, groups = np.flatnonzero(is_new_row), is_new_row.cumsum() - 1
    if len(starts) < len(order) and _are_copies(views, order[starts], groups):
        # Like rows with unlike labels are no copies, but tell how noisy labels are.
        agree = np.minimum.reduceat(marks, starts) == np.maximum.reduceat(marks, starts)
        starts = np.flatnonzero(is_new_row | ~agree[groups])
        order, weights = order[starts], np.add.reduceat(weights, starts)
    return order, as_mass(weights)


def as_mass(weights: Floats) -> Floats:
    """Return weights whose mean is 1."""
    return (weights / weights.mean()).clip(_LEAST)


def _are_copies(
    views: Views, distinct: NDArray[np.intp], groups: NDArray[np.intp]
) -> bool:
    """Tell if rows are many or often alone, and differ too finely to meet by chance."""
    n_alone = np.count_nonzero(np.bincount(groups) == 1)
    if 3 * n_alone < len(distinct) < _MANY_ROWS:
        return False
    if {"terms", "vectors"} & set(map(view_kind, views)):
        return True
    ordered = np.sort(views["table"][distinct], axis=0)
    n_values = 1 + np.count_nonzero(np.diff(ordered, axis=0), axis=0)
    return bool(n_values.max() > 2 and np.log(n_values).sum() > 2 * np.log(len(groups)))


def _keys(views: Views) -> NDArray[np.int64]:
    own = (X for name, X in views.items() if name not in (CODES, FAMILIES))
    return np.array([_checksums(X) for X in own])


def _checksums(X: Any) -> NDArray[np.int64]:
    if not sp.issparse(X):
        rows = list(map(bytes, np.ascontiguousarray(X + 0)))  # -0.0 becomes 0.0
    else:
        spans = map(slice, X.indptr[:-1], X.indptr[1:])
        rows = [bytes(X.indices[s].astype("i4")) + bytes(X.data[s]) for s in spans]
    return np.array([zlib.crc32(row) << 31 ^ zlib.adler32(row) for row in rows], "i8")
