"""Similarities, neighbour lists and confidence measures; see src/neighbors/."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uintptr_t

cdef extern from "neighbors/neighbors.h" nogil:
    enum:
        FA_GROUP_BYTES, FA_MASK_KEYS, FA_RECOUNT, FA_REFILL, FA_LIMBS, FA_LIMB_BITS
    double FA_EPSILON

    ctypedef struct fa_keys:
        void *values
        int64_t n_rows, n_columns, stride

    ctypedef struct fa_dense:
        const void *values
        const int64_t *rows
        const void *scales
        int64_t stride, n_features, step
        int halves
        float *tile
        int64_t tile_rows

    ctypedef struct fa_sparse:
        const int64_t *starts
        const int32_t *indices
        const double *values

    ctypedef struct fa_lists:
        void *keys
        void *links
        void *floors
        int32_t *classes
        uint8_t *status
        int64_t n_rows, depth, n_kinds, voters
        int wide, long_links, euclidean

    ctypedef struct fa_ranking:
        const double *logs
        const int64_t *ks
        const double *thresholds
        const double *limits
        const double *bonus
        int64_t n_classes, n_labeled, n_used
        int64_t used[3]
        double means[3]
        double scales[3]

    int64_t fa_work_size(int64_t, int64_t)
    void fa_survey(int, int, const fa_dense *, int64_t, double *)
    void fa_add_up(int, int, const fa_dense *, int64_t, double, int64_t *)
    void fa_dense_keys(
        int, int, const fa_dense *, const void *, const void *, const fa_keys *
    )
    void fa_widen(int, const uint16_t *, int64_t, float *)
    void fa_peaks(int, const fa_dense *, int64_t, double *)
    void fa_sparse_lengths(const fa_sparse *, int64_t, double *)
    void fa_dots_by_row(
        const fa_sparse *, const int64_t *, const fa_sparse *, const fa_keys *
    )
    void fa_dots_by_column(
        const fa_sparse *, int64_t, const fa_sparse *, const fa_keys *
    )
    void fa_dots_to_cosines(const double *, const double *, const fa_keys *)
    void fa_dots_to_distances(
        const fa_sparse *, const int64_t *, const double *, const fa_sparse *,
        const double *, const fa_keys *,
    )
    void fa_raise_to_best(int, int, const fa_keys *, void *)
    void fa_nearest(
        int, int, const fa_keys *, const int32_t *, int64_t, void *, int32_t *, double *
    )
    void fa_fill(
        int, const fa_lists *, const int64_t *, const fa_keys *, const int32_t *,
        const void *, double *,
    )
    void fa_recount(int, const fa_lists *, const int64_t *, const fa_keys *, double *)
    void fa_insert(
        int, const fa_lists *, int64_t, const fa_keys *, const int32_t *, double *
    )
    void fa_revote(int, const fa_lists *, int64_t, int64_t, double *)
    void fa_refresh(
        int, const fa_lists *, int64_t, int64_t, const int64_t *, const uint8_t *,
        int64_t, double *,
    )
    void fa_measure(
        int, const fa_lists *, const int64_t *, int64_t, const int64_t *, int64_t,
        double *,
    )
    void fa_tabulate(int, const fa_lists *, const int64_t *, int64_t, int64_t, double *)
    void fa_calibrate(
        const double *, const int32_t *, const int32_t *, int64_t, int64_t, int64_t,
        double *, int64_t *,
    )
    void fa_moments(int, const double *, int64_t, int64_t *)
    void fa_score(int, const fa_lists *, const fa_ranking *, int64_t, int64_t, double *)


from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer

EPSILON = FA_EPSILON
GROUP_BYTES = FA_GROUP_BYTES
LIMBS = FA_LIMBS
LIMB_BITS = FA_LIMB_BITS
MASK_KEYS = FA_MASK_KEYS
RECOUNT = FA_RECOUNT
REFILL = FA_REFILL


# Real arrays go by address: a fused memoryview costs microseconds to dispatch, and a
# round makes hundreds of calls. The caller's reference keeps each array alive.
cdef void *at(array) except? NULL:
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    cdef void *address = view.buf
    PyBuffer_Release(&view)
    return address


cdef fa_keys as_keys(array, int64_t n_columns) except *:
    return fa_keys(at(array), array.shape[0], n_columns, array.shape[1])


cdef fa_dense as_dense(X, rows, scales, tile) except *:
    cdef int64_t size = X.itemsize, n_features = X.shape[1]
    cdef int64_t stride = X.strides[0], step = X.strides[1] if n_features > 1 else size
    return fa_dense(
        at(X), <int64_t *>at(rows), at(scales), stride // size, n_features,
        step // size, size == 2, <float *>at(tile),
        0 if tile is None else len(tile) // 2,
    )


cdef fa_sparse as_sparse(parts) except *:
    starts, indices, values = parts
    return fa_sparse(
        <int64_t *>at(starts), <int32_t *>at(indices), <double *>at(values)
    )


cdef fa_lists as_lists(state) except *:
    keys, links, floors, classes, status, voters, euclidean = state
    return fa_lists(
        at(keys), at(links), at(floors), <int32_t *>at(classes), <uint8_t *>at(status),
        keys.shape[0], keys.shape[2], links.shape[1] - keys.shape[2], voters,
        keys.itemsize == 8, links.itemsize == 4, euclidean,
    )


def work_size(int64_t stride, int64_t depth):
    return fa_work_size(stride, depth)


def address(array):
    return <uintptr_t>at(array)


def survey(int isa, X, double[::1] lengths):
    cdef fa_dense x = as_dense(X, None, None, None)
    cdef int wide = X.itemsize == 8
    with nogil:
        fa_survey(isa, wide, &x, lengths.shape[0], &lengths[0])


def add_up(int isa, X, tile, double scale, int64_t[:, ::1] sums):
    cdef fa_dense x = as_dense(X, None, None, tile)
    cdef int wide = X.itemsize == 8
    cdef int64_t n_rows = X.shape[0]
    with nogil:
        fa_add_up(isa, wide, &x, n_rows, scale, &sums[0, 0])


def dense_keys(
    int isa, X, rows, scales, panel, panel_scales, out, int64_t n_columns, tile=None
):
    cdef fa_dense x = as_dense(X, rows, scales, tile)
    cdef fa_keys keys = as_keys(out, n_columns)
    cdef int wide = X.itemsize == 8
    cdef void *packed = at(panel)
    cdef void *their_scales = at(panel_scales)
    with nogil:
        fa_dense_keys(isa, wide, &x, packed, their_scales, &keys)


def widen(int isa, const uint16_t[::1] halves, float[::1] out):
    with nogil:
        fa_widen(isa, &halves[0], halves.shape[0], &out[0])


def peaks(int isa, X, double[::1] out):
    cdef fa_dense x = as_dense(X, None, None, None)
    with nogil:
        fa_peaks(isa, &x, out.shape[0], &out[0])


def sparse_lengths(X, double[:, ::1] lengths):
    cdef fa_sparse x = as_sparse(X)
    with nogil:
        fa_sparse_lengths(&x, lengths.shape[1], &lengths[0, 0])


def dots_by_row(X, const int64_t[::1] rows, panel_columns, out, int64_t n_columns):
    cdef fa_sparse x = as_sparse(X), y = as_sparse(panel_columns)
    cdef fa_keys keys = as_keys(out, n_columns)
    with nogil:
        fa_dots_by_row(&x, &rows[0], &y, &keys)


def dots_by_column(columns, int64_t first, panel, out, int64_t n_columns):
    cdef fa_sparse x = as_sparse(columns), y = as_sparse(panel)
    cdef fa_keys keys = as_keys(out, n_columns)
    with nogil:
        fa_dots_by_column(&x, first, &y, &keys)


def dots_to_cosines(const double[::1] scales, const double[::1] panel_scales, out):
    cdef fa_keys keys = as_keys(out, panel_scales.shape[0])
    with nogil:
        fa_dots_to_cosines(&scales[0], &panel_scales[0], &keys)


def dots_to_distances(
    X,
    const int64_t[::1] rows,
    const double[::1] squares,
    panel,
    const double[::1] panel_squares,
    out,
):
    cdef fa_sparse x = as_sparse(X), y = as_sparse(panel)
    cdef fa_keys keys = as_keys(out, panel_squares.shape[0])
    with nogil:
        fa_dots_to_distances(&x, &rows[0], &squares[0], &y, &panel_squares[0], &keys)


def raise_to_best(int isa, block, int64_t n_columns, best):
    cdef fa_keys keys = as_keys(block, n_columns)
    cdef int wide = block.itemsize == 8
    cdef void *out = at(best)
    with nogil:
        fa_raise_to_best(isa, wide, &keys, out)


def nearest(
    int isa,
    block,
    int64_t n_columns,
    const int32_t[::1] own,
    best,
    int32_t[:, ::1] columns,
    double[::1] work,
):
    cdef fa_keys keys = as_keys(block, n_columns)
    cdef int wide = block.itemsize == 8
    cdef void *out = at(best)
    with nogil:
        fa_nearest(
            isa, wide, &keys, &own[0], columns.shape[1], out, &columns[0, 0], &work[0]
        )


def fill(
    int isa,
    state,
    const int64_t[::1] rows,
    block,
    int64_t n_columns,
    const int32_t[::1] own,
    codes,
    double[::1] work,
):
    cdef fa_lists lists = as_lists(state)
    cdef fa_keys keys = as_keys(block, n_columns)
    cdef void *classes = at(codes)
    with nogil:
        fa_fill(isa, &lists, &rows[0], &keys, &own[0], classes, &work[0])


def recount(
    int isa, state, const int64_t[::1] rows, block, int64_t n_columns, double[::1] work
):
    cdef fa_lists lists = as_lists(state)
    cdef fa_keys keys = as_keys(block, n_columns)
    with nogil:
        fa_recount(isa, &lists, &rows[0], &keys, &work[0])


def insert(
    int isa, state, int64_t first, block, const int32_t[::1] codes, double[::1] work
):
    cdef fa_lists lists = as_lists(state)
    cdef fa_keys keys = as_keys(block, codes.shape[0])
    with nogil:
        fa_insert(isa, &lists, first, &keys, &codes[0], &work[0])


def revote(int isa, state, int64_t first, int64_t last, double[::1] work):
    cdef fa_lists lists = as_lists(state)
    with nogil:
        fa_revote(isa, &lists, first, last, &work[0])


def refresh(
    int isa,
    state,
    int64_t first,
    int64_t last,
    const int64_t[:, ::1] ks,
    const uint8_t[::1] redo,
    int64_t n_labeled,
    double[:, ::1] logs,
):
    cdef fa_lists lists = as_lists(state)
    with nogil:
        fa_refresh(
            isa, &lists, first, last, &ks[0, 0], &redo[0], n_labeled, &logs[0, 0]
        )


def measure(
    int isa,
    state,
    const int64_t[::1] rows,
    const int64_t[:, ::1] ks,
    int64_t n_labeled,
    double[:, ::1] values,
):
    cdef fa_lists lists = as_lists(state)
    with nogil:
        fa_measure(
            isa, &lists, &rows[0], rows.shape[0], &ks[0, 0], n_labeled, &values[0, 0]
        )


def tabulate(int isa, state, const int64_t[::1] rows, double[:, :, ::1] table):
    cdef fa_lists lists = as_lists(state)
    with nogil:
        fa_tabulate(
            isa, &lists, &rows[0], rows.shape[0], table.shape[2], &table[0, 0, 0]
        )


def calibrate(
    const double[:, :, ::1] table,
    const int32_t[::1] predicted,
    const int32_t[::1] codes,
    double[:, :, :, ::1] thresholds,
    int64_t[:, :, ::1] counts,
):
    with nogil:
        fa_calibrate(
            &table[0, 0, 0], &predicted[0], &codes[0], table.shape[0],
            3 * table.shape[2], counts.shape[0], &thresholds[0, 0, 0, 0],
            &counts[0, 0, 0],
        )


def moments(int isa, const double[::1] values, int64_t[::1] sums):
    with nogil:
        fa_moments(isa, &values[0], values.shape[0], &sums[0])


def score(
    int isa,
    state,
    const double[:, ::1] logs,
    const int64_t[:, ::1] ks,
    int64_t n_labeled,
    const double[:, ::1] thresholds,
    const double[:, ::1] limits,
    used,
    means,
    scales,
    bonus,
    int64_t first,
    double[::1] scores,
):
    cdef fa_lists lists = as_lists(state)
    cdef fa_ranking r
    r.logs, r.ks, r.bonus = &logs[0, 0], &ks[0, 0], <double *>at(bonus)
    r.thresholds, r.limits = &thresholds[0, 0], &limits[0, 0]
    r.n_classes, r.n_labeled, r.n_used = thresholds.shape[1], n_labeled, len(used)
    for i, m in enumerate(used):
        r.used[i], r.means[m], r.scales[m] = m, means[m], scales[m]
    with nogil:
        fa_score(isa, &lists, &r, first, first + scores.shape[0], &scores[0])
