#include <float.h>
#include <math.h>
#include <string.h>

#include "linear/linear.h"

#define COLUMN_ROWS 128

FA_INLINE int64_t item_size(int type) {
    return type == FA_FLOAT64 ? 8 : type == FA_FLOAT32 ? 4 : type == FA_INT8 ? 1 : 2;
}

FA_INLINE int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }

FA_INLINE void read_ahead(const void *from, int64_t bytes) {
    FA_PREFETCH((const void *)((uintptr_t)from + (uintptr_t)bytes));
}

/* Gives a call the rows' type as the constant TYPE, so that each type gets its own loop. */
#define FOR_TYPE(type, call)                                       \
    switch (type) {                                                \
    case FA_FLOAT64: { enum { TYPE = FA_FLOAT64 }; call; } break;  \
    case FA_FLOAT32: { enum { TYPE = FA_FLOAT32 }; call; } break;  \
    case FA_FLOAT16: { enum { TYPE = FA_FLOAT16 }; call; } break;  \
    case FA_BFLOAT16: { enum { TYPE = FA_BFLOAT16 }; call; } break; \
    default: { enum { TYPE = FA_INT8 }; call; }                    \
    }

/* Makes a call for each strip of STRIP vectors, a constant, from vector `at` of `n` on.
 * A strip of one vector is the slowest, so four are split as two and two. */
#define FOR_STRIPS(n, call)                                           \
    for (int64_t at = 0, width; at < (n); at += width) {              \
        width = (n) - at == 4 ? 2 : lesser((n) - at, WIDTH);          \
        if (width == WIDTH) { enum { STRIP = WIDTH }; call; }         \
        else if (width == 2) { enum { STRIP = 2 }; call; }            \
        else { enum { STRIP = 1 }; call; }                            \
    }

FA_INLINE void gather(const fa_rows *x, char *FA_RESTRICT to, const int64_t size) {
    const int64_t d = x->n_features, n = x->n_rows, stride = x->stride;
    for (int64_t j = 0; j < d; j++) {
        const char *column = x->values + j * x->step;
        for (int64_t i = 0; i < n; i += 64 / size) read_ahead(column, (FA_TILE_ROWS + i) * stride);
        for (int64_t i = 0; i < n; i++) memcpy(to + (i * d + j) * size, column + i * stride, size);
    }
}

/* The rows from `first` on that can be had with adjacent values: all, or a copied tile. */
static fa_rows adjacent(const fa_rows *x, int64_t first, double *work) {
    const int64_t size = item_size(x->type);
    fa_rows tile = *x;
    tile.values += first * x->stride, tile.n_rows -= first;
    if (x->step == size) return tile;
    tile.n_rows = lesser(tile.n_rows, FA_TILE_ROWS);
    FOR_TYPE(x->type, gather(&tile, (char *)work, item_size(TYPE)));
    tile.values = (const char *)work, tile.step = size, tile.stride = size * x->n_features;
    return tile;
}

#define FA_BODY "linear/body.h"
#include "variants.h"

/* Where the scratch that `adjacent` leaves alone begins. */
static double *after_tile(const fa_rows *x, double *work) {
    return work + FA_TILE_ROWS * x->n_features;
}

int fa_decide(int isa, const fa_rows *x, const fa_head *head, double *work, double *out) {
    int64_t first = 0;
    if (head->n_outputs == 1 && x->stride == item_size(x->type))
        for (; first + COLUMN_ROWS <= x->n_rows; first += COLUMN_ROWS)
            FA_PICK(isa, decide_by_column)(x, first, head, out);
    while (first < x->n_rows) {
        const fa_rows tile = adjacent(x, first, work);
        FA_PICK(isa, decide)(&tile, head, after_tile(x, work), out + first * head->n_outputs);
        first += tile.n_rows;
    }
    return FA_PICK(isa, all_finite)(out, x->n_rows * head->n_outputs);
}

int fa_decide_csr(int isa, const fa_csr *x, const fa_head *head, double *out) {
    return FA_PICK(isa, decide_csr)(x, head, out) &&
           FA_PICK(isa, all_finite)(out, x->n_rows * head->n_outputs);
}

void fa_ceilings(int isa, const fa_rows *x, const fa_head *head, int measure, double bar,
                 double *work, double *out) {
    void (*ceilings)(const fa_rows *, const fa_head *, int, double, double *, double *) =
        FA_PICK(isa, ceilings);
#if FA_X86
    if (head->bytes && isa != FA_PORTABLE)
        ceilings = isa == FA_AVX512 ? byte_ceilings_avx512 : byte_ceilings_avx2;
#endif
    for (int64_t first = 0; first < x->n_rows;) {
        const fa_rows tile = adjacent(x, first, work);
        ceilings(&tile, head, measure, bar, after_tile(x, work), out + first);
        first += tile.n_rows;
    }
}

void fa_logistic(int isa, const double *decisions, int64_t n_rows, double *out) {
    FA_PICK(isa, logistic)(decisions, n_rows, out);
}

void fa_softmax(int isa, double *decisions, int64_t n_rows, int64_t n_outputs) {
    FA_PICK(isa, softmax)(decisions, n_rows, n_outputs);
}
