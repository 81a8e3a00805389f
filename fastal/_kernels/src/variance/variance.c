#include <string.h>

#include "moments.h"
#include "variance/variance.h"

#define TILE 64
#define AHEAD 1024 /* bytes */

/* As unsigned integers, the doubles in [0, 1] are those up to 1's bits, and -0. So this
 * has its top bit set for any other, by steps that every vector unit has. */
FA_INLINE uint64_t out_of_range(double p) {
    const double unsigned_zero = p + 0.0;
    uint64_t bits;
    memcpy(&bits, &unsigned_zero, sizeof bits);
    return bits | (0x3ff0000000000000ull - bits);
}

/* Memory then works on a later tile while this one's divisions are done. */
FA_INLINE void read_ahead(const double *tile) {
    for (int at = 0; at < TILE * 8; at += 64)
        FA_PREFETCH((const void *)((uintptr_t)tile + AHEAD + at));
}

#define FA_BODY "variance/terms_body.h"
#include "variants.h"

int fa_local_variance(int isa, const double *probas, int64_t stride, int64_t k, int64_t n,
                      int64_t n_classes, int64_t majority, double *out) {
    const int64_t total = n * n_classes;
    double terms[TILE], score = 0;
    int64_t column = 0;

    /* A term needs no other cell, so rows and classes are taken as one flat run. */
    for (int64_t at = 0; at < total; at += TILE) {
        const int count = total - at < TILE ? (int)(total - at) : TILE;
        double *target = n_classes == 1 && majority < 0 ? out + at : terms;
        if (!FA_PICK(isa, variance_terms)(probas + at, stride, k, count, target)) return 0;
        if (target != terms) continue;
        if (n_classes == 2 && majority >= 0) {
            for (int i = 0; i < count / 2; i++) out[i] = terms[2 * i + 1 - majority];
            out += count / 2;
            continue;
        }
        for (int i = 0; i < count; i++) {
            if (column != majority) score += terms[i];
            if (++column == n_classes) *out++ = score, score = 0, column = 0;
        }
    }
    return 1;
}
