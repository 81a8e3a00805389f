/* Screening the cuts of a node of two classes.
 *
 * A cut is known by its left weight and the second class's part of that. All cuts are
 * scored roughly, in single precision, and only those near the best exactly. The exact
 * scores alone decide, so instruction sets may differ in the rough ones.
 */

#if FA_ISA == FA_PORTABLE

FA_INLINE float FA(rough_term)(float x) {
    int32_t bits;
    float m;
    x = fabsf(x);
    memcpy(&bits, &x, sizeof bits);
    const int32_t mantissa = (bits & 0x7fffff) | 0x3f800000;
    memcpy(&m, &mantissa, sizeof m);
    const float curve = (((ROUGH[0] * m + ROUGH[1]) * m + ROUGH[2]) * m + ROUGH[3]) * m + ROUGH[4];
    return x * ((float)(bits - 0x3f800000) + curve * m);
}

FA_INLINE float FA(rough_side)(float all, float second) {
    return FA(rough_term)(second) + FA(rough_term)(all - second) - FA(rough_term)(all);
}

static void FA(score_roughly)(grower *g, int32_t n, float known, float all_second) {
    const float *FA_RESTRICT lefts = g->rough[0], *FA_RESTRICT seconds = g->rough[1];
    float *FA_RESTRICT scores = g->rough[2];
    for (int32_t i = 0; i < n; i++)
        scores[i] = FA(rough_side)(lefts[i], seconds[i]) +
                    FA(rough_side)(known - lefts[i], all_second - seconds[i]);
}

FA_INLINE float FA(best_rough)(const float *scores, int32_t n) {
    float even = scores[n - 1], odd = even;
    for (int32_t i = 0; i + 1 < n; i += 2) {
        even = scores[i] > even ? scores[i] : even;
        odd = scores[i + 1] > odd ? scores[i + 1] : odd;
    }
    return even > odd ? even : odd;
}

FA_INLINE int32_t FA(reaching)(const float *scores, int32_t n, float floor, int32_t *near) {
    int32_t count = 0;
    for (int32_t i = 0; i < n; i++) {
        near[count] = i;
        count += scores[i] >= floor;
    }
    return count;
}

#else

FA_INLINE floats FA(rough_log)(floats x) {
    const ints bits = FA(bits_of)(x), one = V(set1_epi32)(0x3f800000);
    const floats m = FA(from_bits)(FA(either)(FA(both)(bits, V(set1_epi32)(0x7fffff)), one));
    floats curve = V(set1_ps)(ROUGH[0]);
    for (int i = 1; i < 5; i++) curve = V(fmadd_ps)(curve, m, V(set1_ps)(ROUGH[i]));
    return V(fmadd_ps)(curve, m, V(cvtepi32_ps)(V(sub_epi32)(bits, one)));
}

FA_INLINE floats FA(rough_side)(floats all, floats second) {
    const floats first = V(sub_ps)(all, second);
    const floats sum =
        V(fmsub_ps)(first, FA(rough_log)(FA(size)(first)), V(mul_ps)(all, FA(rough_log)(all)));
    return V(fmadd_ps)(second, FA(rough_log)(FA(size)(second)), sum);
}

static void FA(score_roughly)(grower *g, int32_t n, float known, float all_second) {
    float *lefts = g->rough[0], *seconds = g->rough[1], *scores = g->rough[2];
    /* Stale bits in the last vector could be subnormal, which is slow. */
    V(storeu_ps)(lefts + n, V(setzero_ps)());
    V(storeu_ps)(seconds + n, V(setzero_ps)());
    for (int32_t i = 0; i < n; i += LANES) {
        const floats left = V(loadu_ps)(lefts + i), second = V(loadu_ps)(seconds + i);
        const floats right = V(sub_ps)(V(set1_ps)(known), left);
        const floats other = V(sub_ps)(V(set1_ps)(all_second), second);
        V(storeu_ps)(scores + i,
                     V(add_ps)(FA(rough_side)(left, second), FA(rough_side)(right, other)));
    }
}

FA_INLINE float FA(best_rough)(const float *scores, int32_t n) {
    floats best = V(set1_ps)(scores[0]);
    for (; n > LANES; n -= LANES, scores += LANES) best = V(max_ps)(best, V(loadu_ps)(scores));
    return FA(largest)(FA(max_of_some)(best, V(loadu_ps)(scores), n));
}

FA_INLINE int32_t FA(reaching)(const float *scores, int32_t n, float floor, int32_t *near) {
    int32_t count = 0;
    for (int32_t i = 0; i < n; i += LANES) {
        uint32_t found = FA(at_least)(V(loadu_ps)(scores + i), V(set1_ps)(floor));
        found = _bzhi_u32(found, n - i < LANES ? n - i : LANES);
        /* Most lists have one, at a place that a branch could not foresee. */
        near[count] = i + (int32_t)_tzcnt_u32(found);
        count += found != 0;
        while (found &= found - 1) near[count++] = i + (int32_t)_tzcnt_u32(found);
    }
    return count;
}

#endif

/* Whether the best of the exact scores can exceed `cost`. */
FA_INLINE int FA(may_pay)(float best, double known, double cost) {
    return best * (1. / ROUGH_SCALE) + ROUGH_ERROR * known > cost;
}

/* Lists in `g->branch` the cuts that may be best, or as good within the tolerance. */
FA_INLINE int32_t FA(shortlist)(grower *g, const float *scores, int32_t n, float best,
                                double known) {
    const float margin = (float)((ROUGH_ERROR * known + TOLERANCE * g->weight) * ROUGH_SCALE);
    return FA(reaching)(scores, n, best - margin, g->branch);
}
