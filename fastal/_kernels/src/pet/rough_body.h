/* Screening the cuts of a node of two classes.
 *
 * A cut is known by its left weight and the second class's part of that. All cuts are
 * scored roughly, in single precision, and only those near the best exactly. The exact
 * scores alone decide, so instruction sets may differ in the rough ones.
 *
 * Eight rows of weight 1 in a feature's order, where B is the second class. A score is
 * minus the bits left on both sides, so higher is better:
 *
 *   class             A     A     B     A     A     B     A     B
 *   cut                  |     |     |     |     |     |     |
 *   rough_lefts          1     2     3     4     5     6     7
 *   rough_seconds        0     0     1     1     1     2     2
 *   rough_scores      -6.90 -6.00 -7.61 -7.25 -6.36 -7.51 -6.04
 *                              ^ best                        ^ runner-up
 *
 * A rough score is off by less than half the margin, so a cut further than the margin
 * below the best rough score cannot win. With a margin of 0.05, cuts 2 and 7 would be
 * scored again in double precision. The true margin here is 0.001, which leaves cut 2.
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
    const float *FA_RESTRICT lefts = g->rough_lefts, *FA_RESTRICT seconds = g->rough_seconds;
    float *FA_RESTRICT scores = g->rough_scores;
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

FA_INLINE vfloat FA(rough_log)(vfloat x) {
    const vint bits = vf_as_int(x), one = vi_set(0x3f800000);
    const vfloat m = vi_as_float(vi_or(vi_and(bits, vi_set(0x7fffff)), one));
    vfloat curve = vf_set(ROUGH[0]);
    for (int i = 1; i < 5; i++) curve = vf_fma(curve, m, vf_set(ROUGH[i]));
    return vf_fma(curve, m, vi_to_float(vi_sub(bits, one)));
}

FA_INLINE vfloat FA(rough_side)(vfloat all, vfloat second) {
    const vfloat first = vf_sub(all, second);
    const vfloat less_all = vf_mul(vf_mul(all, FA(rough_log)(all)), vf_set(-1));
    const vfloat sum = vf_fma(first, FA(rough_log)(vf_abs(first)), less_all);
    return vf_fma(second, FA(rough_log)(vf_abs(second)), sum);
}

static void FA(score_roughly)(grower *g, int32_t n, float known, float all_second) {
    float *lefts = g->rough_lefts, *seconds = g->rough_seconds, *scores = g->rough_scores;
    /* Stale bits in the last vector could be subnormal, which is slow. */
    vf_store(lefts + n, vf_set(0));
    vf_store(seconds + n, vf_set(0));
    for (int32_t i = 0; i < n; i += FA_LANES) {
        const vfloat left = vf_load(lefts + i), second = vf_load(seconds + i);
        const vfloat right = vf_sub(vf_set(known), left);
        const vfloat other = vf_sub(vf_set(all_second), second);
        vf_store(scores + i, vf_add(FA(rough_side)(left, second), FA(rough_side)(right, other)));
    }
}

FA_INLINE float FA(best_rough)(const float *scores, int32_t n) {
    vfloat best = vf_set(scores[0]);
    for (; n > FA_LANES; n -= FA_LANES, scores += FA_LANES) best = vf_max(best, vf_load(scores));
    return vf_largest(vf_max_where(vi_first(n), best, vf_load(scores)));
}

FA_INLINE int32_t FA(reaching)(const float *scores, int32_t n, float floor, int32_t *near) {
    int32_t count = 0;
    for (int32_t i = 0; i < n; i += FA_LANES) {
        uint32_t found = vf_bits(vf_ge(vf_load(scores + i), vf_set(floor)));
        found = _bzhi_u32(found, n - i < FA_LANES ? n - i : FA_LANES);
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
