"""Local variance of a committee's probabilities."""

from libc.stdint cimport int64_t


cdef extern from "variance/variance.h" nogil:
    bint fa_local_variance(
        int, const double *, int64_t, int64_t, int64_t, int64_t, int64_t, double *
    )


def local_variance(
    const double[:, :] cells, int64_t n_classes, int64_t majority, double[::1] out,
    int isa,
):
    """Fill ``out`` from each member's contiguous cells; say if all are in [0, 1]."""
    cdef bint valid
    with nogil:
        valid = fa_local_variance(
            isa, &cells[0, 0], cells.strides[0] // <int64_t>sizeof(double),
            cells.shape[0], out.shape[0], n_classes, majority, &out[0],
        )
    return valid
