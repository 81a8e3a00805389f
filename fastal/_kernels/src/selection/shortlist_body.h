/* Sets a bit for each of 256 hashes whose top 31 bits are at most `cutoff`. The hash's
 * last step leaves those bits as they are, so the vector code omits it. */

#if FA_ISA == FA_AVX512

static void FA(hashes_below)(uint64_t stream, int64_t first, uint64_t cutoff, uint64_t *bits) {
    const __m512i step = _mm512_set1_epi64((int64_t)FA_STEP);
    const __m512i stride = _mm512_slli_epi64(step, 3);
    const __m512i mix_1 = _mm512_set1_epi64((int64_t)FA_MIX_1);
    const __m512i mix_2 = _mm512_set1_epi64((int64_t)FA_MIX_2);
    const __m512i limit = _mm512_set1_epi64((int64_t)(cutoff << 33 | 0x1ffffffffull));
    __m512i counter = _mm512_add_epi64(
        _mm512_set1_epi64((int64_t)(stream + (uint64_t)first * FA_STEP)),
        _mm512_mullo_epi64(step, _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7)));
    for (int word = 0; word < FA_FAN / 64; word++) {
        uint64_t found = 0;
        for (int lane = 0; lane < 64; lane += 8) {
            __m512i h = counter;
            h = _mm512_mullo_epi64(_mm512_xor_si512(h, _mm512_srli_epi64(h, 30)), mix_1);
            h = _mm512_mullo_epi64(_mm512_xor_si512(h, _mm512_srli_epi64(h, 27)), mix_2);
            found |= (uint64_t)_mm512_cmple_epu64_mask(h, limit) << lane;
            counter = _mm512_add_epi64(counter, stride);
        }
        bits[word] = found;
    }
}

#elif FA_ISA == FA_AVX2

FA_INLINE __m256i FA(times)(__m256i x, uint64_t factor) {
    const __m256i low = _mm256_set1_epi64x((int64_t)(factor & 0xffffffffu));
    const __m256i high = _mm256_set1_epi64x((int64_t)(factor >> 32));
    const __m256i cross = _mm256_add_epi64(_mm256_mul_epu32(x, high),
                                           _mm256_mul_epu32(_mm256_srli_epi64(x, 32), low));
    return _mm256_add_epi64(_mm256_mul_epu32(x, low), _mm256_slli_epi64(cross, 32));
}

static void FA(hashes_below)(uint64_t stream, int64_t first, uint64_t cutoff, uint64_t *bits) {
    const __m256i stride = _mm256_set1_epi64x((int64_t)(4 * FA_STEP));
    const __m256i limit = _mm256_set1_epi64x((int64_t)cutoff + 1);
    __m256i counter = _mm256_add_epi64(
        _mm256_set1_epi64x((int64_t)(stream + (uint64_t)first * FA_STEP)),
        FA(times)(_mm256_setr_epi64x(0, 1, 2, 3), FA_STEP));
    for (int word = 0; word < FA_FAN / 64; word++) {
        uint64_t found = 0;
        for (int lane = 0; lane < 64; lane += 4) {
            __m256i h = counter;
            h = FA(times)(_mm256_xor_si256(h, _mm256_srli_epi64(h, 30)), FA_MIX_1);
            h = FA(times)(_mm256_xor_si256(h, _mm256_srli_epi64(h, 27)), FA_MIX_2);
            const __m256i below = _mm256_cmpgt_epi64(limit, _mm256_srli_epi64(h, 33));
            found |= (uint64_t)_mm256_movemask_pd(_mm256_castsi256_pd(below)) << lane;
            counter = _mm256_add_epi64(counter, stride);
        }
        bits[word] = found;
    }
}

#else

static void FA(hashes_below)(uint64_t stream, int64_t first, uint64_t cutoff, uint64_t *bits) {
    for (int word = 0; word < FA_FAN / 64; word++) {
        uint64_t found = 0;
        for (int lane = 63; lane >= 0; lane--)
            found = 2 * found + (fa_hash(stream, first + 64 * word + lane) >> 33 <= cutoff);
        bits[word] = found;
    }
}

#endif
