/* The highest of a block's 256 scores, or NaN if one is NaN or under `lowest`. */

#if FA_ISA == FA_AVX512

static double FA(block_top)(const double *scores, double lowest) {
    const __m512d least = _mm512_set1_pd(lowest);
    __m512d top[4] = {least, least, least, least};
    __mmask8 good[4] = {0xff, 0xff, 0xff, 0xff};
    for (int i = 0; i < FA_FAN; i += 32)
        for (int j = 0; j < 4; j++) {
            const __m512d x = _mm512_loadu_pd(scores + i + 8 * j);
            read_ahead(scores + i + 8 * j);
            top[j] = _mm512_max_pd(top[j], x);
            good[j] = _mm512_mask_cmp_pd_mask(good[j], x, least, _CMP_GE_OQ);
        }
    if ((good[0] & good[1] & good[2] & good[3]) != 0xff) return NAN;
    return _mm512_reduce_max_pd(
        _mm512_max_pd(_mm512_max_pd(top[0], top[1]), _mm512_max_pd(top[2], top[3])));
}

#elif FA_ISA == FA_AVX2

static double FA(block_top)(const double *scores, double lowest) {
    const __m256d least = _mm256_set1_pd(lowest);
    __m256d top[4] = {least, least, least, least}, bad = _mm256_setzero_pd();
    for (int i = 0; i < FA_FAN; i += 16) {
        read_ahead(scores + i), read_ahead(scores + i + 8);
        for (int j = 0; j < 4; j++) {
            const __m256d x = _mm256_loadu_pd(scores + i + 4 * j);
            top[j] = _mm256_max_pd(top[j], x);
            bad = _mm256_or_pd(bad, _mm256_cmp_pd(x, least, _CMP_NGE_UQ));
        }
    }
    if (_mm256_movemask_pd(bad)) return NAN;
    const __m256d four =
        _mm256_max_pd(_mm256_max_pd(top[0], top[1]), _mm256_max_pd(top[2], top[3]));
    const __m128d two = _mm_max_pd(_mm256_castpd256_pd128(four), _mm256_extractf128_pd(four, 1));
    return _mm_cvtsd_f64(_mm_max_sd(two, _mm_unpackhi_pd(two, two)));
}

#else

static double FA(block_top)(const double *scores, double lowest) {
    /* Folding the block in half, not reducing it, is a form that compilers vectorise. */
    enum { LANES = 32 };
    double top[LANES], bad[LANES];
    for (int j = 0; j < LANES; j += 8)
        for (int i = 0; i < FA_FAN; i += LANES) read_ahead(scores + i + j);
    for (int j = 0; j < LANES; j++) {
        double high = lowest, flag = 0;
        for (int i = 0; i < FA_FAN; i += LANES) {
            const double x = scores[i + j];
            high = high > x ? high : x;
            flag = x >= lowest ? flag : 1;
        }
        top[j] = high, bad[j] = flag;
    }
    for (int half = LANES / 2; half; half /= 2)
        for (int j = 0; j < half; j++) {
            top[j] = top[j] > top[j + half] ? top[j] : top[j + half];
            bad[j] += bad[j + half];
        }
    return bad[0] ? NAN : top[0];
}

#endif
