/* Rounding the training rows to float32, and finding the columns that this would harm. */
#include <math.h>
#include <stdlib.h>

#include "pet.h"

/* Rounding may move a value by this much at most, and by this share of its column's range. */
#define MAX_ERROR 0.05
#define MAX_SHARE 1e-5

/* Every comparison with NaN is false, so a missing value changes nothing. */
static inline float narrow(double x, double *low, double *high, double *error) {
    const float rounded = (float)x;
    const double moved = fabs(x - rounded);
    *low = x < *low ? x : *low;
    *high = x > *high ? x : *high;
    *error = moved > *error ? moved : *error;
    return rounded;
}

static inline int is_harmed(double low, double high, double error) {
    return high > low && (error > MAX_ERROR || error > MAX_SHARE * (high - low));
}

int64_t fa_pet_narrow_rows(const double *values, int64_t n_rows, int64_t n_features,
                           float *out, uint8_t *harmed) {
    double *low = malloc(3 * (size_t)n_features * sizeof(double));
    if (!low) return -1;
    double *high = low + n_features, *error = high + n_features;
    for (int64_t j = 0; j < n_features; j++) low[j] = INFINITY, high[j] = -INFINITY, error[j] = 0;
    for (int64_t i = 0; i < n_rows * n_features; i += n_features)
        for (int64_t j = 0; j < n_features; j++)
            out[i + j] = narrow(values[i + j], low + j, high + j, error + j);
    int64_t count = 0;
    for (int64_t j = 0; j < n_features; j++)
        count += harmed[j] = (uint8_t)is_harmed(low[j], high[j], error[j]);
    free(low);
    return count;
}

int64_t fa_pet_narrow_columns(const double *values, const int64_t *indptr, int64_t n_rows,
                              int64_t n_features, float *out, uint8_t *harmed) {
    int64_t count = 0;
    for (int64_t j = 0; j < n_features; j++) {
        const int64_t start = indptr ? indptr[j] : j * n_rows;
        const int64_t stop = indptr ? indptr[j + 1] : start + n_rows;
        const int has_zeros = stop - start < n_rows;
        double low = has_zeros ? 0 : INFINITY, high = -low, error = 0;
        for (int64_t i = start; i < stop; i++) out[i] = narrow(values[i], &low, &high, &error);
        count += harmed[j] = (uint8_t)is_harmed(low, high, error);
    }
    return count;
}
