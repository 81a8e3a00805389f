/* Keys of sparse rows against a panel, through an inverted index of either side.
 * Both ways add a pair's products in column order, and so agree to the bit. */
#include "neighbors/common.h"

/* `lengths` is (2, n): the lengths, then the sums of squares. */
void fa_sparse_lengths(const fa_sparse *x, int64_t n_rows, double *lengths) {
    for (int64_t i = 0; i < n_rows; i++) {
        const double *values = x->values + x->starts[i];
        const int64_t n = x->starts[i + 1] - x->starts[i];
        double squares = 0;
        for (int64_t j = 0; j < n; j++) squares += values[j] * values[j];
        lengths[i] = fa_length(values, n, squares);
        lengths[n_rows + i] = squares;
    }
}

void fa_dots_by_row(const fa_sparse *x, const int64_t *rows, const fa_sparse *panel_columns,
                    const fa_keys *out) {
    const int64_t *starts = panel_columns->starts;
    const int32_t *indices = panel_columns->indices;
    const double *values = panel_columns->values;
    for (int64_t i = 0; i < out->n_rows; i++) {
        double *FA_RESTRICT dots = (double *)out->values + i * out->stride;
        const int64_t first = x->starts[rows[i]], last = x->starts[rows[i] + 1];
        for (int64_t p = first; p < last; p++) FA_PREFETCH(starts + x->indices[p]);
        memset(dots, 0, (size_t)out->n_columns * sizeof(double));
        for (int64_t p = first; p < last; p++) {
            const double value = x->values[p];
            const int64_t column = x->indices[p], stop = starts[column + 1];
            if (p + 4 < last) {
                FA_PREFETCH(indices + starts[x->indices[p + 4]]);
                FA_PREFETCH(values + starts[x->indices[p + 4]]);
            }
            for (int64_t q = starts[column]; q < stop; q++) dots[indices[q]] += value * values[q];
        }
    }
}

static int64_t first_at_least(const int32_t *indices, int64_t low, int64_t high, int64_t row) {
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (indices[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void fa_dots_by_column(const fa_sparse *x_columns, int64_t first, const fa_sparse *panel,
                       const fa_keys *out) {
    const int32_t *rows = x_columns->indices;
    const double *values = x_columns->values;
    const int64_t stride = out->stride, last = first + out->n_rows;
    memset(out->values, 0, (size_t)(out->n_rows * stride) * sizeof(double));
    for (int64_t j = 0; j < out->n_columns; j++) {
        double *FA_RESTRICT dots = (double *)out->values + j;
        for (int64_t q = panel->starts[j]; q < panel->starts[j + 1]; q++) {
            const double value = panel->values[q];
            const int64_t *ends = x_columns->starts + panel->indices[q], stop = ends[1];
            int64_t p = first ? first_at_least(rows, ends[0], stop, first) : ends[0];
            for (; p < stop && rows[p] < last; p++)
                dots[(rows[p] - first) * stride] += values[p] * value;
        }
    }
}

void fa_dots_to_cosines(const double *scales, const double *panel_scales, const fa_keys *out) {
    double *dots = out->values;
    if (out->stride == 1) {
        for (int64_t i = 0; i < out->n_rows; i++) dots[i] = dots[i] * panel_scales[0] * scales[i];
        return;
    }
    for (int64_t i = 0; i < out->n_rows; i++, dots += out->stride) {
        const double scale = scales[i];
        for (int64_t j = 0; j < out->n_columns; j++) dots[j] = dots[j] * panel_scales[j] * scale;
    }
}

static double squared_distance(const fa_sparse *x, int64_t i, const fa_sparse *y, int64_t j) {
    int64_t p = x->starts[i], q = y->starts[j];
    double total = 0;
    while (p < x->starts[i + 1] || q < y->starts[j + 1]) {
        const int64_t ours = p < x->starts[i + 1] ? x->indices[p] : INT64_MAX;
        const int64_t theirs = q < y->starts[j + 1] ? y->indices[q] : INT64_MAX;
        const double gap =
            (ours <= theirs ? x->values[p++] : 0) - (theirs <= ours ? y->values[q++] : 0);
        total += gap * gap;
    }
    return total;
}

void fa_dots_to_distances(const fa_sparse *x, const int64_t *rows, const double *squares,
                          const fa_sparse *panel, const double *panel_squares,
                          const fa_keys *out) {
    double *dots = out->values;
    for (int64_t i = 0; i < out->n_rows; i++, dots += out->stride) {
        for (int64_t j = 0; j < out->n_columns; j++) {
            const double both = squares[rows[i]] + panel_squares[j], gap = both - 2 * dots[j];
            /* A distance that is small beside the lengths has lost its digits. */
            dots[j] = gap < 1e-4 * both ? -squared_distance(x, rows[i], panel, j) : -gap;
        }
    }
}
