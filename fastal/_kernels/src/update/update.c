/* One more label for a kernel ridge regression. */
#include <math.h>
#include <string.h>

#include "update/update.h"

#define FA_BODY "update/body.h"
#include "variants.h"

void fa_extend(int isa, float *factor, int64_t stride, int64_t n, float ridge,
               const float *similar, int64_t width, float *work, float *step) {
    FA_PICK(isa, extend)(factor, stride, n, ridge, similar, width, work, step);
}

void fa_move_votes(int isa, const float *tail, int64_t n_added, double *surprises,
                   int64_t n_outputs, const float *step, int64_t n_candidates, double *votes) {
    FA_PICK(isa, move_votes)(tail, n_added, surprises, n_outputs, step, n_candidates, votes);
}
