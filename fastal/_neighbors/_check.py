"""From any container of numbers to the features that the kernels take."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._neighbors._dense import DenseFeatures, measure_lengths
from fastal._neighbors._features import METRICS, Features
from fastal._neighbors._sparse import from_csr
from fastal._validation import Floats, Positions, check_choice

_USE_A_PIPELINE = (
    "Similarities need numbers. Encode it first, or give the learner a Pipeline whose "
    "transformers do, such as make_pipeline(TfidfVectorizer(), LogisticRegression())."
)


def check_features(
    X: Any, metric: str, n_threads: int = 1, rows: Positions | None = None
) -> Features:
    """Return an array, sparse matrix or numeric frame as features under ``metric``.

    This reads X once. An array is not copied, and a sparse matrix stays sparse.
    If X was taken from a pool, errors name its rows by their positions there, ``rows``.
    """
    euclidean = check_choice(metric, "metric", METRICS) == "euclidean"
    X, names = as_matrix(X)
    if sp.issparse(X):
        features = from_csr(X, euclidean)
        _check_lengths(X, rows, names, features.lengths, euclidean)
        return features
    narrow = X.dtype.kind == "f" and X.dtype.itemsize <= 4
    dtype = np.dtype(np.float32 if narrow else np.float64)
    lengths = measure_lengths(X, dtype, n_threads)
    shortest, longest = _check_lengths(X, rows, names, lengths, euclidean)
    if shortest < 1e-12 or longest > 1e18:  # squares would leave float32's range
        dtype = np.dtype(np.float64)
    return DenseFeatures(X, dtype, euclidean, lengths)


def as_matrix(X: Any) -> tuple[Any, Sequence[Any] | None]:
    """Return X as a real 2-D array or canonical CSR, with any column names."""
    names = None
    if nw.dependencies.is_pandas_like_dataframe(X):
        X, names = _from_pandas(X), list(X.columns)
    elif nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        X, names = _from_frame(frame), frame.columns
    elif isinstance(X, list | tuple) and X and isinstance(X[0], str | bytes):
        raise TypeError(f"X holds text. {_USE_A_PIPELINE}")
    elif not sp.issparse(X):
        if np.ma.is_masked(X) and X.ndim == 2:
            row, column = np.unravel_index(X.mask.argmax(), X.shape)
            raise _not_finite("a masked value (NaN)", row, column)
        X = np.asarray(X)
    if X.dtype.kind == "O":
        X = _from_objects(X)
    if X.dtype.kind in "SUT":
        raise TypeError(f"X holds text. {_USE_A_PIPELINE}")
    if X.dtype.kind not in "biuf":
        raise TypeError(f"X must hold real numbers, got dtype {X.dtype}.")
    if X.ndim != 2 or not X.shape[1]:
        raise ValueError(
            f"X must be two-dimensional with at least one column, got shape {X.shape}."
        )
    return (_canonical(X) if sp.issparse(X) else X), names


def _canonical(X: Any) -> Any:
    csr = X.tocsr()
    # A new object on the same arrays: checking sets flags, and may replace them.
    csr = sp.csr_array((csr.data, csr.indices, csr.indptr), shape=csr.shape)
    csr.check_format(full_check=True)
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    return csr


def _from_objects(X: NDArray[Any]) -> NDArray[Any]:
    if any(isinstance(value, str | bytes) for value in X.flat):
        raise TypeError(f"X holds text. {_USE_A_PIPELINE}")
    return X.astype(np.float64)


def _from_pandas(X: Any) -> Any:
    for column, (name, dtype) in enumerate(X.dtypes.items()):
        kind = dtype.kind
        if dtype == np.object_:
            kind = X.iloc[:, column].convert_dtypes().dtype.kind
        if kind not in "biuf":
            raise TypeError(f"Column {name!r} of X is {dtype}. {_USE_A_PIPELINE}")
    fills = [getattr(dtype, "fill_value", None) for dtype in X.dtypes]
    if fills and all(isinstance(fill, int | float) and fill == 0 for fill in fills):
        return X.sparse.to_coo()
    narrow = all(getattr(d, "numpy_dtype", d) in ("f2", "f4") for d in X.dtypes)
    dtype = np.float32 if narrow else np.float64
    # Frames hold columns. Turning them once is cheaper than doing it every round.
    return np.ascontiguousarray(X.to_numpy(dtype, na_value=np.nan))


def _from_frame(frame: nw.DataFrame[Any]) -> NDArray[Any]:
    for name, dtype in frame.schema.items():
        if not (dtype.is_numeric() or dtype == nw.Boolean):
            raise TypeError(f"Column {name!r} of X is {dtype}. {_USE_A_PIPELINE}")
    narrow = all(dtype == nw.Float32 for dtype in frame.schema.values())
    frame = frame.select(nw.all().cast(nw.Float32 if narrow else nw.Float64))
    return np.ascontiguousarray(frame.to_numpy())


def _check_lengths(
    X: Any,
    rows: Positions | None,
    names: Sequence[Any] | None,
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
        raise _not_finite("NaN" if np.isnan(values[bad]) else "infinity", row, column)
    shortest = lengths.min(initial=np.inf, where=lengths > 0)
    # A tiny row has a fine distance from ordinary ones, but no direction.
    telling = longest if euclidean else shortest
    if 0 < telling < 1 / limit:
        row = int(np.argmax(lengths == telling))
        row = row if rows is None else rows[row]
        raise _out_of_range(row, f"below {1 / limit:.0e}")
    return shortest, longest


def _not_finite(what: str, row: Any, column: Any) -> ValueError:
    return ValueError(
        f"X has {what} at row {row}, column {column}. Similarities need finite "
        "features: fill it in, for instance with an imputer in a Pipeline."
    )


def _out_of_range(row: int, where: str) -> ValueError:
    return ValueError(
        f"Row {row} of X has a length {where}, too extreme to compare. Rescale X."
    )
