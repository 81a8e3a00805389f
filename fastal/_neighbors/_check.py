"""From any container of numbers to the features that the kernels take."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from fastal._data import as_table, is_off_host, local_pool
from fastal._neighbors._dense import DenseFeatures, measure_lengths
from fastal._neighbors._device import DeviceSpace
from fastal._neighbors._features import METRICS, HostSpace, Space
from fastal._neighbors._sparse import from_csr
from fastal._validation import Floats, Positions, check_choice

_USE_A_PIPELINE = (
    "X must hold numbers to be compared, so drop or encode anything else. Unless X is "
    "on Dask, a learner can do that in a Pipeline, such as "
    "make_pipeline(TfidfVectorizer(), LogisticRegression())."
)


def check_features(
    X: Any, metric: str, n_threads: int = 1, rows: Positions | None = None
) -> HostSpace:
    """Return an array, sparse matrix or numeric frame as features under ``metric``.

    This reads X once. An array is not copied, and a sparse matrix stays sparse.
    If X was taken from a pool, errors name its rows by their positions there, ``rows``.
    """
    features = _features(X, metric, n_threads, rows)
    length, row = features.longest
    if features.euclidean and length:
        check_longest(length, row if rows is None else rows[row])
    return features


def check_part(X: Any, metric: str, start: int, is_wide: bool) -> HostSpace:
    """Check a run of a pool's rows. ``check_longest`` is left for the whole pool."""
    rows = range(start, start + local_pool(X).n_rows)
    return _features(X, metric, 1, rows, is_part=True, is_wide=is_wide)


def check_longest(length: float, row: int) -> None:
    """Refuse a pool whose longest row is too short to have a distance from another."""
    if 0 < length < 1e-150:
        raise _out_of_range(row, "below 1e-150")


def _features(
    X: Any,
    metric: str,
    n_threads: int,
    rows: Any,
    *,
    is_part: bool = False,
    is_wide: bool = False,
) -> HostSpace:
    euclidean = check_choice(metric, "metric", METRICS) == "euclidean"
    X, names = _as_matrix(X)
    if sp.issparse(X):
        features = from_csr(X, euclidean, is_part=is_part)
        _check_lengths(X, rows, names, features.lengths, euclidean)
        return features
    dtype = _working_type(X)
    lengths = measure_lengths(X, dtype, n_threads, is_rough=euclidean)
    shortest, longest = _check_lengths(X, rows, names, lengths, euclidean)
    # Beyond these, squares would leave float32's range.
    if is_wide or shortest < 1e-12 or longest > 1e18:
        dtype = np.dtype(np.float64)
    return DenseFeatures(X, dtype, euclidean, lengths)


def check_space(X: Any, metric: str, n_threads: int = 1) -> Space:
    """Do as ``check_features``, but leave a tensor on its device."""
    if not is_off_host(X):
        return check_features(X, metric, n_threads)
    euclidean = check_choice(metric, "metric", METRICS) == "euclidean"
    unread = _as_matrix(X)[0]
    space = DeviceSpace(X.detach(), euclidean)
    _check_lengths(unread, None, None, space.lengths, euclidean)
    if euclidean:
        check_longest(*space.longest)
    return space


def on_host(space: Space) -> HostSpace:
    """Return a space's rows as the kernels take them: from a device, by chunks."""
    if isinstance(space, DeviceSpace):
        return check_features(space.X, "euclidean" if space.euclidean else "cosine")
    assert isinstance(space, HostSpace)
    return space


def check_lengths(X: Any, rows: Positions) -> tuple[Any, Floats]:
    """Return some rows of a pool as a matrix of finite numbers, and their lengths."""
    X, names = _as_matrix(X)
    if sp.issparse(X):
        lengths = from_csr(X, True).lengths
    else:
        lengths = measure_lengths(X, _working_type(X), 1)
    if not (lengths <= 1e150).all():
        _check_lengths(X, rows, names, lengths, True)
    return X, lengths


def _working_type(X: Any) -> np.dtype[Any]:
    narrow = X.dtype.kind == "f" and X.dtype.itemsize <= 4
    return np.dtype(np.float32 if narrow else np.float64)


def _as_matrix(X: Any) -> tuple[Any, list[Any] | None]:
    pool = local_pool(X)
    pool = as_table(pool) if pool.holds_vectors else pool
    if len(pool.shape) == 1 and isinstance(next(iter(pool.X), 0), str | bytes):
        raise TypeError(f"X holds text. {_USE_A_PIPELINE}")
    if len(pool.shape) != 2 or not pool.shape[1]:
        raise ValueError(
            "X must be two-dimensional with at least one column, got shape "
            f"{pool.shape}."
        )
    try:
        return pool.numbers(), pool.names
    except TypeError as error:
        raise TypeError(f"{error} {_USE_A_PIPELINE}") from error


def _check_lengths(
    X: Any,
    rows: Positions | None,
    names: list[Any] | None,
    lengths: Floats,
    euclidean: bool,
) -> tuple[float, float]:
    """Refuse what cannot be compared; return the least and greatest non-zero length."""
    longest = lengths.max(initial=0)
    limit = 1e150 if euclidean else 1e290
    if not longest <= limit:
        row = int(np.argmin(lengths <= limit))
        if sp.issparse(X):
            at = slice(*X.indptr[row : row + 2])
            values, columns = X.data[at], X.indices[at]
        else:
            values, columns = X[row], np.arange(X.shape[1])
        row = row if rows is None else rows[row]
        if np.isfinite(values).all():
            raise _out_of_range(row, f"above {limit:.0e}")
        bad = np.argmin(np.isfinite(values))
        column = columns[bad] if names is None else repr(names[columns[bad]])
        raise ValueError(
            f"X has {'NaN' if np.isnan(values[bad]) else 'infinity'} at row {row}, "
            f"column {column}. Similarities need finite features: fill it in. Unless "
            "X is on Dask, a learner can do that with an imputer in a Pipeline."
        )
    shortest = lengths.min(initial=np.inf, where=lengths > 0)
    # A tiny row has a fine distance from ordinary ones, but no direction.
    if not euclidean and shortest < 1 / limit:
        row = int(np.argmax(lengths == shortest))
        row = row if rows is None else rows[row]
        raise _out_of_range(row, f"below {1 / limit:.0e}")
    return shortest, longest


def _out_of_range(row: int, where: str) -> ValueError:
    return ValueError(
        f"Row {row} of X has a length {where}, too extreme to compare. Rescale X."
    )
