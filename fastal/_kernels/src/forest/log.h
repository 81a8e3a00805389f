/* A logarithm of plain arithmetic: it vectorises, and is the same on every machine. */
#ifndef FA_FOREST_LOG_H
#define FA_FOREST_LOG_H

#include <string.h>

#include "isa.h"

/* p log p, within a few units in the last place; 0 at 0. */
FA_INLINE double fa_p_log_p(double p) {
    const uint64_t root_half = 0x3fe6a09e667f3bcd, one = 0x3ff0000000000000;
    uint64_t bits;
    memcpy(&bits, &p, sizeof bits);
    /* p is m 2^e with m between sqrt(1/2) and sqrt(2). Zero gets some finite logarithm. */
    bits = (bits & ~((uint64_t)1 << 63)) + (one - root_half);
    const uint64_t m_bits = (bits & 0x000fffffffffffff) + root_half;
    const uint64_t e_bits = bits >> 52 | 0x4330000000000000; /* 2^52 + 1023 + e */
    double m, e;
    memcpy(&m, &m_bits, sizeof m);
    memcpy(&e, &e_bits, sizeof e);
    e -= 4503599627370496.0 + 1023;
    /* log m = 2 atanh s, by its series. */
    const double s = (m - 1) / (m + 1), z = s * s, z2 = z * z;
    const double odd =
        2.0 / 3 + z2 * (2.0 / 7 + z2 * (2.0 / 11 + z2 * (2.0 / 15 + z2 * (2.0 / 19))));
    const double even =
        2.0 / 5 + z2 * (2.0 / 9 + z2 * (2.0 / 13 + z2 * (2.0 / 17 + z2 * (2.0 / 21))));
    return p * (e * 0.6931471805599453 + (2 * s + s * (z * odd + z2 * even)));
}

#endif
