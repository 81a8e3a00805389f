/* Ranks of float64 values, for columns that float32 is too coarse for. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "forest/forest.h"

/* Each step of a search waits for the last, so several searches go in lockstep. */
#define N_SEARCHES 8

void fa_rank_values(const char *values, int64_t stride, int64_t n, const double *cuts,
                    int64_t n_cuts, int64_t zero, float *out) {
    for (int64_t start = 0; start < n; start += N_SEARCHES) {
        const int count = n - start < N_SEARCHES ? (int)(n - start) : N_SEARCHES;
        double x[N_SEARCHES] = {0};
        int64_t at[N_SEARCHES] = {0};
        for (int i = 0; i < count; i++) memcpy(x + i, values + (start + i) * stride, sizeof *x);
        for (int64_t span = n_cuts; span > 1; span -= span / 2)
            for (int i = 0; i < N_SEARCHES; i++)
                at[i] += (span / 2) & -(int64_t)(cuts[at[i] + span / 2] < x[i]);
        for (int i = 0; i < count; i++) {
            const float rounded = (float)x[i], rank = (float)(at[i] + (cuts[at[i]] < x[i]) - zero);
            out[start + i] = fabsf(rounded) <= FLT_MAX ? rank : rounded;
        }
    }
}
