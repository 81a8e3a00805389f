#ifndef FA_VARIANCE_H
#define FA_VARIANCE_H

#include <stdint.h>

/* Writes the local variance of n rows. Each of the k members holds n x n_classes
 * contiguous probabilities, `stride` doubles after the member before. The class
 * `majority` is left out; -1 leaves out none. Returns 0 if a value is not in [0, 1]. */
int fa_local_variance(int isa, const double *probas, int64_t stride, int64_t k, int64_t n,
                      int64_t n_classes, int64_t majority, double *out);

#endif
