"""One more label for Auto's kernels; ``src/update/update.h`` describes the arrays."""

from libc.stdint cimport int64_t


cdef extern from "update/update.h" nogil:
    void fa_extend(
        int, float *, int64_t, int64_t, float, const float *, int64_t, float *, float *
    )
    void fa_move_votes(
        int, const float *, int64_t, double *, int64_t, const float *, int64_t, double *
    )


def add_label(
    int isa, float[:, ::1] factor, int64_t n, float ridge, const float[:, ::1] similar,
    double[:, ::1] surprises, double[:, ::1] votes, float[::1] work, float[::1] step,
):
    """Add row ``n``, whose label is the last of ``surprises``, and move the votes."""
    cdef int64_t n_added = surprises.shape[0] - 1
    with nogil:
        fa_extend(
            isa, &factor[0, 0], factor.shape[1], n, ridge, &similar[0, 0],
            similar.shape[1], &work[0], &step[0],
        )
        fa_move_votes(
            isa, &factor[n, n - n_added], n_added, &surprises[0, 0], votes.shape[1],
            &step[0], votes.shape[0], &votes[0, 0],
        )
