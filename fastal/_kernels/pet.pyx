"""Fitting probability estimation trees."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport calloc, free


cdef extern from "pet/pet.h" nogil:
    ctypedef struct fa_pet_input:
        const float *values
        int64_t row_stride, column_stride
        const int64_t *indptr
        const int32_t *indices
        const int32_t *n_levels
        const int32_t *labels
        const double *distinct
        const int64_t *origins
        int32_t n_rows, n_features, n_classes
        double min_leaf, total_weight
        int64_t max_nodes
        int isa

    ctypedef struct fa_pet_output:
        int64_t *feature
        int64_t *left
        int64_t *right
        int64_t *value_row
        double *threshold
        double *left_share
        double *values
        int64_t first_value

    ctypedef struct fa_pet_compact:
        double *floors
        double *pattern
        double *amounts
        int64_t *sizes
        int64_t *classes

    ctypedef struct fa_pet_data
    ctypedef struct fa_pet_tree

    int64_t fa_pet_narrow_rows(const double *, int64_t, int64_t, float *, uint8_t *)
    int64_t fa_pet_narrow_columns(
        const double *, const int64_t *, int64_t, int64_t, float *, uint8_t *
    )
    fa_pet_data *fa_pet_new_data(const fa_pet_input *)
    void fa_pet_free_data(fa_pet_data *)
    int fa_pet_sort(fa_pet_data *, int32_t, int32_t)
    fa_pet_tree *fa_pet_grow(const fa_pet_data *, const double *)
    int64_t fa_pet_size(const fa_pet_tree *)
    int64_t fa_pet_count_values(const fa_pet_tree *)
    void fa_pet_export(const fa_pet_tree *, const fa_pet_output *)
    int64_t fa_pet_count_classes(const fa_pet_tree *)
    void fa_pet_export_compact(const fa_pet_tree *, const fa_pet_compact *)
    void fa_pet_free_tree(fa_pet_tree *)


def narrow(
    const double[::1] values,
    const int64_t[::1] indptr,
    int64_t n_rows,
    bint by_rows,
    float[::1] out,
    uint8_t[::1] harmed,
):
    cdef const int64_t *starts = NULL
    cdef int64_t count, n_features = harmed.shape[0]
    if not values.shape[0]:
        return 0
    if indptr is not None:
        starts = &indptr[0]
    with nogil:
        if by_rows:
            count = fa_pet_narrow_rows(
                &values[0], n_rows, n_features, &out[0], &harmed[0]
            )
        else:
            count = fa_pet_narrow_columns(
                &values[0], starts, n_rows, n_features, &out[0], &harmed[0]
            )
    if count < 0:
        raise MemoryError
    return count


cdef class Fitter:
    cdef fa_pet_data *data
    cdef fa_pet_tree **trees
    cdef Py_ssize_t n_trees
    cdef object inputs
    cdef readonly int64_t max_nodes

    def __cinit__(
        self,
        const float[::1] values,
        int64_t row_stride,
        int64_t column_stride,
        const int64_t[::1] indptr,
        const int32_t[::1] indices,
        const int32_t[::1] n_levels,
        const int32_t[::1] labels,
        int32_t n_classes,
        Py_ssize_t n_trees,
        double min_leaf,
        double total_weight,
        int64_t max_nodes,
        int isa,
        const double[::1] distinct=None,
        const int64_t[::1] origins=None,
    ):
        cdef fa_pet_input rows
        self.inputs = values, indptr, indices, n_levels, labels, distinct, origins
        rows.distinct, rows.origins = NULL, NULL
        if origins is not None:
            rows.distinct, rows.origins = &distinct[0], &origins[0]
        rows.values, rows.indptr, rows.indices = NULL, NULL, NULL
        if values.shape[0]:
            rows.values = &values[0]
        if indptr is not None:
            rows.indptr = &indptr[0]
        if indptr is not None and indices.shape[0]:
            rows.indices = &indices[0]
        rows.row_stride, rows.column_stride = row_stride, column_stride
        rows.n_levels = &n_levels[0]
        rows.labels = &labels[0]
        rows.n_rows = <int32_t>labels.shape[0]
        rows.n_features = <int32_t>n_levels.shape[0]
        rows.n_classes = n_classes
        rows.min_leaf = min_leaf
        rows.total_weight = total_weight
        rows.max_nodes = self.max_nodes = max_nodes
        rows.isa = isa
        with nogil:
            self.data = fa_pet_new_data(&rows)
        self.trees = <fa_pet_tree **>calloc(n_trees, sizeof(fa_pet_tree *))
        if self.data == NULL or self.trees == NULL:
            raise MemoryError
        self.n_trees = n_trees

    def __dealloc__(self):
        for index in range(self.n_trees):
            fa_pet_free_tree(self.trees[index])
        free(self.trees)
        fa_pet_free_data(self.data)

    def sort(self, int32_t part, int32_t n_parts):
        cdef int done
        with nogil:
            done = fa_pet_sort(self.data, part, n_parts)
        if not done:
            raise MemoryError

    def grow(self, Py_ssize_t index, const double[::1] weights):
        with nogil:
            self.trees[index] = fa_pet_grow(self.data, &weights[0])
        if self.trees[index] == NULL:
            raise MemoryError
        return fa_pet_size(self.trees[index])

    def count_values(self):
        cdef Py_ssize_t index
        cdef int64_t count = 0
        for index in range(self.n_trees):
            count += fa_pet_count_values(self.trees[index])
        return count

    def count_classes(self):
        cdef Py_ssize_t index
        cdef int64_t count = 0
        for index in range(self.n_trees):
            count += fa_pet_count_classes(self.trees[index])
        return count

    def export_compact(
        self,
        double[::1] floors,
        double[:, ::1] patterns,
        double[::1] amounts,
        int64_t[::1] pattern_row,
        int64_t[::1] sizes,
        int64_t[::1] classes,
    ):
        cdef fa_pet_compact out
        cdef Py_ssize_t index
        cdef int64_t leaf = 0, entry = 0, end
        with nogil:
            for index in range(self.n_trees):
                out.floors, out.sizes = &floors[leaf], &sizes[leaf]
                out.amounts, out.classes = &amounts[entry], &classes[entry]
                out.pattern = &patterns[index, 0]
                fa_pet_export_compact(self.trees[index], &out)
                entry += fa_pet_count_classes(self.trees[index])
                end = leaf + fa_pet_count_values(self.trees[index])
                while leaf < end:
                    pattern_row[leaf] = index
                    leaf += 1

    def export(
        self,
        int64_t[::1] feature,
        double[::1] threshold,
        int64_t[::1] left,
        int64_t[::1] right,
        double[::1] left_share,
        int64_t[::1] value_row,
        double[:, ::1] values,
    ):
        cdef fa_pet_output out
        cdef Py_ssize_t index
        cdef int64_t start = 0
        out.values, out.first_value = NULL, 0
        if values is not None:
            out.values = &values[0, 0]
        with nogil:
            for index in range(self.n_trees):
                out.feature = &feature[start]
                out.threshold = &threshold[start]
                out.left = &left[start]
                out.right = &right[start]
                out.left_share = &left_share[start]
                out.value_row = &value_row[start]
                fa_pet_export(self.trees[index], &out)
                start += fa_pet_size(self.trees[index])
                out.first_value += fa_pet_count_values(self.trees[index])
