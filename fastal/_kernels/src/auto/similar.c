/* Numbers on one scale, their Gaussian similarities, and a batch that covers rows by them. */
#include <math.h>
#include <string.h>

#include "auto/auto.h"

/* Of 2 ^ x on [-1/2, 1/2], highest first. */
static const float SERIES[6] = {1.3400432e-3f, 9.6760367e-3f, 5.5503272e-2f,
                                2.4022107e-1f, 6.9314719e-1f, 1.0f};

#define FA_BODY "auto/similar_body.h"
#include "variants.h"

void fa_standardize(int isa, const void *values, int is_double, int64_t n_rows, int64_t width,
                    const double *centers, const double *factors, float *out) {
    FA_PICK(isa, standardize)(values, is_double, n_rows, width, centers, factors, out);
}

void fa_gaussian(int isa, float *dots, int64_t n_rows, int64_t stride, float scale,
                 const float *row_terms, const float *column_terms) {
    FA_PICK(isa, gaussian)(dots, n_rows, stride, scale, row_terms, column_terms);
}

void fa_vote(int isa, const float *similar, int64_t n_rows, int64_t stride, const float *weights,
             int64_t n_votes, double *out) {
    FA_PICK(isa, vote)(similar, n_rows, stride, weights, n_votes, out);
}

void fa_herd(int isa, const float *similar, int64_t n, int64_t stride, const float *weights,
             float *covered, float *gains, int64_t size, int64_t *picks) {
    FA_PICK(isa, herd)(similar, n, stride, weights, covered, gains, size, picks);
}
