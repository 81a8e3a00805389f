/* What the C files of this module share. */
#ifndef FA_NEIGHBORS_COMMON_H
#define FA_NEIGHBORS_COMMON_H

#include <float.h>
#include <math.h>
#include <string.h>

#include "neighbors/neighbors.h"

#define FA_BATCH_ROWS 2048 /* screened at a time */
#define FA_ROWS_AHEAD 6    /* fetched ahead of their turn */

/* A vector's length, given its sum of squares, even if that overflowed or vanished. */
static inline double fa_length(const double *values, int64_t n, double squares) {
    if (!(squares < 1e-280 || squares > 1e280)) return sqrt(squares);
    const double scale = squares < 1 ? 0x1p600 : 0x1p-600;
    squares = 0;
    for (int64_t i = 0; i < n; i++) squares += (values[i] * scale) * (values[i] * scale);
    return sqrt(squares) / scale;
}

#endif
