"""The hot paths of Auto's model; ``src/auto/auto.h`` describes the arrays."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t


cdef extern from "auto/auto.h" nogil:
    enum:
        FA_TERM_BITS
    ctypedef struct fa_training:
        const float *values
        const double *targets
        int64_t n_rows, n_features, n_tried, min_split
        int sharp
    ctypedef struct fa_nodes:
        int64_t *feature
        int64_t *left
        int64_t *right
        double *threshold
        double *value

    void fa_standardize(
        int, const void *, int, int64_t, int64_t, const double *, const double *,
        float *,
    )
    void fa_gaussian(
        int, float *, int64_t, int64_t, float, const float *, const float *
    )
    void fa_vote(
        int, const float *, int64_t, int64_t, const float *, int64_t, double *
    )
    void fa_herd(
        int, const float *, int64_t, int64_t, const float *, float *, float *, int64_t,
        int64_t *,
    )
    int64_t fa_grow_random(
        const fa_training *, int32_t *, int64_t, uint64_t, const fa_nodes *, int32_t *,
        double *,
    )
    void fa_add_out_of_bag(
        const fa_training *, const int32_t *, const fa_nodes *, const int64_t *,
        int64_t, double *,
    )
    int64_t fa_count_terms(
        const uint8_t *, const int64_t *, int64_t, int32_t *, int64_t *, int32_t *,
        float *,
    )

TERM_BITS = FA_TERM_BITS


def standardize(
    int isa, values, const double[::1] centers, const double[::1] factors,
    float[:, ::1] out,
):
    cdef const uint8_t[:, ::1] raw = values.view("u1")
    cdef bint is_double = values.itemsize == 8
    with nogil:
        fa_standardize(
            isa, &raw[0, 0], is_double, out.shape[0], out.shape[1], &centers[0],
            &factors[0], &out[0, 0],
        )


def gaussian(
    int isa, float[:, ::1] dots, float scale, const float[::1] row_terms,
    const float[::1] column_terms,
):
    with nogil:
        fa_gaussian(
            isa, &dots[0, 0], dots.shape[0], dots.shape[1], scale, &row_terms[0],
            &column_terms[0],
        )


def vote(
    int isa, const float[:, ::1] similar, const float[:, ::1] weights,
    double[:, ::1] out,
):
    with nogil:
        fa_vote(
            isa, &similar[0, 0], similar.shape[0], similar.shape[1], &weights[0, 0],
            weights.shape[0], &out[0, 0],
        )


def herd(
    int isa, const float[:, ::1] similar, const float[::1] weights, float[::1] covered,
    float[::1] gains, int64_t[::1] picks,
):
    with nogil:
        fa_herd(
            isa, &similar[0, 0], similar.shape[0], similar.shape[1], &weights[0],
            &covered[0], &gains[0], picks.shape[0], &picks[0],
        )


def grow_random(
    const float[:, ::1] columns, const double[::1] targets, int32_t[::1] rows,
    int64_t n_tried, int64_t min_split, uint64_t seed, int64_t[:, ::1] links,
    double[:, ::1] numbers, int32_t[::1] work, double[::1] scratch, bint sharp=False,
):
    """Fill the features, left and right children; the thresholds and values."""
    cdef fa_training data = fa_training(
        &columns[0, 0], &targets[0], columns.shape[1], columns.shape[0], n_tried,
        min_split, sharp,
    )
    cdef fa_nodes out = fa_nodes(
        &links[0, 0], &links[1, 0], &links[2, 0], &numbers[0, 0], &numbers[1, 0]
    )
    cdef int64_t n_nodes
    with nogil:
        n_nodes = fa_grow_random(
            &data, &rows[0], rows.shape[0], seed, &out, &work[0], &scratch[0]
        )
    return n_nodes


def add_out_of_bag(
    const float[:, ::1] columns, const int32_t[:, ::1] counts, const int64_t[::1] sizes,
    int64_t[::1] feature, double[::1] threshold, int64_t[::1] left, int64_t[::1] right,
    const int64_t[::1] value_row, double[:, ::1] values, double[:, ::1] sums,
):
    cdef fa_training data = fa_training(
        &columns[0, 0], NULL, columns.shape[1], 0, 0, 0, 0
    )
    cdef fa_nodes tree
    cdef int64_t index, at = 0
    with nogil:
        for index in range(sizes.shape[0]):
            tree.feature, tree.threshold = &feature[at], &threshold[at]
            tree.left, tree.right, tree.value = &left[at], &right[at], &values[0, 0]
            fa_add_out_of_bag(
                &data, &counts[index, 0], &tree, &value_row[at], values.shape[1],
                &sums[0, 0],
            )
            at += sizes[index]


def count_terms(
    const uint8_t[::1] text, const int64_t[::1] ends, int32_t[::1] places,
    int64_t[::1] starts, int32_t[::1] terms, float[::1] counts,
):
    cdef int64_t n_entries
    with nogil:
        n_entries = fa_count_terms(
            &text[0], &ends[0], ends.shape[0], &places[0], &starts[0], &terms[0],
            &counts[0],
        )
    return n_entries
