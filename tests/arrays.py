"""The same values in every awkward layout and container, for all tests to share."""

import numpy as np
import scipy.sparse as sp


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def negative_strides(X):
    return np.flip(np.flip(X).copy())


def strided(X):
    wide = np.zeros([2 * length for length in X.shape], X.dtype)
    view = wide[(slice(None, None, 2),) * X.ndim]
    view[...] = X
    return view


def byte_swapped(X):
    return X.astype(X.dtype.newbyteorder())


def unaligned(X):
    view = np.zeros(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    view[...] = X
    return view


def unsorted_csr(X):
    flipped = sp.csr_array(X[:, ::-1])
    indices = X.shape[1] - 1 - flipped.indices
    return sp.csr_array((flipped.data, indices, flipped.indptr), shape=X.shape)


def int64_csr(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def unaligned_csr(X):
    """As a Dask worker may receive it."""
    X = sp.csr_array(X)
    X.data, X.indices, X.indptr = map(unaligned, (X.data, X.indices, X.indptr))
    return X


def duplicated_csr(X):
    X = sp.csr_array(X)
    parts = np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), X.indptr * 2
    return sp.csr_array(parts, shape=X.shape)


LAYOUTS = [
    np.ascontiguousarray,
    np.asfortranarray,
    read_only,
    negative_strides,
    strided,
    byte_swapped,
    unaligned,
]
SPARSE = [
    sp.csr_array,
    sp.csr_matrix,
    sp.csc_array,
    sp.coo_matrix,
    unsorted_csr,
    int64_csr,
    unaligned_csr,
    duplicated_csr,
]
