/* What the C files of this module share. */
#ifndef FA_NEIGHBORS_COMMON_H
#define FA_NEIGHBORS_COMMON_H

#include <float.h>
#include <math.h>
#include <string.h>

#include "neighbors/neighbors.h"

#define FA_BATCH_ROWS 2048 /* screened at a time */
#define FA_ROWS_AHEAD 6    /* fetched ahead of their turn */

/* One row's links. Two bytes each serve until there are 65,535 labels. */
typedef struct {
    void *at;
    int is_long;
} fa_links;

FA_INLINE fa_links fa_links_of(const fa_lists *lists, int64_t row) {
    const int64_t size = (lists->depth + lists->n_kinds) * (lists->long_links ? 4 : 2);
    const fa_links links = {(char *)lists->links + row * size, lists->long_links};
    return links;
}

FA_INLINE int32_t fa_link(fa_links links, int64_t i) {
    return links.is_long ? ((const int32_t *)links.at)[i] : ((const uint16_t *)links.at)[i];
}

FA_INLINE void fa_set_link(fa_links links, int64_t i, int32_t value) {
    if (links.is_long)
        ((int32_t *)links.at)[i] = value;
    else
        ((uint16_t *)links.at)[i] = (uint16_t)value;
}

/* A vector's length, given its sum of squares, even if that overflowed or vanished. */
static inline double fa_length(const double *values, int64_t n, double squares) {
    if (!(squares < 1e-280 || squares > 1e280)) return sqrt(squares);
    const double scale = squares < 1 ? 0x1p600 : 0x1p-600;
    squares = 0;
    for (int64_t i = 0; i < n; i++) squares += (values[i] * scale) * (values[i] * scale);
    return sqrt(squares) / scale;
}

#endif
