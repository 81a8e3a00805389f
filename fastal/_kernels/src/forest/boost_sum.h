/* Adds up one channel's leaves. Trees are added in order and in the leaves' own precision,
 * so a sum has the bits that the model's library gives it. */

/* Adds `k` trees by plain loads. The sums stand in the order of the leaves' bytes. */
FA_INLINE void FA(add_loaded)(const void *const *tables, int k, int is_narrow, int is_long,
                              const leaf_numbers *FA_RESTRICT numbers, void *sums) {
#define ADD(real)                                                          \
    do {                                                                   \
        const real *leaves[SUMMED_TREES];                                  \
        FA_EACH(t, k) leaves[t] = tables[t];                               \
        FA_ROLLED for (int at = 0; at < FA_BLOCK_ROWS; at++) {             \
            real sum = ((real *)sums)[at];                                 \
            FA_EACH(t, k) {                                                \
                const size_t high = is_long ? numbers[t].bytes[1][at] : 0; \
                sum += leaves[t][numbers[t].bytes[0][at] + 256 * high];    \
            }                                                              \
            ((real *)sums)[at] = sum;                                      \
        }                                                                  \
    } while (0)
    if (is_narrow) ADD(float);
    else ADD(double);
#undef ADD
}

#if FA_ISA == FA_AVX512
/* Adds one tree of at most `size` leaves, which stay in registers. A double is looked up as two
 * halves, since a shuffle reaches twice as many of those, for twice as many rows. */
FA_INLINE void FA(add_shuffled)(const uint32_t *halves, int64_t n_leaves, int size, int is_narrow,
                                const uint8_t *bytes, void *sums) {
    vint low[MAX_SHUFFLED / 16], high[MAX_SHUFFLED / 16];
    FA_EACH(i, size / 16) low[i] = vi_load(halves + 16 * i);
    FA_EACH(i, size / 16) high[i] = is_narrow ? low[i] : vi_load(halves + n_leaves + 16 * i);
    for (int i = 0; i < 8; i++) {
        const vint four = vi_load(bytes + 64 * i);
        FA_EACH(byte, 4) {
            const vint at = byte ? vi_shr(four, 8 * byte) : four;
            const vint lows = vi_lookup(low, size, at);
            const int first = 128 * byte + 16 * i;
            if (is_narrow) {
                float *to = (float *)sums + first;
                vf_store(to, vf_add(vf_load(to), vi_as_float(lows)));
                continue;
            }
            const vint highs = vi_lookup(high, size, at);
            double *to = (double *)sums + first;
            const vdouble fronts = _mm512_castsi512_pd(_mm512_unpacklo_epi32(lows, highs));
            const vdouble backs = _mm512_castsi512_pd(_mm512_unpackhi_epi32(lows, highs));
            vd_store(to, vd_add(vd_load(to), fronts));
            vd_store(to + 8, vd_add(vd_load(to + 8), backs));
        }
    }
}
#endif

FA_INLINE void FA(add_trees)(const fa_boosted *model, const fa_stage *stages, int k, int is_narrow,
                             int shuffles, const boost_space *space) {
#if FA_ISA == FA_AVX512
    for (int t = 0; shuffles && t < k; t++) {
        const int64_t n = stages[t].n_splits, leaves = stages[t].is_symmetric ? 1 << n : n + 1;
#define ADD(size)                                                                            \
    FA(add_shuffled)(model->halves + stages[t].first_leaf, model->n_leaves, size, is_narrow, \
                     space->numbers[t].bytes[0], space->sums)
        if (leaves <= 32) ADD(32);
        else if (leaves <= 64) ADD(64);
        else ADD(128);
#undef ADD
    }
#endif
    if (shuffles) return;
    const int is_long = model->most_leaves > 256;
    const void *tables[SUMMED_TREES];
    for (int t = 0; t < k; t++)
        tables[t] = (const char *)model->leaves + stages[t].first_leaf * (is_narrow ? 4 : 8);
#define ADD(t, k, is_long) \
    FA(add_loaded)(tables + t, k, is_narrow, is_long, space->numbers + t, space->sums)
    if (k == SUMMED_TREES) is_long ? ADD(0, SUMMED_TREES, 1) : ADD(0, SUMMED_TREES, 0);
    for (int t = 0; k < SUMMED_TREES && t < k; t++) is_long ? ADD(t, 1, 1) : ADD(t, 1, 0);
#undef ADD
}

/* Where a row's sum stands. */
FA_INLINE int FA(place_of)(int row, int is_narrow, int shuffles) {
    const uint32_t one = 1;
    const int byte = *(const uint8_t *)&one ? row / 128 : 3 - row / 128;
    if (!shuffles) return row % 128 * 4 + byte;
    return is_narrow ? row : (row & ~14) | (row & 2) << 2 | (row & 12) >> 1;
}

FA_INLINE void FA(sum_channel)(const fa_boosted *model, int64_t channel, int is_narrow, int n,
                               int has_nan, const boost_space *space, void *out) {
    const int shuffles = FA_ISA == FA_AVX512 && model->most_leaves <= MAX_SHUFFLED;
    float *narrow = (float *)space->sums;
    double *wide = space->sums;
    for (int r = 0; r < FA_BLOCK_ROWS; r++) {
        if (is_narrow) narrow[r] = ((const float *)model->bias)[channel];
        else wide[r] = ((const double *)model->bias)[channel];
    }
    const int64_t end = model->channel_ends[channel];
    for (int64_t t = channel ? model->channel_ends[channel - 1] : 0; t < end; t += SUMMED_TREES) {
        const int k = (int)(end - t < SUMMED_TREES ? end - t : SUMMED_TREES);
        for (int i = 0; i < k; i++)
            FA(find_leaves)(model, model->stages + t + i, has_nan, space, space->numbers + i);
        FA(add_trees)(model, model->stages + t, k, is_narrow, shuffles, space);
    }
    for (int r = 0; r < n; r++) {
        if (is_narrow) ((float *)out)[r] = narrow[FA(place_of)(r, 1, shuffles)];
        else ((double *)out)[r] = wide[FA(place_of)(r, 0, shuffles)];
    }
}
