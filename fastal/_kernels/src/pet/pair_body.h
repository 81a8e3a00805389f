/* Numeric features at a node of two classes.
 *
 * A cut is known by its left weight and the second class's part of that. All cuts are
 * scored roughly, in single precision, and only those near the best exactly. The exact
 * scores alone decide, so instruction sets may differ in the rough ones.
 */

FA_INLINE double FA(pair_score)(const grower *g, const pair_scan *s, double left, double second) {
    const double right = s->known - left, other = s->second - second;
    return (term(g, second) + term(g, left - second) - term(g, left)) +
           (term(g, other) + term(g, right - other) - term(g, right));
}

#if FA_ISA == FA_PORTABLE

FA_INLINE float FA(rough_term)(float x) {
    int32_t bits;
    float m;
    x = fabsf(x);
    memcpy(&bits, &x, sizeof bits);
    const int32_t mantissa = (bits & 0x7fffff) | 0x3f800000;
    memcpy(&m, &mantissa, sizeof m);
    const float curve = ((((ROUGH[0] * m + ROUGH[1]) * m + ROUGH[2]) * m + ROUGH[3]) * m + ROUGH[4]) * m;
    return x * ((float)(bits - 0x3f800000) + curve);
}

/* Scores the listed cuts roughly, and returns the best score. */
static float FA(score_roughly)(grower *g, const pair_scan *s) {
    const float *FA_RESTRICT lefts = g->rough[0], *FA_RESTRICT seconds = g->rough[1];
    float *FA_RESTRICT scores = g->rough[2], best = -INFINITY;
    const float known = (float)s->known, all_second = (float)s->second;
    const int32_t n = s->n_listed;
    for (int32_t i = 0; i < n; i++) {
        const float left = lefts[i], second = seconds[i];
        const float right = known - left, other = all_second - second;
        scores[i] = (FA(rough_term)(second) + FA(rough_term)(left - second) - FA(rough_term)(left)) +
                    (FA(rough_term)(other) + FA(rough_term)(right - other) - FA(rough_term)(right));
    }
    for (int32_t i = 0; i < n; i++) best = scores[i] > best ? scores[i] : best;
    return best;
}

/* Lists in `g->branch` the cuts whose rough score reaches `floor`. */
FA_INLINE int32_t FA(shortlist)(grower *g, int32_t n, float floor) {
    int32_t count = 0;
    for (int32_t i = 0; i < n; i++)
        if (g->rough[2][i] >= floor) g->branch[count++] = i;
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
    const floats zero = V(setzero_ps)(), first = V(max_ps)(V(sub_ps)(all, second), zero);
    second = V(max_ps)(second, zero);
    const floats whole = FA(rough_log)(all);
    return V(fmadd_ps)(first, V(sub_ps)(FA(rough_log)(first), whole),
                       V(mul_ps)(second, V(sub_ps)(FA(rough_log)(second), whole)));
}

static float FA(score_roughly)(grower *g, const pair_scan *s) {
    float *lefts = g->rough[0], *seconds = g->rough[1], *scores = g->rough[2];
    const floats known = V(set1_ps)((float)s->known), all_second = V(set1_ps)((float)s->second);
    const int32_t n = s->n_listed;
    /* Copies of the first cut fill the last vector. */
    V(storeu_ps)(lefts + n, V(set1_ps)(lefts[0]));
    V(storeu_ps)(seconds + n, V(set1_ps)(seconds[0]));
    floats best = V(set1_ps)(-INFINITY);
    for (int32_t i = 0; i < n; i += LANES) {
        const floats left = V(loadu_ps)(lefts + i), second = V(loadu_ps)(seconds + i);
        const floats score = V(add_ps)(FA(rough_side)(left, second),
                                       FA(rough_side)(V(sub_ps)(known, left), V(sub_ps)(all_second, second)));
        V(storeu_ps)(scores + i, score);
        best = V(max_ps)(best, score);
    }
    return FA(largest)(best);
}

FA_INLINE int32_t FA(shortlist)(grower *g, int32_t n, float floor) {
    int32_t count = 0;
    for (int32_t i = 0; i < n; i += LANES) {
        uint32_t near = FA(at_least)(V(loadu_ps)(g->rough[2] + i), V(set1_ps)(floor));
        for (; near && i + fa_lowest_bit(near) < n; near &= near - 1)
            g->branch[count++] = i + fa_lowest_bit(near);
    }
    return count;
}

#endif

/* Shortlists the cuts that may be best, unless none can earn its `cost`. */
FA_INLINE int32_t FA(screen)(grower *g, const pair_scan *s, double cost) {
    const double error = ROUGH_ERROR * s->known;
    const double best = FA(score_roughly)(g, s) * (1 / ROUGH_SCALE);
    if (best + error <= cost) return 0;
    return FA(shortlist)(g, s->n_listed, (float)((best - error - TOLERANCE * g->weight) * ROUGH_SCALE));
}

FA_INLINE double FA(pair_cost)(const grower *g, const pair_scan *s) {
    return term(g, s->second) + term(g, s->known - s->second) - term(g, s->known) +
           FA(penalty)(g, s->n_cuts);
}

static int FA(search_pair)(grower *g, const list *l, int32_t source, const entry *entries, int32_t n) {
    pair_scan s = {.known = g->known[0] + g->known[1], .second = g->known[1]};
    const row_info *info = g->info;
    const int shift = g->data->shift;
    const double least = least_side(g, s.known), most = s.known - least;
    double *FA_RESTRICT lefts = g->exact[1], *FA_RESTRICT seconds = g->exact[2];
    int32_t *FA_RESTRICT positions = g->positions, n_cuts = 0, i = 0;
    double left = 0, second = 0;
    for (; i < n && left <= most; i++) {
        lefts[n_cuts] = left;
        seconds[n_cuts] = second;
        positions[n_cuts] = i;
        n_cuts += entries[i] & (left >= least);
        const row_info *row = &info[entries[i] >> shift];
        left += row->weight;
        second += row->weight * row->slot;
    }
    if (!n_cuts) return FA(count_values)(entries, n) > 1;
    s.n_cuts = s.n_listed = n_cuts;
    for (i = 0; i < n_cuts; i++) g->rough[0][i] = (float)lefts[i];
    for (i = 0; i < n_cuts; i++) g->rough[1][i] = (float)seconds[i];

    const double cost = FA(pair_cost)(g, &s);
    const int32_t n_near = FA(screen)(g, &s, cost), *near = g->branch;
    if (!n_near) return 1;
    double *scores = g->exact[0];
    for (i = 0; i < n_near; i++) scores[i] = FA(pair_score)(g, &s, lefts[near[i]], seconds[near[i]]);
    const double best = FA(highest)(scores, n_near);
    for (i = 0; scores[i] < best - TOLERANCE * g->weight;) i++;
    FA(propose_cut)(g, l, source, scores[i] - cost, lefts[near[i]], s.known, positions[near[i]]);
    return 1;
}

#include "packed_body.h"
