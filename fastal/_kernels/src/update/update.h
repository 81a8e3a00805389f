/* One more label for a kernel ridge regression, by one more row of its Cholesky factor. */
#ifndef FA_UPDATE_H
#define FA_UPDATE_H

#include "isa.h"

/* Adds row `n` to the lower Cholesky factor of the known rows' similarities plus the ridge.
 * On entry that row holds the new row's similarities to the `n` known ones. Row i of
 * `similar`, for i up to `n`, holds row i's similarities to the candidates.
 *
 * `step` gets each candidate's covariance with the new row, given the known ones, over the
 * new diagonal entry. Rows of the factor are `stride` apart and zero past the diagonal.
 * `stride` and `width` are multiples of 16, and `work` has room for `stride` values. */
void fa_extend(int isa, float *factor, int64_t stride, int64_t n, float ridge,
               const float *similar, int64_t width, float *work, float *step);

/* Moves the candidates' votes by a new label. `surprises` has `n_outputs` values for each of
 * the `n_added` earlier additions, and then the new label less its vote before any addition,
 * which becomes its own surprise. `tail` is the last n_added + 1 entries of the new row of
 * the factor. */
void fa_move_votes(int isa, const float *tail, int64_t n_added, double *surprises,
                   int64_t n_outputs, const float *step, int64_t n_candidates, double *votes);

#endif
