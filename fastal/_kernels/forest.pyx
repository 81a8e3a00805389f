"""The scan of rows through trees; ``src/forest/forest.h`` describes the arrays."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

cdef extern from "forest/forest.h" nogil:
    enum:
        FA_BLOCK_ROWS, FA_SPARE_PIVOTS
    ctypedef struct fa_node:
        pass
    ctypedef struct fa_tree:
        pass
    ctypedef struct fa_ranks:
        pass
    ctypedef struct fa_step:
        pass
    ctypedef struct fa_test:
        pass
    ctypedef struct fa_nan_step:
        pass
    ctypedef struct fa_program:
        pass
    ctypedef struct fa_forest:
        fa_tree *trees
        fa_node *nodes
        double *shares
        const int64_t *columns
        int64_t n_trees, n_slots
        bint splits_rows
    ctypedef struct fa_arrays:
        const int64_t *sizes
        const int64_t *feature
        const int64_t *left
        const int64_t *right
        const int64_t *value_row
        const double *threshold
        const double *share
        const double *values
        int64_t n_rows, n_classes
        bint is_real
    ctypedef struct fa_plan:
        fa_ranks *ranks
        float *heaps
        fa_program *programs
        fa_step *steps
        fa_nan_step *nan_steps
        int64_t n_lines
    ctypedef struct fa_panel:
        const char *data
        int64_t row_stride, column_stride, n_columns
        bint is_double
    ctypedef struct fa_rows:
        int64_t n_rows, n_panels
        const fa_panel *panels
        const int64_t *starts
        const int32_t *slots
        const float *entries
        const double *wide_entries
        bint has_nan
    ctypedef struct fa_compact:
        const double *floors
        const double *patterns
        const double *amounts
        const int64_t *pattern_row
        const int64_t *starts
        const int64_t *channels
    ctypedef struct fa_leaf_terms:
        int measure
        int64_t width
        const double *table
        const double *mixable
        const int64_t *hot
        const fa_compact *compact
        const fa_compact *compact_mixable

    int64_t fa_pack(const fa_arrays *, fa_forest *, int64_t *, uint32_t *)
    void fa_make_plan(const fa_forest *, fa_plan *, uint32_t *)
    void fa_rank_cuts(const float *, const int64_t *, int64_t, fa_plan *, fa_test *)
    size_t fa_scan_bytes(
        const fa_forest *, const fa_plan *, const fa_leaf_terms *, const fa_rows *
    )
    int fa_scan(
        int, const fa_forest *, const fa_plan *, const fa_leaf_terms *, const fa_rows *,
        int, void *, double *,
    )
    void fa_rank_values(
        const char *, int64_t, int64_t, const double *, int64_t, int64_t, float *
    )
    void fa_uncertainty(int, int, const double *, int64_t, int64_t, double *)

cdef extern from "forest/boost.h" nogil:
    ctypedef struct fa_split:
        pass
    ctypedef struct fa_stage:
        pass
    ctypedef struct fa_cuts:
        fa_plan plan
        int64_t n_slots
        const int64_t *starts
        const double *exact
        const float *limits
        int64_t n_limits
    ctypedef struct fa_boosted:
        const fa_cuts *cuts
        const fa_test *set_tests
        const int64_t *set_ends
        const fa_split *splits
        const fa_stage *stages
        const int64_t *channel_ends
        const void *bias
        const void *leaves
        const uint32_t *halves
        int64_t n_sets, n_channels, n_leaves, most_leaves
        bint is_narrow
    ctypedef struct fa_reading:
        const int64_t *columns
        int refused
        bint is_exact, absent_is_nan

    size_t fa_boost_bytes(const fa_boosted *, const fa_rows *)
    int fa_boost(
        int, const fa_boosted *, const fa_rows *, const fa_reading *, void *, void *
    )

BLOCK_ROWS = FA_BLOCK_ROWS


cdef class _Holder:
    """Keeps alive the arrays that a struct points into."""

    cdef list held

    def __cinit__(self):
        self.held = []

    cdef void *hold(self, array) except? NULL:
        if array is None:
            return NULL
        self.held.append(array)
        cdef Py_buffer view
        PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
        cdef void *data = view.buf
        PyBuffer_Release(&view)
        return data

    cdef void *reserve(self, size_t size) except? NULL:
        return self.hold(bytearray(size))


cdef class Nodes(_Holder):
    cdef fa_forest c

    def __init__(self, trees, nodes, shares, columns):
        self.c.trees = <fa_tree *>self.hold(trees)
        self.c.nodes = <fa_node *>self.hold(nodes)
        self.c.shares = <double *>self.hold(shares)
        self.c.columns = <int64_t *>self.hold(columns)
        self.c.n_trees, self.c.n_slots = len(trees), len(columns)

    def pack(
        self, sizes, feature, threshold, left, right, share, values, value_row,
        bint is_real, int64_t[::1] distinct, uint32_t[::1] work,
    ):
        cdef _Holder given = _Holder()
        cdef fa_arrays arrays = fa_arrays(
            <int64_t *>given.hold(sizes),
            <int64_t *>given.hold(feature),
            <int64_t *>given.hold(left),
            <int64_t *>given.hold(right),
            <int64_t *>given.hold(value_row),
            <double *>given.hold(threshold),
            <double *>given.hold(share),
            <double *>given.hold(values),
            values.shape[0],
            values.shape[1],
            is_real,
        )
        cdef int64_t result
        with nogil:
            result = fa_pack(&arrays, &self.c, &distinct[0], &work[0])
        return result


cdef class Plan(_Holder):
    cdef fa_plan c

    def __init__(self, Nodes nodes not None, size_t n_steps):
        cdef size_t n_slots = nodes.c.n_slots, n_trees = nodes.c.n_trees
        cdef size_t n_pivots = 4 * n_steps + 2 * n_slots + FA_SPARE_PIVOTS
        self.c.ranks = <fa_ranks *>self.reserve(n_slots * sizeof(fa_ranks))
        self.c.heaps = <float *>self.reserve(n_pivots * sizeof(float))
        self.c.programs = <fa_program *>self.reserve(n_trees * sizeof(fa_program))
        self.c.steps = <fa_step *>self.reserve(n_steps * sizeof(fa_step))
        self.c.nan_steps = <fa_nan_step *>self.reserve(n_steps * sizeof(fa_nan_step))
        cdef _Holder passing = _Holder()
        cdef void *work = passing.reserve((4 * n_steps + n_slots + 1) * 4)
        with nogil:
            fa_make_plan(&nodes.c, &self.c, <uint32_t *>work)


cdef class LeafTerms(_Holder):
    cdef fa_leaf_terms c

    def __init__(self, int measure, table, mixable, hot):
        self.c.measure, self.c.width = measure, table.shape[1]
        if isinstance(table, tuple):
            self.c.compact = self.hold_compact(table)
            self.c.compact_mixable = self.hold_compact(mixable)
        else:
            self.c.table = <double *>self.hold(table)
            self.c.mixable = <double *>self.hold(mixable)
        self.c.hot = <int64_t *>self.hold(hot)

    cdef fa_compact *hold_compact(self, leaves) except NULL:
        cdef fa_compact *c = <fa_compact *>self.reserve(sizeof(fa_compact))
        c.floors = <double *>self.hold(leaves.floors)
        c.patterns = <double *>self.hold(leaves.patterns)
        c.amounts = <double *>self.hold(leaves.amounts)
        c.pattern_row = <int64_t *>self.hold(leaves.pattern_row)
        c.starts = <int64_t *>self.hold(leaves.starts)
        c.channels = <int64_t *>self.hold(leaves.channels)
        return c


cdef class Rows(_Holder):
    cdef fa_rows c

    @staticmethod
    def dense(list arrays, int64_t n_rows):
        cdef Rows self = Rows()
        cdef fa_panel *panels = <fa_panel *>self.reserve(len(arrays) * sizeof(fa_panel))
        cdef Py_buffer view
        self.held.append(arrays)
        self.c.n_rows, self.c.n_panels = n_rows, len(arrays)
        self.c.panels = panels
        for index, array in enumerate(arrays):
            PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
            panels[index] = fa_panel(
                <char *>view.buf,
                view.strides[0],
                view.strides[1] if view.ndim == 2 else 0,
                view.shape[1] if view.ndim == 2 else 1,
                view.itemsize == 8,
            )
            PyBuffer_Release(&view)
        return self

    @staticmethod
    def sparse(starts, slots, entries, bint has_nan):
        cdef Rows self = Rows()
        self.c.n_rows, self.c.has_nan = len(starts) - 1, has_nan
        self.c.starts = <int64_t *>self.hold(starts)
        self.c.slots = <int32_t *>self.hold(slots)
        if entries.itemsize == 8:
            self.c.wide_entries = <double *>self.hold(entries)
        else:
            self.c.entries = <float *>self.hold(entries)
        return self


cdef class Cuts(_Holder):
    cdef fa_cuts c

    def __init__(self, starts, exact, rounded, limits, tests):
        cdef size_t n_slots = len(starts) - 1, n_cuts = len(exact)
        cdef size_t n_pivots = 4 * n_cuts + 2 * n_slots + FA_SPARE_PIVOTS
        self.c.plan.ranks = <fa_ranks *>self.reserve(n_slots * sizeof(fa_ranks))
        self.c.plan.heaps = <float *>self.reserve(n_pivots * sizeof(float))
        self.c.n_slots = n_slots
        self.c.starts = <int64_t *>self.hold(starts)
        self.c.exact = <double *>self.hold(exact)
        self.c.limits, self.c.n_limits = <float *>self.hold(limits), len(limits) // 4
        cdef _Holder passing = _Holder()
        cdef float *pivots = <float *>passing.hold(rounded)
        cdef fa_test *filled = <fa_test *>passing.hold(tests)
        with nogil:
            fa_rank_cuts(pivots, self.c.starts, n_slots, &self.c.plan, filled)

    @property
    def n_lines(self):
        return self.c.plan.n_lines


cdef class Boosted(_Holder):
    cdef fa_boosted c

    def __init__(
        self, Cuts cuts not None, set_tests, set_ends, splits, stages, channel_ends,
        bias, leaves, halves, int64_t most_leaves,
    ):
        self.held.append(cuts)
        self.c.cuts = &cuts.c
        self.c.set_tests = <fa_test *>self.hold(set_tests)
        self.c.set_ends = <int64_t *>self.hold(set_ends)
        self.c.splits = <fa_split *>self.hold(splits)
        self.c.stages = <fa_stage *>self.hold(stages)
        self.c.channel_ends = <int64_t *>self.hold(channel_ends)
        self.c.bias, self.c.leaves = self.hold(bias), self.hold(leaves)
        self.c.halves = <uint32_t *>self.hold(halves)
        self.c.n_sets, self.c.n_channels = len(set_ends), len(channel_ends)
        self.c.n_leaves, self.c.most_leaves = len(leaves), most_leaves
        self.c.is_narrow = leaves.itemsize == 4

    def scratch_bytes(self, Rows rows not None):
        return fa_boost_bytes(&self.c, &rows.c)

    def scan(
        self, int isa, Rows rows not None, columns, int refused, bint is_exact,
        bint absent_is_nan, uint8_t[::1] scratch, out,
    ):
        cdef _Holder given = _Holder()
        cdef fa_reading reading = fa_reading(
            <int64_t *>given.hold(columns), refused, is_exact, absent_is_nan
        )
        cdef void *sums = given.hold(out)
        cdef int flags
        with nogil:
            flags = fa_boost(isa, &self.c, &rows.c, &reading, &scratch[0], sums)
        return flags


def scratch_bytes(Nodes nodes not None, Plan plan, LeafTerms terms not None, Rows rows):
    cdef fa_plan *planned = NULL if plan is None else &plan.c
    return fa_scan_bytes(&nodes.c, planned, &terms.c, &rows.c)


def scan(
    int isa, Nodes nodes not None, Plan plan, LeafTerms terms not None,
    Rows rows not None, int refused, uint8_t[::1] scratch, double[::1] out,
):
    cdef fa_plan *planned = NULL if plan is None else &plan.c
    cdef int flags
    with nogil:
        flags = fa_scan(
            isa, &nodes.c, planned, &terms.c, &rows.c, refused, &scratch[0], &out[0]
        )
    return flags


def rank_values(
    const double[:] values, const double[::1] cuts, int64_t zero, float[::1] out
):
    if not values.shape[0]:
        return
    with nogil:
        fa_rank_values(
            <const char *>&values[0],
            values.strides[0],
            values.shape[0],
            &cuts[0],
            cuts.shape[0],
            zero,
            &out[0],
        )


def uncertainty(int isa, int measure, const double[:, ::1] proba, double[::1] out):
    with nogil:
        fa_uncertainty(
            isa, measure, &proba[0, 0], proba.shape[0], proba.shape[1], &out[0]
        )
