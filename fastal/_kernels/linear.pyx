"""A linear model's decisions, probabilities, and ceilings on its uncertainty."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint16_t, uintptr_t


cdef extern from "linear/linear.h" nogil:
    enum:
        FA_GROUP_BYTES
        FA_SPARE
        FA_SPAN
        FA_ROW_LENGTH

    ctypedef struct fa_rows:
        const char *values
        int64_t n_rows, n_features, stride, step
        int type

    ctypedef struct fa_csr:
        const void *values
        const void *starts
        const void *indices
        int64_t n_rows, n_features, n_values
        int wide_values, wide_indices

    ctypedef struct fa_bytes:
        const int8_t *weights
        const int16_t *starts
        const float *units
        const float *slopes
        const float *rows

    ctypedef struct fa_head:
        const void *weights
        const void *bias
        int64_t n_outputs
        int narrow
        double slope, offset
        const fa_bytes *bytes

    int64_t fa_work_size(int64_t, int64_t)
    bint fa_decide(int, const fa_rows *, const fa_head *, double *, double *)
    bint fa_decide_csr(int, const fa_csr *, const fa_head *, double *)
    void fa_ceilings(
        int, const fa_rows *, const fa_head *, int, double, double *, double *
    )
    void fa_logistic(int, const double *, int64_t, double *)
    void fa_softmax(int, double *, int64_t, int64_t)


# Both kinds of half come as their bits.
ctypedef fused stored:
    double
    float
    uint16_t
    int8_t

ctypedef fused real:
    double
    float

ctypedef fused index:
    int32_t
    int64_t

GROUP_BYTES, SPARE = FA_GROUP_BYTES, FA_SPARE
SPAN, ROW_LENGTH = FA_SPAN, FA_ROW_LENGTH
TYPES = ("float64", "float32", "float16", "bfloat16", "int8")
MEASURES = ("least_confident", "margin", "entropy", "decision_gap")


cdef fa_rows _rows(const stored[:, :] X, int kind) noexcept:
    return fa_rows(
        <const char *>&X[0, 0], X.shape[0], X.shape[1], X.strides[0], X.strides[1], kind
    )


cdef double *_on_a_line(double[::1] work) noexcept:
    return <double *>((<uintptr_t>&work[0] + 63) // 64 * 64)


def work_size(int64_t n_features, int64_t n_outputs):
    """Return how many doubles of scratch dense rows need."""
    return fa_work_size(n_features, n_outputs) + 8


def decide(
    const stored[:, :] X, int kind, const double[::1] weights, const double[::1] bias,
    bint narrow, double[::1] work, double[:, ::1] out, int isa,
):
    """Fill ``out`` with the decisions of dense rows; say if all are finite."""
    cdef fa_rows rows = _rows(X, kind)
    cdef fa_head head = fa_head(&weights[0], &bias[0], out.shape[1], narrow, 0, 0, NULL)
    cdef double *scratch = _on_a_line(work)
    cdef bint finite
    with nogil:
        finite = fa_decide(isa, &rows, &head, scratch, &out[0, 0])
    return finite


def decide_csr(
    const real[::1] values, const index[::1] starts, const index[::1] indices,
    const double[:, ::1] weights, const double[::1] bias, double[:, ::1] out, int isa,
):
    """Do the same for sparse rows; also say no if an index is out of range."""
    cdef fa_csr rows = fa_csr(
        &values[0], &starts[0], &indices[0], out.shape[0], weights.shape[0],
        min(values.shape[0], indices.shape[0]), sizeof(real) == 8, sizeof(index) == 8,
    )
    cdef fa_head head = fa_head(
        &weights[0, 0], &bias[0], out.shape[1], False, 0, 0, NULL
    )
    cdef bint finite
    with nogil:
        finite = fa_decide_csr(isa, &rows, &head, &out[0, 0])
    return finite


cdef fa_bytes _bytes(
    const int8_t[::1] weights, const int16_t[::1] starts, const float[::1] units,
    const float[::1] slopes, const float[::1] rows,
) noexcept:
    return fa_bytes(&weights[0], &starts[0], &units[0], &slopes[0], &rows[0])


def ceilings(
    const stored[:, :] X, int kind, const float[::1] weights, const float[::1] bias,
    int64_t n_outputs, double slope, double offset, tuple rounded, int measure,
    double bar, double[::1] work, double[::1] out, int isa,
):
    """Fill ``out`` with values that the rows' measure does not exceed."""
    cdef fa_rows rows = _rows(X, kind)
    cdef fa_head head = fa_head(
        &weights[0], &bias[0], n_outputs, True, slope, offset, NULL
    )
    cdef fa_bytes in_bytes
    if rounded:
        in_bytes = _bytes(rounded[0], rounded[1], rounded[2], rounded[3], rounded[4])
        head.bytes = &in_bytes
    cdef double *scratch = _on_a_line(work)
    with nogil:
        fa_ceilings(isa, &rows, &head, measure, bar, scratch, &out[0])


def logistic(const double[:, ::1] decisions, double[:, ::1] out, int isa):
    """Fill two columns of probabilities from one of decisions."""
    with nogil:
        fa_logistic(isa, &decisions[0, 0], decisions.shape[0], &out[0, 0])


def softmax(double[:, ::1] decisions, int isa):
    """Turn decisions into probabilities, in place."""
    with nogil:
        fa_softmax(isa, &decisions[0, 0], decisions.shape[0], decisions.shape[1])
